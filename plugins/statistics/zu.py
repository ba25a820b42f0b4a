import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, total
from personfit.plugins.statistics._mean_squares import (
    cube_root_z,
    outfit,
    precision,
    square_variance,
)


@attrs.frozen
class Zu:
    """z(u, (Σ1/v − 4J) / J²)."""

    traits = StatisticTraits(
        label="Outfit z",
        citation="Wright (1980)",
        tail="high",
        needs=("model",),
        polytomous=True,
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        if block.binary:
            variance = total(precision(block)) - 4 * block.n_items
        else:
            variance = dot(square_variance(block), precision(block) ** 2)
        return cube_root_z(outfit(block), variance / block.n_items**2)
