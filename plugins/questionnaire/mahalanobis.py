from functools import lru_cache
from math import isqrt

import attrs
import numpy as np

from personfit.core import Block, Floats, Ints, StatisticTraits, dot
from personfit.plugins.questionnaire._answers import answered, covariance, products, spread_out


@attrs.frozen
class Mahalanobis:
    """The squared distance from the items' means, over the items answered."""

    traits = StatisticTraits(
        label="Mahalanobis distance",
        citation="Mahalanobis (1936); Meade and Craig (2012)",
        tail="high",
        needs=("sample",),
        polytomous=True,
        summaries=(products,),
    )

    def compute(self, block: Block) -> Floats:
        valid, precision = _matrices(covariance(block).tobytes())
        deviations = spread_out(block)
        if 2 * block.n_items < len(valid):
            return _form(valid, block.packed.columns, deviations)
        pulled = deviations @ precision
        if block.n_items == len(valid):
            return dot(pulled, deviations)
        # Leaving a few items out takes their part from the distance over all of them.
        omitted = np.nonzero(~answered(block))[1].reshape(block.n_persons, -1)
        return dot(pulled, deviations) - _form(precision, omitted, pulled)


@lru_cache(maxsize=1)
def _matrices(pairwise: bytes) -> tuple[Floats, Floats]:
    """The covariance and its inverse, which every block of a run asks for."""
    cells = np.frombuffer(pairwise)
    values, vectors = np.linalg.eigh(cells.reshape(isqrt(len(cells)), -1))
    # Covariances from different persons need not fit together, and small samples are singular.
    values = np.maximum(values, 1e-3 * values.mean())
    return (vectors * values) @ vectors.T, (vectors / values) @ vectors.T


def _form(matrix: Floats, items: Ints, vectors: Floats) -> Floats:
    """x′M⁻¹x over each person's `items`."""
    own = np.take_along_axis(vectors, items, axis=1)
    solved = np.linalg.solve(matrix[items[:, :, None], items[:, None]], own[..., None])
    form: Floats = np.vecdot(own, solved[..., 0])
    return form
