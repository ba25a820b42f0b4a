"""How far a pattern lies from the best and the worst pattern with the same total.

An item with more than two categories counts as its steps: score ≥ 1, score ≥ 2, and so on.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from personfit.core import (
    Block,
    Bools,
    Floats,
    Ints,
    ScoringContext,
    cell_order,
    dot,
    in_each_row,
    intermediate,
    pick,
    ratio,
    total,
)

# Finite, so that it can be subtracted from itself or multiplied by 0.
_IMPOSSIBLE = -1e30


class Span(NamedTuple):
    """A weighted sum of the steps passed, and its limits among patterns with that total."""

    observed: Floats
    best: Floats
    worst: Floats

    @property
    def shortfall(self) -> Floats:
        """0 for the best pattern, 1 for the worst."""
        return ratio(self.best - self.observed, self.best - self.worst)


def _step_counts(context: ScoringContext) -> tuple[Ints, Ints]:
    """How many passed each (item, step), and how many answered the item."""
    at_least = np.cumsum(context.counts[:, ::-1], axis=1)[:, ::-1]
    return at_least[:, 1:], np.maximum(at_least[:, :1], 1)


def _proportions(context: ScoringContext) -> Floats:
    count, answered = _step_counts(context)
    return np.where(
        np.arange(count.shape[1]) < context.n_categories[:, None] - 1, count / answered, -1.0
    )


def _by_step(block: Block, values: Floats) -> Floats:
    cells: Floats = block.per_item(values)
    return cells.reshape(len(cells), -1)


@intermediate
def passed(block: Block) -> Floats:
    """Whether each step was passed; an item's steps stand side by side."""
    if block.binary:
        return block.x
    width = block.context.counts.shape[1]
    steps = np.tri(width, width - 1, -1).take(block.packed.codes, axis=0)
    return steps.reshape(block.n_persons, -1)


@intermediate
def step_p(block: Block) -> Floats:
    """The sample's proportion that passed each step; -1 for a step that the item lacks."""
    return _by_step(block, _proportions(block.context))


@intermediate
def step_logits(block: Block) -> Floats:
    """ln(p / (1 − p)). Half a person keeps it finite where everyone or no one passed."""
    count, answered = _step_counts(block.context)
    kept = np.clip(count, 0.5, answered - 0.5)
    return _by_step(block, np.log(kept / (answered - kept)))


@intermediate
def easiest_first(block: Block) -> Ints:
    """The order of the steps. Ties go by the item's mean and the step, never by column."""
    counts, p = block.context.counts, _proportions(block.context)
    means = counts @ np.arange(counts.shape[1]) / np.maximum(counts.sum(axis=1), 1)
    in_test = np.argsort(np.lexsort((-means.repeat(p.shape[1]), -p.ravel()))).reshape(p.shape)
    keys = block.per_item(in_test.astype(np.int32))
    keys = keys.reshape(len(keys), -1)
    return np.broadcast_to(cell_order(keys), keys.shape)


@intermediate
def ranks(block: Block) -> Floats:
    """Each step's place in `easiest_first`, from 0."""
    order = easiest_first(block)
    places = np.empty(order.shape)
    steps = np.arange(order.shape[1])
    places.ravel()[order + len(steps) * np.arange(len(order))[:, None]] = steps
    return places


@intermediate
def errors(block: Block) -> Floats:
    """Pairs of steps with the strictly easier one failed and the harder one passed."""
    order, score = easiest_first(block), block.score
    # The ranks of the steps passed exceed 0, 1, ..., r - 1 by one for each error.
    count = dot(passed(block), ranks(block)) - score * (score - 1) / 2
    in_test = _proportions(block.context)
    if len(np.unique(in_test[in_test >= 0])) == np.count_nonzero(in_test >= 0):
        return count
    p = in_each_row(step_p(block), order)
    tied = np.ones(p.shape, bool)
    for gap in range(1, p.shape[1]):
        tied = tied[:, :-1] & (p[:, gap:] == p[:, :-gap]) & (p[:, gap:] >= 0)
        rows, first = np.nonzero(tied)
        if not len(rows):
            break
        easier, harder = order[rows, first], order[rows, first + gap]
        x = passed(block)
        if block.packed.shared:
            count -= (x[:, easier] < x[:, harder]).sum(axis=1)
        else:
            count -= np.bincount(rows, x[rows, easier] < x[rows, harder], block.n_persons)
    return count


