"""From the values of simulated or enumerated persons to p-values."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from personfit.core.arrays import TINY, Floats, Ints
from personfit.core.cache import cached

# The same pattern must count as a tie, however its value was rounded. Some statistics are summed
# in single precision, which is good to about this.
_TIES = 1e-7
_FAR = 1e300


def count_as_extreme(reference: Floats, observed: Floats) -> tuple[Ints, int]:
    """How many of the sorted `reference` reach each observed value, and how many are not blank."""
    defined = int(np.searchsorted(reference, np.inf))
    below = np.searchsorted(reference[:defined], observed - _TIES * (1 + np.abs(observed)))
    return defined - below, defined


@attrs.frozen(eq=False)
class Tail:
    """A distribution of a statistic whose large values mean misfit."""

    values: Floats
    """In ascending order."""
    probabilities: Floats
    """That of at least each value, and last that of a value beyond them all."""
    decay: float = 0.0
    """Beyond the last value, the logarithm of the tail falls by this much for each unit."""

    @classmethod
    def counted(cls, values: Floats) -> Self:
        """p = (1 + number as extreme) / (1 + draws), which holds its level at any number."""
        values = np.sort(values[~np.isnan(values)])
        return cls(values, np.arange(len(values) + 1, 0, -1) / (len(values) + 1))

    @classmethod
    def weighted(cls, values: Floats, weights: Floats) -> Self:
        """Each value has a probability in proportion to its weight."""
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        tail = np.append(np.cumsum(weights[order][::-1])[::-1], 0) + TINY
        return cls(values[order], tail / tail[0])

    def p_values(self, observed: Floats) -> Floats:
        reached, size = count_as_extreme(self.values, observed)
        p_value = self.probabilities[size - reached]
        if self.decay and size:
            p_value = p_value * np.exp(-self.decay * np.maximum(observed - self.values[-1], 0))
        return np.where(np.isnan(observed), np.nan, p_value)


@attrs.frozen(eq=False, slots=False)
class ReferenceDistribution:
    """A tail for each band of some level, such as ability.

    Between two bands the p-value moves evenly from one's to the other's. Otherwise a person near
    an edge would get a very different p-value whenever the simulation moved that edge.
    """

    tails: list[Tail]
    spans: Floats
    """(bands, 2): the levels between which a band's tail holds alone."""

    @classmethod
    def of(cls, values: Floats, level: Floats, n_bands: int, weights: Floats | None = None) -> Self:
        """Bands of equal weight, which never split persons of one level."""
        mass = np.ones(len(level)) if weights is None else weights
        order = np.argsort(level)
        below = np.cumsum(mass[order]) / mass.sum()
        edges = level[order][np.searchsorted(below, np.arange(1, n_bands) / n_bands)] + _TIES
        edges = edges[(np.diff(edges, prepend=-np.inf) > _TIES) & (edges < level.max())]
        band, tails, centres = np.searchsorted(edges, level), [], []
        for number in range(len(edges) + 1):
            rows = band == number
            centres.append(np.average(level[rows], weights=mass[rows] + TINY))
            if weights is None:
                tails.append(Tail.counted(values[rows]))
            else:
                tails.append(Tail.weighted(values[rows], weights[rows]))
        return cls(tails, np.column_stack([centres, centres]))

    def p_values(self, observed: Floats, level: Floats) -> Floats:
        place = np.interp(level, self.spans.ravel(), np.arange(len(self.tails)).repeat(2))
        lower = np.nan_to_num(place).astype(int)
        upper = np.minimum(lower + 1, len(self.tails) - 1)
        below, above = self._joined.p_values(np.array([lower, upper]), observed)
        p_value: Floats = below + np.nan_to_num(place - lower) * (above - below)
        return p_value

    @cached
    def _joined(self) -> "_JoinedTails":
        return _JoinedTails.of(self.tails)


class _JoinedTails(NamedTuple):
    """All bands in one table, so that a block needs one search and no loop over them."""

    values: Floats
    """Those of all bands, in ascending order."""
    places: Ints
    """(bands, values + 1): where `probabilities` has each band's tail from each value on."""
    probabilities: Floats
    last: Floats
    decay: Floats

    @classmethod
    def of(cls, tails: Sequence[Tail]) -> Self:
        finite = [tail.values[tail.values < np.inf] for tail in tails]
        sizes, values = np.array(list(map(len, finite))), np.concatenate(finite)
        order = np.argsort(values, kind="stable")
        passed = np.zeros((len(tails), len(values) + 1), np.int32)
        passed[np.arange(len(tails)).repeat(sizes)[order], np.arange(len(values)) + 1] = 1
        passed[:, 0] = np.cumsum(sizes + 1) - (sizes + 1)
        pairs = zip(tails, sizes, strict=True)
        return cls(
            values[order],
            np.cumsum(passed, axis=1, out=passed),
            np.concatenate([tail.probabilities[: size + 1] for tail, size in pairs]),
            np.array([own[-1] if len(own) else np.inf for own in finite]),
            np.array([tail.decay for tail in tails]),
        )

    def p_values(self, bands: Ints, observed: Floats) -> Floats:
        known = np.clip(observed, -_FAR, _FAR)
        below = np.searchsorted(self.values, known - _TIES * (1 + np.abs(known)))
        places = self.places.take(bands * self.places.shape[1] + below)
        # This is blank where the observed value is.
        beyond = self.decay[bands] * np.maximum(known - self.last[bands], 0)
        p_values: Floats = self.probabilities[places] * np.exp(-beyond)
        return p_values
