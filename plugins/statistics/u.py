import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import outfit


@attrs.frozen
class U:
    """The mean of e² / v."""

    traits = StatisticTraits(
        label="Outfit",
        citation="Wright and Stone (1979)",
        tail="high",
        needs=("model",),
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        return outfit(block)
