"""Tables with one row for each answer, such as id, item, resp."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import MISSING, Chunk, Codes, DataError, Fix, Floats, Ints, Responses, Spool
from personfit.core.data.packed import CHUNK_ROWS, Cells
from personfit.core.names import positions_in, select
from personfit.core.tables import check_width, text
from personfit.options.defaults import OPTION
from personfit.options.source import Source
from personfit.reading import long_columns
from personfit.reading.batches import Batch, ReadLog
from personfit.reading.cells import UNKNOWN, CellScorer, distinct, tally
from personfit.reading.columns import require_unique
from personfit.reading.complaints import Answers, complaint
from personfit.reading.dataset import Dataset
from personfit.reading.exports import column_names
from personfit.reading.key_tables import read_key
from personfit.reading.keys import AnswerKey, key_columns, with_versions
from personfit.reading.layer_values import layer_values
from personfit.reading.layers import layer_columns
from personfit.reading.rows import PersonFilter
from personfit.reading.times import usable_values


@attrs.frozen
class _Long:
    """The whole table, with the person and the item of each row."""

    table: pa.Table
    names: list[str]
    ids: pa.DictionaryArray
    items: pa.DictionaryArray
    places: Ints
    """Each row's position among the input's rows of data."""

    @property
    def rows(self) -> Ints:
        return np.asarray(self.ids.indices)

    @property
    def columns(self) -> Ints:
        return np.asarray(self.items.indices)

    def where(self, row: int) -> str:
        return f"data row {self.places[row] + 1} (id {self.ids[row].as_py()!r})"


def read_long(
    batches: Iterator[Batch],
    id_and_item: tuple[int, int],
    implied_layers: Collection[str],
    source: Source,
    scorer: CellScorer,
    log: ReadLog,
    block_cells: int,
    sitting: str | None = None,
) -> tuple[Dataset, Ints | None]:
    """As `read_wide`. Persons and items stand in order of first appearance."""
    head = next(batches)
    answers = _gathered(chain([head], batches), *id_and_item, log)
    table, names, item_names = answers.table, answers.names, answers.items.dictionary.to_pylist()
    if sitting:
        answers = _apart(answers, positions_in(names, [sitting], "column")[0])
    # `carry` may also name an item that is none, such as a total.
    as_items = [name for name in source.carry if name in item_names and name not in names]
    source = attrs.evolve(source, carry=tuple(c for c in source.carry if c not in as_items))
    carried, layers = select(names, source.carry), layer_columns(source, names, implied_layers)
    if several := [layer for layer, columns in layers.items() if len(columns) > 1]:
        raise DataError(f"In a long file, the layer {several[0]!r} is one column.")
    key = None if source.key is None else _key(answers, source.key)
    taken = {*id_and_item, *chain(*layers.values()), *(key.columns if key else ())}
    free = [index for index in range(len(names)) if index not in taken]

    if (score_at := long_columns.named_score(names, source)) is None:
        uncarried = [index for index in free if index not in carried]
        score_at = long_columns.score_column(
            table, names, uncarried, answers.rows, answers.columns, keyed=key is not None
        )
    free = [index for index in free if index != score_at]
    require_unique(names, [*id_and_item, score_at, *carried])
    answers, order, wave_at = _in_order(answers, free, carried)
    if wave_at is not None:
        carried = list(dict.fromkeys([*carried, wave_at]))
        log.note(
            f"Each id is analysed apart for each {names[wave_at]!r}, as in "
            f"{answers.ids[0].as_py()!r}. Counts of persons are counts of these sittings."
        )
    if key:
        carried = list(dict.fromkeys([*carried, *map(int, key.signs.columns)]))
    asked = [name for name in source.item_columns if name.casefold() != names[score_at].casefold()]
    chosen = sorted(select(item_names, asked, "item") or range(len(item_names)))
    chosen = [item for item in chosen if item_names[item] not in as_items]
    check_width(len(chosen), "items")
    _report(answers, (*id_and_item, score_at), [i for i in free if i not in carried], chosen, log)

    items, rows, columns = [item_names[item] for item in chosen], answers.rows, answers.columns
    scorer = key.scorer(scorer, items) if key else scorer
    versions = key.versions_in(table) if key and key.versions else None
    codes, values = _scores(table[score_at].combine_chunks(), answers, chosen, scorer, versions)
    if key and versions is not None:
        key.refuse_keyless((versions < 0) & (codes >= 0), answers.where)
    if source.omits == "wrong":
        answering = np.bincount(rows, codes != MISSING) > 0
        codes[(codes == MISSING) & answering[rows] & np.isin(columns, chosen)] = 0
        if len(rows) < len(answers.ids.dictionary) * len(item_names):
            log.warn("A pair of id and item with no row counts as not given, not as wrong.")

    first = order[np.searchsorted(rows[order], np.arange(len(answers.ids.dictionary)))]
    keep_types = head.frame is not None and wave_at is None
    ids = table[id_and_item[0]].take(first) if keep_types else answers.ids.dictionary
    if sitting and not keep_types and wave_at is None:
        ids = text(table[id_and_item[0]]).take(first)
    labels = pd.DataFrame(index=pd.Index(ids.to_pandas(), name="id"))
    for index in carried:
        labels[names[index]] = _per_person(text(table[index]), names[index], first, answers.ids)
    for layer, (index,) in layers.items():
        numbers = layer_values(table[index], names[index], answers.where, layer, source.missing)
        values[layer] = usable_values(
            numbers[None], [names[index]], layer, answers.where, source, log
        )[0]

    cells = Cells(rows, np.searchsorted(chosen, columns), codes, values)
    cells = cells.take(order[codes[order] != MISSING])
    starts = range(0, len(labels), CHUNK_ROWS)
    chunks = (_chunk(cells, start, len(labels), block_cells) for start in starts)
    log.persons = rows
    dataset = Dataset(
        responses=Responses.from_chunks(items, chunks, block_cells),
        labels=Spool(labels.iloc[start : start + CHUNK_ROWS] for start in starts),
        scorer=scorer,
    )
    return dataset, None if versions is None else versions[first]


def _gathered(batches: Iterator[Batch], id_at: int, item_at: int, log: ReadLog) -> _Long:
    kept = list(map(PersonFilter(id_at, (), (), log), batches))
    for batch in kept:
        batch.refuse_short_rows()
    table = pa.concat_tables([batch.table for batch in kept], promote_options="permissive")
    places = np.concatenate([batch.places for batch in kept])
    ids, items = text(table[id_at]), text(table[item_at])
    no_id, no_item = np.asarray(pc.equal(ids, "")), np.asarray(pc.equal(items, ""))
    if (no_id != no_item).any():
        lacking = np.concatenate([batch.rows for batch in kept])[no_id != no_item].tolist()
        raise DataError(
            f"Row {lacking[0]} lacks its id or its item. Mend it or, if it holds no answer, use "
            f"{Fix(skip_rows=lacking[:20])}."
        )
    if no_id.all():
        raise DataError("It has no rows of answers.")
    if no_id.any():
        log.skipped += places[no_id].tolist()
        table, ids, items = (part.filter(~no_id) for part in (table, ids, items))
    ids, items = ids.dictionary_encode(), items.dictionary_encode()
    return _Long(
        table=table, names=column_names(table), ids=ids, items=items, places=places[~no_id]
    )


def _key(answers: _Long, given: Any) -> AnswerKey:
    """From a column of the table, or from elsewhere."""
    if not (columns := key_columns(answers.names, given)):
        return with_versions(read_key(given), answers.table, answers.names)
    cells = pd.DataFrame({"item": text(answers.items), "key": text(answers.table[columns[0]])})
    options = cells[cells["key"] != ""].drop_duplicates().set_index("item")
    for item in options.index[options.index.duplicated()][:1]:
        raise DataError(f"The item {item!r} has several keys. Give each version of it a name.")
    return AnswerKey(options.T, columns=columns)


def _report(
    answers: _Long, read: tuple[int, ...], unused: list[int], chosen: list[int], log: ReadLog
) -> None:
    """`read` are the columns of the id, the item and the score."""
    names, items = answers.names, answers.items.dictionary.to_pylist()
    if [names[index].lower() for index in read] != ["id", "item", "resp"]:
        ids, item, score = (repr(names[index]) for index in read)
        log.note(
            f"Each row is one answer, with its id in {ids}, item in {item} and score in {score}."
        )
    log.columns("These columns are left out", [names[index] for index in unused if names[index]])
    for index in [i for i in unused if long_columns.is_time(names[i], answers.table[i])][:1]:
        fix = Fix(times=names[index])
        log.note(
            f"The column {names[index]!r} seems to hold response times, which are not used. To "
            f"test them too, use {fix}.",
            fix,
        )
    log.columns("Left out, as they are no items", np.delete(items, chosen).tolist())


def _in_order(
    answers: _Long, free: list[int], carried: list[int]
) -> tuple[_Long, Ints, int | None]:
    """The rows' order by person and item. Where an id has several waves, each is a person."""
    table, names = answers.table, answers.names
    pairs = answers.rows.astype(np.int64) * len(answers.items.dictionary) + answers.columns
    order: Ints = np.argsort(pairs, kind="stable")
    waves = (index for index in carried if long_columns.is_wave(names[index]))
    changing = (i for i in waves if not long_columns.follows(distinct(table[i])[1], answers.rows))
    wave_at = next(changing, None)
    if (twice := order[1:][np.diff(pairs[order]) == 0]).size:
        row = int(twice.min())
        problem = (
            f"The id {answers.ids[row].as_py()!r} answers the item "
            f"{answers.items[row].as_py()!r} twice, again in data row {answers.places[row] + 1}."
        )
        cells = long_columns.combined(answers.rows, answers.columns)
        wave_at = long_columns.wave_column(table, names, free, carried, cells, problem)
    if wave_at is None:
        return answers, order, None
    answers, order, _ = _in_order(_apart(answers, wave_at), [], [])
    return answers, order, wave_at


