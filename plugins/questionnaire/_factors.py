"""Finds the scales of a questionnaire, and its reverse-worded items, from their correlations."""

import numpy as np

from personfit.core import Codes, Floats, Ints

_FEWEST_PERSONS, _FEWEST_ITEMS, _SHUFFLES = 20, 3, 5
_ONE_TRAIT = 0.85
"""Scales whose true correlation is higher are one."""
_CLEARLY_OPPOSED = -2.0
"""In standard errors."""


def find_scales(codes: Codes, signs: Ints) -> tuple[Ints, Ints]:
    """Each item's scale, numbered by first item, and -1 where it runs against that scale.

    Parallel analysis gives the number, and each item goes to its largest varimax loading. `signs`
    has -1 for the items that are reversed already.
    """
    given = np.ma.masked_less(codes, 0)
    # One answer throughout would tie all the items together.
    given = given[(given.max(axis=1) > given.min(axis=1)).filled(False)]
    scale, turned = np.zeros(len(signs), int), np.ones(len(signs), int)
    if len(given) < _FEWEST_PERSONS:
        return scale, turned
    answered = (~np.ma.getmaskarray(given)).astype(float)
    scores = ((given - given.mean(axis=0)) / given.std(axis=0)).filled(0) * signs
    values, vectors = np.linalg.eigh(_common(correlation := _correlation(scores, answered)))
    count = max(int(np.argmin(values[::-1] > _by_chance(scores, answered))), 1)
    loadings = _varimax(vectors[:, -count:] * np.sqrt(np.abs(values[-count:])))
    scale = np.abs(loadings).argmax(axis=1)
    while len(small := _smallest(scale)):
        loadings[:, scale[small[0]]] = 0
        scale = np.abs(loadings).argmax(axis=1)
    scale = _merged(scale, correlation)
    for own in (np.flatnonzero(scale == number) for number in np.unique(scale)):
        within = correlation[np.ix_(own, own)]
        direction = _directions(within)
        rest = (within - np.eye(len(own))) @ direction / np.sqrt(direction @ within @ direction)
        turned[own] = np.where(rest * np.sqrt(answered[:, own].sum(0)) < _CLEARLY_OPPOSED, -1, 1)
    _, first, number = np.unique(scale, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[number], turned


def _correlation(scores: Floats, answered: Floats) -> Floats:
    correlation: Floats = scores.T @ scores / np.maximum(answered.T @ answered, _FEWEST_PERSONS)
    np.fill_diagonal(correlation, 1)
    return correlation


def _common(correlation: Floats) -> Floats:
    """Less what is unique to each item. Otherwise one strong factor hides the weaker ones."""
    values, vectors = np.linalg.eigh(correlation)
    unique = 1 / (vectors**2 / np.maximum(values, 0.05)).sum(axis=1)
    common: Floats = correlation - np.diag(unique)
    return common


def _by_chance(scores: Floats, answered: Floats) -> Floats:
    """The largest that each eigenvalue gets when every item's answers are shuffled."""
    rng, found, complete = np.random.default_rng(0), [], answered.all()
    for _ in range(_SHUFFLES):
        cells = rng.permuted(np.arange(scores.size).reshape(scores.shape), axis=0)
        shuffled = _correlation(scores.take(cells), answered if complete else answered.take(cells))
        found.append(np.linalg.eigvalsh(_common(shuffled))[::-1])
    largest: Floats = np.max(found, axis=0)
    return largest


def _varimax(loadings: Floats) -> Floats:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-9
    rotated = unit = loadings / lengths
    for _ in range(200):
        left, _, right = np.linalg.svd(unit.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)))
        rotated, before = unit @ left @ right, rotated
        if np.abs(rotated - before).max() < 1e-5:
            break
    scaled: Floats = rotated * lengths
    return scaled


def _smallest(scale: Ints) -> Ints:
    """The items of the smallest scale, if it is too small and not the only one."""
    numbers, sizes = np.unique(scale, return_counts=True)
    too_small = len(numbers) > 1 and sizes.min() < _FEWEST_ITEMS
    return np.flatnonzero((scale == numbers[sizes.argmin()]) & too_small)


def _directions(within: Floats) -> Floats:
    """Each item's sign on the first component. Most are positive, or else the first."""
    signs = np.where(np.linalg.eigh(within)[1][:, -1] < 0, -1.0, 1.0)
    oriented: Floats = signs * (np.sign(signs.sum()) or signs[0])
    return oriented


def _merged(scale: Ints, correlation: Floats) -> Ints:
    """Skewed items and response styles can split one trait into two factors."""
    while len(numbers := np.unique(scale)) > 1:
        members = (scale[:, None] == numbers).astype(float)
        for column in members.T:
            own = np.flatnonzero(column)
            column[own] = _directions(correlation[np.ix_(own, own)])
        sizes = np.abs(members).sum(axis=0)
        pairs = np.outer(sizes, sizes) - np.diag(sizes)
        mean = members.T @ (correlation - np.eye(len(scale))) @ members / pairs
        inner = np.sqrt(np.maximum(np.diag(mean), 1e-9))
        true = np.triu(np.abs(mean) / np.outer(inner, inner), 1)
        if true.max() < _ONE_TRAIT:
            break
        kept, gone = numbers[list(np.unravel_index(true.argmax(), true.shape))]
        scale = np.where(scale == gone, kept, scale)
    return scale
