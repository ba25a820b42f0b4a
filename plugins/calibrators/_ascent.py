"""L-BFGS whose starting matrix is the problem's own, rebuilt at every point.

SciPy's takes no such matrix, and needs several times as many passes over the data.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from personfit.core import Floats, track

_MEMORY = 30
_MAX_STEPS = 600
_LONGEST_MOVE = 1.5


class Evaluation(NamedTuple):
    """The objective near a point."""

    log_posterior: float
    gradient: Floats
    newton: Callable[[Floats], Floats]
    """Multiplies by an approximation to the inverse of the information matrix."""
    correction: Callable[[], Floats] | None = None
    """A correction to the step, for where the ridge is not straight."""


class OptimizeResult(NamedTuple):
    point: Floats
    log_posterior: float
    remaining: float
    """The squared distance to the top, in standard errors."""
    steps: int


def maximize(
    evaluate: Callable[[Floats], Evaluation | None],
    point: Floats,
    tolerance: float,
    noise: float = 0,
) -> OptimizeResult:
    """Climb from `point`. `evaluate` returns None where the parameters are impossible.

    `noise` is the least gain that the objective's arithmetic can show.
    """
    here = evaluate(point)
    if here is None:
        return OptimizeResult(point, -np.inf, np.inf, 0)
    history: list[tuple[Floats, Floats]] = []
    steps = 0
    for _ in track(range(_MAX_STEPS), "Calibrating"):
        direction = _direction(here, history)
        if max(float(here.gradient @ direction), _remaining(here)) < tolerance:
            break
        moved = _line_search(evaluate, point, here, direction, noise)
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
    return OptimizeResult(point, here.log_posterior, _remaining(here), steps)


def _remaining(evaluation: Evaluation) -> float:
    return float(evaluation.gradient @ evaluation.newton(evaluation.gradient))


def _direction(here: Evaluation, history: list[tuple[Floats, Floats]]) -> Floats:
    direction, shares = here.gradient.copy(), []
    for move, change in reversed(history):
        shares.append(move @ direction / (move @ change))
        direction -= shares[-1] * change
    direction = here.newton(direction)
    for (move, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / (move @ change)) * move
    return direction


def _line_search(
    evaluate: Callable[[Floats], Evaluation | None],
    point: Floats,
    here: Evaluation,
    direction: Floats,
    noise: float,
) -> tuple[Floats, Evaluation] | None:
    move = np.clip(direction, -_LONGEST_MOVE, _LONGEST_MOVE)
    if here.gradient @ move < 0.5 * (here.gradient @ direction):
        move = direction * _LONGEST_MOVE / np.abs(direction).max()
    if here.correction is not None:
        corrected = move + here.correction()
        if (there := evaluate(point + corrected)) and there.log_posterior > here.log_posterior:
            return corrected, there
    rounding = 1e-14 * abs(here.log_posterior)
    for _ in range(20):
        there = evaluate(point + move)
        if (
            there
            and there.log_posterior >= here.log_posterior + 1e-4 * (here.gradient @ move) - rounding
        ):
            return move, there
        move = move * 0.4
        if here.gradient @ move < noise:
            break
    return None