def _apart(answers: _Long, column: int) -> _Long:
    """With a person for each id and each value of that column."""
    ids = pc.binary_join_element_wise(text(answers.ids), text(answers.table[column]), "/")
    return attrs.evolve(answers, ids=ids.dictionary_encode())


def _scores(
    column: pa.Array, answers: _Long, chosen: list[int], scorer: CellScorer, versions: Ints | None
) -> tuple[Codes, dict[str, Floats]]:
    """Each row's code and, with a key, the layer of chosen options."""
    items, names = answers.columns, answers.items.dictionary.to_pylist()
    codes = np.full(len(items), MISSING, np.int8)
    layers = {OPTION: np.full(len(items), np.nan, np.float16)} if scorer.key else {}
    by_item = np.split(np.argsort(items, kind="stable"), np.cumsum(np.bincount(items))[:-1])
    for item in chosen:
        rows = by_item[item]
        taken = None if versions is None else versions[rows]
        codes[rows], options = scorer.read(column.take(rows), names[item], taken)
        if options is not None:
            layers[OPTION][rows] = options
    if (codes == UNKNOWN).any():
        columns = {}
        for item in chosen:
            rows = by_item[item]
            where = answers.where(int(rows[(codes[rows] == UNKNOWN).argmax()]))
            columns[item] = Answers.of(tally(column.take(rows)), scorer, names[item], where)
        raise complaint(names, columns, (), scorer.key is not None)
    return codes, layers


def _per_person(column: pa.Array, name: str, first: Ints, ids: pa.Array) -> list[str]:
    values = column.take(first)
    if (row := pc.index(pc.equal(values.take(ids.indices), column), False).as_py()) >= 0:
        raise DataError(f"Column {name!r} has several values for the id {ids[row].as_py()!r}.")
    listed: list[str] = values.to_pylist()
    return listed


def _chunk(cells: Cells, start: int, n_persons: int, block_cells: int) -> Chunk:
    part = cells.take(slice(*np.searchsorted(cells.rows, [start, start + CHUNK_ROWS])))
    n_rows = min(CHUNK_ROWS, n_persons - start)
    return Chunk.from_cells(n_rows, part._replace(rows=part.rows - start), start, block_cells)
