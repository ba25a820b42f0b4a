import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._caution import cov_PG, cov_xP, probability_sums


@attrs.frozen
class Eci4:
    """1 − cov(x, P) / cov(P, G)."""

    traits = StatisticTraits(
        label="ECI4",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        summaries=(probability_sums,),
    )

    def compute(self, block: Block) -> Floats:
        return 1 - ratio(cov_xP(block), cov_PG(block))
