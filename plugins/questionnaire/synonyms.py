import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.questionnaire._answers import (
    answered,
    covariance,
    item_means,
    products,
    spread_out,
)
from personfit.plugins.questionnaire._correlation import row_correlation


@attrs.frozen
class Synonyms:
    """The correlation of the answers over the pairs of items that correlate `above` some value."""

    traits = StatisticTraits(
        label="Psychometric synonyms",
        citation="Meade and Craig (2012)",
        tail="low",
        needs=("sample", "structure"),
        polytomous=True,
        summaries=(products,),
    )

    above: float = attrs.field(
        default=0.6, validator=[attrs.validators.gt(0), attrs.validators.lt(1)]
    )

    def compute(self, block: Block) -> Floats:
        between, means = covariance(block), item_means(block)
        spreads = np.sqrt(np.diag(between))
        alike = between > self.above * np.outer(spreads, spreads)
        # Each pair has its item of lower mean first, so that column order cannot matter.
        rank = np.argsort(np.lexsort((spreads, means)))
        pairs = np.nonzero(alike & (rank[:, None] < rank))
        first, second = (spread_out(block)[:, items] + means[items] for items in pairs)
        given = answered(block)
        return row_correlation(first, second, given[:, pairs[0]] & given[:, pairs[1]])
