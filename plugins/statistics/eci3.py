import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, ratio, standardised
from personfit.plugins.statistics._caution import centred_G, cor_PG, cov_xG, probability_sums, var_x


@attrs.frozen
class Eci3:
    """1 − cor(x, G) / cor(P, G)."""

    traits = StatisticTraits(
        label="ECI3",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        summaries=(probability_sums,),
    )

    def compute(self, block: Block) -> Floats:
        G = centred_G(block)
        return 1 - ratio(standardised(cov_xG(block), var_x(block) * dot(G, G)), cor_PG(block))
