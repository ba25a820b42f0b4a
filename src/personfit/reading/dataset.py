"""Responses as the user coded them, beside the persons' ids and carried columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    Bools,
    Chunk,
    Codes,
    Finding,
    Floats,
    Ints,
    Responses,
    Spool,
    current_runner,
)
from personfit.core.data.packed import CHUNK_ROWS, Layers
from personfit.core.names import positions_in
from personfit.options.source import Source
from personfit.reading.cells import CellScorer


class Rows(NamedTuple):
    """Some persons, with -1 in the codes of their unanswered cells."""

    labels: pd.DataFrame
    codes: Codes
    layers: Layers

    def take(self, rows: Bools | slice) -> "Rows":
        layers = {name: values[rows] for name, values in self.layers.items()}
        return Rows(self.labels.iloc[rows], self.codes[rows], layers)

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        labels, codes, layers = zip(*parts, strict=True)
        joined = {name: np.concatenate([part[name] for part in layers]) for name in layers[0]}
        return cls(
            pd.concat(labels), np.concatenate(list(map(np.ascontiguousarray, codes))), joined
        )


class InputTable(NamedTuple):
    """The table that responses were read from, and how its rows go with the persons."""

    source: Source
    state: object
    """A file's size and time when it was read."""
    titles: Sequence[Sequence[str]]
    header: Sequence[str]
    headed: bool
    """Whether the header is the input's own."""
    skipped: Sequence[int]
    """The positions of the rows that are no persons."""
    persons: Ints | None
    """In a long table: the person of each other row."""
    n_persons: int
    sitting: str | None = None
    """Its name, where it is one of several tables and each is a sitting."""


class Equating(NamedTuple):
    """How a pass mark that was set on one form holds for these persons' forms."""

    form: tuple[str, ...]
    shifts: Floats | float
    """What is added to the pass mark for each person."""


@attrs.frozen(eq=False)
class Dataset:
    """What was read. The codes are the user's own scores, from 0 to 127."""

    responses: Responses
    labels: Spool[pd.DataFrame]
    """For each chunk of `responses`: the ids, as an index named `id`, and the carried columns."""
    origin: Any = None
    """The file, if there is one."""
    named: bool = True
    """Whether the items' names are the user's, rather than item1, item2 and so on."""
    numbered: bool = False
    """Whether the ids are no more than the rows' numbers, as the input had none."""
    findings: tuple[Finding, ...] = ()
    made: Mapping[int, frozenset[int]] = attrs.field(factory=dict)
    """By item position: the codes that come from `recode`, part marks or stated points."""
    marks: Mapping[int, tuple[float, ...]] = attrs.field(factory=dict)
    """By item position, where the codes are the ranks of part marks: the mark behind each."""
    options: Mapping[str, Mapping[int, str]] = attrs.field(factory=dict)
    """By item name: the option behind each number of the layer `option`, or behind each code."""
    maxima: Mapping[int, float] = attrs.field(factory=dict)
    """By item position, where the file states that a column holds marks: its points."""
    unordered: bool = False
    """Whether the codes only name the categories in `options`."""
    scorer: CellScorer | None = None
    """What scored the cells, for further tables that are laid out like these."""
    inputs: tuple[InputTable, ...] = ()
    """In the order of their persons."""
    equating: Equating | None = None
    names_as_read: tuple[str, ...] = ()
    """Where the items have been renamed: the names by which `scorer` knows them."""

    @classmethod
    def from_batches(cls, items: Sequence[str], batches: Iterable[Rows], block_cells: int) -> Self:
        """From batches of any size.

        Chunks always cover the same rows, so the way a file was read never changes a result.
        """
        labels: Spool[pd.DataFrame] = Spool()

        def chunks() -> Iterator[Chunk]:
            for frame, chunk in chunks_of(batches, block_cells):
                labels.append(frame)
                yield chunk

        return cls(Responses.from_chunks(items, chunks(), block_cells), labels)

    def renamed(self, names: Sequence[str]) -> Self:
        """With other names for the items."""
        new = dict(zip(self.responses.names, names, strict=True))
        options = {new[name]: spelt for name, spelt in self.options.items() if name in new}
        responses = attrs.evolve(self.responses, names=tuple(names))
        as_read = self.names_as_read or self.responses.names
        return attrs.evolve(self, responses=responses, options=options, names_as_read=as_read)

    def labels_at(self, rows: Sequence[int]) -> pd.DataFrame:
        """Some rows of the labels, in the order given."""
        wanted, order = np.unique(np.array(rows, int), return_inverse=True)
        numbers, firsts = np.unique(wanted // CHUNK_ROWS, return_index=True)
        places = np.split(wanted % CHUNK_ROWS, firsts[1:])
        parts = self.labels.map(pd.DataFrame.take, places, at=numbers.tolist())
        labels: pd.DataFrame = pd.concat(list(parts) or [self.labels[0][:0]])
        return labels.iloc[order]

    def where(self, row: int) -> str:
        """Name a row for a message."""
        return f"data row {row + 1} (id {str(self.labels_at([row]).index[0])!r})"

    def column(self, name: str) -> "pd.Series[Any]":
        """A carried column, whole."""
        (index,) = positions_in(list(self.labels[0].columns), [name], "column")
        column: pd.Series[Any] = pd.concat(self.labels.map(lambda frame: frame.iloc[:, index]))
        return column

    def ids(self) -> "pd.Index[Any]":
        indexes: list[pd.Index[Any]] = list(self.labels.map(lambda frame: frame.index))
        return indexes[0].append(indexes[1:])

    def id_labels(self) -> list[str]:
        return list(map(str, self.ids().tolist()))


def chunks_of(
    batches: Iterable[Rows], block_cells: int, start: int = 0
) -> Iterator[tuple[pd.DataFrame, Chunk]]:
    """The rows in chunks of the usual size, each with its labels."""

    def packed(numbered: tuple[int, Rows]) -> tuple[pd.DataFrame, Chunk]:
        number, rows = numbered
        chunk = Chunk.pack(rows.codes, start + number * CHUNK_ROWS, block_cells)
        return rows.labels, chunk.with_layers(rows.layers)

    return current_runner().here(packed, enumerate(_rebatched(batches)))


def _rebatched(batches: Iterable[Rows]) -> Iterator[Rows]:
    parts: list[Rows] = []
    room = CHUNK_ROWS
    for batch in batches:
        first = 0
        while first < len(batch.codes):
            parts.append(batch.take(slice(first, first + room)))
            first, room = first + len(parts[-1].codes), room - len(parts[-1].codes)
            if room == 0:
                yield Rows.stacked(parts)
                parts, room = [], CHUNK_ROWS
    if parts:
        yield Rows.stacked(parts)


def beside_labels(labels: pd.DataFrame, values: dict[str, Any]) -> pd.DataFrame:
    """The carried columns, then `values`. A carried name that is taken gets a prefix."""
    carried: dict[str, Any] = {}
    for name, column in labels.items():
        shown = str(name)
        while shown in (*values, *carried, "id") or (shown != name and shown in labels):
            shown = f"input_{shown}"
        carried[shown] = column.array.copy()
    return pd.DataFrame({**carried, **values}, labels.index, copy=False)
