"""A family's parameters as unbounded coordinates in which the likelihood is nearly quadratic.

Locations become intercepts, probabilities logits, and slopes with a log-normal prior logarithms.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import (
    INTERCEPT,
    TINY,
    Beta,
    Family,
    Floats,
    LogNormal,
    Prior,
    Priors,
    SettingsError,
    safe_log,
)

# Smaller steps add rounding noise, through which the block size would reach the estimates.
_STEP, _WIDE_STEP = 2e-4, 1e-2
_M_STEPS = 8


class Derivatives(NamedTuple):
    """Of the expected complete-data log posterior, for each item."""

    gradient: Floats
    """(items, parameters)."""
    information: Floats
    """(items, parameters, parameters)."""
    cross: Floats
    """(items, parameters, nodes): the information shared with ability, summed over persons."""
    ability: Floats
    """(nodes,): the information about ability, summed over persons and items."""


class Coordinates:
    """Converts between a family and an (items, parameters) array."""

    def __init__(self, family: Family, priors: Priors, many_persons: bool) -> None:
        self.family = family
        # Without asymptotes the observed information is all but the expected one.
        self._may_misfit = many_persons and bool(family.columns_of("probability"))
        self._columns = family.free
        self._held = [column for column in family.parameters if column not in self._columns]
        self._locations = family.columns_of("location", "steps")
        self._logits = family.columns_of("probability", "curve")
        self._priors = _chosen_priors(family, priors)
        self._logs = [
            column
            for column, _, prior in self._priors
            if column in family.columns_of("slope") and isinstance(prior, LogNormal)
        ]
        self._slope_of = {column: _slope_column(family, column) for column in self._locations}
        self.shape = len(family.items), len(self._columns)

    def start(self) -> Floats:
        values = dict(self.family.values)
        for column in self._locations:
            values[column] = self._intercept(values, column)
        for column in self._logits:
            inside = np.clip(values[column], 1e-9, 1 - 1e-9)
            values[column] = np.log(inside / (1 - inside))
        for column in self._logs:
            values[column] = np.log(values[column])
        return np.column_stack([values[column] for column in self._columns])

    def family_at(self, point: Floats) -> Family:
        values = self._values(point)
        return attrs.evolve(self.family, values={c: values[c] for c in self.family.parameters})

    def log_prior(self, point: Floats) -> float:
        return float(self._log_prior(point, point).sum())

    def derivatives(self, point: Floats, nodes: Floats, counts: Floats) -> Derivatives:
        """`counts` is (categories, items, nodes).

        Models need no derivatives in their parameters.
        """
        shifts = _STEP * np.eye(self.shape[1])[:, None]
        shifted = point + np.stack([shifts, -shifts])
        logs = safe_log(next(self._curves(shifted, nodes)))
        scores = ((logs[:, 0] - logs[:, 1]) / (2 * _STEP)).transpose(2, 1, 0, 3)

        curves = self._curves(point, nodes)
        probability, slope = next(curves), next(curves)
        persons = counts.sum(axis=0).clip(0)
        flat = scores.reshape(*self.shape, -1)
        weights = (probability * persons).transpose(1, 0, 2).reshape(len(point), 1, -1)
        information = (flat * weights) @ flat.transpose(0, 2, 1)

        up, down = self._log_prior(shifted, point)
        gradient = np.einsum("ipkn,kin->ip", scores, counts) + (up - down).T / (2 * _STEP)
        wide_up, wide_down = self._log_prior(point + (shifted - point) * _WIDE_STEP / _STEP, point)
        curvature = (2 * self._log_prior(point, point) - wide_up - wide_down).T / _WIDE_STEP**2
        # The gradient's size is the curvature that a logit or logarithm adds near its bound.
        diagonal = np.maximum(curvature, 0) + np.abs(gradient) * self._bounded() + 1e-6
        information += diagonal[..., None] * np.eye(self.shape[1])
        if self._may_misfit:
            information = _at_least(self._observed_information(point, nodes, counts), information)
        return Derivatives(
            gradient,
            information,
            np.einsum("ipkn,kin->ipn", scores, slope * persons),
            (slope**2 / np.maximum(probability, TINY) * persons).sum(axis=(0, 1)),
        )

    def correction(self, point: Floats, nodes: Floats, counts: Floats) -> Floats:
        """What a full M-step adds to its first Newton step.

        A weakly identified item climbs a curved ridge, and here that takes no pass over the data.
        """
        heights = partial(self._heights, point, nodes, counts)
        here, height, straight = point.copy(), heights(point), None
        for _ in range(_M_STEPS):
            gradient, information, *_ = self.derivatives(here, nodes, counts)
            step = np.linalg.solve(information, gradient[..., None])[..., 0]
            straight = point + step if straight is None else straight
            going = np.vecdot(gradient, step) > 1e-3
            if not going.any():
                break
            # A full step may dip off the ridge, and the next one returns to it.
            here += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        gained = (heights(here) > height) & (here != point).any(axis=1)
        return np.where(gained[:, None], here - np.asarray(straight), 0)

    def _heights(self, centre: Floats, nodes: Floats, counts: Floats, point: Floats) -> Floats:
        """Each item's expected complete-data log posterior, at one point or at a stack of them."""
        logs = safe_log(next(self._curves(point, nodes)))
        sums: Floats = np.einsum("k...in,kin->...i", logs, counts)
        return sums + self._log_prior(point, centre)

    def _observed_information(self, point: Floats, nodes: Floats, counts: Floats) -> Floats:
        """Where many persons show that an item misfits, its ridge is far steeper than expected."""
        first, second = np.triu_indices(size := self.shape[1])
        axes = np.eye(size)
        shifts = _WIDE_STEP / 2 * (axes[first] + axes[second])[:, None]
        heights = partial(self._heights, point, nodes, counts)
        up, down = heights(point + np.stack([shifts, -shifts]))
        bends = np.empty((len(point), size, size))
        bends[:, first, second] = bends[:, second, first] = (2 * heights(point) - up - down).T
        own = np.diagonal(bends, axis1=1, axis2=2)
        observed: Floats = (2 * bends - (own[:, None] + own[..., None]) / 2) / _WIDE_STEP**2
        return observed

    def _curves(self, point: Floats, nodes: Floats) -> Iterator[Floats]:
        item = {name: values[..., None] for name, values in self._values(point).items()}
        return map(np.asarray, self.family.model.curves(nodes, item))

    def _bounded(self) -> Floats:
        return np.array([column in [*self._logits, *self._logs] for column in self._columns], float)

    def _slope(self, values: dict[str, Floats], location: str) -> Floats | int:
        column = self._slope_of[location]
        return values[column] if column else 1

    def _intercept(self, values: dict[str, Floats], column: str) -> Floats:
        return -values[column] * self._slope(values, column)

    def _values(self, point: Floats) -> dict[str, Floats]:
        values = {column: point[..., at].copy() for at, column in enumerate(self._columns)}
        values |= {column: np.zeros(point.shape[:-1]) for column in self._held}
        for column in self._logs:
            values[column] = np.exp(values[column])
        for column in self._logits:
            values[column] = 1 / (1 + np.exp(-values[column]))
        for column in self._locations:
            values[column] = -values[column] / self._slope(values, column)
        return values

    def _log_prior(self, point: Floats, centre: Floats) -> Floats:
        """Each item's log prior at `point`; floating priors follow the items at `centre`."""
        values, central = self._values(point), self._values(centre)
        density = np.zeros(point.shape[:-1])
        for column, on_intercept, prior in self._priors:
            here, there = (
                self._intercept(v, column) if on_intercept else v[column] for v in (values, central)
            )
            density += prior.given(there).log_density(here)
        return density


