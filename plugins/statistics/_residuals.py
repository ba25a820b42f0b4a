"""Weighted sums of residuals, with and without Snijders's correction for estimated ability."""

from collections.abc import Iterable, Sequence

import numpy as np

from personfit.core import (
    TINY,
    Block,
    Floats,
    dot,
    intermediate,
    ratio,
    safe_log,
    standardised,
    total,
)

Weights = Sequence[Floats]
"""For each category above the lowest, its weight less that of the lowest."""


def z_score(block: Block, weights: Weights) -> Floats:
    """The sum of the chosen categories' weights, standardised under the model."""
    if block.binary:
        (k,) = weights
        return standardised(dot(block.e, k), dot(block.v, np.square(k)))
    # As the totals of `residual_terms`, with far fewer arrays the size of the block.
    observed = variance = mean = np.zeros(())
    for k, chance, given in zip(weights, block.probabilities[1:], _given(block), strict=True):
        term = chance * k
        observed, variance, mean = observed + dot(given, k), variance + dot(term, k), mean + term
    return standardised(observed - total(mean), variance - dot(mean, mean))


@intermediate
def _given(block: Block) -> Weights:
    """For each category above the lowest: 1 where it was chosen."""
    categories = range(1, len(block.probabilities))
    return tuple((block.packed.codes == category).astype(float) for category in categories)


def residual_terms(block: Block, weights: Weights) -> tuple[Floats, Floats]:
    """For each cell: the chosen category's weight less its expectation, and its variance."""
    by_category = [np.zeros_like(block.x), *weights]
    mean = block.expectation(by_category)
    variance = block.expectation([(k - mean) ** 2 for k in by_category])
    return block.chosen(by_category) - mean, variance


@intermediate
def likelihood_terms(block: Block) -> tuple[Floats, Floats]:
    """For 0/1 items: e·k and v·k², with k the log odds."""
    variance = block.v * block.log_odds
    variance *= block.log_odds
    return block.e * block.log_odds, variance


@intermediate
def likelihood_weights(block: Block) -> Weights:
    """ln P of each category, relative to the lowest."""
    if block.binary:
        return (block.log_odds,)
    return _above_the_lowest(block, map(safe_log, block.probabilities))


@intermediate
def _equation_weights(block: Block) -> Weights:
    """ρ: the weights of the residuals in the likelihood equation."""
    if block.binary:
        return (block.slopes[1] / block.v,)
    pairs = zip(block.slopes, block.probabilities, strict=True)
    return _above_the_lowest(block, (slope / (chance + TINY) for slope, chance in pairs))


def _above_the_lowest(block: Block, by_category: Iterable[Floats]) -> Weights:
    """It overwrites the arrays. A category that an item lacks gets no weight."""
    lowest, *weights = by_category
    for category, values in enumerate(weights, 1):
        values -= lowest
        if category > block.top.min():
            np.copyto(values, 0, where=category > block.top)
    return tuple(weights)


def corrected(block: Block, weights: Weights) -> Weights:
    """k̃ = k − κρ, which takes out the part of k that estimating each ability absorbs."""
    rhos = _equation_weights(block)

    def against_slopes(values: Weights) -> Floats:
        if len(block.context.scales) == 1:
            return sum(map(dot, block.slopes[1:], values), np.zeros(()))[:, None]
        return block.scale_sums(sum(map(np.multiply, block.slopes[1:], values), np.zeros(())))

    kappa = block.per_scale(ratio(against_slopes(weights), against_slopes(rhos)))
    return tuple(k - kappa * rho for k, rho in zip(weights, rhos, strict=True))
