import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._caution import probability_sums, weights_from_G
from personfit.plugins.statistics._residuals import z_score


@attrs.frozen
class Eci2z:
    """−Σe·k / √Σv·k², with k = G − Ḡ."""

    traits = StatisticTraits(
        label="ECI2z",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        standardised=True,
        polytomous=True,
        summaries=(probability_sums,),
    )

    def compute(self, block: Block) -> Floats:
        return z_score(block, weights_from_G(block))
