"""A whole data set of category codes, as chunks that any runner can work through."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import chain, pairwise
from typing import Any, Self, TypeVar

import attrs
import numpy as np

from personfit.core.arrays import MISSING, Bools, Codes, Ints
from personfit.core.data.packed import (
    BLOCK_CELLS,
    CHUNK_ROWS,
    Cells,
    Chunk,
    Layers,
    PackedRows,
    by_width,
)
from personfit.core.data.runner import Runner, current_runner
from personfit.core.data.sampling import row_keys, sampled_rows
from personfit.core.data.spool import Spool

T = TypeVar("T")
_SAMPLE_ROWS = 8192


@attrs.frozen(eq=False, slots=False)
class Responses:
    """Every person's answers to named items."""

    names: tuple[str, ...]
    chunks: Spool[Chunk]
    counts: Ints
    """(items, categories): how many persons chose each category."""
    n_persons: int
    n_answering: int
    """Persons with at least one answer."""
    block_cells: int = BLOCK_CELLS
    is_sample: bool = False
    """Whether these are the `sample` of other responses, and so their own sample too."""

    @classmethod
    def from_chunks(
        cls, names: Sequence[str], chunks: Iterable[Chunk], block_cells: int = BLOCK_CELLS
    ) -> Self:
        spool = chunks if isinstance(chunks, Spool) else Spool(chunks)
        counts = np.zeros((len(names), 128), np.int64)
        n_persons = n_answering = 0
        width = 2
        for n_rows, answering, own in _light_pass(partial(_census, len(names)), spool):
            n_persons, n_answering = n_persons + n_rows, n_answering + answering
            width = max(width, own.shape[1])
            counts[:, : own.shape[1]] += own
        counts = counts[:, :width].copy()
        return cls(tuple(names), spool, counts, n_persons, n_answering, block_cells)

    @classmethod
    def from_codes(
        cls,
        codes: Codes,
        names: Sequence[str],
        block_cells: int = BLOCK_CELLS,
        chunk_rows: int = CHUNK_ROWS,
    ) -> Self:
        """From a matrix with `MISSING` in the unanswered cells."""
        chunks = (
            Chunk.pack(codes[start : start + chunk_rows], start, block_cells)
            for start in range(0, len(codes), chunk_rows)
        )
        return cls.from_chunks(names, chunks, block_cells)

    @property
    def n_items(self) -> int:
        return len(self.names)

    @property
    def n_categories(self) -> Ints:
        """For each item, one more than the highest code in use, and at least 2."""
        highest: Ints = ((self.counts > 0) * np.arange(self.counts.shape[1])).max(axis=1)
        return np.maximum(highest + 1, 2)

    @property
    def sparse(self) -> bool:
        """Whether persons answer less than half of the items, as in an adaptive test."""
        return bool(2 * self.counts.sum() < self.n_answering * self.n_items)

    @property
    def usual_length(self) -> int:
        """The mean number of answers, rounded up."""
        return int(np.ceil(self.counts.sum() / self.n_answering))

    def map(self, work: Callable[..., T], *extras: Iterable[Any]) -> Iterator[T]:
        """`work(chunk, ...)` for each chunk, in order. It must pickle to run on a cluster."""
        return self._runner.map(work, self.chunks, *extras)

    def keeping(
        self, work: Callable[..., Sequence[Any]], *extras: Iterable[Any], kept: int = 1
    ) -> tuple[Sequence[Spool[Any]], Iterator[Any]]:
        """As `map`, but the first `kept` results stay beside the chunks. See `Spool.keeping`."""
        return self.chunks.keeping(work, *extras, kept=kept, using=self._runner.map)

    def derived(self, work: Callable[..., T], *extras: Iterable[Any]) -> Spool[T]:
        """As `map`, for results that only later passes need. They stay beside the chunks."""
        return self.chunks.derived(work, *extras, using=self._runner.map)

    def by_chunk(self, values: Any) -> list[Any]:
        """Each chunk's rows of an array."""
        return [values[start:stop] for start, stop in pairwise([*self._starts, self.n_persons])]

    def sum(self, work: Callable[..., Sequence[Any]], *extras: Iterable[Any]) -> tuple[Any, ...]:
        """Add up, term by term and in a fixed order, what `work` returns for each chunk."""
        return tuple(reduce(add_terms, self.map(work, *extras)))

    def packs(self) -> Iterator[PackedRows]:
        return (packed for chunk in self.chunks for packed in chunk.packs)

    def dense(self) -> Codes:
        """The whole matrix in memory, with `MISSING` in the unanswered cells."""
        return np.concatenate([chunk.dense(self.n_items) for chunk in self.chunks])

    @property
    def layers(self) -> tuple[str, ...]:
        """Their names."""
        firsts = self.chunks.map(lambda chunk: [tuple(each.layers) for each in chunk.packs[:1]])
        return next(chain.from_iterable(firsts), ())

    def row(self, position: int) -> PackedRows | None:
        """One person's answers, if there are any."""
        return self.rows([position])[0]

    def rows(self, positions: Sequence[int]) -> list[PackedRows | None]:
        """The same for several persons."""
        wanted = np.unique(np.array(positions, int))
        numbers, firsts = np.unique(np.searchsorted(self._starts, wanted, "right") - 1, True)
        found = self.chunks.map(_rows, np.split(wanted, firsts[1:]), at=numbers.tolist())
        answers = dict(chain.from_iterable(found))
        return [answers.get(position) for position in positions]

    def first_row_with(self, item: int, code: int) -> int:
        """The first row that gave `code` to `item`."""
        n_items = self.n_items
        found = self.chunks.map(
            lambda c: c.start + np.flatnonzero(c.dense(n_items)[:, item] == code)[:1]
        )
        return int(next(chain.from_iterable(found)))

    def with_groups(self, groups: Ints) -> "Responses":
        """The same data, with each row's group, numbered from 0."""
        chunks = self.chunks.derived(
            lambda chunk, own: attrs.evolve(chunk, groups=own), self.by_chunk(groups)
        )
        return attrs.evolve(self, chunks=chunks)

    def with_layers(self, matrices: Layers) -> "Responses":
        """With further layers, each given as (persons, items), or as one value for each person."""
        if not matrices:
            return self
        cut = zip(*map(self.by_chunk, matrices.values()), strict=True)
        layers = [dict(zip(matrices, own, strict=True)) for own in cut]
        return attrs.evolve(self, chunks=self.chunks.derived(Chunk.with_layers, layers))

    def recoded(self, items: Ints, lookup: Codes) -> "Responses":
        """Keep `items`, in that order, and turn code k of the j-th of them into lookup[j, k]."""
        used = self.counts[items] > 0
        same_codes = (lookup == np.arange(lookup.shape[1]))[used].all()
        if same_codes and np.array_equal(items, np.arange(self.n_items)):
            return self
        position, block_cells = np.full(self.n_items, MISSING), self.block_cells
        position[items] = np.arange(len(items))
        n_items, sparse = self.n_items, self.sparse
        table = np.pad(lookup, ((0, 0), (1, 0)), constant_values=MISSING)

        def recode(chunk: Chunk) -> Chunk:
            # A full table needs no list of its cells, and so no sorting.
            if not (sparse or any(packed.layers for packed in chunk.packs)):
                places = chunk.dense(n_items)[:, items] + np.arange(1, table.size, table.shape[1])
                whole = Chunk.pack(table.take(places), chunk.start, block_cells)
                return attrs.evolve(whole, groups=chunk.groups)
            rows, columns, codes, layers = chunk.cells()
            columns = position[columns]
            codes = lookup[columns, codes]
            kept = np.flatnonzero((columns != MISSING) & (codes != MISSING))
            kept = kept[np.argsort(rows[kept] * len(items) + columns[kept], kind="stable")]
            cells = Cells(rows, columns, codes, layers).take(kept)
            packed = Chunk.from_cells(chunk.n_rows, cells, chunk.start, block_cells)
            return attrs.evolve(packed, groups=chunk.groups)

        chunks = self.chunks.derived(recode, using=_light_pass)
        return self._like([self.names[item] for item in items], chunks)

    def of_items(self, items: Ints) -> "Responses":
        """Only `items`, in that order, with their codes as they are."""
        same = np.tile(np.arange(self.counts.shape[1], dtype=np.int8), (len(items), 1))
        return self.recoded(items, same)

    def select(self, wanted: Bools, chunk_rows: int = CHUNK_ROWS) -> "Responses":
        """Only the rows where `wanted` holds."""
        return self._like(self.names, self._selected(wanted, chunk_rows))

    def without(self, rows: Bools) -> "Responses":
        """The same rows, with no answers where `rows` holds.

        A category that only they chose keeps a count of 1, so that a model can still score them.
        """
        rest = self._like(self.names, self.chunks.derived(_emptied, self.by_chunk(rows)))
        counts = np.pad(rest.counts, ((0, 0), (0, self.counts.shape[1] - rest.counts.shape[1])))
        return attrs.evolve(rest, counts=np.maximum(counts, self.counts > 0))

    @property
    def small(self) -> bool:
        """Whether `sample` holds everybody who answered."""
        return self.n_answering <= 2 * _SAMPLE_ROWS

    @cached_property
    def sample(self) -> "Responses":
        """Those who answered or, of very many, about 8,000, in an order set by their answers."""
        return self if self.is_sample else self._as_sample(self.sample_rows)

    @cached_property
    def sample_rows(self) -> Ints:
        """The row behind each person of `sample`."""
        if self.is_sample:
            return np.arange(self.n_persons)
        keys = np.concatenate(list(self.map(partial(row_keys, self.n_items))))
        return sampled_rows(keys, 1 if self.small else _SAMPLE_ROWS / self.n_answering)

    @property
    def for_fitting(self) -> "Responses":
        """Everybody who answered. Unless they are very many, they are in the sample's order."""
        return self.sample if self.small else self

    def thinned(self, n_rows: int) -> "Responses":
        """The first `n_rows` persons of `sample`."""
        sample = self.sample
        return sample if n_rows >= sample.n_persons else sample._as_sample(np.arange(n_rows))

    @cached_property
    def _starts(self) -> list[int]:
        return list(self.chunks.map(operator.attrgetter("start")))

    @property
    def _runner(self) -> Runner:
        if self.is_sample or len(self.chunks) <= 1:
            return current_runner().for_light_work
        return current_runner()

    def _like(self, names: Sequence[str], chunks: Iterable[Chunk]) -> "Responses":
        return Responses.from_chunks(names, chunks, self.block_cells)

    def _selected(self, wanted: Bools, chunk_rows: int) -> Iterator[Chunk]:
        parts: list[Chunk] = []
        start = 0
        for number, part in enumerate(self.chunks.map(_chosen, self.by_chunk(wanted)), 1):
            parts.append(part)
            n_rows = sum(each.n_rows for each in parts)
            if n_rows and (n_rows >= chunk_rows or number == len(self.chunks)):
                yield self._chunk_of(parts, np.arange(n_rows), start)
                parts, start = [], start + n_rows

    def _as_sample(self, rows: Ints) -> "Responses":
        """These rows, in this order. Two chunks let two threads share the work."""
        wanted = np.zeros(self.n_persons, bool)
        wanted[rows] = True
        parts, places = list(self.chunks.map(_chosen, self.by_chunk(wanted))), np.argsort(rows)
        size = _SAMPLE_ROWS // 2
        chunks = [self._chunk_of(parts, places - at, at, size) for at in range(0, len(rows), size)]
        sample = self._like(self.names, chunks or [Chunk(0, 0, ())])
        return attrs.evolve(sample, is_sample=True)

    def _chunk_of(
        self, parts: Sequence[Chunk], places: Ints, start: int, most_rows: int | None = None
    ) -> Chunk:
        """The rows of `parts`, each at its place. Those placed outside the chunk are left out."""
        inside = (places >= 0) & (places < (most_rows or len(places)))
        moved, first = [], 0
        for part in parts:
            for packed in part.packs:
                if (kept := inside[first + packed.rows]).any():
                    moved.append(attrs.evolve(packed, rows=places[first + packed.rows]).take(kept))
            first += part.n_rows
        packs: list[PackedRows] = []
        for packed in by_width(moved):
            packs += packed.take(np.argsort(packed.rows)).split(self.block_cells)
        groups = None
        if known := [part.groups for part in parts if part.groups is not None]:
            groups = np.concatenate(known)[inside][np.argsort(places[inside])]
        return Chunk(start, int(inside.sum()), tuple(packs), groups)


