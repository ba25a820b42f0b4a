import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._subsets import subset_sums


@attrs.frozen
class Lzm:
    """Σe·k / Σₛ √(Σv·k² in subset s), with k = ln(P / (1 − P)). Its variance is not 1."""

    traits = StatisticTraits(
        label="lzm",
        citation="Drasgow, Levine and McLaughlin (1991)",
        tail="low",
        needs=("model", "subsets"),
    )

    def compute(self, block: Block) -> Floats:
        k = block.log_odds
        spread = np.sqrt(subset_sums(block, block.v * k * k)).sum(axis=0)
        return ratio(subset_sums(block, block.e * k).sum(axis=0), spread)
