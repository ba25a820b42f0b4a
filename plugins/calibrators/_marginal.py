"""Maximises the marginal likelihood."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby

import numpy as np

from personfit.core import Calibration, Chunk, Floats, Indicators, Responses, exponentiate, safe_log
from personfit.plugins.calibrators._ascent import Evaluation, maximize
from personfit.plugins.calibrators._population import ParameterLayout, Population

# Squared distances from the optimum, in standard errors.
_ROUGH = 0.05
_CONVERGED = 1e-2
_EXACT = 1e-11
# For each person. Rounding to single precision moves the gradient's zero by a good part of this.
_RESOLUTION = 1e-7
_MOST_STEPS, _MANY, _LONG = 600, 3000, 300
# So many probabilities, each rounded to 2⁻¹⁴, add up exactly in single precision.
_EXACT_ROWS = 1024
_TYPICAL_SUM = 4
"""For each item: a bound on the sums of log probabilities that matter."""


def fit(
    responses: Responses,
    population: Population,
    rough: bool = False,
    weights: Iterable[Floats] | None = None,
) -> Calibration:
    """Climb from the given values, and again on new nodes if the estimates outgrow the old.

    `weights` has, for each chunk, how much each of its rows counts.
    """
    answered, steps = responses.usual_length, 0
    # Passes over a small data set are cheap, so it is fitted to the last digit.
    tolerance = _ROUGH if rough else _EXACT if responses.small else _CONVERGED
    resolution = _RESOLUTION * responses.n_answering
    if not responses.small:
        tolerance = max(tolerance, resolution)
    # The error of the integral is 1e-7 for a person at the first spacing, and 4e-5 at the second.
    spacing = 1.1 if responses.small and not rough else 1.4
    nodes = population.nodes(answered, coarseness=spacing)
    for _ in range(6):
        layout = ParameterLayout(population, nodes, many_persons=not responses.small)
        point = layout.start()
        for dtype in _precisions(responses, layout, rough):
            evaluate = partial(
                _evaluate, responses, layout, dtype, weights or [None] * len(responses.chunks)
            )
            with np.errstate(all="ignore"):
                optimum = maximize(evaluate, point, tolerance, 0 if dtype is float else resolution)
            point, steps = optimum.point, steps + optimum.steps
            if optimum.remaining < tolerance or steps >= _MOST_STEPS:
                break
        population = layout.population_at(point)
        if rough or steps >= _MOST_STEPS or population.is_covered_by(nodes, answered, spacing):
            break
        used, nodes = nodes, population.nodes(answered, coarseness=spacing)
        if np.array_equal(nodes, used):
            break
    log_prior = layout.log_prior(optimum.point)
    return Calibration(
        bank=population.bank,
        latents=population.latents,
        loglik=optimum.log_posterior - log_prior,
        log_prior=log_prior,
        n_parameters=len(optimum.point),
        converged=optimum.remaining < max(tolerance, _CONVERGED),
        iterations=steps,
        gradient=float(np.sqrt(abs(optimum.remaining))),
    )


def _precisions(responses: Responses, layout: ParameterLayout, rough: bool) -> list[type]:
    """Single precision is three times as fast. Where its rounding stalls, double goes on."""
    large = not responses.small or (rough and responses.n_persons > _MANY)
    if not large or responses.sparse or layout.spline is not None or responses.usual_length > _LONG:
        return [float]
    return [np.float32, float]


def _evaluate(
    responses: Responses,
    layout: ParameterLayout,
    dtype: type,
    weights: Iterable[Floats | None],
    point: Floats,
) -> Evaluation | None:
    now, log_prior = layout.population_at(point), layout.log_prior(point)
    table = now.bank.tables(layout.nodes)[0]
    if not (table.min() >= 0 and np.isfinite(log_prior)):
        return None
    log_weights = np.array([latent.log_weights(layout.nodes) for latent in now.latents])
    logs, passes_are_dear = safe_log(table), not responses.small
    e_step = partial(_expected_counts, layout.spline)
    if dtype is float:
        loglik, counts, mass = responses.sum(partial(e_step, logs, log_weights, float), weights)
    else:
        # The counts are the log-likelihood's derivatives in the table, so they undo its rounding.
        usual = _TYPICAL_SUM * responses.usual_length
        near = _rounded(logs, usual), _rounded(log_weights, usual)
        loglik, counts, mass = responses.sum(partial(e_step, *near, np.float32), weights)
        loglik += np.vdot(counts, logs - near[0]) + np.vdot(mass, log_weights - near[1])
    gradient, newton = layout.slope(point, now, counts, mass)
    if not np.isfinite(gradient).all():
        return None
    correction = partial(layout.correction, point, counts) if passes_are_dear else None
    return Evaluation(loglik + log_prior, gradient, newton, correction)


def _expected_counts(
    spline: Floats | None,
    table: Floats,
    log_weights: Floats,
    dtype: type,
    chunk: Chunk,
    weights: Floats | None,
) -> tuple[float, Floats, Floats]:
    """The E-step: the log-likelihood, and expected persons by answer and by group, at each node."""
    loglik, counts, mass = 0.0, np.zeros(table.shape), np.zeros(log_weights.shape)
    counted = chunk.per_row(lambda packed: np.ones(1), 0) * (1 if weights is None else weights)
    groups = np.zeros(chunk.n_rows, int) if chunk.groups is None or len(mass) == 1 else chunk.groups
    members = groups[:, None] == np.arange(len(mass))
    strips = Indicators.strips(chunk, table.shape[0], table.shape[1], dtype)
    for _, alike in groupby(
        strips, lambda strip: None if strip[1].form is None else bytes(strip[1].form)
    ):
        flattened, sums = None, np.zeros(())
        for rows, answers in alike:
            if flattened is None:
                flattened = answers.flattened(table).astype(answers.matrix.dtype)
            posterior = answers.by_node(flattened)
            posterior += log_weights.T[:, groups[rows] if len(mass) > 1 else [0]].astype(dtype)
            if spline is not None:
                posterior = spline @ posterior + np.log((spline.shape[1] - 1) / (len(spline) - 1))
            top = exponentiate(posterior)
            marginal = posterior.sum(axis=0)
            posterior *= (counted[rows] / marginal).astype(posterior.dtype)
            loglik += float(counted[rows] @ (top + np.log(marginal, dtype=float)))
            posterior = posterior if spline is None else spline.T @ posterior
            if posterior.dtype == np.float32:
                # Adding and taking away rounds to steps whose sums are exact.
                posterior += _EXACT_ROWS / 2
                posterior -= _EXACT_ROWS / 2
            sums = sums + _summed(answers.matrix, posterior)
            mass += _summed(members[rows].astype(posterior.dtype), posterior)
        counts += answers.as_table(sums)
    return loglik, counts, mass


def _summed(indicators: Floats, posterior: Floats) -> Floats:
    """(indicators, nodes): sums over persons, which do not depend on the order of the rows."""
    if posterior.dtype != np.float32:
        return indicators.T @ posterior.T
    whole = len(indicators) - len(indicators) % _EXACT_ROWS
    # One call for all the stretches, since each call makes the threads wait for each other.
    chances = posterior[:, :whole].reshape(len(posterior), -1, _EXACT_ROWS).swapaxes(0, 1)
    parts = chances @ indicators[:whole].reshape(-1, _EXACT_ROWS, indicators.shape[1])
    sums: Floats = parts.sum(axis=0, dtype=float) + posterior[:, whole:] @ indicators[whole:]
    return sums.T


def _rounded(logs: Floats, longest_sum: float) -> Floats:
    """To a step at which their sums are exact in single precision."""
    step = 2.0 ** (np.ceil(np.log2(2 * longest_sum)) - 24)
    rounded: Floats = np.round(logs / step) * step
    return rounded
