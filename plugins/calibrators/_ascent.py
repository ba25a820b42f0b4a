"""L-BFGS whose starting matrix is the problem's own, rebuilt at every point.

SciPy's takes no such matrix, and needs several times as many passes over the data.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from personfit.core import Floats
from personfit.core.progress import track

_MEMORY = 30
_MAX_STEPS = 600
_LONGEST_MOVE = 1.5


class Surface(NamedTuple):
    """The objective near a point."""

    height: float
    gradient: Floats
    newton: Callable[[Floats], Floats]
    """Multiplies by an approximation to the inverse of the information matrix."""
    bend: Callable[[], Floats] | None = None
    """A correction to the step, for where the ridge is not straight."""


class Summit(NamedTuple):
    point: Floats
    height: float
    remaining: float
    """The squared distance to the top, in standard errors."""
    steps: int


def ascend(survey: Callable[[Floats], Surface | None], point: Floats, tolerance: float) -> Summit:
    """Climb from `point`. `survey` returns None where the parameters are impossible."""
    here = survey(point)
    if here is None:
        return Summit(point, -np.inf, np.inf, 0)
    history: list[tuple[Floats, Floats]] = []
    steps = 0
    for _ in track(range(_MAX_STEPS), "Calibrating"):
        direction = _direction(here, history)
        if max(float(here.gradient @ direction), _remaining(here)) < tolerance:
            break
        moved = _line_search(survey, point, here, direction)
        if moved is None and not history:
            break
        if moved is None:
            history.clear()
            continue
        move, there = moved
        change = here.gradient - there.gradient
        if move @ change > 1e-12 * np.linalg.norm(move) * np.linalg.norm(change):
            history = [*history[1 - _MEMORY :], (move, change)]
        point, here, steps = point + move, there, steps + 1
    return Summit(point, here.height, _remaining(here), steps)


def _remaining(surface: Surface) -> float:
    return float(surface.gradient @ surface.newton(surface.gradient))


def _direction(here: Surface, history: list[tuple[Floats, Floats]]) -> Floats:
    direction, shares = here.gradient.copy(), []
    for move, change in reversed(history):
        shares.append(move @ direction / (move @ change))
        direction -= shares[-1] * change
    direction = here.newton(direction)
    for (move, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / (move @ change)) * move
    return direction


def _line_search(
    survey: Callable[[Floats], Surface | None], point: Floats, here: Surface, direction: Floats
) -> tuple[Floats, Surface] | None:
    move = np.clip(direction, -_LONGEST_MOVE, _LONGEST_MOVE)
    if here.gradient @ move < 0.5 * (here.gradient @ direction):
        move = direction * _LONGEST_MOVE / np.abs(direction).max()
    if here.bend is not None:
        bent = move + here.bend()
        if (there := survey(point + bent)) and there.height > here.height:
            return bent, there
    rounding = 1e-14 * abs(here.height)
    for _ in range(20):
        there = survey(point + move)
        if there and there.height >= here.height + 1e-4 * (here.gradient @ move) - rounding:
            return move, there
        move = move * 0.4
    return None
