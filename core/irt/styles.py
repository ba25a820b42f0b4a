"""Response styles: some persons like the ends of a rating scale, and others its middle."""

from collections.abc import Sequence

import numpy as np

from personfit.core.arrays import Bools, Floats


def at_least(chances: Sequence[Floats] | Floats) -> Floats:
    """From the categories' probabilities, the log odds of reaching each but the lowest."""
    above = np.clip(np.cumsum(np.asarray(chances)[:0:-1], axis=0)[::-1], 1e-12, 1 - 1e-12)
    log_odds: Floats = np.log(above / (1 - above))
    return log_odds


def in_style(log_odds: Floats, style: Floats, exists: Bools) -> Floats:
    """The categories' probabilities, where `exists` marks the steps that an item has."""
    middle = np.einsum("k...,k...->...", log_odds, exists / exists.sum(axis=0))
    # The logistic function by way of tanh, which cannot overflow.
    above = (log_odds - middle) * (np.exp(style) / 2)
    above += middle / 2
    np.tanh(above, out=above)
    above += 1
    above *= exists / 2
    chances = np.empty((len(above) + 1, *above.shape[1:]))
    chances[0], chances[-1] = 1 - above[0], above[-1]
    np.subtract(above[:-1], above[1:], out=chances[1:-1])
    return chances
