"""Fits the attentive model by EM, beside a careless class that would otherwise bend it."""

import attrs
import numpy as np

from personfit.core import (
    ROUNDING,
    Floats,
    Ints,
    PackedRows,
    Responses,
    dot,
    in_style,
    true_correlation,
)
from personfit.plugins.questionnaire.attentive import STYLES, Attentive

_MOST_PERSONS, _MOST_CYCLES, _TOLERANCE = 4000, 40, 2e-3
# Each way of being careless starts with so many persons, so that none dies out.
_PRIOR_PERSONS = 0.25
_FIRST_SHARE, _MOST_CARELESS = 0.1, 0.5
_STYLE_SD_LIMITS, _FIRST_CARRY_OVER, _MOST_CARRY_OVER = (0.1, 0.8), 0.02, 0.2
_LEAST_EIGENVALUE = 0.02
_PRIOR_SD, _LEAST_GAP, _LONGEST_STEP = 3.0, 0.02, 1.0


def fit_attentive(responses: Responses, model: Attentive) -> Attentive:
    from scipy.sparse import vstack

    packs = [packed.in_own_order() for packed in responses.thinned(_MOST_PERSONS).packs()]
    given = [vstack(parts) for parts in zip(*map(model.indicators, packs), strict=True)]
    careless = np.concatenate([model.given.log_likelihoods(packed) for packed in packs], axis=2)
    careless = careless.reshape(-1, careless.shape[2])
    occasions = np.concatenate(
        [np.broadcast_to(model.given.may_repeat(p).sum(axis=1), len(p)) for p in packs]
    )
    weights = np.ones(len(occasions))
    share, last, start = _FIRST_SHARE, -np.inf, model
    model = attrs.evolve(model, carry_over=_FIRST_CARRY_OVER)
    for _ in range(_MOST_CYCLES):
        grid = model.grid
        scales = [(own, *grid.over_nodes(grid.summed(own))) for own in given]
        loglik, styles = grid.over_styles(np.sum([logs for _, logs, _ in scales], axis=0))
        loglik += occasions * np.log1p(-model.carry_over)
        for _, _, joint in scales:
            joint *= styles / joint.sum(axis=0)
        traits = np.transpose([model.nodes @ joint.sum(axis=1) for _, _, joint in scales])
        loglik += _log_copula(traits, weights)
        by_way = np.log(share * model.careless_shares.reshape(-1, 1)) + careless
        total = np.logaddexp(np.log1p(-share) + loglik, np.logaddexp.reduce(by_way))
        weights = np.exp(np.log1p(-share) + loglik - total) + 1e-12
        counts = np.zeros(grid.log_table.shape)
        for own, _, joint in scales:
            posterior = (joint * weights).reshape(-1, len(weights))
            counts += (own.T @ posterior.T).reshape(counts.shape)
        correlation = true_correlation(traits, weights)
        (fresh, repeats), (plain, either) = (np.split(a, 2, 1) for a in (counts, grid.log_table))
        meant = repeats * np.exp(plain - either)
        in_each_way = np.exp(by_way - total).sum(axis=1) + _PRIOR_PERSONS
        model = attrs.evolve(
            _improved(model, fresh + meant, start),
            carry_over=_carry_over(repeats, plain, weights @ occasions),
            scales=attrs.evolve(model.scales, correlation=correlation),
            careless_shares=(in_each_way / in_each_way.sum()).reshape(model.careless_shares.shape),
            style_sd=_style_sd(np.average(STYLES**2 @ styles, weights=weights)),
        )
        share = float(np.clip(1 - weights.mean(), 1e-3, _MOST_CARELESS))
        if abs(total.mean() - last) < _TOLERANCE:
            break
        last = total.mean()
    return model


