import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import infit


@attrs.frozen
class W:
    """Σe² / Σv."""

    traits = StatisticTraits(
        label="Infit", citation="Wright (1980)", tail="high", needs=("model",), polytomous=True
    )

    def compute(self, block: Block) -> Floats:
        return infit(block)