def _at_least(observed: Floats, expected: Floats) -> Floats:
    """In each direction, the larger in size of two information matrices."""
    root = np.linalg.cholesky(expected)
    inverse = np.linalg.inv(root)
    ratios, directions = np.linalg.eigh(inverse @ observed @ inverse.mT)
    axes = root @ directions
    larger: Floats = axes * np.maximum(np.abs(ratios), 1)[:, None] @ axes.mT
    return larger


def _slope_column(family: Family, location: str) -> str | None:
    """The slope of the location's step or category, or else that of the item."""
    own = family.parameters[location]
    slopes = [p for p in family.model.traits.parameters if p.kind == "slope"]
    numbered = [p.name + location.removeprefix(own.name) for p in slopes if p.per == own.per]
    whole = [p.name for p in slopes if p.per == "item"]
    return next((column for column in numbered + whole if column in family.free), None)


def _chosen_priors(family: Family, priors: Priors) -> list[tuple[str, bool, Prior]]:
    """(column, whether the prior is on its intercept, prior)."""
    if priors is None:
        return []
    chosen = []
    for column in family.free:
        parameter = family.parameters[column]
        own = priors.get(parameter.name, parameter.prior)
        is_location = parameter.kind in ("location", "steps")
        # A prior on the difficulty replaces the default one on the intercept.
        default = None if parameter.name in priors else parameter.intercept_prior
        intercept = priors.get(INTERCEPT, default) if is_location else None
        bounded = isinstance(own, Beta) and parameter.kind != "probability"
        signed = is_location or parameter.kind == "intercept"
        if bounded or (signed and isinstance(intercept or own, Beta | LogNormal)):
            raise SettingsError(f"The prior on {column!r} does not cover its range: use a normal.")
        pairs = ((False, own), (True, intercept))
        chosen += [(column, on, prior) for on, prior in pairs if prior is not None]
    return chosen
