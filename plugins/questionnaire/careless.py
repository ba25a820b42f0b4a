"""How careless respondents answer: by habit and by repetition, whatever the items say.

P(xₜ = k) = s·[k = xₜ₋₁] + (1 − s)(α + nₖ) / (Kα + n). nₖ counts the person's earlier uses of k
among the n earlier items of the same format, which has K answers.
"""

from collections import Counter

import attrs
import numpy as np

from personfit.core import Bools, Codes, Floats, Ints, PackedRows, total

HABITS, REPEATS = (0.3, 1.0, 3.0, 30.0), (0.0, 0.25, 0.5, 0.9)
"""The values of α, where small means a few favourite answers, and of s."""
EVEN_SHARES = np.full((len(REPEATS), len(HABITS)), 1 / (len(REPEATS) * len(HABITS)))


@attrs.frozen(eq=False)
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

    def repeats(self, packed: PackedRows) -> tuple[Bools, Bools]:
        """For each cell: whether the format is that of the one before, and whether the answer."""
        given, formats = packed.looked_up(self.answers), self.formats.take(packed.columns)
        return _as_before(formats), _as_before(given)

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
        given, formats = packed.looked_up(self.answers), self.formats.take(packed.columns)
        uses = _earlier_alike(formats * (self.answers.max() + 1) + given)
        seen, sizes = _earlier_alike(formats), self.sizes[packed.columns].astype(np.float32)
        may_repeat, repeated = (each.astype(np.float32) for each in self.repeats(packed))
        logs = np.empty((len(REPEATS), len(HABITS), len(packed)))
        repeats = np.array(REPEATS, np.float32)[:, None, None]
        for column, habit in enumerate(HABITS):
            afresh = (habit + uses) / (habit * sizes + seen)
            chances = repeats * (may_repeat * (repeated - afresh))
            chances += afresh
            logs[:, column] = total(np.log(chances, out=chances).astype(float))
        return logs


def _as_before(values: Ints) -> Bools:
    same = np.zeros(values.shape, bool)
    np.equal(values[:, 1:], values[:, :-1], out=same[:, 1:])
    return same


def _earlier_alike(values: Ints) -> Floats:
    """For each cell, how many cells to its left have the same value."""
    bits = values.shape[1].bit_length()
    present = np.bincount(values.ravel()) > 0
    # One running sum counts several values at once, each in its own bits.
    words, places = np.divmod(np.cumsum(present) - 1, 63 // bits)
    shifts, counts = (places * bits).take(values), np.zeros(values.shape, np.float32)
    for word in range(words[-1] + 1):
        own = (words == word).take(values)
        counts += own * (np.cumsum(own << shifts, axis=1) >> shifts & 2**bits - 1)
    return counts - 1


def log_mean(logs: Floats) -> Floats:
    """The logarithm of the mean likelihood, over all axes but the last."""
    flat = logs.reshape(-1, logs.shape[-1])
    mean: Floats = np.log(np.exp(flat - flat.max(axis=0)).mean(axis=0)) + flat.max(axis=0)
    return mean
