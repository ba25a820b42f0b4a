import attrs

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._guttman import errors


@attrs.frozen
class G:
    """The number of item pairs with the strictly easier item wrong and the harder one right."""

    traits = StatisticTraits(
        label="G", citation="Guttman (1944)", tail="high", needs=("sample",), polytomous=True
    )

    def compute(self, block: Block) -> Floats:
        return errors(block)
