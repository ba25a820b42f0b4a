import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._caution import centred_p
from personfit.plugins.statistics._residuals import z_score


@attrs.frozen
class Eci1z:
    """−Σe·k / √Σv·k², with k = p − p̄."""

    traits = StatisticTraits(
        label="ECI1z",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model", "sample"),
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        return z_score(block, [-centred_p(block)])
