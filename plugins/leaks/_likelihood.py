"""The likelihood of scores and times under a mixture whose parts share one set of items."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from personfit.core import (
    Block,
    Floats,
    Indicators,
    ItemCurves,
    Likelihoods,
    exponentiate,
    safe_log,
)
from personfit.plugins.leaks._quickness import is_timed, usual_quickness

# As if this much information held each item at its first calibration.
_RIDGE = 1.0


class Timing(NamedTuple):
    """`Quickness` as (persons, items)."""

    values: Floats
    precision: Floats
    speed: Floats
    evenness: Floats

    def fit(self, shifts: Floats) -> tuple[Floats, Floats, Floats]:
        """For (parts, items) of lower log times: the log-likelihood, variance and habits.

        Each person's own spread is profiled out. All three end in (parts, persons).
        """
        shifts = shifts.astype(np.float32)
        habits = np.array([shifts @ self.speed.T, shifts @ self.evenness.T])
        squares = np.square(shifts) @ np.square(self.precision).T - np.square(habits).sum(axis=0)
        squares += np.vecdot(self.values, self.values) - 2 * shifts @ self.leverage.T
        df = np.maximum(np.count_nonzero(self.precision, axis=1) - 2, 0)
        variance = (np.maximum(squares, 0) + 1) / (df + 1)
        return -df / 2 * np.log(variance, dtype=float), variance, habits

    @property
    def leverage(self) -> Floats:
        return self.values * self.precision


@attrs.frozen(eq=False)
class Sample:
    """Persons in single precision, which is three times as fast."""

    answers: Indicators
    timing: Timing | None
    behaviours: Floats
    """(behaviours, persons): the log-likelihood of each way of answering that is no leak."""

    @classmethod
    def of(cls, blocks: Sequence[Block], rivals: Likelihoods | None = None) -> Self:
        bank = blocks[0].context.bank
        codes = np.concatenate([block.packed.filled(len(bank)) for block in blocks])
        answers = Indicators.of_codes(codes, bank.width, np.float32, bool(codes.min() >= 0))
        timing, behaviours = None, np.zeros((0, len(codes)))
        if is_timed(blocks[0]):
            parts = [_timing(block, len(bank)) for block in blocks]
            timing = Timing(*np.concatenate(parts, axis=1, dtype=np.float32))
        if rivals is not None:
            scaled, top = rivals.scaled(*(block.packed.in_own_order() for block in blocks))
            items = rivals.items
            prior = np.exp(items.population.log_weights(items.nodes)).astype(np.float32)
            behaviours = safe_log((prior @ scaled[1:]).astype(float)) + top
        return cls(answers, timing, behaviours)

    def take(self, rows: np.ndarray) -> "Sample":
        timing = self.timing and Timing(*(each[rows] for each in self.timing))
        answers = self.answers._replace(matrix=self.answers.matrix[rows])
        return Sample(answers, timing, self.behaviours[:, rows])


def _timing(block: Block, n_items: int) -> list[Floats]:
    own = usual_quickness(block)
    cells = own.values, own.precision, *(habit * own.precision for habit in own.habits)
    return [block.packed.dense(each, n_items) for each in cells]


class Expected(NamedTuple):
    """An E-step. Each array starts with the parts of the mixture."""

    loglik: float
    posterior: Floats
    """(parts, persons)."""
    counts: Floats
    """(parts, categories, items, nodes)."""
    abilities: Floats
    """(parts, nodes): how many persons are expected at each."""
    behaviours: Floats
    """The share of each."""
    time_slope: Floats
    time_information: Floats
    """(parts, items): the log-likelihood's slope and curvature in each shift of log time."""


