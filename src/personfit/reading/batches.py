"""Rows of the input that keep their numbers, and the log of what is left out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import Bools, DataError, Finding, Fix, Ints, SettingsError, listing
from personfit.core.tables import Origin, has_header, ragged, text

_MOST_NAMED = 50  # A note stays a few lines long.


class Batch(NamedTuple):
    """Consecutive rows of the input."""

    table: pa.Table
    rows: Ints
    """Each row's number, as a spreadsheet shows it and `skip_rows` takes it."""
    places: Ints
    """Each row's position among the rows of data, from 0."""
    frame: pd.DataFrame | None
    """The same rows, if they came as a DataFrame."""

    def take(self, kept: Ints) -> "Batch":
        frame = None if self.frame is None else self.frame.iloc[kept]
        # A dictionary would keep the spellings of the other rows.
        columns = [
            c.cast(c.type.value_type).dictionary_encode().cast(c.type) if _is_coded(c) else c
            for c in self.table.take(kept).columns
        ]
        table = pa.table(columns, self.table.column_names, metadata=self.table.schema.metadata)
        return Batch(table, self.rows[kept], self.places[kept], frame)

    def cells(self, row: int) -> list[str]:
        values = (column[row].as_py() for column in self.table.columns)
        return ["" if value is None else str(value).strip() for value in values]

    def refuse_short_rows(self, most_cells: int = 0) -> None:
        """A row may end before its answers, as an absentee's does, but not among them."""
        for row, cells in Origin.of(self.table).short:
            if cells > most_cells and row in self.rows:
                raise ragged(row, cells, self.table.num_columns)


@attrs.define
class ReadLog:
    """What reading has left out or assumed, for the summary."""

    header: list[str] = attrs.field(factory=list)
    """The names of all the input's columns."""
    skipped: list[int] = attrs.field(factory=list)
    """The places of the rows that were left out."""
    persons: Ints | None = None
    """In a long file: the person of each other row."""
    _described: dict[str, list[str]] = attrs.field(factory=dict)
    """The skipped rows, by reason."""
    _origin: Origin = attrs.field(factory=Origin)
    _findings: list[Finding] = attrs.field(factory=list)

    def batches(
        self,
        tables: Iterable[pa.Table],
        frame: pd.DataFrame | None = None,
        skip_rows: Sequence[int] = (),
        headed: bool = True,
    ) -> Iterator[Batch]:
        """Without the rows that the user skips. Where a format is silent, the header is row 1."""
        done = last = 0
        for table in tables:
            self._origin, places = Origin.of(table), np.arange(done, done + len(table))
            known = np.array(self._origin.rows or [done + 1 + (headed and has_header(table))])
            rows = np.append(known, known[-1] + np.arange(1, len(table) - len(known) + 1))
            part = None if frame is None else frame.iloc[done : done + len(table)]
            done, last = done + len(table), rows[-1]
            batch = Batch(table=table, rows=rows, places=places, frame=part)
            batch = self.without(batch, np.isin(rows, skip_rows), "asked")
            if len(batch.table):
                yield batch
        if max(skip_rows, default=0) > last:
            raise SettingsError(f"`skip_rows` has row {max(skip_rows)}, but the last is {last}.")
        if len(self.skipped) == done:
            raise DataError("It has no rows of persons.")

    def without(self, batch: Batch, dropped: Bools, reason: str | None) -> Batch:
        """The other rows. Only blank rows may go with no `reason`."""
        if not dropped.any():
            return batch
        self.skipped += batch.places[dropped].tolist()
        for row in np.flatnonzero(dropped).tolist() if reason else ():
            named = self._described.setdefault(str(reason), [])
            named.append(_described(batch, row) if len(named) < _MOST_NAMED else "")
        return batch.take(np.flatnonzero(~dropped))

    def note(self, message: str, fix: Fix | None = None) -> None:
        self._findings.append(Finding("note", message, fix=fix))

    def warn(self, message: str, fix: Fix | None = None, urgent: bool = False) -> None:
        self._findings.append(Finding("warning", message, urgent=urgent, fix=fix))

    def columns(self, verdict: str, names: Sequence[str]) -> None:
        if names:
            self.note(f"{verdict}: {listing(names, _MOST_NAMED)}.")

    def findings(self) -> Iterator[Finding]:
        lines = (" ".join(cells).strip()[:40] for cells in self._origin.titles)
        if titles := list(filter(None, lines)):
            yield Finding("note", f"Left out, as they stand above the table: {listing(titles)}.")
        yield from (Finding("note", note) for note in self._origin.notes)
        for reason, named in self._described.items():
            rows = ", ".join(named[:_MOST_NAMED])
            if len(named) > _MOST_NAMED:
                rows += f" and {len(named) - _MOST_NAMED:,} more"
            yield Finding("note", f"Skipped as {reason}: {rows}.")
        yield from self._findings


def index_labels(frame: pd.DataFrame | None) -> pa.Array | None:
    """A DataFrame's index, where it is text."""
    if frame is None or pd.api.types.is_numeric_dtype(frame.index):
        return None
    return text(pa.array(frame.index.map(str).to_numpy(object), pa.string()))


def _is_coded(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_dictionary(column.type))


def _described(batch: Batch, row: int) -> str:
    index = index_labels(None if batch.frame is None else batch.frame.iloc[[row]])
    label = next(filter(None, batch.cells(row) if index is None else index.to_pylist()), "")
    return f"row {batch.rows[row]} ({label[:30]!r})"
