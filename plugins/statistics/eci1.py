import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, ratio
from personfit.plugins.statistics._caution import centred_p


@attrs.frozen
class Eci1:
    """1 − cov(x, p) / cov(P, p)."""

    traits = StatisticTraits(
        label="ECI1", citation="Tatsuoka (1984)", tail="high", needs=("model", "sample")
    )

    def compute(self, block: Block) -> Floats:
        p = centred_p(block)
        return 1 - ratio(dot(block.x, p), dot(block.P, p))
