"""A quick look for classes that stand out on the same items, as if the evidence were normal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from personfit.core import Block, Bools, Floats
from personfit.plugins._residuals import principal_components
from personfit.plugins.leaks._backgrounds import Shared
from personfit.plugins.leaks._small_groups import likeness, nearest

LARGEST_SHARE = 0.45
_COMPONENTS, _TOP_SHARES, _ROUNDS = 3, (0.02, 0.2), 8
_ITEM_PRICE = 2.0
"""About what choosing one item among several costs in log-likelihood."""
_PROMISING = 5.0
"""Honest samples that follow the model stay below this gain, and so need no closer look."""
_FLAT, _MOST = 0.25, 0.6
"""Shares: of the usual item's rise with ability, and of the flat items that a member settles."""
_MOST_STARTS, _NEIGHBOURHOODS, _ALIKE = 3, 8, 0.6


class Start(NamedTuple):
    members: Floats
    """Each person's chance of belonging."""
    right: bool
    """Whether they do better on their items, rather than worse."""
    lead: Floats
    """How far they do so on each item."""


def promising_starts(
    evidence: Floats, answered: Floats, surprise: Floats, by_neighbours: bool
) -> list[Start]:
    """Each row of `evidence` has a mean of 0. `surprise` is high for unlikely right answers."""
    evidence, answered = evidence.astype(np.float32), answered.astype(np.float32)
    members = _first_members(evidence, surprise, by_neighbours)
    better, worse = _best(evidence, answered, members), _best(-evidence, answered, members)
    # Where many share some schooling, every start drifts toward it unless it is discounted.
    if better and (shared := Shared.of(evidence).discount.astype(np.float32)).size:
        rest = evidence - evidence @ shared @ shared.T
        better += _best(rest, answered, _first_members(rest, surprise, by_neighbours))
    starts = [Start(each, True, each @ evidence) for each in better]
    return starts + [Start(each, False, -each @ evidence) for each in worse[:2]]


def starts_from_flat_items(sample: Sequence[Block]) -> list[Start]:
    """Weak persons who know a few items, or able ones who miss them, flatten those items.

    The residuals then show nothing of the class, since the calibration has taken it in.
    """
    bank, population = sample[0].context.bank, sample[0].population
    top = bank.n_categories - 1
    chances = bank.tables(population.mean + population.sd * np.array([-1.0, 1.0]))[0]
    rise = np.arange(len(chances)) @ (chances[..., 1] - chances[..., 0]) / top
    flat = rise < _FLAT * np.median(rise)
    if flat.sum() < 2:
        return []
    codes = np.concatenate([block.packed.filled(len(bank))[:, flat] for block in sample])
    weak = np.concatenate([block.theta < population.mean for block in sample])
    starts = [
        Start(weak & ((codes == top[flat]).mean(axis=1) > _MOST), True, flat.astype(float)),
        Start(~weak & ((codes == 0).mean(axis=1) > _MOST), False, flat.astype(float)),
    ]
    return [
        each._replace(members=each.members.astype(float)) for each in starts if each.members.any()
    ]


def _first_members(evidence: Floats, surprise: Floats, by_neighbours: bool) -> Floats:
    # A small class is lost in everybody's components, but not in those of the most surprising.
    surprising = evidence[surprise >= np.quantile(surprise, 1 - max(_TOP_SHARES) / 2)]
    scores = (evidence @ np.hstack([_components(evidence), _components(surprising)])).T
    scores = np.vstack([scores, -scores, surprise])
    members = [scores >= np.quantile(scores, 1 - top, axis=1)[:, None] for top in _TOP_SHARES]
    if by_neighbours:
        members.append(_neighbourhoods(evidence))
    return np.vstack(members).astype(np.float32)


def _best(evidence: Floats, answered: Floats, membership: Floats) -> list[Floats]:
    for _ in range(_ROUNDS):
        membership, gains = _round(evidence, answered, membership)
    kept: list[Floats] = []
    for start in np.argsort(-gains, kind="stable"):
        if gains[start] > _PROMISING and not any(alike(membership[start], each) for each in kept):
            kept.append(membership[start])
    return kept[:_MOST_STARTS]


def alike(one: Floats, other: Floats, correlation: float = _ALIKE) -> bool:
    """Whether two sets of weights describe much the same persons, or the same items."""
    one, other = one - one.mean(), other - other.mean()
    return bool(one @ other > correlation * np.linalg.norm(one) * np.linalg.norm(other))


def logistic(log_odds: Floats) -> Floats:
    """SciPy has it too, but importing that would take a tenth of a small run."""
    chances: Floats = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    return chances


def _neighbourhoods(evidence: Floats) -> Bools:
    """Persons who are most like some others, each with the nearest, and no two in one group."""
    strength = likeness(evidence, np.zeros(len(evidence), int))[:, 0]
    found = []
    for _ in range(_NEIGHBOURHOODS):
        found.append(nearest(evidence @ evidence[strength.argmax()]))
        closeness = evidence @ evidence[found[-1]].mean(axis=0)
        strength[found[-1] | (closeness >= np.quantile(closeness, 1 - min(_TOP_SHARES)))] = -1
    return np.array(found)


def _components(evidence: Floats) -> Floats:
    found = principal_components(evidence, np.ones(len(evidence)), _COMPONENTS)
    return (found.vectors * found.scale[:, None]).astype(np.float32)


def _round(evidence: Floats, answered: Floats, membership: Floats) -> tuple[Floats, Floats]:
    """One EM cycle for each start, and what its class then gains in log-likelihood."""
    share = membership.mean(axis=1, keepdims=True).clip(1 / len(evidence), LARGEST_SHARE)
    counts = (membership @ answered + 1) * (1 - share)
    lead = membership @ evidence / counts
    # Most items are unknown to the class, so a low quantile shows where those lie.
    lead -= np.quantile(lead, 0.35, axis=1, keepdims=True)
    known = logistic(lead * np.abs(lead) * counts / 2 - 2 * _ITEM_PRICE)
    size = (known * lead).sum(axis=1, keepdims=True) / (known.sum(axis=1, keepdims=True) + 1e-6)
    known = logistic(size * (lead - size / 2) * counts - _ITEM_PRICE)
    shift = size * (known - known.mean(axis=1, keepdims=True))
    projection, length = shift @ evidence.T, np.square(shift) @ answered.T
    # The evidence has a mean of 0 on each item, so the majority lies below that.
    majority = np.log1p(-share) - share * projection - share**2 * length / 2
    log_odds = np.log(share / (1 - share)) + projection - (0.5 - share) * length
    # Several times as fast as `expit` and `logaddexp`.
    odds = np.exp(log_odds.clip(-50, 50))
    either = np.log1p(odds) + np.maximum(log_odds - 50, 0)
    gains = (majority + either).sum(axis=1) - _ITEM_PRICE * known.sum(axis=1)
    return odds / (1 + odds), gains
