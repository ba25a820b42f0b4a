"""The search for leaks that a class of any size shares, one after another."""

from collections.abc import Sequence

import numpy as np

from personfit.core import (
    Block,
    Calibration,
    Floats,
    Likelihoods,
    ScoringContext,
    Variant,
    total,
)
from personfit.plugins.leaks._evidence import Trends, answers, as_matrix
from personfit.plugins.leaks._latent_class import ItemClass, accepted_class
from personfit.plugins.leaks._likelihood import Sample
from personfit.plugins.leaks._starts import promising_starts, starts_from_flat_items

FEWEST_PERSONS, FEWEST_ITEMS, MOST_LEAKS = 100, 10, 3
# A class of 1% has 40 members here, and more persons would only cost time.
_MOST_PERSONS = 4000
# One lucky answer to a very hard item must not count for all.
_LEAST_VARIANCE = 0.05


def searchable(sample: Sequence[Block]) -> list[Block]:
    """Those with enough answers, if they are enough."""
    sample = [block for block in sample if block.n_items >= FEWEST_ITEMS]
    return sample if sum(block.n_persons for block in sample) >= FEWEST_PERSONS else []


def leak_classes(sample: Sequence[Block], calibration: Calibration) -> list[ItemClass]:
    """One leak can hide another, so the search goes on among the others."""
    classes: list[ItemClass] = []
    sample = searchable(_first(sample, _MOST_PERSONS))
    while sample and len(classes) < MOST_LEAKS and (leak := _strongest(sample, calibration)):
        classes.append(leak)
        sample = searchable(outside([leak], sample))
    return classes


def membership(classes: Sequence[ItemClass], block: Block) -> Floats:
    """Each person's chance of being in the likeliest of the classes."""
    persons = Sample.of([block])
    chances: Floats = np.max([leak.expect(persons).posterior[1] for leak in classes], axis=0)
    return chances


def outside(classes: Sequence[ItemClass], sample: Sequence[Block]) -> list[Block]:
    if not classes:
        return list(sample)
    return _cut(sample, [membership(classes, block) < 0.5 for block in sample])


def _first(sample: Sequence[Block], count: int) -> list[Block]:
    """The sample is in random order."""
    return _cut(sample, [block.persons < count for block in sample])


def _cut(sample: Sequence[Block], kept: Sequence[np.ndarray]) -> list[Block]:
    pairs = zip(sample, kept, strict=True)
    return [block if rows.all() else block.take(rows) for block, rows in pairs if rows.any()]


def _surprise(block: Block) -> Floats:
    """The mean squared standardised residual, of only the answers that are better than expected."""
    squares: Floats = np.square(block.e.clip(0)) / (block.v + _LEAST_VARIANCE)
    return total(squares / block.n_items)


def _behaviours(context: ScoringContext, calibration: Calibration) -> list[Variant]:
    """A class must explain more than these do, or a late drop would pass for a leak.

    They are those that a robust calibration found, or else all that it would look for.
    """
    curves = context.curves
    if calibration.set_aside is not None:
        return [curves.variants(each.behaviour)[each.variant] for each in calibration.classes]
    return [v for behaviour in context.behaviours for v in curves.variants(behaviour) if v.distinct]


def _strongest(sample: Sequence[Block], calibration: Calibration) -> ItemClass | None:
    context, trends = sample[0].context, Trends.of(sample)
    evidence = as_matrix(sample, list(map(trends.unexplained, sample)))
    surprise = np.concatenate(list(map(_surprise, sample)))
    starts = promising_starts(
        evidence, answers(sample), surprise, by_neighbours=trends.lengths is not None
    )
    starts += starts_from_flat_items(sample)
    if not starts:
        return None
    curves = context.curves
    persons = Sample.of(sample, Likelihoods(curves, _behaviours(context, calibration)))
    groups = np.concatenate([block.groups for block in sample])
    found = accepted_class(curves, persons, starts, groups, context.scales.of_item)
    return found.leak if found else None
