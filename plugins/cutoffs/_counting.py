"""Counts simulated values that are as extreme as an observed one."""

import numpy as np

from personfit.core import Block, FitStatistic, Floats, Ints, evaluate


def misfit(statistic: FitStatistic, block: Block) -> Floats:
    """The statistic, signed so that larger is worse."""
    return statistic.traits.sign * evaluate(statistic, block)


def count_as_extreme(null: Floats, observed: Floats) -> tuple[Ints, int]:
    """How many of the sorted `null` reach each observed value, and how many are not blank."""
    defined = int(np.searchsorted(null, np.inf))
    # The same pattern must count as a tie, whatever the rounding.
    below = np.searchsorted(null[:defined], observed - 1e-9 * np.abs(observed) - 1e-13)
    return defined - below, defined
