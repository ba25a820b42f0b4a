import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._caution import cov_xP, var_P


@attrs.frozen
class Eci6:
    """1 − cov(x, P) / var(P)."""

    traits = StatisticTraits(
        label="ECI6", citation="Tatsuoka (1984)", tail="high", needs=("model",)
    )

    def compute(self, block: Block) -> Floats:
        return 1 - ratio(cov_xP(block), var_P(block))
