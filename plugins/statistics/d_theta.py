import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits
from personfit.plugins.statistics._subsets import residual_sums, sizes


@attrs.frozen
class DTheta:
    """Σₛ |mean of e in subset s|."""

    traits = StatisticTraits(
        label="D(θ)",
        citation="Trabin and Weiss (1983)",
        tail="high",
        needs=("model", "subsets"),
        published_cutoff=0.55,
        polytomous=True,
    )

    def compute(self, block: Block) -> Floats:
        distance: Floats = (np.abs(residual_sums(block)) / np.maximum(sizes(block), 1)).sum(axis=0)
        return np.where(sizes(block).any(axis=0), distance, np.nan)
