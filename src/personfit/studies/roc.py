"""How well a statistic separates aberrant from normal persons."""

from functools import cached_property

import attrs
import numpy as np

from personfit.core import Bools, Floats


@attrs.frozen(eq=False, slots=False)
class Roc:
    """Sorted values, signed so that larger means worse fit."""

    aberrant: Floats
    normal: Floats

    @classmethod
    def of(cls, misfit: Floats, aberrant: Bools) -> "Roc | None":
        """None where either kind of person has no values."""
        defined = ~np.isnan(misfit)
        # Equal patterns must tie, whatever the order of the additions behind them.
        values = misfit.round(10)
        sides = np.sort(values[defined & aberrant]), np.sort(values[defined & ~aberrant])
        return cls(*sides) if all(map(len, sides)) else None

    @cached_property
    def area(self) -> float:
        return float(_placements(self.aberrant, self.normal).mean())

    @cached_property
    def variance(self) -> float:
        """DeLong's estimate."""
        pairs = (self.aberrant, self.normal), (self.normal, self.aberrant)
        return sum(float(_placements(a, b).var()) / max(len(a) - 1, 1) for a, b in pairs)

    def power(self, false_alarm: float) -> float:
        """The share caught beyond a cutoff that at most `false_alarm` of normal persons pass."""
        cutoff = self.normal[-1 - int(false_alarm * len(self.normal) + 1e-9)]
        return float((self.aberrant > cutoff).mean())

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """For each cutoff: it, the false-alarm rate and the power, flagging at or beyond it."""
        cutoffs = np.union1d(self.aberrant, self.normal)
        false_alarm, power = (
            1 - np.searchsorted(v, cutoffs) / len(v) for v in (self.normal, self.aberrant)
        )
        return cutoffs, false_alarm, power


def _placements(values: Floats, others: Floats) -> Floats:
    """The share of `others` below each value, with ties as a half."""
    below = np.searchsorted(others, values) + np.searchsorted(others, values, "right")
    return below / (2 * len(others))
