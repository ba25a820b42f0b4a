"""Item scores on a common footing, for checks that relate an item to the rest of the test."""

import numpy as np

from personfit.core import Bools, Evidence, Floats, standardised

FEWEST_ANSWERS = 20
# With this few of the items each, persons get those near their ability, and correlations shrink.
ADAPTIVE_BELOW = 0.2


def standard_scores(evidence: Evidence) -> tuple[Floats, Floats]:
    """The sample's standardised item scores, 0 where missing, and which cells were answered."""
    sample = evidence.responses.sample
    values, persons = np.arange(sample.counts.shape[1]), np.maximum(sample.counts.sum(axis=1), 1)
    mean = sample.counts @ values / persons
    scale = np.nan_to_num(standardised(np.ones(1), sample.counts @ values**2 / persons - mean**2))
    scale[np.isin(sample.names, list(evidence.reversed))] *= -1
    codes = sample.dense()
    answered = ((codes >= 0) & (scale != 0)).astype(np.float32)
    scores = codes - mean.astype(np.float32)
    scores *= scale.astype(np.float32)
    scores *= answered
    return scores, answered


def directions(scores: Floats, answered: Floats, rating: Bools) -> Floats:
    """Each item's sign in the rest score. With half a scale reversed, a plain sum would cancel."""
    if not rating.any():
        return np.ones(len(rating), np.float32)
    correlation = scores.T @ scores / np.maximum(answered.T @ answered, FEWEST_ANSWERS)
    loading = np.linalg.eigh(correlation)[1][:, -1]
    signs = np.sign(loading)
    anchors = signs[~rating] if (~rating).sum() > 2 else signs
    majority = np.sign(anchors.sum()) or signs[np.flatnonzero(signs)[0]]
    return np.where(rating, signs * majority, 1).astype(np.float32)


def rest_scores(scores: Floats, answered: Floats, signs: Floats) -> Floats:
    """For each answered cell, the mean of the person's other standardised scores; else 0."""
    rest: Floats = (scores @ signs)[:, None] - scores * signs
    rest /= np.maximum(answered.sum(axis=1) - 1, 1)[:, None]
    rest *= answered
    return rest
