import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, total
from personfit.plugins.statistics._mean_squares import (
    cube_root_z,
    infit,
    square_variance,
    total_variance,
)


@attrs.frozen
class Zw:
    """z(w, Σ(v − 4v²) / (Σv)²)."""

    traits = StatisticTraits(
        label="Infit z",
        citation="Wright (1980)",
        tail="high",
        needs=("model",),
        polytomous=True,
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        v, whole = block.v, total_variance(block)
        variance = whole - 4 * dot(v, v) if block.binary else total(square_variance(block))
        return cube_root_z(infit(block), variance / whole**2)
