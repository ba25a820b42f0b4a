import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._mean_squares import infit, log_z


@attrs.frozen
class LnW:
    """L(w, J − 1)."""

    traits = StatisticTraits(
        label="Log infit",
        citation="Wright and Stone (1979)",
        tail="high",
        needs=("model",),
        polytomous=True,
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        return log_z(infit(block), block.n_items - 1)
