"""A latent class of followers, fitted together with the honest persons' item curves.

A calibration that holds many followers takes the source's mistakes for those of able persons, and
so hides them. This model therefore takes nothing from it.

There is a class for each lead and reliance. A further class, the copiers, starts at the pool and
learns its answers. Without it, those who copy a run that was not given pass for the ablest persons.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from personfit.core import (
    FEWEST_FOR_A_NULL,
    ROUNDING,
    Block,
    Floats,
    Ints,
    PackedRows,
    ScoringContext,
    exponentiate,
    marked,
)
from personfit.plugins.sources.matching import Matching
from personfit.plugins.sources.patterns import Outcomes, best_answers

# So many persons show a class of 1%, and more would only cost time.
_MOST_PERSONS = 2000
# Fewer followers bend no item, and are not worth a second calibration.
_FEWEST_FOLLOWERS, _SMALLEST_SHARE = 3, 0.01
# Nobody whose p-value is above this is set aside.
_HIGHEST_LEVEL = 0.1
_NODES = np.linspace(-3.5, 3.5, 15)
_DESIGN = np.column_stack([np.ones(len(_NODES)), _NODES])
_RELIANCES = np.array([0.35, 0.65, 0.95])
"""The chances with which a follower takes the source's answer."""
# Most examinees are taken to be honest. Otherwise a source could pass for what everybody knows.
_LARGEST_SHARE = 0.5
_RIDGES = np.array([0.1, 1.0])
"""The prior precisions of an outcome's intercept and slope."""
# A class with fewer persons is given up, which makes the later rounds fast.
_FEWEST_MEMBERS = 1.0
_MOST_ROUNDS, _SETTLED = 40, 0.001
"""The fit ends when a round raises the log-likelihood by less than that for each person."""
# The second start takes so many of those who agree most with a source for followers.
_SUSPECTED = 0.4
_SMALLEST_START = 0.05
_POOL_PERSONS = 10
"""The copiers' class learns its answers, and the given sources count as so many of its members."""
# Below this share of 1s a sparse product beats a dense one.
_SPARSE_BELOW = 0.03
_FIRST_STEPS = 5
_NEVER = 60.0
"""Taken off the logit of an outcome that an item lacks."""


class Followers(NamedTuple):
    """How to tell them from the others."""

    matching: Matching
    """The test, against the curves of the honest persons."""
    level: float

    def among(self, block: Block) -> Floats:
        return 1.0 * (self.matching(block.packed).p_value <= self.level)


def followers_in(sample: Sequence[Block], outcomes: Outcomes) -> Followers | None:
    """None where they are too few to bend a calibration."""
    packs = [each.packed.take(each.persons < _MOST_PERSONS) for each in sample]
    packs = [packed for packed in packs if len(packed)]
    if (count := sum(map(len, packs))) < FEWEST_FOR_A_NULL:
        return None
    model = _Mixture.of(packs, outcomes, sample[0].context)
    agreement = model.agreement()
    starts = np.ones(count), 1.0 * (agreement <= np.quantile(agreement, 1 - _SUSPECTED))
    fit = max(map(model.fitted, starts), key=lambda each: each.loglik)
    # The classes also take in honest persons who are very able, or who know the hard items as well
    # as the easy. So only what sets a source apart from the key can get a person set aside.
    key = best_answers(sample[0].context.bank)
    matching = Matching.of(outcomes, model.scale_of, fit.chances, _NODES, beyond=key)
    p_value = np.concatenate([matching(packed).p_value for packed in packs])
    order = np.argsort(p_value)[: np.count_nonzero(p_value <= _HIGHEST_LEVEL)]
    surplus = np.cumsum(1 - 2 * fit.honest[order])  # Of followers over the honest, up to there.
    if surplus.max(initial=0) < max(_FEWEST_FOLLOWERS, _SMALLEST_SHARE * count):
        return None
    return Followers(matching, p_value[order[surplus.argmax()]] * (1 + ROUNDING))


class _Fit(NamedTuple):
    loglik: float
    chances: Floats
    honest: Floats
    """Each person's posterior probability."""


