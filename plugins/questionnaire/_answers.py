"""The answers as they were given, and their moments in the sample."""

import numpy as np

from personfit.core import MISSING, Block, Bools, Floats, intermediate


@intermediate
def spread_out(block: Block) -> Floats:
    """(persons, all items): each answer less its item's mean; 0 where there is none."""
    deviations = block.answers - block.per_item(item_means(block))
    return block.packed.dense(deviations, len(block.context.counts))


def answered(block: Block) -> Bools:
    """(persons, all items)."""
    return block.packed.filled(len(block.context.counts)) > MISSING


def item_means(block: Block) -> Floats:
    counts, answers = block.context.counts, block.context.answers
    means: Floats = (counts[:, : answers.shape[1]] * answers).sum(axis=1) / np.maximum(
        counts.sum(axis=1), 1
    )
    return means


def products(block: Block) -> Floats:
    """(2, items, items): the sums of the deviations' products, and how many persons they cover."""
    deviations = spread_out(block)
    given = answered(block)[: len(block.packed.columns)].astype(float)
    return np.stack([deviations.T @ deviations, given.T @ given * (block.n_persons / len(given))])


def covariance(block: Block) -> Floats:
    """Each pair of items counts the persons who answered both."""
    sums, persons = block.sample(products)
    pairwise: Floats = sums / np.maximum(persons - 1, 1)
    return pairwise
