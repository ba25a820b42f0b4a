import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits


@attrs.frozen
class LongestRun:
    """The length of the longest run of one answer, in item order and before any reversal."""

    traits = StatisticTraits(
        label="Longest run",
        citation="Johnson (2005)",
        tail="high",
        needs=("order",),
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        answers, place = block.answers, np.arange(block.n_items)
        starts = np.zeros(answers.shape, int)
        starts[:, 1:] = np.where(answers[:, 1:] != answers[:, :-1], place[1:], 0)
        longest: Floats = (place - np.maximum.accumulate(starts, axis=1)).max(axis=1) + 1.0
        return longest
