"""Finds the factors, such as passages, that tie honest answers together beyond ability."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import (
    FEWEST_FOR_A_NULL,
    ROUNDING,
    Answer,
    Block,
    Codes,
    Floats,
    Ints,
    ItemBank,
    Null,
    PackedRows,
    ResponseModel,
    Responses,
    ScoringContext,
    categories_at,
    current_runner,
    in_each_row,
)
from personfit.plugins._residuals import principal_components

# Each pair is where some evidence starts to count and where it counts in full. A single threshold
# would let one person switch the widening on or off for everybody.
_BEYOND_CHANCE = 1.03, 1.2
"""A principal component's variance over the largest that chance gives."""
_PLAIN_TO_SEE = 2.5, 3.5
"""The normal deviate of the waves' excess, or of the likeness of neighbouring answers."""
_TRIAL_PERSONS, _ROUNDS = 8000, 3
_WAVES, _NEGLIGIBLE = 6, 0.1
# The estimated loadings point a little beside the true ones, and so reach less of their variance.
_MARGIN = 1.25
_SPREAD_ERROR = 2.7
"""The relative standard error of a squared half-spread, times the root of the persons."""
_MOST_SHARED = 0.9
# An item that nearly all get right would otherwise get a large loading from noise alone.
_LEAST_SENSITIVITY = 0.3
_OFF_CENTRE = 0.3, 0.5
"""The mean residual, in its root mean square, beyond which there is no honest bulk to learn from.

Only known items can be that far off, as when the sample is a list of suspects.
"""
Weigh = Callable[[PackedRows], Floats]


@attrs.frozen(eq=False)
class WithFactors:
    """Honest persons whose answers a normal copula ties together. Each item keeps its curve."""

    model: ResponseModel
    loadings: Floats
    """(items, factors)."""

    def sample(self, rng: np.random.Generator, count: int) -> Answer:
        from scipy.special import ndtr

        theta = self.model.scales.draw(rng, count)
        unique = np.sqrt(1 - np.square(self.loadings).sum(axis=1))
        common = rng.standard_normal((count, self.loadings.shape[1])) @ self.loadings.T

        def answer(columns: Ints, _: Ints) -> Codes:
            curves = self.model.bank.curves(self.model.scales.per_cell(theta, columns), columns)
            normal = unique[columns] * rng.standard_normal((count, columns.shape[1]))
            return categories_at(next(curves), ndtr(normal + in_each_row(common, columns)))

        return answer

    def level(self, packed: PackedRows, model_based: bool) -> Floats:
        return self.model.level(packed, model_based)


def shared_factors(
    responses: Responses, context: ScoringContext, membership: Callable[[], Weigh | None]
) -> Floats | None:
    """Loadings that make simulated persons vary as the real ones do on their narrower side.

    `membership` gives each person's chance of following the model, and is asked only if needed.
    """
    sample = responses.sample
    if sample.n_answering < FEWEST_FOR_A_NULL:
        return None
    blocks = _testable(context, sample.packs())
    if sum(block.n_persons for block in blocks) < FEWEST_FOR_A_NULL:
        return None
    residuals = np.concatenate(list(map(_residuals, blocks)))
    weights = np.ones(len(residuals))
    vectors, scale, excess, certainty = _suspects(residuals, weights, context.bank)
    if len(excess) and (weigh := membership()):
        weights = np.concatenate([weigh(block.packed) for block in blocks])
        vectors, scale, excess, certainty = _suspects(residuals, weights, context.bank)
    directions = vectors * scale[:, None]
    centre = np.average(residuals @ directions, axis=0, weights=weights) / np.sqrt(1 + excess)
    beyond_noise = np.abs(centre).max(initial=0) - 1 / np.sqrt(weights.sum())
    certainty = certainty * (1 - _ramp(beyond_noise, _OFF_CENTRE))
    if not certainty.any():
        return None
    target = _half_spreads(residuals @ directions) ** 2
    vectors = vectors / _sensitivity(context)[:, None]
    vectors /= np.linalg.norm(vectors, axis=0)

    def scores(packed: PackedRows) -> Floats:
        block = _at_mode(context, packed)
        return _residuals(block)[~block.extreme] @ directions

    def spreads(variances: Floats) -> Floats:
        respondents = WithFactors(context.model, _loadings(vectors, variances))
        null = Null(partial(_at_mode, context), context.seed, context, respondents)
        designs = null.designs(responses, _TRIAL_PERSONS)
        drawn = (each.answered(respondents.sample(each.rng, len(each.like))) for each in designs)
        return _half_spreads(np.concatenate(list(current_runner().here(scores, drawn)))) ** 2

    plain, variances = spreads(0 * excess), 2 * excess
    error = _SPREAD_ERROR / np.sqrt(len(residuals))
    for _ in range(_ROUNDS):
        # A factor widens the two sides unequally, so each is set beside its simulated twin. They
        # count alike, unless one is narrower by more than its standard error.
        shortfall = target / (simulated := spreads(variances))
        shortfall = np.minimum(shortfall.mean(axis=0), shortfall.min(axis=0) * (1 + error))
        shortfall *= 1 + error / 2  # A null that is too narrow harms people, so it errs wide.
        reached = (simulated / plain).mean(axis=0)
        variances = variances * np.clip(
            (reached * shortfall - 1) / np.maximum(reached - 1, 0.02), 0, 3
        )
    variances *= certainty
    real = variances > _NEGLIGIBLE
    return _loadings(vectors[:, real], _MARGIN * variances[real]) if real.any() else None


