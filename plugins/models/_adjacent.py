"""The curves of models for the odds of adjacent categories."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from personfit.core import Floats


def adjacent_curves(
    a: Floats | float, theta: Floats, steps: list[Floats]
) -> Iterator[Sequence[Floats]]:
    rises = [a * (theta - b) for b in steps]
    logits = np.stack([np.zeros_like(rises[0]), *accumulate(rises)])
    probabilities = np.exp(np.maximum(logits - logits.max(axis=0), -300))
    probabilities /= probabilities.sum(axis=0)
    yield tuple(probabilities)
    scores = np.arange(len(logits)).reshape(-1, *[1] * rises[0].ndim)
    deviation = a * (scores - (scores * probabilities).sum(axis=0))
    slopes = probabilities * deviation
    yield tuple(slopes)
    squares = slopes * deviation
    yield tuple(squares - probabilities * squares.sum(axis=0))
