"""One batch of persons on its way through the engine."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, Literal, TypeVar, cast

import attrs
import numpy as np

from personfit.core import (
    Abilities,
    Block,
    Bools,
    Calibration,
    Chunk,
    Cutoff,
    Data,
    DataError,
    FitStatistic,
    Floats,
    Ints,
    Outline,
    PersonFitError,
    PluginError,
    Prepared,
    Responses,
    ScoringContext,
    SetAside,
)
from personfit.core.data.spool import Spool
from personfit.engine.baseline import Baseline
from personfit.engine.plan import Plan

T = TypeVar("T")
ItemSource = Literal["calibrated", "anchored", "known", "baseline"]


@attrs.frozen(eq=False, kw_only=True)
class Batch:
    """Persons to fit or to score."""

    responses: Responses
    answers: Ints
    """(items, categories): the answer in the user's file behind each code."""
    all_names: tuple[str, ...] = ()
    """With the items that were left out, in the order of the test."""
    subsets: Ints | None = None
    """Each item's subset, if not its third by difficulty."""
    theta: Floats | None = None
    """Abilities that are known."""
    data: Data | None = None
    extends: Baseline | None = None
    """A baseline to whose items this batch adds."""
    screened: Mapping[str, SetAside | None] = attrs.field(factory=dict)
    """What each extension that has been asked sets aside."""

    @property
    def set_aside(self) -> dict[str, SetAside]:
        return {name: found for name, found in self.screened.items() if found is not None}

    @property
    def rows_set_aside(self) -> Bools:
        rows = np.zeros(self.responses.n_persons, bool)
        for found in self.set_aside.values():
            rows |= found.rows
        return rows


@attrs.define(eq=False, kw_only=True)
class Run:
    """What extensions see as a `personfit.core.Run`. It estimates each ability only once."""

    plan: Plan
    batch: Batch
    context: ScoringContext
    calibration: Calibration | None
    item_source: ItemSource
    responses: Responses = attrs.Factory(lambda run: run.batch.responses, takes_self=True)
    """With the layers that extensions have added."""
    prepared: dict[str, Any] = attrs.Factory(dict)
    _abilities: Spool[Floats] | None = None
    _sample: tuple[Responses, list[Floats]] | None = None
    _norm_group: tuple[Responses, Responses] | None = None

    @property
    def outline(self) -> Outline:
        return self.plan.outline

    @property
    def data(self) -> Data:
        return cast(Data, self.batch.data)

    @property
    def statistics(self) -> Mapping[str, FitStatistic]:
        return {label: named.plugin for label, named in self.plan.statistics.items()}

    @property
    def cutoffs(self) -> Mapping[str, Cutoff]:
        return {label: named.plugin for label, named in self.plan.cutoffs.items()}

    @property
    def primary(self) -> tuple[str, ...]:
        return self.plan.primary

    @property
    def alpha(self) -> float:
        return self.plan.settings.alpha

    @property
    def min_items(self) -> int:
        return self.plan.settings.min_items

    @property
    def norm_group(self) -> Responses:
        if not self.batch.set_aside:
            return self.responses
        if self._norm_group is None or self._norm_group[0] is not self.responses:
            self._norm_group = self.responses, self.responses.without(self.batch.rows_set_aside)
        return self._norm_group[1]

    def prepare(self, name: str) -> None:
        """Let an extension look at these persons, unless it has."""
        if name not in self.prepared:
            with blaming("extension", name):
                found = self.plan.extensions[name].plugin.prepare(self) or Prepared({})
            self.prepared[name] = found.details
            self.responses = self.responses.with_layers(found.layers)
            if found.state is not None:
                self.context.extensions[name] = found.state

    def sample(self) -> list[Block]:
        """The sample's persons who have an ability."""
        sample, context, blocks = self.norm_group.sample, self.context, list[Block]()
        if self._sample is None or self._sample[0] is not sample:
            known = self._known(sample, self.norm_group.sample_rows)
            self._sample = sample, list(sample.map(partial(abilities_of, context), known))
        for chunk, abilities in zip(sample.chunks, self._sample[1], strict=True):
            if context.fitted is not None and len(context.scales) == 1:
                packs = (each.take(np.isfinite(abilities[0, each.rows, 0])) for each in chunk.packs)
                chunk = attrs.evolve(chunk, packs=tuple(filter(len, packs)))
            blocks += blocks_of(context, chunk, abilities)
        if not blocks:
            raise DataError(
                "Nobody has a finite ability, so there are no norms. Use `ability='map'`."
            )
        return blocks

    def map(self, work: Callable[[Block], T]) -> Iterator[T]:
        return chain.from_iterable(self.sweep(partial(_each_block, self.context, work))[1])

    def each(self, work: Callable[[Block], Floats]) -> Floats:
        values = np.full(self.responses.n_persons, np.nan)
        for rows, own in self.map(partial(_with_rows, work)):
            values[rows] = own
        return values

    def sweep(
        self, work: Callable[[Chunk, Floats], Any], kept: int = 0
    ) -> tuple[list[Spool[Any]], Iterator[Any]]:
        """`work(chunk, abilities)` gives `kept` values to keep beside the chunks, and a report."""
        known = self._abilities or self._known(self.responses, slice(None))
        step = partial(_with_abilities, self.context, work)
        (abilities, *spools), reports = self.responses.keeping(step, known, kept=kept + 1)

        def finished() -> Iterator[Any]:
            yield from reports
            self._abilities = abilities

        return spools, finished()

    def finish(self) -> None:
        """Let go of what only further passes would need."""
        self.batch = attrs.evolve(self.batch, responses=self.responses)
        self._abilities = self._sample = self._norm_group = None

    def _known(self, responses: Responses, rows: Ints | slice) -> Iterable[Floats | None]:
        if self.batch.theta is None:
            return [None] * len(responses.chunks)
        parts = responses.by_chunk(self.batch.theta[rows])
        return [np.stack([theta, np.full(len(theta), np.nan)])[..., None] for theta in parts]