class _Suspects(NamedTuple):
    """Directions in which the scaled residuals vary too much."""

    vectors: Floats
    """(items, directions)."""
    scale: Floats
    excess: Floats
    certainty: Floats
    """From 0 to 1: how far the evidence for each rules out chance."""


def _suspects(residuals: Floats, weights: Floats, bank: ItemBank) -> _Suspects:
    """A principal component must stand well clear of chance, since it was sought in these data.

    Slow waves over the items' order and difficulty were not, so a smaller excess counts there.
    Those are also the directions to which tests are most sensitive.
    """
    found, count = principal_components(residuals, weights), len(bank)
    clear = _ramp(found.values / found.chance, _BEYOND_CHANCE)
    vectors = found.vectors[:, clear > 0]
    by_difficulty = np.searchsorted(np.sort(bank.location), bank.location - 1e-7)
    orders = (np.arange(count), min(_WAVES, count // 3)), (by_difficulty, 2)
    waves = [
        np.cos(np.pi * k * (at + 0.5) / count) for at, most in orders for k in range(1, most + 1)
    ]
    basis, lengths = np.linalg.qr(np.column_stack([vectors, *waves]))
    basis = basis[:, np.abs(np.diag(lengths)) > 1e-6]
    variances = weights @ (residuals @ (basis * found.scale[:, None])) ** 2 / weights.sum()
    excess = variances - count / (count - 1)
    z = excess / np.sqrt(2 / weights.sum())
    waves_z = z[vectors.shape[1] :]
    deviates = (
        waves_z.max(initial=0),
        waves_z.sum() / len(waves) ** 0.5,
        _neighbours(residuals * found.scale, weights),
    )
    seen = _ramp(max(deviates), _PLAIN_TO_SEE)
    certainty = np.full(len(z), clear.max())
    certainty[: vectors.shape[1]] = clear[clear > 0]
    certainty = np.maximum(certainty, seen)
    kept = np.argsort(-z)[: int((z > 1).sum()) * certainty.any()]
    return _Suspects(basis[:, kept], found.scale, excess[kept], certainty[kept])


def _neighbours(scaled: Floats, weights: Floats) -> float:
    """The normal deviate of the likeness of adjacent items, which shows passages in few persons."""
    products = np.vecdot(scaled[:, 1:], scaled[:, :-1])
    # Estimating ability makes any two residuals a little unlike.
    products += np.vecdot(scaled, scaled) / scaled.shape[1]
    return float(weights @ products / np.sqrt(weights**2 @ products**2 + ROUNDING))


def _ramp(values: Floats | float, ends: tuple[float, float]) -> Floats:
    return np.asarray(np.interp(values, ends, (0, 1)))


def _sensitivity(context: ScoringContext) -> Floats:
    """How far a factor of unit loading moves each item's residual, in that residual's SDs.

    A very easy or very hard item hardly moves, so its small correlations hide a large loading.
    """
    from scipy.special import ndtri

    items = context.curves
    weights = np.exp(items.population.log_weights(items.nodes))
    scores = np.arange(context.bank.width)[:, None, None]
    deviations = scores - (scores * items.probabilities).sum(axis=0)
    variance = (deviations**2 * items.probabilities).sum(axis=0) @ weights
    thresholds = ndtri(np.cumsum(items.probabilities[:-1], axis=0).clip(0, 1))
    slope = np.exp(-(thresholds**2) / 2).sum(axis=0) @ weights / np.sqrt(2 * np.pi)
    sensitivity: Floats = np.maximum(slope / np.sqrt(variance), _LEAST_SENSITIVITY)
    return sensitivity


def _residuals(block: Block) -> Floats:
    return block.packed.dense(block.e, len(block.context.bank))


def _at_mode(context: ScoringContext, packed: PackedRows) -> Block:
    modes = context.model.abilities(packed, None)
    return Block(packed, np.zeros(len(packed)), context).at_scale_abilities(modes)


def _testable(context: ScoringContext, packs: Iterable[PackedRows]) -> list[Block]:
    kept = (packed.take(~Block(packed, np.zeros(len(packed)), context).extreme) for packed in packs)
    return [_at_mode(context, packed) for packed in kept if len(packed)]


def _half_spreads(scores: Floats) -> Floats:
    """(2, components): from the median down to the 10th percentile, and up to the 90th."""
    return np.diff(np.quantile(scores, [0.1, 0.5, 0.9], axis=0), axis=0)


def _loadings(vectors: Floats, variances: Floats) -> Floats:
    loadings = vectors * np.sqrt(variances)
    shared = np.square(loadings).sum(axis=1, keepdims=True)
    capped: Floats = loadings / np.sqrt(np.maximum(shared / _MOST_SHARED, 1))
    return capped
