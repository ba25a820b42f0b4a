import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._subsets import between_mean_square


@attrs.frozen
class Ub:
    """Σₛ (Σe in s)² / (Σv in s), divided by S − 1."""

    traits = StatisticTraits(
        label="Between-subset mean square",
        citation="Smith (1986)",
        tail="high",
        needs=("model", "subsets"),
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        return between_mean_square(block)
