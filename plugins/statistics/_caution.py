"""The covariances behind Tatsuoka's extended caution indices. Their common divisor cancels."""

from collections.abc import Sequence

import numpy as np

from personfit.core import Block, Floats, centred, dot, intermediate, standardised, total
from personfit.plugins.statistics._residuals import Weights, z_score


def probability_sums(block: Block) -> Floats:
    """For each item: the persons with a finite ability, then their summed chance of each score."""
    counted = block.finite[:, None].astype(float)
    chances = [P if block.all_finite else P * counted for P in block.probabilities[1:]]
    persons = np.ones((1, 1)) if block.all_finite else counted
    return np.stack([block.item_sums(values) for values in (persons, *chances)])


@intermediate
def centred_G(block: Block) -> Floats:
    """G − Ḡ, where G is each item's mean P in the sample."""
    persons, sums = block.sample(probability_sums)
    return centred(block.per_item(sums / persons))


@intermediate
def centred_p(block: Block) -> Floats:
    return centred(block.p)


@intermediate
def centred_P(block: Block) -> Floats:
    return centred(block.P)


@intermediate
def var_x(block: Block) -> Floats:
    squares: Floats = block.score * (1 - block.score / block.n_items)
    return squares


@intermediate
def var_P(block: Block) -> Floats:
    return dot(centred_P(block), centred_P(block))


@intermediate
def cov_xP(block: Block) -> Floats:
    return dot(block.x, centred_P(block))


@intermediate
def cov_xG(block: Block) -> Floats:
    return dot(block.x, centred_G(block))


@intermediate
def cov_PG(block: Block) -> Floats:
    return dot(block.P, centred_G(block))


@intermediate
def cor_PG(block: Block) -> Floats:
    return standardised(cov_PG(block), var_P(block) * total(centred_G(block) ** 2))


@intermediate
def weights_from_G(block: Block) -> Weights:
    """−(G − Ḡ). With more categories, each has its own G."""
    if block.binary:
        return (-centred_G(block),)
    persons, *sums = block.sample(probability_sums)
    means = [block.per_item(each / persons) for each in sums]
    return _category_weights(block, [1 - np.sum(means, axis=0), *means])


@intermediate
def weights_from_P(block: Block) -> Weights:
    """−(P − P̄). With more categories, each has its own P."""
    return (-centred_P(block),) if block.binary else _category_weights(block, block.probabilities)


def _category_weights(block: Block, chances: Sequence[Floats]) -> Weights:
    """Each category's chance is centred over the items that have that category."""
    weights = []
    for score, chance in enumerate(chances[1:], 1):
        exists = score <= block.top
        mean = total(chance) / np.maximum(exists.sum(axis=1), 1)
        weights.append(np.where(exists, centred(chances[0]) - (chance - mean[:, None]), 0))
    return tuple(weights)


@intermediate
def z_against_P(block: Block) -> Floats:
    if block.binary:  # Negating the result saves a pass over the cells.
        return -z_score(block, [centred_P(block)])
    return z_score(block, weights_from_P(block))
