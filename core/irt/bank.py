"""The items of a test with their models and parameters, and the ability distribution."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np

from personfit.core.arrays import TINY, Bools, Codes, Floats, Ints, categories_at, safe_log
from personfit.core.cache import cached, memo
from personfit.core.irt.model import IRTModel
from personfit.core.irt.parameters import Item, Parameter, slopes_beside
from personfit.core.names import positions_in

T = TypeVar("T")
Answer: TypeAlias = Callable[[Ints, Ints], Codes]
"""Draws some persons' answers, given each cell's item and its step in their test, from 0."""
_REACH = 10.0


@attrs.frozen
class Latent:
    """A normal distribution of ability."""

    mean: float = 0.0
    sd: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))

    def log_density(self, theta: Floats) -> Floats:
        """Up to a constant."""
        density: Floats = -0.5 * ((theta - self.mean) / self.sd) ** 2
        return density

    def log_weights(self, nodes: Floats) -> Floats:
        """Normalised quadrature weights on ascending nodes."""
        density = self.log_density(nodes) + _log_widths(nodes.astype(float).tobytes())
        weights: Floats = density - np.logaddexp.reduce(density)
        return weights


@lru_cache(maxsize=64)
def _log_widths(nodes: bytes) -> Floats:
    """EM asks for the same nodes' weights hundreds of times."""
    return np.log(np.gradient(np.frombuffer(nodes)))