def largest_sum(block: Block, weights: Floats) -> Floats:
    """The largest sum among the patterns with each person's total, of weights that rise by step.

    A step needs the one before it, so the r heaviest steps are no pattern. But as an item's later
    steps weigh more, the best pattern has full marks or none on all items but one.
    """
    steps = weights.reshape(len(weights), block.n_items, -1)
    tops = np.unique(block.context.n_categories - 1).tolist()
    if len(steps) > 1 and len(tops) == 1:
        return _best_own_sum(steps[..., : tops[0]], block.score)
    gains = np.cumsum(steps, axis=2)
    tables = [_best_sums(gains[..., :top], block.top == top) for top in tops if top]
    tables.sort(key=np.size)
    last = tables.pop()
    if not tables:
        return pick(last, block.score)
    others = reduce(_best_split, tables)
    rest = block.score[:, None] - np.arange(others.shape[1])
    from_last = np.take_along_axis(last, rest.clip(0, last.shape[1] - 1), axis=1)
    possible = (rest >= 0) & (rest < last.shape[1])
    largest: Floats = np.where(possible, others + from_last, _IMPOSSIBLE).max(axis=1)
    return largest


def _best_own_sum(steps: Floats, score: Ints) -> Floats:
    """Where persons have their own (items, steps), a table of every total would be wasted."""
    n_items, top = steps.shape[1:]
    n_full = np.minimum(score // top, n_items - 1)
    partly = 1.0 * (np.arange(top) < (score - n_full * top)[:, None])
    full, partial = total(steps), (steps @ partly[..., None])[..., 0]
    falling = np.sort(full, axis=1)[:, ::-1]
    # Start with one item too many on full marks. The item with part marks replaces itself if it
    # is among them, and otherwise the last of them.
    start = dot(falling, 1.0 * (np.arange(n_items) <= n_full[:, None]))
    replaced = np.maximum(full, pick(falling, n_full)[:, None])
    best: Floats = start + (partial - replaced).max(axis=1)
    return best


def _best_sums(gains: Floats, among: Bools) -> Floats:
    """(rows, totals), from the (rows, items, scores above 0) gains of the items `among`."""
    top, count = gains.shape[2], int(among.sum(axis=1).max())
    order = np.argsort(np.where(among, -gains[..., -1], np.inf), axis=1)[:, :count]
    absent = np.where(np.arange(count) < among.sum(axis=1, keepdims=True), 0, _IMPOSSIBLE)
    *partial, full = (in_each_row(gains[..., score], order) + absent for score in range(top))
    best = np.zeros((len(gains), count * top + 1))
    best[:, top::top] = np.cumsum(full, axis=1)
    for score, gain in enumerate(partial, 1):
        # The item with part marks is outside those with the most for full marks, or one of them.
        outside = np.maximum.accumulate(gain[:, ::-1], axis=1)[:, ::-1]
        inside = np.maximum.accumulate(gain - full, axis=1)
        best[:, score::top] = np.maximum(best[:, :-1:top] + outside, best[:, top::top] + inside)
    return best


def _best_split(first: Floats, second: Floats) -> Floats:
    """The best sum for each total, over two sets of items."""
    best = np.full((len(first), first.shape[1] + second.shape[1] - 1), _IMPOSSIBLE)
    for score in range(second.shape[1]):
        totals = best[:, score : score + first.shape[1]]
        np.maximum(totals, first + second[:, score, None], out=totals)
    return best


def _end_sums(weights: Floats, count: Ints) -> tuple[Floats, Floats]:
    """The sums of each row's `count` largest and `count` smallest."""
    rising = np.sort(weights, axis=1)
    if len(rising) == 1:
        largest, smallest = (np.append(0, np.cumsum(each)) for each in (rising[0, ::-1], rising))
        return largest[count], smallest[count]
    places, each = np.arange(weights.shape[1], dtype=np.int16), count.astype(np.int16)[:, None]
    return dot(rising, 1.0 * (places >= len(places) - each)), dot(rising, 1.0 * (places < each))


def span(block: Block, weights: Floats) -> Span:
    """For weights that fall from each step of an item to the next."""
    observed = dot(passed(block), weights)
    if block.binary:
        return Span(observed, *_end_sums(weights, block.score))
    heaviest = _end_sums(np.where(step_p(block) < 0, _IMPOSSIBLE, weights), block.score)[0]
    return Span(observed, heaviest, -largest_sum(block, -weights))


@intermediate
def agreement(block: Block) -> Span:
    """x·p, x*·p and x′·p."""
    return span(block, block.p)
