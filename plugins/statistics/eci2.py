import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._caution import cov_PG, cov_xG, probability_sums


@attrs.frozen
class Eci2:
    """1 − cov(x, G) / cov(P, G)."""

    traits = StatisticTraits(
        label="ECI2",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        summaries=(probability_sums,),
    )

    def compute(self, block: Block) -> Floats:
        return 1 - ratio(cov_xG(block), cov_PG(block))
