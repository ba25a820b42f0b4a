"""Rows that are no persons: further headers, totals, averages, maxima and footers."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import Bools, DataError, Fix, listing
from personfit.core.names import shape
from personfit.core.tables import MOST_CATEGORIES, USUAL_MISSING_CODES, text, token
from personfit.reading.batches import Batch, ReadLog, index_labels
from personfit.reading.cells import distinct, tally
from personfit.reading.recode import mark

_PLAIN = (
    r"^\W*((overall|grand|class|group|item|column|sub)\W*)?"
    r"((totals?|averages?|maximum|minimum|max\W*(points|score|marks?)|points possible)"
    r"(\W+(score|points|marks?|correct))?)\W*$"
)
# Max and Min are also names, and Sum and Mean may be: with these, the cells decide.
_POSSIBLE = (
    r"\b(totals?|sum|summe|gesamt|averages?|avg|means?|median|max|maximum|min|minimum|sd|std|"
    r"possible|points|correct|difficulty|count|mittelwert|moyenne|promedio)\b|^n$"
)
_LABEL_COLUMNS = 3  # A label may stand after the names.
_EDGE_ROWS = 4  # Further headers and summaries stand this near the top or the bottom.
_FEWEST_ROWS = 8  # Fewer do not show what is usual.
# Rows are judged in Python, so these keep the work small.
_MOST_JUDGED, _SAMPLE_ROWS, _SAMPLE_COLUMNS, _SCREENED_COLUMNS = 200, 100, 40, 5


@attrs.define
class PersonFilter:
    """Takes such rows out of each batch. Unless the id is plain, as Total is, the cells decide."""

    id_at: int | None
    columns: Sequence[int]
    """Those that may hold answers. With none, only labels and repeated headers count."""
    declared: Collection[str]
    """Codes for no answer, and what `recode` spells out. No row is doubted for these."""
    log: ReadLog
    _steady: list[int] = attrs.field(factory=list)
    """A sample of the columns that have few different values."""
    _usual: set[str] = attrs.field(factory=set)
    _id_shapes: set[str] = attrs.field(factory=set)
    """Such as P0 for P001, where the ids follow a rule."""
    _started: bool = False

    def __call__(self, batch: Batch) -> Batch:
        table, index = batch.table, index_labels(batch.frame)
        ids = index if self.id_at is None else table.column(self.id_at)
        heading = re.escape(table.column_names[self.id_at or 0].strip()) or "max"
        wanted = rf"{_PLAIN}|^\W*(max|min|{heading})\W*$"
        doubted = _matching(table.column(0) if ids is None else ids, wanted)
        edges = np.zeros(len(table), bool)
        edges[:_EDGE_ROWS] = not self._started
        edges[-_EDGE_ROWS:] = True
        # A later batch may hold another form, with other scores.
        if not self._steady or (foreign := self._with_foreign_cells(table)).sum() > _MOST_JUDGED:
            self._learn(table, np.flatnonzero(~(doubted | (edges & (len(table) > 30)))))
            foreign = self._with_foreign_cells(table)
        doubted |= (edges & bool(self.columns)) | foreign

        dropped = np.zeros(len(table), bool)
        for row in np.flatnonzero(doubted).tolist():
            cells = batch.cells(row)
            label = None if ids is None else str(ids[row].as_py() or "").strip()
            dropped[row] = (
                re.match(_PLAIN, label or "", re.IGNORECASE) is not None
                or (label == "" and any(cells) and all(token(c) in self.declared for c in cells))
                or _repeats_header(cells, table.column_names)
                or self._is_no_person(batch, row, cells, label)
            )
            self._started |= not dropped[row] and any(cells)
        return self.log.without(batch, dropped, "no person")

    def _learn(self, table: pa.Table, rows: Any) -> None:
        """Note what persons' cells look like."""
        if len(rows) < _FEWEST_ROWS:
            return
        rows = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
        if self.id_at is not None:
            shapes = set(map(shape, text(table.column(self.id_at).take(rows)).to_pylist()))
            self._id_shapes = shapes if len(shapes) < 3 else set()
        self._steady = []
        for index in self.columns[:: 1 + len(self.columns) // _SAMPLE_COLUMNS]:
            counts = tally(table.column(index).take(rows))
            if len(counts) <= min(MOST_CATEGORIES, 0.6 * len(rows)):
                self._steady.append(index)
                # In a small file, the odd row itself is among these.
                self._usual |= {token(cell) for cell, count in counts.items() if count > 1}

    def _with_foreign_cells(self, table: pa.Table) -> Bools:
        """The rows that are mostly unusual in a few of the steady columns."""
        columns = self._steady[:: 1 + len(self._steady) // _SCREENED_COLUMNS]
        hits = np.zeros(len(table), np.int8)
        for column in map(table.column, columns):
            if pa.types.is_integer(column.type) and (pc.max(column).as_py() or 0) <= 1:
                continue
            spellings, cells = distinct(column)
            foreign = [
                t not in self._usual and t not in self.declared for t in map(token, spellings)
            ]
            if any(foreign):
                hits += np.array(foreign)[cells]
        return np.asarray(hits > len(columns) / 2)

    def _is_no_person(self, batch: Batch, row: int, cells: list[str], label: str | None) -> bool:
        labels = [label or "", *cells[:_LABEL_COLUMNS]]
        labelled = label == "" or any(re.search(_POSSIBLE, cell.lower()) for cell in labels)
        odd_id = bool(self._id_shapes) and shape(label or "") not in self._id_shapes
        given = [
            spelt for index in self._steady if (spelt := token(cells[index])) not in self.declared
        ]
        foreign = [spelt for spelt in given if spelt not in self._usual]
        kinds = {spelt for spelt in foreign if not USUAL_MISSING_CODES.fullmatch(spelt)}
        if len(foreign) < 2 or len(foreign) <= len(given) / 2 or not kinds:
            return _is_footer(batch, row, cells, odd_id) or (
                odd_id and _is_extreme(labels[0], given)
            )
        numbers = [value for spelt in kinds if (value := mark(spelt)) is not None]
        if not numbers:
            # One word throughout, such as "absent", may be a person's.
            heading = not self._started and len(foreign) > 0.8 * len(given)
            return sum((heading, labelled or odd_id, len(kinds) > 1)) > 1
        if not self._beyond_the_scale(numbers):
            return False
        if not labelled and (len(numbers) > 2 or (odd_id and len(foreign) > 0.9 * len(given))):
            raise no_person(batch.rows[row : row + 1].tolist(), foreign)
        return labelled

    def _beyond_the_scale(self, numbers: list[float]) -> bool:
        """Sums exceed every score, and means are fractions. A person's rare scores are neither."""
        highest = max(filter(None, map(mark, self._usual)), default=1)
        return sum(value > 1.5 * highest or value % 1 > 0 for value in numbers) > len(numbers) / 2


def _is_extreme(label: str, given: list[str]) -> bool:
    """A row called Max without a 0, or one called Min with one value throughout."""
    label = token(label).rstrip(".")
    return (label == "max" and all(map(mark, given))) or (label == "min" and len(set(given)) == 1)


def _is_footer(batch: Batch, row: int, cells: list[str], odd_id: bool) -> bool:
    """Some words, or a rule of dashes, alone in one of the last rows."""
    if row < len(batch.table) - _EDGE_ROWS or any(cells[1:]) or not cells[0]:
        return False
    if " " not in cells[0]:
        return not re.search(r"\w", cells[0]) and odd_id
    above = text(batch.table.column(0))[: max(len(batch.table) - _EDGE_ROWS, 0)]
    return odd_id or len(cells[0]) > (pc.max(pc.utf8_length(above)).as_py() or len(cells[0])) + 5


def no_person(rows: list[int], cells: Sequence[str]) -> DataError:
    fix = Fix(skip_rows=rows)
    return DataError(
        f"Most cells of row {rows[0]} are unlike the other rows' answers: {listing(cells, 3)}. "
        f"If it is no person, use {fix}; otherwise give them scores with `recode`.",
        fix,
    )


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    same = [cell.lstrip("\ufeff") == name.strip() for cell, name in zip(cells, names, strict=True)]
    # Under the names 1 to 5, or A to E, a person may give just those answers.
    return sum(same) > 0.8 * len(same) and any(len(name.strip()) > 1 for name in names)


def _matching(column: Any, pattern: str) -> Bools:
    """The rows whose text matches."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    coded = pa.types.is_dictionary(whole.type)
    values = whole.dictionary if coded else whole
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        hits = pc.match_substring_regex(values, pattern, ignore_case=True)
        if hits.true_count:
            return np.array((hits.take(whole.indices) if coded else hits).fill_null(False))
    return np.zeros(len(whole), bool)
