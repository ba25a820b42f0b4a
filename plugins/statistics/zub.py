import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import cube_root_z
from personfit.plugins.statistics._subsets import between_mean_square, freedom


@attrs.frozen
class Zub:
    """z(ub, 2 / (S − 1))."""

    traits = StatisticTraits(
        label="Between-subset z",
        citation="Smith (1986)",
        tail="high",
        needs=("model", "subsets"),
        standardised=True,
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        return cube_root_z(between_mean_square(block), 2 / freedom(block))
