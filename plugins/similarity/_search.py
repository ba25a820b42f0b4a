"""Compares all pairs, a tile at a time, and keeps only those that stand out."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import (
    Bools,
    Examinees,
    Floats,
    Ints,
    PairTest,
    SettingsError,
    Spool,
    current_runner,
    track,
)
from personfit.plugins.similarity._examinees import answer_hashes, beyond_schooling

MOST_PAIRS, MOST_LISTED = 2_000_000_000, 100_000
_HEIGHT, _LOW_TILE, _WIDTH, _TESTED_CELLS = 768, 192, 1024, 100_000
_KEPT = 0.5
"""A p-value above this over a person's comparisons says nothing, and the screen may lose it."""
_SMALLEST_P = 1e-300


class Pairing(NamedTuple):
    """Who is compared with whom."""

    rooms: Ints
    """For each row, from 0. Persons are compared within their room, and −1 with nobody."""
    ids: Ints
    """For each row, from 0. The rows of one person, who sat again, are never compared."""
    alpha: float

    def take(self, rows: Ints) -> "Pairing":
        return Pairing(self.rooms[rows], self.ids[rows], self.alpha)

    @property
    def others(self) -> Ints:
        """How many each row is compared with."""
        rooms = self.rooms + 1
        _, own, sittings = np.unique(
            rooms * (self.ids.max(initial=0) + 1) + self.ids,
            return_inverse=True,
            return_counts=True,
        )
        return np.where(rooms > 0, np.bincount(rooms)[rooms] - sittings[own], 0)

    @property
    def n_pairs(self) -> int:
        return int(self.others.sum() // 2)

    def require_feasible(self) -> None:
        if self.n_pairs > MOST_PAIRS:
            raise SettingsError(
                f"That is {self.n_pairs:,} pairs, and at most {MOST_PAIRS:,} can be compared. "
                "Compare persons within a centre, a room or a day: name that column as `pairs`."
            )


@attrs.frozen(eq=False)
class Pairs:
    """Persons are rows of the input."""

    persons: Ints
    """(2, listed pairs), the most alike first."""
    p_values: Floats
    """(2, listed pairs): each by itself, and the same when shared schooling is allowed for."""
    matches: Ints
    """(3, listed pairs): the items that both answered, the matches, and the wrong matches."""
    compared: int
    among: Ints
    """For each listed pair: the number of comparisons that its flag allows for."""
    nearest: Floats
    """Each person's smallest p-value, corrected for their comparisons; blank without any."""
    clusters: Ints
    """Each person's, from 1 and the largest first; 0 for none. Flagged pairs make them."""


class _Found(NamedTuple):
    persons: Ints
    p_values: Floats
    nearest: Floats
    links: Ints
    """(2, any): enough flagged pairs to connect the clusters."""

    def merged(self, other: "_Found") -> "_Found":
        persons, p_values = (np.hstack(each) for each in zip(self[:2], other[:2], strict=True))
        best = np.lexsort([*persons[::-1], p_values[0]])[:MOST_LISTED]
        links, count = np.hstack([self.links, other.links]), len(self.nearest)
        if links.shape[1] > count:
            _, first, labels = np.unique(_components(links, count), True, True)
            links = np.stack([np.arange(count), first[labels]])
        return _Found(
            persons[:, best], p_values[:, best], np.minimum(self.nearest, other.nearest), links
        )


@attrs.frozen(eq=False)
class _Search:
    """Persons stand in order of their rooms."""

    test: PairTest
    plain: Examinees
    schooled: Examinees | None
    pairing: Pairing
    others: Ints
    compared: int
    usual: Bools

    def among(self, pairs: Ints) -> Ints:
        """A ring as a whole is beyond chance, so only its members' own comparisons count there."""
        return np.where(
            self.usual[pairs].any(axis=0), self.compared, self.others[pairs].max(axis=0)
        )

    def __call__(self, first: int) -> _Found:
        with np.errstate(all="ignore"):
            return reduce(_Found.merged, map(self._tested, self._screened(first)))

    def _screened(self, first: int) -> Iterator[Ints]:
        """For one band of persons: the (2, pairs) that are worth an exact test, in parts."""
        if self.others[first : first + _HEIGHT].max() > _LOW_TILE:
            yield from self._tiles(slice(first, first + _HEIGHT))
            return
        # In small rooms, most pairs of a high tile would be of different rooms.
        starts = range(first, min(first + _HEIGHT, len(self.others)), _LOW_TILE)
        yield np.hstack([each for at in starts for each in self._tiles(slice(at, at + _LOW_TILE))])

    def _tiles(self, band: slice) -> Iterator[Ints]:
        from scipy.special import ndtri

        left, (rooms, ids, _) = self.plain.take(band), self.pairing
        lowest = ndtri(1 - 1 / (self.others[band, None] + 1)).astype(np.float32)
        end = int(np.searchsorted(rooms, rooms[band][-1], "right"))
        for start in range(band.start, end, _WIDTH):
            right = self.plain.take(slice(start, min(start + _WIDTH, end)))
            deviates = self.test.compute(left, right)
            one, other = np.divmod(np.flatnonzero(deviates > lowest), deviates.shape[1])
            pairs = np.stack([band.start + one, start + other])
            compared = np.equal(*rooms[pairs]) & np.not_equal(*ids[pairs])
            yield pairs[:, (pairs[0] < pairs[1]) & compared]

    def _tested(self, pairs: Ints) -> _Found:
        others, alpha = self.others[pairs].max(axis=0), self.pairing.alpha
        plain = pair_p_values(self.test, self.plain, pairs)
        kept = plain * others <= _KEPT
        pairs, others, plain = pairs[:, kept], others[kept], plain[kept]
        schooled = (
            plain
            if self.schooled is None
            else np.fmax(plain, pair_p_values(self.test, self.schooled, pairs))
        )
        nearest = np.ones(len(self.others))
        np.minimum.at(
            nearest, pairs.ravel(), np.tile(np.where(schooled * others <= _KEPT, schooled, 1), 2)
        )
        listed = -np.expm1(others * np.log1p(-plain)) <= alpha
        links = pairs[:, plain * self.among(pairs) <= alpha]
        return _Found(pairs[:, listed], np.stack([plain, schooled])[:, listed], nearest, links)


def pair_p_values(test: PairTest, everyone: Examinees, pairs: Ints) -> Floats:
    """For (2, pairs) of places in `everyone`."""
    size = max(_TESTED_CELLS // (everyone.model.width * everyone.answers.shape[1]), 1)
    batches = (pairs[:, at : at + size] for at in range(0, pairs.shape[1], size))
    found = [test.p_values(*map(everyone.take, batch)) for batch in batches]
    p_values: Floats = np.maximum(np.concatenate([np.empty(0), *found]), _SMALLEST_P)
    return p_values


def compare_pairs(
    test: PairTest, everyone: Examinees, rows: Ints, usual: Bools, pairing: Pairing
) -> Pairs:
    """`rows` are those of `everyone` in the input. The `usual` of them are in no ring."""
    n_rows, pairing = len(pairing.rooms), pairing.take(rows)
    # Whatever is fitted to some of the persons must not depend on the order of the file.
    order = np.lexsort([answer_hashes(everyone.answers), pairing.rooms])
    order = order[pairing.others[order] > 0]
    nearest, clusters = np.full(n_rows, np.nan), np.zeros(n_rows, int)
    nobody = np.zeros((2, 0), int)
    if not len(order):
        return Pairs(
            nobody, np.zeros((2, 0)), np.zeros((3, 0), int), 0, nobody[0], nearest, clusters
        )
    everyone, rows, usual = everyone.take(order), rows[order], usual[order]
    pairing, schooled = pairing.take(order), None
    if not everyone.background.size and usual.any():
        schooled = beyond_schooling(everyone, usual)
    compared = pairing.n_pairs
    search = _Search(test, everyone, schooled, pairing, pairing.others, compared, usual)
    bands = Spool(range(0, len(rows), _HEIGHT))
    parts = track(current_runner().map(search, bands), "Comparing pairs", len(bands))
    found = reduce(
        _Found.merged, parts, _Found(nobody, np.zeros((2, 0)), np.ones(len(rows)), nobody)
    )
    with np.errstate(divide="ignore"):
        nearest[rows] = -np.expm1(search.others * np.log1p(-found.nearest))
    clusters[rows] = _numbered(found.links, len(rows))
    return Pairs(
        np.sort(rows[found.persons], axis=0),
        found.p_values,
        _matches(everyone, found.persons),
        compared,
        search.among(found.persons),
        nearest,
        clusters,
    )


def _matches(everyone: Examinees, pairs: Ints) -> Ints:
    first, second = everyone.answers[pairs]
    same = (first == second) & (first >= 0)
    kinds = (first >= 0) & (second >= 0), same, same & (first != everyone.model.right)
    return np.array([each.sum(axis=1) for each in kinds])


def _components(links: Ints, count: int) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _numbered(links: Ints, count: int) -> Ints:
    if not links.size:
        return np.zeros(count, int)
    labels = _components(links, count)
    sizes = np.bincount(labels)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    return np.where(sizes[labels] > 1, ranks[labels], 0)