@attrs.frozen(eq=False)
class Majority:
    """The items and abilities of those who follow the model.

    A large leak bends the first calibration, so each item's log odds get a line in ability added,
    which suits any model. Abilities may have any shape, or their skew would pass for a class.
    """

    curves: ItemCurves
    probabilities: Floats
    abilities: Floats
    shift: Floats
    """How much lower than the model's each log time is."""
    behaviours: Floats
    """The share of each."""

    @classmethod
    def of(cls, curves: ItemCurves, sample: Sample) -> Self:
        normal = np.exp(curves.population.log_weights(curves.nodes))
        shares = np.full(len(sample.behaviours), 0.002)
        return cls(curves, curves.probabilities, normal, np.zeros(len(curves.bank)), shares)

    @property
    def scores(self) -> Floats:
        return np.arange(float(len(self.probabilities)))[:, None, None]

    def expect(self, sample: Sample, logs: Floats, priors: Floats, shifts: Floats) -> Expected:
        """For parts with these log probabilities, (parts, nodes) priors and further shifts."""
        (parts, *shape, nodes), answers = logs.shape, sample.answers
        n_persons = len(answers.matrix)
        table = answers.flattened(logs.transpose(1, 2, 0, 3).reshape(*shape, parts * nodes))
        joint = answers.by_node(table.astype(np.float32)).reshape(parts, nodes, n_persons)
        joint += safe_log(priors * (1 - self.behaviours.sum()))[..., None].astype(np.float32)
        others = sample.behaviours + safe_log(self.behaviours)[: len(sample.behaviours), None]
        if sample.timing is not None:
            times, variance, habits = sample.timing.fit(
                self.shift + np.vstack([shifts, 0 * shifts[0]])
            )
            joint += times[:-1, None].astype(np.float32)
            others += times[-1]
        top = exponentiate(joint.reshape(-1, n_persons)).astype(float)
        by_part = joint.sum(axis=1)
        total = np.logaddexp.reduce(np.vstack([np.log(by_part.sum(axis=0)) + top, others]))
        scale = np.exp(np.maximum(top - total, -30)).astype(np.float32)
        joint *= scale
        sums = joint.reshape(-1, n_persons) @ answers.matrix
        counts = answers.as_table(sums.T.astype(float)).reshape(*shape, parts, nodes)
        posterior = by_part * scale
        slope = information = np.zeros(shifts.shape)
        if (timing := sample.timing) is not None:
            weights = (posterior / variance[:-1]).astype(np.float32)
            information = weights @ np.square(timing.precision)
            slope = weights @ timing.leverage - information * (self.shift + shifts)
            slope += weights * habits[0, :-1] @ timing.speed
            slope += weights * habits[1, :-1] @ timing.evenness
        return Expected(
            loglik=float(total.sum()),
            posterior=posterior,
            counts=counts.transpose(2, 0, 1, 3),
            abilities=joint.sum(axis=2, dtype=float),
            behaviours=np.exp(others - total).mean(axis=1),
            time_slope=slope,
            time_information=information,
        )

    def refitted(
        self, expected: Expected, excess: Floats, variance: Floats, abilities: Floats
    ) -> "Majority":
        """A Newton step, from (items, nodes) of the scores' excess and of their variance."""
        population = self.curves.population
        z = np.clip((self.curves.nodes - population.mean) / population.sd, -3, 3)
        basis = np.array([np.ones(len(z)), z])
        information = np.einsum("jq,aq,bq->jab", variance, basis, basis) + _RIDGE * np.eye(2)
        step = np.linalg.solve(information, (excess @ basis.T)[..., None])[..., 0]
        time_step = expected.time_slope.sum(axis=0) / (expected.time_information.sum(axis=0) + 1)
        return Majority(
            self.curves,
            tilted(self.probabilities, np.clip(step @ basis, -1, 1)),
            abilities / abilities.sum(),
            self.shift + time_step,
            expected.behaviours,
        )


def tilted(probabilities: Floats, log_odds: Floats) -> Floats:
    """With each further point likelier by `log_odds`. Both end in (categories,) items, nodes."""
    scores = np.arange(probabilities.shape[-3])[:, None, None]
    weights = probabilities * np.exp(scores * log_odds[..., None, :, :])
    shares: Floats = weights / weights.sum(axis=-3, keepdims=True)
    return shares


def moments(counts: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
    """How far the counted scores exceed their expectation, and their variance, over categories."""
    scores = np.arange(probabilities.shape[-3])[:, None, None]
    deviations = scores - (scores * probabilities).sum(axis=-3, keepdims=True)
    variance = (deviations**2 * probabilities).sum(axis=-3) * counts.sum(axis=-3)
    return (counts * deviations).sum(axis=-3), variance
