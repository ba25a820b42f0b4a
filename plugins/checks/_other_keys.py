"""Finds persons who took another version of the test, from their options alone.

They score at chance on the items that it keys differently. So do weak examinees, but those who are
wrong because of the key agree on their wrong options far more than others who are wrong do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from personfit.core import Bools, Floats, Ints

_STARTS = (0.02, 0.1, 0.3)  # The shares of the persons from which a search sets out.
_ROUNDS, _MOST_VERSIONS, _MOST_ITEMS = 5, 5, 100  # More only take time.
_FEWEST_PERSONS, _FEWEST_ITEMS = 8, 6  # Fewer may agree by chance.
_LEAST_SHARE_OF_ITEMS = 0.3  # A shuffled version differs on about 0.75, and a leak on fewer.
_CLEAR_LEAD = 0.15  # As a share of the items. Weak examinees reach a smaller one by chance.
_LEAST_EXCESS = 0.2  # Of the agreement among wrong answers.
# In honest classes the search itself finds z up to 10, but seldom 7 for a key as different as
# a shuffled version's, and then for a dozen persons at most.
_DECISIVE_Z, _LIKELY_Z, _SHUFFLED = 11, 7, 0.66
_AT_CHANCE = 0.3  # Guessing among four options gives 0.25.


class Version(NamedTuple):
    """Persons who follow another key."""

    members: Bools
    core: Bools
    """Those of them whom no weak examinee resembles."""
    key: Ints
    """The place of each item's option; -1 for an item that they did not answer."""
    differs: Bools
    """For each item, whether that is a wrong option by the given key."""
    sure: bool


def other_versions(chosen: Ints, keyed: Bools) -> Iterator[Version]:
    right = keyed[np.arange(len(keyed)), chosen] & (chosen >= 0)
    answers = (chosen >= 0).sum(axis=1)
    left = answers >= _FEWEST_ITEMS
    for _ in range(_MOST_VERSIONS):
        rows = np.flatnonzero(left)
        if (version := _version(chosen[rows], right[rows], keyed)) is None:
            return
        members, core = np.zeros((2, len(left)), bool)
        members[rows], core[rows] = version.members, version.core
        left &= ~(members | core)
        yield version._replace(members=members, core=core)


def _version(chosen: Ints, right: Bools, keyed: Bools) -> Version | None:
    if len(chosen) < 2 * _FEWEST_PERSONS:
        return None
    width, items = keyed.shape[1], np.arange(len(keyed))
    errors = np.where(right, -1, chosen)
    usual = (counts := option_sums(errors, width)) / np.maximum(
        counts.sum(axis=1, keepdims=True), 1
    )
    sizes = sorted({max(int(share * len(chosen)), _FEWEST_PERSONS) for share in _STARTS})
    by_score = (right.sum(axis=1) / (chosen >= 0).sum(axis=1)).argsort(kind="stable")
    # On a hard test, the lowest scorers are mostly weak. Their wrong options tell the others apart.
    by_errors = _by_shared_errors(errors[:, :_MOST_ITEMS], usual)
    starts = [by_score[:size] for size in sizes] + [by_errors[: sizes[0]], by_errors[-sizes[0] :]]
    for surest in starts:
        for _ in range(_ROUNDS):
            counts = option_sums(chosen[surest], width)
            key = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
            differs = (key >= 0) & ~keyed[items, key]
            # Weak examinees are wrong as often, so only the share of its errors speaks for a key.
            expected = (errors >= 0) * np.minimum(usual[items, key], 0.5) + right / 4
            votes = ((chosen == key) - expected)[:, differs]
            # The key of all members would stay a blend, if they took several versions.
            surest = np.argsort(-votes.sum(axis=1), kind="stable")[: len(surest)]
        least = _CLEAR_LEAD * (chosen[:, differs] >= 0).sum(axis=1)
        members = votes.sum(axis=1) > least
        enough = max(_FEWEST_ITEMS, _LEAST_SHARE_OF_ITEMS * (key >= 0).sum())
        # No answer vouches for itself: a person's other items say whether it is a member's.
        theirs = (votes.sum(axis=1) - least)[:, None] > votes
        if differs.sum() >= enough and members.sum() >= _FEWEST_PERSONS:
            z = _agreement(chosen[:, differs], right[:, differs], theirs, width)
            if z > (_LIKELY_Z if differs.mean() > _SHUFFLED else _DECISIVE_Z):
                sure = z > _DECISIVE_Z or members.sum() >= 3 * _FEWEST_PERSONS
                everybody = _members(chosen[:, differs], right[:, differs], key[differs])
                return Version(everybody, core=members, key=key, differs=differs, sure=bool(sure))
    return None


def _members(chosen: Ints, right: Bools, key: Ints) -> Bools:
    """Those who follow `key` more than the given one, and more than guessing would."""
    agreeing = (chosen == key).sum(axis=1)
    members: Bools = (agreeing > right.sum(axis=1)) & (3 * agreeing > (chosen >= 0).sum(axis=1))
    return members


def _by_shared_errors(errors: Ints, usual: Floats) -> Ints:
    """The persons in their order on the first principal component of their wrong options."""
    item, option = np.nonzero(((usual > 0) & (usual < 1))[: errors.shape[1]])
    residuals = (errors[:, item] == option) - (errors[:, item] >= 0) * usual[item, option]
    if not residuals.size:
        return np.arange(len(errors))
    residuals /= residuals.std(axis=0)
    order: Ints = (residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -1]).argsort()
    return order


def option_sums(chosen: Ints, width: int, values: Floats | None = None) -> Floats:
    """(items, options): how often each was chosen, or the sum of those cells' `values`."""
    cells = chosen + 1 + (width + 1) * np.arange(chosen.shape[1])
    weights = None if values is None else values.ravel()
    sums = np.bincount(cells.ravel(), weights, (width + 1) * chosen.shape[1])
    return sums.reshape(-1, width + 1)[:, 1:].astype(float)


def _agreement(chosen: Ints, right: Bools, theirs: Bools, width: int) -> float:
    """The z of the agreement among the members' errors; 0 if small, or they score above chance."""
    member = theirs & (chosen >= 0)
    if not member.any() or right[member].mean() > _AT_CHANCE:
        return 0
    inside, outside = (
        option_sums(np.where(cells & ~right, chosen, -1), width) for cells in (member, ~member)
    )
    second, top = np.sort(inside, axis=1)[:, -2:].T
    n, others = inside.sum(axis=1), outside.sum(axis=1)
    usual = (outside[np.arange(len(n)), inside.argmax(axis=1)] + 0.5) / (others + 1)
    # An option counts only if it would lead without the answer at hand.
    excess = (top * (top - 1 > second) - n * usual).sum()
    variance = (n * usual * (1 - usual) * (1 + n / (others + 1))).sum()
    return float(excess / np.sqrt(variance)) if excess > _LEAST_EXCESS * n.sum() else 0
