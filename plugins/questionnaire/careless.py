"""How careless respondents answer: by habit and by repetition, whatever the items say.

P(xₜ = k) = s·[k = xₜ₋₁] + (1 − s)(α + nₖ) / (Kα + n). nₖ counts the person's earlier uses of k
among the n earlier items of the same format, which has K answers.
"""

from collections import Counter

import attrs
import numpy as np

from personfit.core import Bools, Codes, Floats, Ints, PackedRows, cached, marked

HABITS, REPEATS = (0.3, 1.0, 3.0, 30.0), (0.0, 0.25, 0.5, 0.9)
"""The values of α, where small means a few favourite answers, and of s."""
EVEN_SHARES = np.full((len(REPEATS), len(HABITS)), 1 / (len(REPEATS) * len(HABITS)))


@attrs.frozen(eq=False, slots=False)
class CarelessModel:
    answers: Ints
    """(items, categories): the answer, as it was given, behind each code."""
    formats: Ints
    """Each item's format, numbered from 0."""
    sizes: Ints
    """How many answers each item's format offers."""

    @classmethod
    def of(cls, answers: Ints) -> "CarelessModel":
        """An item's format is the commonest range that holds its answers, as some go unused."""
        ranges = [(int(own[own >= 0].min()), int(own.max())) for own in answers]
        usual = [ends for ends, _ in Counter(ranges).most_common()]
        formats = [
            next(at for at, (first, last) in enumerate(usual) if first <= low and high <= last)
            for low, high in ranges
        ]
        offered = [np.setdiff1d(answers[np.equal(formats, at)], -1) for at in formats]
        return cls(answers, np.array(formats), np.array(list(map(len, offered))))

    @property
    def ends(self) -> tuple[Ints, Ints]:
        """The lowest and the highest answer of each item's format."""
        alike = self.formats[:, None] == self.formats
        lowest = np.where(self.answers < 0, self.answers.max(), self.answers).min(axis=1)
        highest = self.answers.max(axis=1)
        return np.where(alike, lowest, lowest[:, None]).min(axis=1), (alike * highest).max(axis=1)

    def may_repeat(self, packed: PackedRows) -> Bools:
        """For each cell, whether its format is that of the one before."""
        return _as_before(self.formats.take(packed.columns))

    def repeated(self, packed: PackedRows) -> Bools:
        """For each cell, whether its format and its answer are those of the one before."""
        return _as_before(packed.looked_up(self._choices))

    @cached
    def _choices(self) -> Ints:
        """(items, categories): one number for each answer of each format, from 0."""
        pairs = self.formats[:, None] * (self.answers.max() + 2) + self.answers
        return np.unique(pairs, return_inverse=True)[1].astype(np.int16)

    def carried_over(self, columns: Ints, codes: Codes, order: Ints, carried: Bools) -> Codes:
        """`codes`, with the previous answer given again in the `carried` cells that allow it."""
        columns, order = (np.broadcast_to(each, codes.shape) for each in (columns, order))
        for step in np.flatnonzero(carried[:, 1:].any(axis=0)) + 1:
            rows = np.flatnonzero(carried[:, step])
            last, cell = (rows, order[rows, step - 1]), (rows, order[rows, step])
            same = self.answers[columns[cell]] == self.answers[columns[last], codes[last], None]
            allowed = same.any(axis=1) & (
                self.formats[columns[cell]] == self.formats[columns[last]]
            )
            codes[cell] = np.where(allowed, same.argmax(axis=1), codes[cell])
        return codes

    def log_likelihoods(self, packed: PackedRows) -> Floats:
        """(repeats, habits, persons), for cells in the order in which they were answered."""
        choices, formats = packed.looked_up(self._choices), self.formats.take(packed.columns)
        # A cell's chance follows from a few small counts, so each case is worked out once.
        seen, uses = _earlier_alike(formats), _earlier_alike(choices)
        shape = self.formats.max() + 1, seen.max() + 1, 2, 2, uses.max() + 1
        cases = np.ravel_multi_index((formats, seen, _as_before(formats), 0, 0), shape)
        present, places = _renumbered(cases + _as_before(choices) * shape[-1] + uses)
        logs = self._log_chances(*np.unravel_index(present, shape))
        sums: Floats = marked(places, len(present), float) @ logs.reshape(-1, len(present)).T
        return sums.T.copy().reshape(*logs.shape[:2], -1)

    def _log_chances(self, formats: Ints, *counts: Ints) -> Floats:
        """(repeats, habits, cases)."""
        seen, may_repeat, repeated, uses = np.array(counts, np.float32)
        sizes = np.zeros(self.formats.max() + 1, np.float32)
        sizes[self.formats] = self.sizes
        habits = np.array(HABITS, np.float32)[:, None]
        afresh = (habits + uses) / (habits * sizes[formats] + seen)
        repeats = np.array(REPEATS, np.float32)[:, None, None]
        logs: Floats = np.log(repeats * (may_repeat * (repeated - afresh)) + afresh)
        return logs


def _renumbered(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values, and each cell's place among them. It is `np.unique` without a sort."""
    occurs = np.zeros(values.max() + 1, bool)
    occurs[values] = True
    distinct, places = np.flatnonzero(occurs), np.empty(len(occurs), np.int32)
    places[distinct] = np.arange(len(distinct))
    return distinct, places.take(values)


def _as_before(values: Ints) -> Bools:
    same = np.zeros(values.shape, bool)
    np.equal(values[:, 1:], values[:, :-1], out=same[:, 1:])
    return same


def _earlier_alike(values: Ints) -> Ints:
    """For each cell, how many cells to its left have the same value."""
    bits = values.shape[1].bit_length()
    # One running sum counts several values at once, each in its own bits.
    words, places = np.divmod(np.arange(values.max() + 1), 63 // bits)
    shifts, counts = (places * bits).take(values), np.zeros(values.shape, np.int64)
    for word in range(words[-1] + 1):
        own = ((words == word) << places * bits).take(values)
        np.copyto(counts, (np.cumsum(own, axis=1) - own) >> shifts, where=own > 0)
    counts &= 2**bits - 1
    return counts


def log_mean(logs: Floats) -> Floats:
    """The logarithm of the mean likelihood, over all axes but the last."""
    flat = logs.reshape(-1, logs.shape[-1])
    mean: Floats = np.log(np.exp(flat - flat.max(axis=0)).mean(axis=0)) + flat.max(axis=0)
    return mean
