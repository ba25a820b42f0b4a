import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits, ratio
from personfit.plugins.statistics._residuals import likelihood_terms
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
        residual, variance = (subset_sums(block, terms) for terms in likelihood_terms(block))
        return ratio(residual.sum(axis=0), np.sqrt(variance).sum(axis=0))