@attrs.frozen(eq=False)
class _Mixture:
    """Honest answers follow Bock's nominal model, with an ability for each scale."""

    answers: list[Any]
    """For each scale, (persons, outcomes × its items) of 0s and 1s."""
    levels: Floats
    """(persons, scales): how far each total lies above the average for the same items."""
    scale_of: Ints
    leads: Floats
    lead_weights: Floats
    possible: Floats
    """(outcomes, items): 1 where somebody, or a source, has the outcome."""

    @classmethod
    def of(cls, packs: Sequence[PackedRows], outcomes: Outcomes, context: ScoringContext) -> Self:
        from scipy.sparse import vstack

        scale_of, leads = context.scales.of_item, outcomes.leads
        shape = len(outcomes), len(scale_of)
        cells = vstack([_cells(packed, outcomes, shape) for packed in packs], "csr")
        possible = (cells.sum(axis=0).reshape(shape) > 0) | leads.any(axis=0)
        answers = []
        for scale in range(len(context.scales)):
            own = cells[:, np.tile(scale_of == scale, len(outcomes))]
            answers.append(own if own.nnz < _SPARSE_BELOW * np.prod(own.shape) else own.toarray())
        blocks = (Block(packed, np.zeros(len(packed)), context) for packed in packs)
        levels = np.concatenate([block.scale_sums(block.x - block.p) for block in blocks])
        return cls(answers, levels, scale_of, leads, outcomes.lead_weights, 1.0 * possible)

    def agreement(self) -> Floats:
        """Each person's highest share of answers that match a lead."""
        covered = np.broadcast_to(self.leads.sum(axis=1, keepdims=True), self.leads.shape)
        matches, compared = (
            sum(self._person_sums(each.transpose(1, 2, 0))) for each in (self.leads, covered)
        )
        highest: Floats = np.max(matches / (compared + 1), axis=0)
        return highest

    def fitted(self, honest: Floats) -> _Fit:
        """By EM, from the curves of those who are taken to be `honest`."""
        theta = self.levels - self.levels[honest > 0].mean(axis=0)
        theta /= theta[honest > 0].std(axis=0) + 1e-9
        # Each person starts within half an SD of their total's place among the honest.
        near = np.exp(-2 * (_NODES[:, None] - theta.T[:, None]) ** 2)
        counts = self._outcome_sums(list(near / (near.sum(axis=1, keepdims=True) + 1e-9) * honest))
        logits: Floats = np.zeros((len(self.scale_of), 2, len(self.possible)))
        for _ in range(_FIRST_STEPS):
            logits = self._improved(logits, counts)
        # The first class is the honest one, and the second that of the copiers.
        pool, covered = self.leads[-1], self.leads[-1].sum(axis=0)
        taken = (self.leads[:, None] * _RELIANCES[:, None, None]).reshape(-1, *pool.shape)
        taken = np.concatenate([[0 * pool, _RELIANCES[-1] * pool], taken])
        weights = np.append(0.5, self.lead_weights.repeat(len(_RELIANCES)) / len(_RELIANCES) / 2)
        start = max(1 - honest.mean(), _SMALLEST_START)
        shares, fit = np.append(1 - start, start * weights), _Fit(-np.inf, counts, honest)
        for _ in range(_MOST_ROUNDS):
            chances, before = self._chances(logits).transpose(2, 0, 1), fit.loglik
            loglik, membership, own, copied = self._expected(chances, taken, shares)
            fit = _Fit(loglik, chances, membership[0])
            if abs(loglik - before) < _SETTLED * len(honest):
                break
            logits, sizes = self._improved(logits, own), membership.sum(axis=1)
            learnt = copied + _POOL_PERSONS * pool + 1e-9
            taken[1] = _RELIANCES[-1] * covered * learnt / learnt.sum(axis=0)
            kept = (sizes >= _FEWEST_MEMBERS) | (np.arange(len(sizes)) < 2)
            taken, sizes = taken[kept], sizes[kept]
            sizes[0] = max(sizes[0], sizes[1:].sum() * (1 / _LARGEST_SHARE - 1))
            shares = sizes / sizes.sum()
        return fit

    def _expected(
        self, chances: Floats, taken: Floats, shares: Floats
    ) -> tuple[float, Floats, Floats, Floats]:
        """The log-likelihood, (classes, persons) of membership, and two tables of counts: of the
        answers that were a person's own, by node, and of the copiers' answers."""
        left_alone = 1 - taken.sum(axis=1)
        own = chances[:, :, None] * left_alone.T[..., None]
        answered = own + taken.transpose(1, 2, 0)[..., None] + 1e-12
        log_prior = -0.5 * _NODES**2 - np.logaddexp.reduce(-0.5 * _NODES**2)
        joint, posteriors = np.log(shares + 1e-12)[:, None], []
        for sums in self._person_sums(np.log(answered).reshape(*self.possible.shape, -1)):
            by_node = sums.reshape(len(shares), len(_NODES), -1)
            by_node += log_prior[:, None].astype(np.float32)
            top = exponentiate(by_node, axis=1)
            total = by_node.sum(axis=1)
            joint = joint + top + np.log(total)
            posteriors.append((by_node, total))
        each = np.logaddexp.reduce(joint, axis=0)
        membership = np.exp(joint - each)
        # The floor keeps the products clear of subnormal numbers, which are slow.
        weights = [
            (by_node * np.maximum(membership / total, 1e-10)[:, None].astype(np.float32))
            for by_node, total in posteriors
        ]
        counts = self._outcome_sums([each.reshape(-1, each.shape[2]) for each in weights])
        counts = counts.reshape(own.shape)
        own_counts = (counts * own / answered).sum(axis=2)
        return float(each.sum()), membership, own_counts, counts[:, :, 1].sum(axis=2)

    def _person_sums(self, table: Floats) -> list[Floats]:
        """For each scale, (columns, persons) from a table of (outcomes, items, columns)."""
        parts = (table[:, self.scale_of == scale] for scale in range(len(self.answers)))
        return [
            np.ascontiguousarray(part.reshape(-1, part.shape[2]).T.astype(np.float32) @ cells.T)
            for part, cells in zip(parts, self.answers, strict=True)
        ]

    def _outcome_sums(self, weights: Sequence[Floats]) -> Floats:
        """The reverse."""
        table = np.empty((*self.possible.shape, len(weights[0])))
        for scale, (own, cells) in enumerate(zip(weights, self.answers, strict=True)):
            sums = cells.T @ own.T.astype(np.float32, copy=False)
            table[:, self.scale_of == scale] = sums.reshape(len(table), -1, len(own))
        return table

    def _chances(self, logits: Floats) -> Floats:
        """(items, nodes, outcomes)."""
        odds = _DESIGN @ logits - _NEVER * (1 - self.possible.T[:, None])
        exponentiate(odds, axis=2)
        chances: Floats = odds / odds.sum(axis=2, keepdims=True)
        return chances

    def _improved(self, logits: Floats, counts: Floats) -> Floats:
        """One Newton step for (items, 2, outcomes) of intercepts and slopes."""
        chances, counts = self._chances(logits), counts.transpose(1, 2, 0)
        n_items, n_nodes, width = chances.shape
        expected = counts.sum(axis=2, keepdims=True) * chances
        gradient = _DESIGN.T @ (counts - expected) - _RIDGES[:, None] * logits
        covariance = expected[..., None] * (np.eye(width) - chances[:, :, None])
        products = (_DESIGN[:, :, None] * _DESIGN[:, None]).reshape(n_nodes, -1)
        blocks = products.T @ covariance.reshape(n_items, n_nodes, -1)
        information = blocks.reshape(n_items, 2, 2, width, width).swapaxes(2, 3)
        information = information.reshape(n_items, 2 * width, -1) + np.diag(_RIDGES.repeat(width))
        step = np.linalg.solve(information, gradient.reshape(n_items, -1, 1))
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        improved: Floats = logits + step.reshape(logits.shape)
        return improved


def _cells(packed: PackedRows, outcomes: Outcomes, shape: tuple[int, int]) -> Any:
    places = outcomes.of_persons(packed).astype(np.intp) * shape[1] + packed.columns
    return marked(places, shape[0] * shape[1], np.float32)
