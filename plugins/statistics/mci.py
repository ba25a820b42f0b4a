import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._guttman import agreement


@attrs.frozen
class Mci:
    """(x*·p − x·p) / (x*·p − x′·p)."""

    traits = StatisticTraits(
        label="Modified caution index",
        citation="Harnisch and Linn (1981)",
        tail="high",
        needs=("sample",),
        published_cutoff=0.26,
    )

    def compute(self, block: Block) -> Floats:
        return agreement(block).shortfall