@attrs.frozen(eq=False)
class Family:
    """Items that share a model and a number of categories."""

    name: str
    model: IRTModel
    n_categories: int
    items: Ints
    """Their positions in the test."""
    values: Item

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The declared parameter behind each column."""
        declared = self.model.traits.parameters
        return {column: p for p in declared for column in p.columns(self.n_categories)}

    def columns_of(self, *kinds: str) -> list[str]:
        return [column for column, p in self.parameters.items() if p.kind in kinds]

    @property
    def free(self) -> list[str]:
        """The columns that calibration estimates."""
        return [column for column, p in self.parameters.items() if column != p.reference]

    @property
    def location(self) -> Floats:
        """Each item's difficulty, or the mean of its steps.

        Under a model with neither, the ability at which the answer of the weakest persons and that
        of the strongest are equally likely.
        """
        if columns := self.columns_of("location", "steps"):
            mean: Floats = np.mean([self.values[column] for column in columns], axis=0)
            return mean
        items = np.arange(len(self.items))
        low, high = np.full(len(items), -_REACH), np.full(len(items), _REACH)
        weak, strong = (np.argmax(next(self.curves(end, items)), axis=0) for end in (low, high))
        for _ in range(40):
            middle = (low + high) / 2
            chances = np.asarray(next(self.curves(middle, items)))
            beyond = chances[strong, items] > chances[weak, items]
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return low

    def stretched(self, centre: float, factor: float) -> "Family":
        values = dict(self.values)
        for column in self.columns_of("location", "steps"):
            values[column] = centre + factor * (values[column] - centre)
        for column, slope in self._slopes_of_intercepts():
            values[column] = factor * values[column] - slope * centre * (1 - factor)
        for curve in (each for each in self.model.traits.parameters if each.nodes):
            columns, nodes = curve.columns(self.n_categories), np.array(curve.nodes)
            heights = np.column_stack([values[column] for column in columns])
            moved = [np.interp(centre + (nodes - centre) / factor, nodes, row) for row in heights]
            values.update(zip(columns, np.transpose(moved), strict=True))
        return attrs.evolve(self, values=values)

    def _slopes_of_intercepts(self) -> Iterator[tuple[str, Floats | float]]:
        declared = self.model.traits.parameters
        for each in declared:
            if each.kind == "intercept":
                slopes = slopes_beside(each, declared, self.values, self.n_categories)
                yield from zip(each.columns(self.n_categories), slopes, strict=True)

    def curves(self, theta: Floats, members: Ints) -> Iterator[Sequence[Floats]]:
        item = {name: values.take(members) for name, values in self.values.items()}
        return iter(self.model.curves(theta, item))


@attrs.frozen(eq=False, slots=False)
class ItemBank:
    """Named items, always on the logistic scale (D = 1)."""

    names: tuple[str, ...]
    families: tuple[Family, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return ItemBank, (self.names, self.families)  # Without the cached tables.

    def __len__(self) -> int:
        return len(self.names)

    @cached
    def n_categories(self) -> Ints:
        return self._per_item(lambda family: family.n_categories).astype(int)

    @cached
    def width(self) -> int:
        """The largest number of categories."""
        return max(family.n_categories for family in self.families)

    @cached
    def has_step(self) -> Bools:
        """(steps, items): whether the item has each category above the lowest."""
        return np.arange(1, self.width)[:, None] < self.n_categories

    @cached
    def rasch_family(self) -> bool:
        return all(family.model.traits.rasch_family for family in self.families)

    @cached
    def location(self) -> Floats:
        """Each item's difficulty, or the mean of its steps."""
        return self._per_item(lambda family: family.location)

    @cached
    def unit(self) -> float:
        """1, unless the slopes show a reporting scale, such as one with an SD of 10 or 100."""
        slopes = [f.values[c] for f in self.families for c in f.columns_of("slope") if c in f.free]
        typical = float(np.median(np.abs(np.concatenate(slopes)))) if slopes else 1.0
        return 1 / typical if 0 < typical < 0.25 else 1.0

    @cached
    def canonical_order(self) -> Ints:
        """The items in an order that follows from their curves, and ties in the test's order.

        Random numbers are dealt in this order, so neither names nor the order of columns matter.
        """
        nodes = np.median(self.location) + self.unit * np.array([-1.0, 1.0, 0.0])
        return np.lexsort(self.tables(nodes)[0][0].T.round(5))

    @cached
    def canonical_rank(self) -> Ints:
        """Each item's place in `canonical_order`."""
        return np.argsort(self.canonical_order)

    @property
    def has_free_slopes(self) -> bool:
        """Whether each item has slopes of its own. One slope for all may be a mere rescaling."""
        slopes = [[f.values[column] for column in f.columns_of("slope")] for f in self.families]
        return all(slopes) and len({value for own in slopes for value in np.ravel(own)}) > 1

    @property
    def model_name(self) -> str:
        by_width = sorted(self.families, key=lambda family: family.n_categories)
        return "+".join(dict.fromkeys(family.name for family in by_width))

    def positions(self, names: Sequence[str]) -> Ints:
        """Where the named items stand in the test."""
        return np.array(positions_in(self.names, names, "item in the analysis"), dtype=int)

    def memo(self, key: Any, compute: Callable[[], T]) -> T:
        """A value that depends only on these items and `key`, computed once."""
        return memo(self, key, compute)

    def curves(self, theta: Floats, columns: Ints | None = None) -> Iterator[Sequence[Floats]]:
        """The categories' probabilities, then their first and their second derivatives.

        Each is (abilities, items). A category that an item lacks has probability 0. `theta` has one
        ability for each row, or one for each cell.
        """
        items = np.arange(len(self))[None] if columns is None else np.asarray(columns, np.intp)
        theta = theta[:, None] if theta.ndim == 1 else theta
        if len(self.families) == 1:
            return self.families[0].curves(theta, items)
        return self._mixed_curves(theta, items)

    def tables(self, nodes: Floats, count: int = 1) -> list[Floats]:
        """The first `count` of `curves` for all items, each as (categories, items, nodes)."""
        return [
            np.ascontiguousarray(np.transpose(order, (0, 2, 1)))
            for order in islice(self.curves(nodes), count)
        ]

    def log_table(self, nodes: Floats) -> Floats:
        """Log probabilities, as (categories, items, nodes)."""
        return self.memo(("log", nodes.tobytes()), lambda: safe_log(self.tables(nodes)[0]))

    def information(self, nodes: Floats) -> Floats:
        """Each item's expected information, as (items, nodes)."""
        probability, slope = self.tables(nodes, 2)
        information: Floats = (slope**2 / np.maximum(probability, TINY)).sum(axis=0)
        return information

    def draw(self, rng: np.random.Generator, theta: Floats, columns: Ints | None = None) -> Codes:
        """Responses that follow the model."""
        probabilities = next(self.curves(theta, columns))
        return categories_at(probabilities, rng.random(probabilities[0].shape))

    def stretched(self, centre: float, factor: float) -> "ItemBank":
        """Items with the same slopes that lie `factor` times as far from `centre`."""
        return ItemBank(self.names, tuple(f.stretched(centre, factor) for f in self.families))

    def subset(self, items: Ints) -> "ItemBank":
        """The bank of some items, in the order given."""
        families = []
        for number, family in enumerate(self.families):
            kept = np.flatnonzero(self._family_of[items] == number)
            values = {k: v[self._place[items[kept]]] for k, v in family.values.items()}
            if len(kept):
                families.append(attrs.evolve(family, items=kept, values=values))
        return ItemBank(tuple(self.names[item] for item in items), tuple(families))

    @cached
    def _family_of(self) -> Ints:
        return self._per_item(self.families.index).astype(int)

    @cached
    def _place(self) -> Ints:
        return self._per_item(lambda family: np.arange(len(family.items))).astype(int)

    def _per_item(self, value: Callable[[Family], Any]) -> Floats:
        values = np.empty(len(self))
        for family in self.families:
            values[family.items] = value(family)
        return values

    def _mixed_curves(self, theta: Floats, columns: Ints) -> Iterator[Sequence[Floats]]:
        parts: list[tuple[Any, Iterator[Sequence[Floats]]]] = []
        for number, family in enumerate(self.families):
            rows, cells = np.nonzero(self._family_of[columns] == number)
            members = self._place[columns[rows, cells]]
            own = cells if theta.shape[1] > 1 else np.zeros(1, int)
            if len(columns) == 1:
                parts.append(((slice(None), cells), family.curves(theta[:, own], members[None])))
            else:
                parts.append(((rows, cells), family.curves(theta[rows, own], members)))
        for _ in range(3):
            order = np.zeros((self.width, len(theta), columns.shape[1]))
            for where, curves in parts:
                for category, values in enumerate(next(curves)):
                    order[category][where] = values
            yield tuple(order)
