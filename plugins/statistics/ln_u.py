import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import log_z, outfit


@attrs.frozen
class LnU:
    """L(u, J − 1)."""

    traits = StatisticTraits(
        label="Log outfit",
        citation="Wright and Stone (1979)",
        tail="high",
        needs=("model",),
        polytomous=True,
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        return log_z(outfit(block), block.n_items - 1)
