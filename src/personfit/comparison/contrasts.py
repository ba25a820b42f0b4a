"""The difference between two groups' misfit rates, and the verdict that it supports."""

from typing import NamedTuple

import numpy as np


class Share(NamedTuple):
    """A group's misfit, and that of the persons simulated for it."""

    misfit: int
    tested: int
    null_rate: float = 0.0
    draws: int = 1

    @property
    def rate(self) -> float:
        return self.misfit / self.tested


class Contrast(NamedTuple):
    difference: float
    low: float
    high: float
    p_value: float
    reach: float
    """The smallest margin within which two one-sided tests show equivalence."""

    def verdict(self, alpha: float, margin: float, tolerate_small: bool) -> str:
        """With `tolerate_small`, a difference that is real but wholly within the margin passes."""
        if self.p_value > alpha:
            return "comparable" if self.reach < margin else "inconclusive"
        return (
            "comparable" if tolerate_small and max(-self.low, self.high) < margin else "different"
        )


def allowing_for_simulation(focal: Share, reference: Share, alpha: float) -> Contrast:
    """Each rate counts from its own null's.

    The p-value is the level at which the interval touches 0.
    """
    from scipy.optimize import brentq

    difference = focal.rate - focal.null_rate - (reference.rate - reference.null_rate)

    def gap(log_level: float) -> float:
        low, high = _interval(difference, focal, reference, np.exp(log_level))
        return low if difference > 0 else -high

    least = np.log(1e-15)
    if gap(least) > 0 or gap(0) <= 0:
        p_value = np.exp(least) if gap(least) > 0 else 1.0
    else:
        p_value = np.exp(brentq(gap, least, 0))
    return _contrast(difference, focal, reference, alpha, p_value)


def two_proportions(focal: Share, reference: Share, alpha: float) -> Contrast:
    """The usual z test with a pooled variance, which takes the cutoffs as known."""
    from scipy.special import ndtr

    focal, reference = Share(*focal[:2]), Share(*reference[:2])
    difference = focal.rate - reference.rate
    pooled = (focal.misfit + reference.misfit) / (focal.tested + reference.tested)
    se = np.sqrt(pooled * (1 - pooled) * (1 / focal.tested + 1 / reference.tested))
    p_value = 2 * ndtr(-abs(difference) / se) if se else 1.0
    return _contrast(difference, focal, reference, alpha, p_value)


def _contrast(
    difference: float, focal: Share, reference: Share, alpha: float, p: float
) -> Contrast:
    reach = max(map(abs, _interval(difference, focal, reference, 2 * alpha)))
    return Contrast(difference, *_interval(difference, focal, reference, alpha), float(p), reach)


def _interval(
    difference: float, focal: Share, reference: Share, level: float
) -> tuple[float, float]:
    """Exact intervals for the rates, which hold in small groups, added in quadrature."""
    from scipy.special import betaincinv, ndtri

    def room(share: Share) -> tuple[float, float]:
        hits, misses = share.misfit, share.tested - share.misfit
        low = betaincinv(hits, misses + 1, level / 2) if hits else 0
        high = 1 - betaincinv(misses, hits + 1, level / 2) if misses else 1
        return max(share.rate - float(low), 0), max(float(high) - share.rate, 0)

    (focal_down, focal_up), (reference_down, reference_up) = room(focal), room(reference)
    noise = sum(s.null_rate * (1 - s.null_rate) / s.draws for s in (focal, reference))
    noise *= float(ndtri(level / 2)) ** 2
    return (
        difference - (focal_down**2 + reference_up**2 + noise) ** 0.5,
        difference + (focal_up**2 + reference_down**2 + noise) ** 0.5,
    )
