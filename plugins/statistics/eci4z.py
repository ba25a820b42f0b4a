import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._caution import z_against_P


@attrs.frozen
class Eci4z:
    """−Σe·k / √Σv·k², with k = P − P̄."""

    traits = StatisticTraits(
        label="ECI4z",
        citation="Tatsuoka (1984)",
        tail="high",
        needs=("model",),
        standardised=True,
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        return z_against_P(block)