def _light_pass(work: Callable[..., T], chunks: Spool[Chunk], *extras: Any) -> Iterator[T]:
    return current_runner().for_light_work.map(work, chunks, *extras)


def _census(n_items: int, chunk: Chunk) -> tuple[int, int, Ints]:
    """The rows, those with answers, and each item's count of each category."""
    width = max([2, *(int(packed.codes.max()) + 1 for packed in chunk.packs)])
    counts = np.zeros((n_items, width), np.int64)
    for packed in chunk.packs:
        counts += packed.category_counts(n_items, width)
    return chunk.n_rows, sum(map(len, chunk.packs)), counts


def _rows(chunk: Chunk, positions: Ints) -> list[tuple[int, PackedRows]]:
    wanted = np.zeros(chunk.n_rows, bool)
    wanted[positions - chunk.start] = True
    return [
        (chunk.start + int(packed.rows[at]), packed.take(np.array([at])))
        for packed in chunk.packs
        for at in np.flatnonzero(wanted[packed.rows])
    ]


def _chosen(chunk: Chunk, chosen: Bools) -> Chunk:
    """Only the chosen rows, numbered from 0."""
    renumbered = np.cumsum(chosen) - 1
    kept = (packed.take(own) for packed in chunk.packs if (own := chosen[packed.rows]).any())
    packs = tuple(attrs.evolve(each, rows=renumbered[each.rows]) for each in kept)
    groups = None if chunk.groups is None else chunk.groups[chosen]
    return Chunk(0, int(chosen.sum()), packs, groups)


def _emptied(chunk: Chunk, rows: Bools) -> Chunk:
    kept = (packed.take(~rows[packed.rows]) for packed in chunk.packs)
    return attrs.evolve(chunk, packs=tuple(filter(len, kept)))


def add_terms(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    return list(map(operator.add, left, right))
