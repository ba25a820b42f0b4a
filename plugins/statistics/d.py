import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._guttman import agreement


@attrs.frozen
class D:
    """x*·p − x·p."""

    traits = StatisticTraits(
        label="Disagreement", citation="Kane and Brennan (1980)", tail="high", needs=("sample",)
    )

    def compute(self, block: Block) -> Floats:
        return agreement(block).best - agreement(block).observed
