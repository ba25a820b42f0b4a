import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import log_z
from personfit.plugins.statistics._subsets import between_mean_square, freedom


@attrs.frozen
class LnUb:
    """L(ub, S − 1)."""

    traits = StatisticTraits(
        label="Log between-subset mean square",
        citation="Smith (1986)",
        tail="high",
        needs=("model", "subsets"),
        standardised=True,
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        return log_z(between_mean_square(block), freedom(block))
