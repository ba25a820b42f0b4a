import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio, standardised
from personfit.plugins.statistics._caution import cor_PG, cov_xP, probability_sums, var_P, var_x


@attrs.frozen
class Eci5:
    """1 − cor(x, P) / cor(P, G)."""

    traits = StatisticTraits(
        label="ECI5",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        summaries=(probability_sums,),
    )

    def compute(self, block: Block) -> Floats:
        return 1 - ratio(standardised(cov_xP(block), var_x(block) * var_P(block)), cor_PG(block))
