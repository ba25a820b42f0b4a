"""Tables with one row for each person."""

from collections.abc import Iterator, Mapping
from itertools import chain

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core.arrays import MISSING, Codes
from personfit.core.errors import DataError, listing
from personfit.core.findings import Finding
from personfit.core.tables import BLANKS, characters, has_header, text, token, without_header
from personfit.dataset import Dataset
from personfit.reading.cells import UNKNOWN, Marking
from personfit.reading.columns import Roles, assign_roles, column_names, find_id
from personfit.reading.keys import Key, by_item, read_key
from personfit.settings import Source


def read_wide(
    tables: Iterator[pa.Table], source: Source, frame: pd.DataFrame | None, block_cells: int
) -> Dataset:
    """`frame` is the DataFrame behind the tables, whose index and columns are kept as they are."""
    first = next(tables)
    names = column_names(first)
    has_index = frame is not None and not frame.index.equals(pd.RangeIndex(len(frame)))
    id_at = (
        None if has_index and not source.id_column else find_id(first, names, source, frame is None)
    )
    if id_at is not None and not has_header(first):
        names = [f"item{at + (at < id_at)}" if at != id_at else "id" for at in range(len(names))]
    if frame is None and _is_one_string(first, id_at):
        return read_wide(map(_spread_string, chain([first], tables)), source, None, block_cells)

    key, key_row = _find_key(first, names, id_at, source, frame)
    roles = assign_roles(first, names, id_at, source, _keyed_items(key, names, id_at))
    items = [names[at] for at in roles.items]
    if not items:
        raise DataError("No column holds item scores. Name them with --item-columns.")
    strict = not (source.item_columns or source.carry) and key_row is None
    marking = Marking.of(source, None if key is None else by_item(key, items, strict))
    reader = _Batches(names, roles, marking, frame, key_row)
    dataset = Dataset.from_batches(items, map(reader, chain([first], tables)), block_cells)
    return attrs.evolve(dataset, named=has_header(first), findings=tuple(reader.findings()))


def _is_one_string(table: pa.Table, id_at: int | None) -> bool:
    if table.num_columns != 2 or id_at != 0:
        return False
    return bool(pc.max(pc.utf8_length(text(table.column(1)))).as_py() > 3)


def _spread_string(table: pa.Table) -> pa.Table:
    strings = text(table.column(1)).to_pylist()
    length = max(map(len, strings))
    for row, answers in enumerate(strings):
        if 0 < len(answers) < length:
            raise DataError(
                f"The id {table.column(0)[row].as_py()!r} has {len(answers)} answers, and others "
                f"{length}. Did a spreadsheet drop leading zeros? Write . for no answer."
            )
    return without_header(
        characters([answers.ljust(length) for answers in strings]), table.column(0)
    )


def _find_key(
    table: pa.Table, names: list[str], id_at: int | None, source: Source, frame: pd.DataFrame | None
) -> tuple[Key | None, int | None]:
    """The key, and its row if it stands among the persons."""
    wanted = "key" if source.key is None else source.key
    textual_index = frame is not None and not pd.api.types.is_numeric_dtype(frame.index)
    if isinstance(wanted, str) and (id_at is not None or textual_index):
        if id_at is not None:
            ids = text(table.column(id_at))
        elif frame is not None:
            ids = pa.array(frame.index[: len(table)].map(str).to_numpy(object))
        if (row := pc.index(pc.utf8_lower(ids), wanted.strip().lower()).as_py()) >= 0:
            cells = {
                name: table.column(at)[row].as_py() for at, name in enumerate(names) if at != id_at
            }
            return {n: c for n, c in cells.items() if c is not None and token(c) not in BLANKS}, row
    return (None if source.key is None else read_key(source.key)), None


def _keyed_items(key: Key | None, names: list[str], id_at: int | None) -> list[str] | None:
    if key is None:
        return None
    return (
        list(key) if isinstance(key, Mapping) else [n for at, n in enumerate(names) if at != id_at]
    )


@attrs.define
class _Batches:
    """Turns each batch of rows into (labels, codes)."""

    names: list[str]
    roles: Roles
    marking: Marking
    frame: pd.DataFrame | None
    key_row: int | None
    rows_read: int = 0
    empty_rows: int = 0

    def __call__(self, table: pa.Table) -> tuple[pd.DataFrame, Codes]:
        labels = self._labels(table)
        codes = np.empty((len(self.roles.items), len(table)), np.int8)
        for scores, at in zip(codes, self.roles.items, strict=True):
            scores[:] = self.marking.scores(table.column(at), self.names[at])
        kept = self._persons(table, labels, codes)
        if codes.min() == UNKNOWN and len(
            strange := np.argwhere((codes == UNKNOWN).T & kept[:, None])
        ):
            row, item = map(int, strange[0])
            where = f"data row {self.rows_read + row + 1} (id {str(labels.index[row])!r})"
            at = self.roles.items[item]
            raise self.marking.complaint(table.column(at), row, self.names[at], where)
        self.rows_read += len(table)
        return (labels, codes.T) if kept.all() else (labels[kept], codes.T[kept])

    def _labels(self, table: pa.Table) -> pd.DataFrame:
        id_at, carried = self.roles.id, self.roles.carried
        rows = slice(self.rows_read, self.rows_read + len(table))
        if self.frame is not None:
            part = self.frame.iloc[rows]
            index = part.index if id_at is None else pd.Index(part.iloc[:, id_at])
            labels = part.iloc[:, carried].set_axis([self.names[at] for at in carried], axis=1)
            return labels.set_axis(
                index if any(index.names) else index.rename("id") if index.nlevels == 1 else index
            )
        ids = (
            pa.array(np.arange(rows.start, rows.stop) + 1) if id_at is None else table.column(id_at)
        )
        columns = {
            self.names[at]: pd.array(text(table.column(at)), "string[pyarrow]") for at in carried
        }
        return pd.DataFrame(columns, pd.Index(pd.array(text(ids), "string[pyarrow]"), name="id"))

    def _persons(self, table: pa.Table, labels: pd.DataFrame, codes: Codes) -> np.ndarray:
        """Rows other than the key and blank lines."""
        kept = np.ones(len(table), bool)
        if self.key_row is not None and self.rows_read == 0:
            kept[self.key_row] = False
        if self.frame is not None:
            return kept
        nameless = (
            labels.index == "" if self.roles.id is not None else (codes == MISSING).all(axis=0)
        )
        if (rows := np.flatnonzero(nameless)).size:
            filled = [pc.not_equal(text(column), "") for column in table.take(rows).columns]
            blank = rows[~np.any(filled, axis=0)]
            if self.roles.id is None:
                self.empty_rows += len(blank)
            else:
                kept[blank] = False
        return kept

    def findings(self) -> Iterator[Finding]:
        if guessed := [self.names[at] for at in self.roles.guessed]:
            yield Finding("note", f"Carried along, not analysed: {listing(guessed)}.")
        if self.key_row is not None:
            yield Finding("note", f"Data row {self.key_row + 1} was used as the answer key.")
        if self.empty_rows:
            yield Finding(
                "warning",
                f"{self.empty_rows:,} empty rows count as persons with no responses, because "
                "without an id column they may be.",
            )