def _log_copula(traits: Floats, weights: Floats) -> Floats:
    """What the traits' correlation adds to log-likelihoods that take the scales as independent.

    Without it, those who are low on many related scales would be set aside as careless.
    """
    deviations = traits - np.average(traits, axis=0, weights=weights)
    z = deviations / np.sqrt(np.average(deviations**2, axis=0, weights=weights) + ROUNDING)
    # As many uncorrelated persons as there are scales keep a small sample from fitting itself.
    identity = np.eye(z.shape[1])
    correlation = (z.T * weights @ z + len(identity) * identity) / (weights.sum() + len(identity))
    excess = dot(z @ (np.linalg.inv(correlation) - identity), z)
    log_density: Floats = -(excess + np.linalg.slogdet(correlation)[1]) / 2
    return log_density


def with_true_correlation(model: Attentive, order: Ints, seed: int) -> Attentive:
    """Corrects the traits' correlations by what their estimate loses on simulated respondents.

    Someone at one end of every scale passes in part for a lover of the ends. The estimate is then
    too low, and the null would have too few such persons. `order` lists the items.
    """
    if len(model.scales) == 1:
        return model
    answer = model.sample(np.random.default_rng([seed, _MOST_PERSONS]), _MOST_PERSONS)
    codes = answer(order[None], order[None])
    drawn = PackedRows(np.arange(len(codes)), order[None], codes)
    found = true_correlation(
        model.weigh(drawn.sorted_by(drawn.columns)).traits, np.ones(len(codes))
    )
    values, vectors = np.linalg.eigh(2 * model.scales.correlation - found)
    valid = (vectors * np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
    correlation = valid / np.sqrt(np.outer(np.diag(valid), np.diag(valid)))
    return attrs.evolve(model, scales=attrs.evolve(model.scales, correlation=correlation))


def _carry_over(repeats: Floats, log_chances: Floats, occasions: float) -> float:
    """The likeliest value, given the expected counts of repeated answers."""
    met = repeats > 1e-6
    repeats, chances, low, high = repeats[met], np.exp(log_chances[met]), 0.0, _MOST_CARRY_OVER
    for _ in range(12):
        middle = (low + high) / 2
        rising = repeats @ (1 / (middle + (1 - middle) * chances)) > occasions
        low, high = (middle, high) if rising else (low, middle)
    return low


def _style_sd(mean_square: float) -> float:
    """The SD whose weights on the styles' nodes have this mean square."""
    sds = np.linspace(*_STYLE_SD_LIMITS, 66)
    weights = np.exp(-0.5 * (STYLES / sds[:, None]) ** 2)
    return float(np.interp(mean_square, weights @ STYLES**2 / weights.sum(axis=1), sds))


def _improved(model: Attentive, counts: Floats, start: Attentive) -> Attentive:
    """One step of Fisher scoring for every item, under a weak prior around the start."""
    exists = model.exists[..., None, None]

    def chances(values: Floats) -> Floats:
        steps = values[1:, :, None] + values[0, :, None] * model.nodes
        return in_style(steps[..., None], STYLES, exists).swapaxes(0, 1).reshape(len(counts), -1)

    values, centre = (np.vstack([each.slopes, each.intercepts]) for each in (model, start))
    now, nudges = chances(values), 1e-5 * np.eye(len(values))[..., None]
    slopes = np.stack([chances(values + nudge) - now for nudge in nudges], axis=1) / 1e-5
    scores = slopes / np.maximum(now, 1e-9)[:, None]
    persons = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape).reshape(now.shape)
    information = scores * persons[:, None] @ slopes.mT + np.eye(len(values)) / _PRIOR_SD**2
    gradient = (
        scores @ counts.reshape(*now.shape, 1) - (values - centre).T[..., None] / _PRIOR_SD**2
    )
    step = np.linalg.solve(information, gradient)[..., 0].T
    values = values + step / np.maximum(np.abs(step).max(axis=0) / _LONGEST_STEP, 1)
    gaps = _LEAST_GAP * np.arange(len(values) - 1)[:, None]
    ordered = np.minimum.accumulate(values[1:] + gaps) - gaps
    return attrs.evolve(model, slopes=values[0], intercepts=ordered * model.exists)
