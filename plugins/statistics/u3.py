import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._guttman import span, step_logits


@attrs.frozen
class U3:
    """(x*·w − x·w) / (x*·w − x′·w), with w = ln(p / (1 − p))."""

    traits = StatisticTraits(
        label="U3",
        citation="van der Flier (1980)",
        tail="high",
        needs=("sample",),
        polytomous=True,
        published_cutoff=0.25,
    )

    def compute(self, block: Block) -> Floats:
        observed, best, worst = span(block, step_logits(block))
        return ratio(best - observed, best - worst)
