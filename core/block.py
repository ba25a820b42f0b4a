"""A block of persons, with everything that statistics share computed once."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce, wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from personfit.core.arrays import TINY, Bools, Floats, Ints, chosen, in_each_row, safe_log, total
from personfit.core.cache import cached, read_only
from personfit.core.context import ScoringContext
from personfit.core.data.packed import GROUP, POSITION, PackedRows, cell_order
from personfit.core.errors import PluginError
from personfit.core.irt.bank import Latent
from personfit.core.irt.solver import Abilities, Objective

T = TypeVar("T")
S = TypeVar("S", bound=np.generic)
# An ability at which every item's curve is flat.
_FAR = 10.0
Summary: TypeAlias = Callable[["Block"], object]
"""A function of a block whose results add up, with `+`, to a summary of the whole sample."""


class Block:
    """Persons in rows; in each row, the items that the person answered.

    No cell is missing. Arrays are (persons, items), or (1, items) where all rows are alike, so
    they broadcast. They are read-only.
    """

    def __init__(
        self, packed: PackedRows, theta: Floats, context: ScoringContext, start: int | None = None
    ) -> None:
        """`start` is the first row of their chunk. Simulated persons have none."""
        self._start = start
        self.packed = packed
        self.context = context
        self.n_persons, self.n_items = packed.codes.shape
        self.finite: Bools = read_only(np.isfinite(theta))
        """Whose ability is finite. The engine blanks the others' model-based values."""
        self.all_finite = bool(self.finite.all())
        self.theta: Floats = read_only(np.where(self.finite, theta, 0.0))
        self.binary: bool = context.counts.shape[1] == 2
        """Whether every item of the test has two categories."""
        self._intermediates: dict[object, object] = {}
        self._orders: list[tuple[Floats, ...]] = []

    @property
    def persons(self) -> Ints:
        """Each person's row in the whole input, from 0."""
        if self._start is None:
            raise PluginError(
                "A statistic reads `block.persons`, which simulated persons lack, so it can have "
                "no simulated p-value. Give its data as a layer."
            )
        return self._start + self.packed.rows

    @property
    def simulated(self) -> bool:
        return self._start is None

    @property
    def population(self) -> Latent:
        """The distribution of ability."""
        return self.context.population

    def layer(self, name: str) -> Floats:
        """A further value for each answer, blank where it is unknown."""
        if name in self.packed.layers:
            return read_only(self.packed.layers[name].astype(float, copy=False).view())
        if name != POSITION:
            raise PluginError(f"List {name!r} under `layers` in the traits.")
        return self.per_item(self.context.places).astype(float)

    def layer_model(self, name: str) -> Any:
        """The model that was fitted to a layer."""
        if name not in self.context.layer_models:
            raise PluginError(f"No model is fitted to the layer {name!r}. See `layer_models`.")
        return self.context.layer_models[name]

    @cached
    def groups(self) -> Ints:
        """Each person's number among the backgrounds that the tests allow for, or −1."""
        own = self.packed.layers.get(GROUP)
        return np.full(self.n_persons, -1) if own is None else own[:, 0].astype(np.intp)

    def in_order(self, values: NDArray[S]) -> NDArray[S]:
        """The cells of `values` in the order in which each person met the items."""
        if POSITION not in self.packed.layers:
            return values
        return in_each_row(values, cell_order(self.layer(POSITION)))

    def at(self, theta: Floats) -> "Block":
        """The same answers at other abilities."""
        return Block(self.packed, theta, self.context, self._start)

    def take(self, rows: Ints | Bools) -> "Block":
        """Some of the persons, at the same abilities."""
        theta = np.where(self.finite, self.theta, np.nan)[rows]
        block = Block(self.packed.take(rows), theta, self.context, self._start)
        if known := self.__dict__.get("scale_abilities"):
            block.__dict__["scale_abilities"] = Abilities(*(each[rows] for each in known))
        return block

    def estimate(self, kept: Bools | bool = True, objective: Objective | None = None) -> Abilities:
        """Abilities from the `kept` cells alone, blank for a person with none.

        By default they are estimated as in the run. `Objective()` gives maximum likelihood.
        """
        method = objective or self.context.estimator
        return self.context.model.estimate(self.packed, kept, method, self.population)

    @cached
    def scale_abilities(self) -> Abilities:
        """(persons, scales) of abilities, blank for a scale left empty."""
        return self.context.model.abilities(self.packed, self.context.estimator)

    def at_scale_abilities(self, known: Abilities | None = None) -> "Block":
        """At an ability for each scale. With several, a person's `theta` is the mean of theirs."""
        abilities = self.scale_abilities if known is None else read_only(known)
        if len(self.context.scales) == 1:
            block = self.at(abilities.theta[:, 0])
        else:
            block = self.at(np.nanmean(_finite(abilities.theta), axis=1))
        block.__dict__["scale_abilities"] = abilities
        return block

    def scale_sums(self, values: Floats) -> Floats:
        """(persons, scales): the sum of the cells within each scale."""
        scales = self.context.scales
        if len(scales) == 1:
            return total(values)[:, None]
        cells = self.per_item(scales.of_item) + len(scales) * np.arange(self.n_persons)[:, None]
        flat = np.broadcast_to(values, cells.shape).ravel()
        sums = np.bincount(cells.ravel(), flat, len(scales) * self.n_persons)
        return sums.astype(float, copy=False).reshape(self.n_persons, -1)

    def per_scale(self, values: Floats) -> Floats:
        """Lay out (persons, scales) as this block's cells."""
        return self.context.scales.per_cell(values, self._columns)

    def per_item(self, values: NDArray[S]) -> NDArray[S]:
        """Lay out one value for each item of the test as this block's cells."""
        return values.take(self._columns, axis=0)

    def item_sums(self, values: Floats) -> Floats:
        """The reverse of `per_item`: the sum of the cells for each item of the test."""
        return self.packed.item_sums(values, len(self.context.counts))

    def sample(self, summary: Callable[[Any], T]) -> T:
        """The sum of `summary` over all blocks of the sample, or what a method `learn` found."""
        if summary not in self.context.summaries:
            raise PluginError(f"List {summary.__name__} under `summaries` in the traits.")
        return cast(T, self.context.summaries[summary])

    def once(self, compute: Callable[["Block"], T]) -> T:
        """`compute(self)`, which runs only the first time."""
        if compute not in self._intermediates:
            self._intermediates[compute] = read_only(compute(self))
        return cast(T, self._intermediates[compute])

    def chosen(self, by_category: Sequence[Floats]) -> Floats:
        """From one array for each category, the entry of the category that was chosen."""
        if self.binary:
            return self.x * by_category[1] + (1 - self.x) * by_category[0]
        return chosen(self.packed.codes, by_category)

    def expectation(self, by_category: Sequence[Floats]) -> Floats:
        """From one array for each category, their mean under the model."""
        terms = (p * value for p, value in zip(self.probabilities, by_category, strict=True))
        return reduce(operator.iadd, terms)

    @cached
    def x(self) -> Floats:
        """The item scores."""
        return self.packed.codes.astype(float)

    @cached
    def answers(self) -> Ints:
        """The answers as they were given, before items were reversed or renumbered."""
        return self.packed.looked_up(self.context.answers)

    @cached
    def score(self) -> Ints:
        """Each person's total, r."""
        return total(self.x).astype(np.intp)

    @cached
    def top(self) -> Ints:
        """Each item's highest score."""
        top: Ints = self.per_item(self.context.n_categories - 1)
        return top

    @cached
    def extreme(self) -> Bools:
        """Who has the lowest or the highest possible total."""
        extreme: Bools = (self.score == 0) | (self.score == self.top.sum(axis=1))
        return extreme

    @cached
    def p(self) -> Floats:
        """Each item's mean score in the sample: its proportion correct."""
        counts = self.context.counts
        means = counts @ np.arange(counts.shape[1]) / np.maximum(counts.sum(axis=1), 1)
        p: Floats = self.per_item(means)
        return p

    @cached
    def b(self) -> Floats:
        """Each item's difficulty."""
        b: Floats = self.per_item(self.context.bank.location)
        return b

    @property
    def probabilities(self) -> tuple[Floats, ...]:
        """For each category, its probability at the person's ability."""
        return self._order(0)

    @property
    def slopes(self) -> tuple[Floats, ...]:
        """For each category, the derivative of its probability in ability, P′."""
        return self._order(1)

    @property
    def curvatures(self) -> tuple[Floats, ...]:
        """For each category, the second derivative of its probability in ability, P″."""
        return self._order(2)

    @cached
    def log_probabilities(self) -> tuple[Floats, ...]:
        return tuple(safe_log(probability) for probability in self.probabilities)

    @cached
    def log_slopes(self) -> tuple[Floats, ...]:
        """For each category, P′/P."""
        pairs = zip(self.slopes, self.probabilities, strict=True)
        return tuple(slope / (probability + TINY) for slope, probability in pairs)

    @cached
    def P(self) -> Floats:
        """The expected score: for 0/1 items, the probability of a right answer."""
        if self.binary:
            return self.probabilities[1]
        return sum((k * p for k, p in enumerate(self.probabilities)), np.zeros(()))

    @cached
    def v(self) -> Floats:
        """The variance of the item score."""
        if self.binary:
            return self.probabilities[0] * self.probabilities[1]
        return self.central_moment(2)

    @cached
    def e(self) -> Floats:
        """The residual, x − P."""
        return self.x - self.P

    @cached
    def log_odds(self) -> Floats:
        """ln(P / (1 − P)), for 0/1 items."""
        odds = self.probabilities[1] / self.probabilities[0]
        return np.log(odds, out=odds)

    def central_moment(self, power: int) -> Floats:
        """E(X − P)^power, for an even power."""
        squares = [np.square(k - self.P) for k in range(len(self.probabilities))]
        return self.expectation(squares if power == 2 else [s ** (power // 2) for s in squares])

    @cached
    def _columns(self) -> Ints:
        return self.packed.columns.astype(np.intp)

    @cached
    def _curves(self) -> Iterator[Sequence[Floats]]:
        bank = self.context.bank
        if len(self.context.scales) > 1:
            return bank.curves(self.per_scale(_finite(self.scale_abilities.theta)), self._columns)
        if self.packed.shared and bank.rasch_family:
            distinct, position = np.unique(self.theta, return_inverse=True)
            if 3 * len(distinct) < self.n_persons:
                orders = bank.curves(distinct, self._columns)
                return ([values.take(position, axis=0) for values in order] for order in orders)
        return bank.curves(self.theta, self._columns)

    def _order(self, order: int) -> tuple[Floats, ...]:
        while len(self._orders) <= order:
            self._orders.append(read_only(tuple(next(self._curves))))
        return self._orders[order]


def _finite(theta: Floats) -> Floats:
    """ML is infinite on many a short scale, whose answers then add next to nothing."""
    return np.where(np.isinf(theta), np.sign(theta) * _FAR, theta)


def intermediate(compute: Callable[[Block], T]) -> Callable[[Block], T]:
    """Make a function of a block run once for each block, for all statistics that call it."""

    @wraps(compute)
    def once(block: Block) -> T:
        return block.once(compute)

    return once


def in_own_order(block: Block) -> Block:
    """The block with each person's cells in the order in which that person met the items."""
    return _reordered(block) if POSITION in block.packed.layers else block


@intermediate
def _reordered(block: Block) -> Block:
    theta = np.where(block.finite, block.theta, np.nan)
    return Block(block.packed.in_own_order(), theta, block.context, block._start)
