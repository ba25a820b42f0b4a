"""Brings a layer's values to the rows and columns of the responses."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import Bools, Chunk, DataError, Fix, Floats, Ints, listing
from personfit.core.names import shape
from personfit.core.tables import from_frame, has_header, text
from personfit.options.defaults import TIME
from personfit.options.source import Source
from personfit.reading import align
from personfit.reading.batches import ReadLog
from personfit.reading.columns import find_id, require_unique
from personfit.reading.dataset import Dataset
from personfit.reading.exports import column_names
from personfit.reading.files import is_path, read_tables
from personfit.reading.layer_values import layer_values
from personfit.reading.long_columns import id_and_item, is_time
from personfit.reading.times import page_columns, usable_values

_SAYS_TIME = r"time|dur|latency|(?<![a-z])(r?t|secs?|seconds)(?![a-z])"


@attrs.frozen(eq=False)
class LayerReader:
    """Reads one layer. A wrong match gives a person another's values, so order comes last."""

    name: str
    dataset: Dataset
    source: Source
    log: ReadLog

    def from_columns(self, names: list[str]) -> Floats:
        """From columns of the responses' own table."""
        table = from_frame(pd.concat(frame[names] for frame in self.dataset.labels))
        columns = self._columns(names, in_order=True)
        spare = np.delete(names, columns[columns >= 0]).tolist()
        self.log.columns(f"Left out of the layer {self.name!r}, as they fit no item", spare)
        return self._matrix(table, columns)

    def from_table(self, given: Any) -> Floats:
        """Rows match by id and columns by name, where the table has them."""
        responses = self.dataset.responses
        if isinstance(given, pd.Series):
            given = given.unstack() if given.index.nlevels == 2 else given.to_frame()
        table = self._read(Path(given)) if is_path(given) else from_frame(pd.DataFrame(given))
        if (wide := self._from_long_table(table)) is not None:
            given, table = wide, from_frame(wide)
        names, index = column_names(table), given.index if isinstance(given, pd.DataFrame) else None
        id_at = None if index is not None and any(index.names) else self._named_id(table, names)
        columns = np.array([i for i in range(len(names)) if i != id_at])
        if index is not None or (is_path(given) and has_header(table)):
            places = self._columns([names[i] for i in columns], not self.dataset.named)
            columns = np.where(places < 0, -1, columns[places])
            require_unique(names, columns[columns >= 0])
        rows = self._rows(table, names, columns, id_at, index)
        if (len(rows), len(columns)) != (responses.n_persons, responses.n_items):
            raise DataError(
                f"The layer {self.name!r} has {len(rows):,} rows and {len(columns):,} columns, but "
                f"there are {responses.n_persons:,} persons and {responses.n_items:,} items."
            )
        if not np.array_equal(rows, np.arange(len(table))):
            table = table.take(pa.array(rows, mask=rows < 0))
        return self._matrix(table, columns)

    @property
    def _skipped(self) -> list[int]:
        """The positions of the rows that are no persons, where each other row is one."""
        return self.log.skipped if self.log.persons is None else []

    def _read(self, path: Path) -> pa.Table:
        if is_path(self.source.path) and path.resolve() == Path(self.source.path).resolve():
            raise DataError(
                f"This is the file of the responses. Name the columns that hold the layer "
                f"{self.name!r}, as in rt_*, or save them as a file of their own."
            )
        batches = list(ReadLog().batches(read_tables(path, "responses")))
        for batch in batches:
            batch.refuse_short_rows(batch.table.num_columns - self.dataset.responses.n_items)
        return pa.concat_tables([batch.table for batch in batches], promote_options="permissive")

    def _matrix(self, table: pa.Table, columns: Ints) -> Floats:
        """(persons, items), which is blank for an item whose column is -1."""
        table, where = table.select(columns[columns >= 0].tolist()), self.dataset.where
        values = np.array(
            [
                layer_values(column, name, where, self.name, self.source.missing)
                for column, name in zip(table.columns, table.column_names, strict=True)
            ]
        )
        values = usable_values(values, table.column_names, self.name, where, self.source, self.log)
        if columns.min() >= 0:
            return values.T
        self.log.note("The times are those of pages. Each counts once, at its page's first item.")
        matrix = np.full((len(table), len(columns)), np.nan)
        matrix[:, columns >= 0] = values.T
        return matrix

    def _columns(self, names: list[str], in_order: bool) -> Ints:
        """Each item's column. With `in_order`, as many as items will do, unless a name objects."""
        items = self.dataset.responses.names
        pages = page_columns(items, names, self.source) if self.name == TIME else None
        ways = self._likely(list(align.item_matches(items, names)))
        complete = list(dict.fromkeys(tuple(way.tolist()) for way in ways if way.min() >= 0))
        if pages is not None and (self.source.pages or not complete):
            return pages
        if len(complete) > 1:
            raise DataError(
                f"Each of {listing(names[way[0]] for way in complete)} could be the layer "
                f"{self.name!r} of {items[0]!r}. Give only one such set of columns."
            )
        if complete:
            self._refuse_pages(names, np.array(complete[0]))
            return np.array(complete[0])
        best = max(ways, key=lambda way: (way >= 0).sum())
        placed = (best < 0) | (best == np.arange(len(items)))
        if in_order and len(names) == len(items) and placed.all():
            self.log.note(
                f"The columns of the layer {self.name!r} were matched in order: {names[0]!r} to "
                f"{items[0]!r}, and so on."
            )
            return np.arange(len(items))
        message = (
            f"The layer {self.name!r} has no column for {listing(np.array(items)[best < 0], 4)}. "
            "Give one for each item, with the item's name or number in its header."
        )
        if len(spare := np.delete(names, best[best >= 0])):
            message += f" These fit no item: {listing(spare, 4)}."
        if self.name == TIME:
            message += " For the times of pages, give each page's items with `pages`."
        raise DataError(message)

    def _refuse_pages(self, names: list[str], columns: Ints) -> None:
        """Times numbered 1 to 13 are not those of items 1 to 10, unless the file has all 13."""
        first, item = names[columns[0]], self.dataset.responses.names[0]
        if self.name != TIME or item.casefold() in first.casefold():
            return
        numbers = {align.numbers_in(n) for n in self.log.header if shape(n) == shape(item)}
        alike = [name for name in names if shape(name) == shape(first)]
        if not numbers or len(alike) <= max(len(columns), len(numbers)):
            return
        total = [n for n in self.log.header if re.search("time.*(sum|total)|duration", n.lower())]
        raise DataError(
            f"There are {len(alike)} times such as {first!r} for {len(columns)} items, so they may "
            "be the times of pages. Leave out `times`, and give the total time as "
            f"{Fix(duration=total[0]) if total else '`duration`'}; or give each page's items with "
            "`pages`. If they are the items' own times, name only those.",
            Fix(times=None, duration=total[0]) if total else None,
        )

    def _likely(self, ways: list[tuple[str, Ints]]) -> list[Ints]:
        """Beside rt_q1, the column q1 may well hold the answers, and clicks_q1 is no time."""
        sign = _SAYS_TIME if self.name == TIME else re.escape(self.name[:3].casefold())
        called = [way for words, way in ways if re.search(sign, words) and (way >= 0).mean() > 0.5]
        if (by_name := ways[0][1]).min() < 0:
            return called or [way for _, way in ways]
        return [by_name, *called] if not called or any(w.min() >= 0 for w in called) else called

    def _named_id(self, table: pa.Table, names: list[str]) -> int | None:
        """The responses' column of ids if this table has it too, or else one with a usual name."""
        index = align.named_id(names, self._id_column(names), table)
        return None if index is None or names[index] in self.dataset.responses.names else index

    def _id_column(self, names: list[str]) -> str | None:
        named = self.source.id_column
        return named if named and named.strip().casefold() in map(str.casefold, names) else None

    def _rows(
        self,
        table: pa.Table,
        names: list[str],
        columns: Ints,
        id_at: int | None,
        index: "pd.Index[Any] | None",
    ) -> Ints:
        """Each person's row, or -1."""
        if id_at is not None:
            return self._by_id(pd.Index(text(table[id_at]).to_pylist()), may_lack=True)
        if index is not None and any(index.names):
            return self._by_id(index, may_lack=True)
        spare = {names[i]: text(table[i]).to_pylist() for i in {*range(len(names))} - {*columns}}
        if spare:
            holding = align.column_holding(spare, self.dataset.id_labels(), align.plain_id)
            if holding is None and (first := find_id(table, names, Source(), True)) is not None:
                holding = names[first]
            if holding in spare:
                return self._by_id(pd.Index(spare[holding]))
        if index is not None and not self._numbers_rows(index):
            return self._by_id(index)
        rows = np.arange(len(table))
        expected = self.dataset.responses.n_persons + len(self._skipped)
        if len(rows) > expected:  # A spreadsheet may end in empty rows.
            filled = np.any([np.asarray(text(column)) != "" for column in table.columns], axis=0)
            rows = rows[: max(expected, rows[filled].max(initial=0) + 1)]
        if spare:
            self.log.warn(
                f"The rows of the layer {self.name!r} were matched in order, as none of "
                f"{listing(spare, 4)} holds the persons' ids."
            )
        return np.delete(rows, self._skipped) if len(rows) == expected else rows

    def _numbers_rows(self, index: "pd.Index[Any]") -> bool:
        """Whether a DataFrame's unnamed index is no more than its rows' numbers."""
        responses = self.source.path
        if isinstance(responses, pd.DataFrame) and index.equals(responses.index):
            return len(index) == self.dataset.responses.n_persons + len(self._skipped)
        if not index.equals(pd.RangeIndex(len(index))):
            return False
        rows = align.locate(self.dataset.id_labels(), list(map(str, index)), align.plain_id)
        return bool(rows.min() < 0)

    def _by_id(self, labels: "pd.Index[Any]", may_lack: bool = False) -> Ints:
        """Only a column that is known to hold the ids `may_lack` some."""
        ids, noun = self.dataset.ids(), f"rows of {self.name!r}"
        rows = align.rows_by_id(ids, labels, noun, may_lack)
        if (twice := pd.Index(rows).duplicated() & (rows >= 0)).any():
            raise DataError(
                f"The id {listing(ids[twice].unique())} has several rows of responses, but its "
                f"layer {self.name!r} is there once. Give it a row for each, in the same order."
            )
        if (rows < 0).any():
            answering = np.concatenate(list(self.dataset.responses.chunks.map(_answering)))
            if (lacking := answering & (rows < 0)).any():
                # Beside ids that are nobody's, these may be mistyped or numbered otherwise.
                if sum(label != "" for label in labels) > (rows >= 0).sum():
                    return align.rows_by_id(ids, labels, noun)
                self.log.warn(
                    f"The layer {self.name!r} has no row for the id {listing(ids[lacking])}, so "
                    "their values are unknown."
                )
        return rows

    def _from_long_table(self, table: pa.Table) -> pd.DataFrame | None:
        """With a column for each item, if the table has the columns id, item and one of values."""
        names = column_names(table)
        if len(names) >= self.dataset.responses.n_items:
            return None
        if not (pair := id_and_item(table, names, Source(id_column=self._id_column(names)))):
            return None
        free = [index for index in range(len(names)) if index not in pair]
        called = [index for index in free if names[index].casefold() == self.name.casefold()]
        timed = [i for i in free if self.name == TIME and is_time(names[i], table[i])]
        if len(free := called or timed or [index for index in free if names[index]] or free) != 1:
            raise DataError(
                f"Which column holds the layer {self.name!r}, beside the id and the item? Call it "
                f"{self.name!r}."
            )
        ids, items = (pd.Index(text(table[index]).to_pylist()) for index in pair)
        cells = pd.Series(table[free[0]].to_pandas().to_numpy(), [ids, items])[ids != ""]
        for person, item in cells.index[cells.index.duplicated()][:1]:
            raise DataError(f"The id {person!r} has two values for the item {item!r}.")
        return pd.DataFrame(cells.unstack()).rename_axis("id")


def _answering(chunk: Chunk) -> Bools:
    return chunk.per_row(lambda packed: np.ones(len(packed)), 0.0) > 0
