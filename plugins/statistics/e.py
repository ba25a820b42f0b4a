import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._guttman import agreement


@attrs.frozen
class E:
    """x·p / x*·p."""

    traits = StatisticTraits(
        label="Dependability", citation="Kane and Brennan (1980)", tail="low", needs=("sample",)
    )

    def compute(self, block: Block) -> Floats:
        return ratio(agreement(block).observed, agreement(block).best)
