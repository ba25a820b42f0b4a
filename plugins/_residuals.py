"""What the items have in common once ability is allowed for."""

from typing import NamedTuple

import numpy as np

from personfit.core import ROUNDING, Floats

_MOST_COMPONENTS, _LARGE = 24, 600
# On a shorter test, the differences between persons' spreads are mostly noise.
_LONG_TEST = 200


class Components(NamedTuple):
    """Of the residual correlations, the largest first."""

    values: Floats
    vectors: Floats
    """(items, components)."""
    scale: Floats
    """One over each item's residual SD."""
    chance: float
    """About the largest value that independent residuals give."""


def principal_components(
    residuals: Floats, weights: Floats, most: int = _MOST_COMPONENTS
) -> Components:
    """Each person counts by their weight."""
    scaled = residuals * np.sqrt(weights / weights.sum())[:, None]
    scale = 1 / np.sqrt(np.maximum(np.vecdot(scaled.T, scaled.T), ROUNDING))
    scaled *= scale
    persons, items = scaled.shape
    if min(persons, items) > _LARGE:  # All components would take time cubic in the items.
        from scipy.sparse.linalg import LinearOperator, eigsh

        single = scaled.astype(np.float32)
        product = LinearOperator(
            (items, items), lambda v: single @ v.astype(np.float32) @ single, dtype=float
        )
        values, vectors = eigsh(product, most, v0=scale, tol=1e-3)
    elif persons < items:
        values, vectors = np.linalg.eigh(scaled @ scaled.T)
        vectors = scaled.T @ vectors / np.sqrt(np.maximum(values, ROUNDING))
    else:
        values, vectors = np.linalg.eigh(scaled.T @ scaled)
    values, vectors = values[::-1][:most], vectors[:, ::-1][:, :most]
    vectors = vectors * np.sign((vectors**3).sum(axis=0) + ROUNDING)
    crowding = items / weights.sum()
    if items > _LONG_TEST:
        # The persons whose residuals vary most raise the chance level. If all vary alike, each
        # spread is the items per person.
        spreads = np.vecdot(scaled, scaled)
        crowding = (spreads**3).sum() / (spreads**2).sum()
    chance = (1 + np.sqrt(crowding)) ** 2 * items / (items - 1)
    return Components(values, vectors, scale, float(chance))
