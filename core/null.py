"""Persons who follow the model, for cutoffs to compare real ones with."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import attrs
import numpy as np

from personfit.core.arrays import Floats
from personfit.core.block import Block
from personfit.core.cache import memo
from personfit.core.context import ScoringContext
from personfit.core.data.packed import POSITION, PackedRows, by_width, cell_order
from personfit.core.data.responses import Responses
from personfit.core.irt.adaptive import ItemSelection
from personfit.core.irt.bank import Answer, ItemBank, Latent

T = TypeVar("T")
# On a long test, smaller blocks would spend their time fetching the items' tables.
_FEWEST_ROWS = 250
# Random numbers are dealt design by design, so this must not follow the size of a block.
_DESIGN_CELLS = 250_000


class Respondents(Protocol):
    """Honest persons as some model sees them. A `ResponseModel` is the usual one."""

    def sample(self, rng: np.random.Generator, count: int) -> Answer:
        """The answers of `count` of them."""

    def level(self, packed: PackedRows, model_based: bool) -> Floats:
        """Where it is alike, so is the null of a statistic that does, or does not, use a model."""


class SimulationDesign(NamedTuple):
    """The items and layers of some real persons, for simulated ones to answer."""

    rng: np.random.Generator
    like: PackedRows
    selection: ItemSelection | None

    def answered(self, answer: Answer) -> PackedRows:
        """With the answers drawn, and the cells in item order."""
        if self.selection is not None:
            drawn = self.selection.administer(self.rng, self.like, answer)
        else:
            order = cell_order(self.like.layers.get(POSITION, self.like.columns))
            drawn = attrs.evolve(self.like, codes=answer(self.like.columns, cell_order(order)))
        return drawn.sorted_by(drawn.columns)


@attrs.frozen(eq=False)
class Null:
    """The model that persons are tested against."""

    score: Callable[[PackedRows], Block]
    """Estimates the abilities of simulated persons, holding the sample summaries fixed."""
    seed: int
    context: ScoringContext
    respondents: Respondents
    layers: tuple[str, ...] = ()
    """Those that are drawn from their models. Others stay as the real person has them."""
    store: Callable[[str, Any, Callable[[], Any]], Any] | None = None

    def kept(self, what: str, kind: Any, compute: Callable[[], T]) -> T:
        """`compute()`, or what it gave in the baseline's run. `kind` is its type."""
        return compute() if self.store is None else cast(T, self.store(what, kind, compute))

    @property
    def bank(self) -> ItemBank:
        return self.context.bank

    @property
    def latent(self) -> Latent:
        return self.context.population

    def in_canonical_order(self, packed: PackedRows) -> PackedRows:
        return packed.sorted_by(self.bank.canonical_rank[packed.columns])

    def with_drawn_layers(self, rng: np.random.Generator, block: Block) -> Block:
        """The block with its modelled layers drawn anew. A value that was unknown stays so."""
        if not self.layers:
            return block
        packed = self.in_canonical_order(block.packed)
        layers = dict(packed.layers)
        for name in self.layers:
            drawn = self.context.layer_models[name].draw(rng, packed, block.theta)
            layers[name] = np.where(np.isnan(layers[name]), np.nan, drawn)
        packed = attrs.evolve(packed, layers=layers).sorted_by(packed.columns)
        return Block(packed, block.theta, block.context)

    def persons_like(self, responses: Responses, count: int) -> Iterator[Block]:
        """At least `count` simulated persons, each with a real person's items and layers."""
        for design in self.designs(responses, count):
            drawn = design.answered(self.respondents.sample(design.rng, len(design.like)))
            yield self.with_drawn_layers(design.rng, self.score(drawn))

    def designs(self, responses: Responses, count: int) -> Iterator[SimulationDesign]:
        """Real persons' items, in canonical order, repeated or thinned to about `count` rows."""
        sample = responses.sample
        key = self.context.curves, len(self.context.scales)
        forms, selection = memo(sample, key, lambda: self._forms(sample))
        for real in forms:
            rng = np.random.default_rng([self.seed, real.codes.shape[1]])
            size = -(-count * len(real) // sample.n_answering)
            cells = max(_DESIGN_CELLS, _FEWEST_ROWS * real.codes.shape[1])
            for like in real.take(np.arange(size) * len(real) // size).split(cells):
                yield SimulationDesign(rng, like, selection)

    def _forms(self, sample: Responses) -> tuple[list[PackedRows], ItemSelection | None]:
        """Persons with equally many answers, sorted by their items, and how those were chosen."""
        forms, selection = by_width(map(self.in_canonical_order, sample.packs())), None
        if len(self.context.scales) == 1:
            selection = ItemSelection.found_in(forms, self.context.curves)
        rank = self.bank.canonical_rank
        in_order = [f if f.shared else f.take(np.lexsort(rank[f.columns].T)) for f in forms]
        return in_order, selection
