"""Tables with one row for each person."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import MISSING, Bools, Codes, DataError, Fix, Ints
from personfit.core.names import included_and_excluded, likely_items
from personfit.core.tables import UNANSWERED, Origin, has_header, text
from personfit.options.defaults import OPTION
from personfit.options.source import Source
from personfit.reading.align import named_id
from personfit.reading.batches import Batch, ReadLog
from personfit.reading.cells import UNKNOWN, CellScorer, tally
from personfit.reading.columns import Roles, assign_roles, bookkeeping, find_id, stated_roles
from personfit.reading.complaints import Answers, complaint
from personfit.reading.dataset import Dataset, Rows
from personfit.reading.exports import column_names, stated_points
from personfit.reading.keys import AnswerKey, find_key
from personfit.reading.parts import Parts
from personfit.reading.rows import PersonFilter, no_person
from personfit.reading.shapes import counts_column, one_row_each, refuse_transposed
from personfit.reading.string_column import spread_string, string_column

_MANY_OMITS = 0.1  # Beyond this share, the blanks are more likely another form's items.


def read_wide(
    batches: Iterator[Batch],
    source: Source,
    scorer: CellScorer,
    log: ReadLog,
    block_cells: int,
    parts: Parts | None = None,
) -> tuple[Dataset, Ints | None]:
    """The responses and, with several keys, each person's version.

    A DataFrame's index and carried columns are kept as they are. With `parts`, the first batch
    settles what the columns mean, and a cluster reads the rows.
    """
    first = next(batches)
    names, origin = column_names(first.table), Origin.of(first.table)
    counts_at = counts_column(first, names, source)
    id_at = _id_column(first, names, source) if counts_at is None else None
    if id_at is not None and not has_header(first.table) and names[id_at] != "id":
        names = [f"item{i + (i < id_at)}" if i != id_at else "id" for i in range(len(names))]
    label_at = id_at if counts_at is None else counts_at
    if first.frame is None and label_at is not None:
        label = "id" if counts_at is None else names[counts_at]
        if (index := string_column(first.table, label_at)) is not None:
            others = [
                n for i, n in enumerate(first.table.column_names) if i not in (index, label_at)
            ]
            kept = map(PersonFilter(id_at, (), (), log), chain([first], batches))
            spread = (
                b._replace(table=spread_string(b.table, index, label_at, label)) for b in kept
            )
            source = attrs.evolve(source, id_column=None, carry=(*source.carry, *others))
            return read_wide(spread, source, scorer, log, block_cells)
    refuse_transposed(first, names, id_at, source)

    key, key_rows = find_key(first, names, id_at, origin.key if source.key is None else source.key)
    first = log.without(first, key_rows, "the answer key")
    describing = [] if counts_at is None else [counts_at]
    if key and not key.columns:
        describing += map(int, key.signs.columns)
    source = attrs.evolve(source, carry=(*source.carry, *(names[i] for i in describing)))
    roles = stated_roles(first.table, names, id_at, source, key)
    persons = PersonFilter(
        id_at, roles.items, {*UNANSWERED, *scorer.missing, *scorer.recode.exact}, log
    )
    batches = (batch for batch in map(persons, chain([first], batches)) if len(batch.table))
    if counts_at is not None:
        log.note(f"Each row stands for as many persons as {names[counts_at]!r} says.")
        batches = chain.from_iterable(one_row_each(b, counts_at, names[counts_at]) for b in batches)
    if not (head := next(batches, None)):
        raise DataError("It has no rows of persons.")

    roles = assign_roles(head.table, names, roles, key, scorer)
    items = [names[index] for index in roles.items]
    if key:
        scorer = key.scorer(scorer, items, origin.options)
    else:
        scorer.maxima.update((names[i], top) for i, top in stated_points(head.table, names).items())
    narrowed = bool(included_and_excluded(names, source.item_columns)[0])
    reader = _Reader(names=names, roles=roles, key=key, scorer=scorer, log=log, narrowed=narrowed)
    dataset = None
    if (
        parts
        and counts_at is None
        and not (source.skip_rows or scorer.versions or scorer.unordered)
    ):
        dataset = _by_workers(parts, persons, reader, head.table.column_names, block_cells)
    dataset = dataset or Dataset.from_batches(
        items, map(reader, chain([head], batches)), block_cells
    )
    reader.report(head.table)
    index_ids = head.frame is not None and not _is_default(head.frame.index)
    numbered = roles.id is None and not index_ids
    dataset = attrs.evolve(dataset, named=has_header(head.table), numbered=numbered, scorer=scorer)
    return dataset, np.concatenate(reader.versions) if scorer.versions else None


def _by_workers(
    parts: Parts, persons: PersonFilter, reader: "_Reader", columns: list[str], block_cells: int
) -> Dataset | None:
    """None if any part is out of reach or irregular. Reading in order then deals with that."""
    items = [reader.names[index] for index in reader.roles.items]
    try:
        read = partial(_read_part, deepcopy((persons, reader)), columns)
        dataset, copies = parts.dataset(read, items, block_cells)
        if not reader.scorer.absorb([copy.scorer for copy in copies]):
            raise DataError("they have part marks")
    except DataError as error:
        reader.log.note(f"This machine read the files, not the workers: {str(error).rstrip('.')}.")
        return None
    reader.persons = dataset.responses.n_persons
    reader.empty_rows = sum(copy.empty_rows for copy in copies)
    reader.omitted = sum(copy.omitted for copy in copies)
    return dataset


def _read_part(
    prepared: tuple[PersonFilter, "_Reader"],
    columns: list[str],
    tables: Iterator[pa.Table],
    start: int,
) -> tuple[Rows, "_Reader"]:
    def in_order(table: pa.Table) -> pa.Table:
        if sorted(table.column_names) != sorted(columns):
            raise DataError("their columns differ")
        return table if table.column_names == columns else table.select(columns)

    persons, reader = deepcopy(prepared)
    reader.persons, rows = start, []
    for batch in map(persons, ReadLog().batches(map(in_order, tables))):
        if len(batch.table):
            rows.append(reader(batch))
        # Each would change how the later parts are read.
        if reader.log.skipped or reader.nameless or persons != prepared[0]:
            raise DataError("some rows are no persons, or are unlike the first rows")
    return Rows.stacked(rows), reader


def _is_default(index: "pd.Index[Any]") -> bool:
    return isinstance(index, pd.RangeIndex) and index.name is None and index.start == 0


def _id_column(batch: Batch, names: list[str], source: Source) -> int | None:
    """A DataFrame's index holds the ids, unless it is only row numbers."""
    frame = batch.frame
    if frame is not None and (any(frame.index.names) or frame.index.dtype.kind != "i"):
        return find_id(batch.table, names, source, False) if source.id_column else None
    return find_id(batch.table, names, source, frame is None)


