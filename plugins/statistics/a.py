import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._guttman import agreement


@attrs.frozen
class A:
    """x·p."""

    traits = StatisticTraits(
        label="Agreement", citation="Kane and Brennan (1980)", tail="low", needs=("sample",)
    )

    def compute(self, block: Block) -> Floats:
        return agreement(block).observed