def abilities_of(context: ScoringContext, chunk: Chunk, known: Floats | None) -> Floats:
    """(2, rows, scales): abilities and their standard errors."""
    abilities = np.full((2, chunk.n_rows, len(context.scales)), np.nan)
    for packed in chunk.packs:
        if known is not None:
            abilities[:, packed.places] = known[:, packed.places]
        elif context.fitted is not None:
            abilities[:, packed.places] = context.model.abilities(packed, context.estimator)
    return abilities


def blocks_of(context: ScoringContext, chunk: Chunk, abilities: Floats) -> Iterator[Block]:
    for packed in chunk.packs:
        own = Abilities(*abilities[:, packed.rows])
        block = Block(packed, own.theta[:, 0], context, chunk.start)
        yield block if context.fitted is None else block.at_scale_abilities(own)


def _with_abilities(
    context: ScoringContext,
    work: Callable[[Chunk, Floats], Any],
    chunk: Chunk,
    known: Floats | None,
) -> tuple[Any, ...]:
    abilities = abilities_of(context, chunk, known)
    return abilities, *work(chunk, abilities)


def _with_rows(work: Callable[[Block], Floats], block: Block) -> tuple[Ints, Floats]:
    return block.persons, work(block)


def _each_block(
    context: ScoringContext, work: Callable[[Block], T], chunk: Chunk, abilities: Floats
) -> tuple[list[T]]:
    return (list(map(work, blocks_of(context, chunk, abilities))),)


@contextmanager
def blaming(noun: str, name: str) -> Iterator[None]:
    """Names the plugin behind an error that it did not mean to raise."""
    try:
        yield
    except (PersonFitError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(
            f"The {noun} {name!r} failed ({type(error).__name__}: {error}). "
            "`personfit plugins --check` may show why."
        ) from error