@attrs.define(kw_only=True)
class _Reader:
    """Turns each batch of rows into labels, codes and any chosen options."""

    names: list[str]
    roles: Roles
    key: AnswerKey | None
    scorer: CellScorer
    log: ReadLog
    narrowed: bool
    """Whether the user has named the items."""
    versions: list[Ints] = attrs.field(factory=list)
    """Those of the persons in each batch so far."""
    persons: int = 0
    empty_rows: int = 0
    nameless: int = 0
    omitted: int = 0

    def __call__(self, batch: Batch) -> Rows:
        batch.refuse_short_rows(min(self.roles.items))
        if self.roles.id is not None and batch.frame is None:
            nameless = np.asarray(pc.equal(text(batch.table[self.roles.id]), ""))
            batch = self.log.without(batch, _empty(batch.table, nameless), None)
        table, labels = batch.table, self._labels(batch)

        def where(row: int) -> str:
            return f"data row {batch.places[row] + 1} (id {str(labels.index[row])!r})"

        versions = self.key.versions_in(table) if self.key else None
        codes = np.empty((len(self.roles.items), len(table)), np.int8)
        layers = {OPTION: np.empty(codes.shape, np.float16).T} if self.key else {}
        for item, index in enumerate(self.roles.items):
            codes[item], options = self.scorer.read(table[index], self.names[index], versions)
            if options is not None:
                layers[OPTION][:, item] = options
        lowest, doubted = codes.min(initial=0), self._doubted(table)
        if lowest == UNKNOWN or doubted:
            raise self._complaint(batch, where, codes, doubted)
        if self.key and versions is not None:
            self.key.refuse_keyless((versions < 0) & (codes >= 0).any(axis=0), where)
            self.versions.append(versions)
        if lowest < 0 and self.roles.id is None and batch.frame is None:
            self.empty_rows += int(_empty(table, (codes == MISSING).all(axis=0)).sum())
        if lowest < 0 and self.scorer.omits == "wrong":
            omitted = (codes == MISSING) & (codes >= 0).any(axis=0)
            codes[omitted] = 0
            self.omitted += int(omitted.sum())
        self.persons += len(table)
        return Rows(labels, codes.T, layers)

    def _doubted(self, table: pa.Table) -> list[int]:
        """Columns of small numbers that are no items: totals, and fractions such as a time."""
        if self.roles.stated:
            return []
        items = self.roles.items
        doubted = [] if self.persons else bookkeeping(self.names, items)
        if marked := [index for index in items if self.scorer.fractions.get(self.names[index])]:
            likely = set(likely_items(self.names, items))
            crowded = max(5, (self.persons + len(table)) / 2)
            for index in marked:
                parts = self.scorer.fractions[self.names[index]]
                halves = all(part % 0.5 == 0 for part in parts)
                if len(parts) > crowded or not (halves or index in likely):
                    doubted.append(index)
        return doubted

    def _complaint(
        self, batch: Batch, where: Callable[[int], str], codes: Codes, doubted: list[int]
    ) -> DataError:
        strange = (codes == UNKNOWN).T
        odd_rows = np.flatnonzero(strange.mean(axis=1) > 0.5)
        if 0 < len(odd_rows) < min(5, len(strange) / 2):
            cells = {row: np.array(batch.cells(row))[self.roles.items] for row in odd_rows.tolist()}
            # One word throughout, such as "absent", is a person's code for no answer.
            if rows := [row for row in cells if len({*cells[row][strange[row]]}) > 2]:
                return no_person(batch.rows[rows].tolist(), cells[rows[0]].tolist())
        columns = {
            index: Answers.of(tally(batch.table[index]), self.scorer, self.names[index], where(row))
            for index, row in zip(self.roles.items, strange.argmax(axis=0).tolist(), strict=True)
        }
        return complaint(self.names, columns, doubted, bool(self.key), not self.narrowed)

    def _labels(self, batch: Batch) -> pd.DataFrame:
        id_at, carried, table, frame = self.roles.id, self.roles.carried, batch.table, batch.frame
        if frame is not None:
            index = frame.index if id_at is None else pd.Index(frame.iloc[:, id_at])
            if index.nlevels == 1 and not index.name:
                index = index.rename("id")
            labels = frame.iloc[:, carried].set_axis([self.names[i] for i in carried], axis=1)
            return labels.set_axis(index)
        columns = {self.names[i]: pd.array(text(table[i]), "string[pyarrow]") for i in carried}
        ids = pd.array(self._ids(batch), "string[pyarrow]")
        return pd.DataFrame(columns, pd.Index(ids, name="id"))

    def _ids(self, batch: Batch) -> pa.Array:
        """A person without an id goes by another column of ids, such as the email, or by row."""
        table, id_at = batch.table, self.roles.id
        if id_at is None:
            return text(pa.array(np.arange(len(table)) + self.persons + 1))
        ids = text(table[id_at])
        if nameless := pc.equal(ids, "").true_count:
            self.nameless += nameless
            spare = named_id(self.names, table=table, taken={id_at, *self.roles.items})
            if spare is not None:
                ids = pc.if_else(pc.equal(ids, ""), text(table[spare]), ids)
            ids = pc.if_else(pc.equal(ids, ""), pa.array([f"row {n}" for n in batch.rows]), ids)
        return ids

    def report(self, first: pa.Table) -> None:
        """Tell the log what was left out, and what was assumed."""
        roles, log = self.roles, self.log
        used = {roles.id, *roles.items, *roles.carried, *(self.key.columns if self.key else ())}
        left_out = [
            name or f"column {index + 1}"
            for index, name in enumerate(self.names)
            if index not in used and (name or tally(first[index]))
        ]
        log.columns("Carried along, not analysed", [self.names[index] for index in roles.guessed])
        log.columns("Left out, as they are no items", left_out)
        if (share := self.omitted / max(self.persons * len(roles.items), 1)) > _MANY_OMITS:
            log.warn(
                f"{share:.0%} of the cells have no answer and count as wrong. If some items were "
                "not given to everyone, the flags are wrong: leave out `omits`.",
                Fix(omits=None),
                urgent=True,
            )
        if self.nameless:
            log.warn(
                f"{self.nameless:,} persons have no id. They go by another column of ids, such as "
                "the email, or else by their row."
            )
        if self.empty_rows:
            log.warn(
                f"{self.empty_rows:,} empty rows count as persons with no responses, because "
                "without an id column they may be."
            )


def _empty(table: pa.Table, suspects: Bools) -> Bools:
    """Those of the rows `suspects` that hold nothing at all."""
    empty = suspects.copy()
    if empty.any():
        filled = [pc.not_equal(text(column), "") for column in table.filter(suspects).columns]
        empty[suspects] = ~np.any(filled, axis=0)
    return empty
