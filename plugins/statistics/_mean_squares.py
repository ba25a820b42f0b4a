"""Outfit and infit, and the transformations that bring a mean square near the normal."""

import numpy as np

from personfit.core import Block, Floats, dot, intermediate, ratio, standardised, total


@intermediate
def outfit(block: Block) -> Floats:
    mean: Floats = dot(_squares(block), precision(block)) / block.n_items
    return mean


@intermediate
def infit(block: Block) -> Floats:
    return ratio(total(_squares(block)), total_variance(block))


@intermediate
def _squares(block: Block) -> Floats:
    return np.square(block.e)


@intermediate
def total_variance(block: Block) -> Floats:
    return total(block.v)


@intermediate
def precision(block: Block) -> Floats:
    return 1 / block.v


@intermediate
def square_variance(block: Block) -> Floats:
    """The variance of e², for ordered categories. For 0/1 items it is v − 4v²."""
    return block.central_moment(4) - block.v**2


def cube_root_z(mean_square: Floats, variance: Floats) -> Floats:
    """Wilson and Hilferty's transformation."""
    return standardised(3 * (np.cbrt(mean_square) - 1) + variance / 3, variance)


def log_z(mean_square: Floats, freedom: Floats | int) -> Floats:
    """Wright and Stone's transformation; blank without degrees of freedom."""
    scale = np.sqrt(np.where(np.greater(freedom, 0), freedom, np.nan) / 8)
    z: Floats = (np.log(mean_square) + mean_square - 1) * scale
    return z
