"""The covariances behind Tatsuoka's extended caution indices. Their common divisor cancels."""

import numpy as np

from personfit.core import Block, Floats, centred, dot, intermediate, standardised, total


def probability_sums(block: Block) -> Floats:
    """For each item: the sum of P over persons with a finite ability, and their number."""
    counted = block.finite[:, None].astype(float)
    P = block.P if block.finite.all() else block.P * counted
    return np.stack([block.item_sums(P), block.item_sums(counted)])


@intermediate
def centred_G(block: Block) -> Floats:
    """G − Ḡ, where G is each item's mean P in the sample."""
    sums, persons = block.sample(probability_sums)
    return centred(block.per_item(sums / persons))


@intermediate
def centred_p(block: Block) -> Floats:
    return centred(block.p)


@intermediate
def centred_P(block: Block) -> Floats:
    return centred(block.P)


@intermediate
def var_x(block: Block) -> Floats:
    return block.score * (1 - block.score / block.n_items)


@intermediate
def var_P(block: Block) -> Floats:
    return dot(centred_P(block), centred_P(block))


@intermediate
def cov_xP(block: Block) -> Floats:
    return dot(block.x, centred_P(block))


@intermediate
def cov_xG(block: Block) -> Floats:
    return dot(block.x, centred_G(block))


@intermediate
def cov_PG(block: Block) -> Floats:
    return dot(block.P, centred_G(block))


@intermediate
def cor_PG(block: Block) -> Floats:
    return standardised(cov_PG(block), var_P(block) * total(centred_G(block) ** 2))


def linear_weights(block: Block, k: Floats) -> tuple[Floats, ...]:
    """The category weights of −Σe·k."""
    return tuple(-score * k for score in range(1, block.setting.bank.width))


def residual_z(block: Block, k: Floats) -> Floats:
    """−Σe·k, standardised."""
    return standardised(-dot(block.e, k), dot(block.v, k * k))


@intermediate
def z_against_P(block: Block) -> Floats:
    return residual_z(block, centred_P(block))
