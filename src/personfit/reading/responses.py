"""Reads responses from whatever the user gave."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import POSITION, DataError, Finding, Ints, Runner, SettingsError, listing, track
from personfit.core.data.packed import BLOCK_CELLS, CHUNK_ROWS
from personfit.core.names import positions_in
from personfit.core.tables import Origin, check_width, from_frame, has_header
from personfit.options.source import Source
from personfit.parallel import Cluster
from personfit.reading.batches import ReadLog
from personfit.reading.cells import CellScorer
from personfit.reading.dataset import Dataset, InputTable
from personfit.reading.exports import column_names
from personfit.reading.files import is_path, naming_file, source_format, source_tables
from personfit.reading.formats import format_for
from personfit.reading.keys import with_versions_apart
from personfit.reading.layers import layer_columns, with_layers
from personfit.reading.long import read_long
from personfit.reading.long_columns import id_and_item
from personfit.reading.marks import with_final_codes
from personfit.reading.parts import Parts
from personfit.reading.unchanged import file_state
from personfit.reading.wide import read_wide

_BATCH_CELLS = 8_000_000  # Of a DataFrame: at most 64 MB are copied at a time.


def read_responses(
    source: Source,
    block_cells: int = BLOCK_CELLS,
    layers: Collection[str] = (),
    runner: Runner | None = None,
    unordered: bool = False,
    sitting: str | None = None,
) -> Dataset:
    """Read a file, a DataFrame or an array, in any layout.

    A long file's columns that are named as `layers` need no option, nor does `position`. If
    `runner` is a cluster, its workers read what they can, and the data then stay with them. With
    `unordered` and no key, the cells name categories, and may be letters or words. An id may
    recur where the carried column `sitting` differs.
    """
    given = source.path
    if given is None:
        raise SettingsError("There are no responses: give [source] a `path` or a `simulation`.")
    with naming_file(given):
        frame = None if is_path(given) else _as_frame(given)
        state = file_state(Path(given)) if frame is None else None
        tables = track(source_tables(source), "Reading") if frame is None else _frame_tables(frame)
        log, scorer = ReadLog(), CellScorer.of(source, unordered)
        headed = frame is None or frame is given
        batches = log.batches(tables, frame, source.skip_rows, headed)
        first = next(batches)
        batches = chain([first], batches)
        log.header = names = column_names(first.table)
        beside: dict[str, list[str]] = {}
        if pair := id_and_item(first.table, names, source):
            implied = [POSITION, *layers]
            dataset, versions = read_long(
                batches, pair, implied, source, scorer, log, block_cells, sitting
            )
        else:
            beside = {k: [names[i] for i in v] for k, v in layer_columns(source, names).items()}
            wide = attrs.evolve(source, carry=(*source.carry, *chain(*beside.values())))
            parts = _parts(source, runner)
            dataset, versions = read_wide(batches, wide, scorer, log, block_cells, parts)
        if not dataset.responses.n_answering:
            raise DataError("Nobody answered any item.")
    dataset = with_layers(
        attrs.evolve(dataset, named=dataset.named and headed), source, beside, log
    )
    with naming_file(given):
        if versions is not None:
            dataset = with_versions_apart(dataset, versions, log)
        dataset = with_final_codes(dataset)
    table = InputTable(
        source=source,
        state=state,
        titles=Origin.of(first.table).titles,
        header=names,
        headed=headed and has_header(first.table),
        skipped=log.skipped,
        persons=log.persons,
        n_persons=dataset.responses.n_persons,
    )
    origin = given if frame is None else None
    findings = (*log.findings(), *_repeated_ids(dataset, sitting))
    return attrs.evolve(dataset, origin=origin, inputs=(table,), findings=findings)


def _parts(source: Source, runner: Runner | None) -> Parts | None:
    if not (isinstance(runner, Cluster) and is_path(source.path) and Path(source.path).is_dir()):
        return None
    plugin = format_for(folder := Path(source.path).absolute(), "responses", *source_format(source))
    return Parts(runner, plugin, folder) if hasattr(plugin, "parts") else None


def _as_frame(given: Any) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        try:
            values = np.asanyarray(given)
        except ValueError:
            raise DataError("The rows of the responses differ in length.") from None
        if values.ndim != 2:
            raise DataError(
                "Responses are a DataFrame, a file, or an array of persons by items, "
                f"not something with {values.ndim} dimensions."
            )
        names = [f"item{number}" for number in range(1, values.shape[1] + 1)]
        if values.size and values.dtype.kind == "i" and not np.ma.is_masked(values):
            values = _by_column(values)
        given = pd.DataFrame(values, columns=names, copy=False)
    frame: pd.DataFrame = given
    if frame.empty:
        raise DataError("The responses have no rows or no columns.")
    check_width(frame.shape[1])
    return frame


def _by_column(values: Ints) -> Ints:
    """Small integers as bytes, column by column. Picking columns out of rows is slow."""
    if values.min() < -128 or values.max() > 127:
        return values
    columns = np.empty(values.shape, np.int8, order="F")
    for start in range(0, len(values), 500):  # A strip stays in the CPU cache.
        columns[start : start + 500] = values[start : start + 500]
    return columns


def _frame_tables(frame: pd.DataFrame) -> Iterator[pa.Table]:
    height = _BATCH_CELLS // frame.shape[1]
    return (from_frame(frame.iloc[row : row + height]) for row in range(0, len(frame), height))


def _repeated_ids(dataset: Dataset, sitting: str | None) -> Iterator[Finding]:
    columns = positions_in(
        list(map(str, dataset.labels[0])), [sitting] if sitting else [], "column"
    )
    hashes = np.empty(dataset.responses.n_persons, np.uint64)
    for number, part in enumerate(dataset.labels.map(partial(_hashed, columns))):
        hashes[number * CHUNK_ROWS :][: len(part)] = part
    hashes.sort()
    if (repeated := np.unique(hashes[1:][hashes[1:] == hashes[:-1]])).size:
        first: dict[int, Any] = {}
        for ids in dataset.labels.map(partial(_ids_among, columns, repeated[:9])):
            first |= {key: name for key, name in ids.items() if key not in first}
        named = listing(list(first.values())[:8])
        more = f" and {len(repeated) - 8:,} more" if len(repeated) > 8 else ""
        within = " within a sitting" if sitting else ""
        yield Finding("warning", f"Repeated ids{within}, each row analysed apart: {named}{more}.")


def _hashed(columns: list[int], labels: pd.DataFrame) -> Any:
    """Of each id with these columns."""
    hashed = labels.iloc[:, columns] if columns else labels.index
    return pd.util.hash_pandas_object(hashed, categorize=False).to_numpy()


def _ids_among(columns: list[int], wanted: Any, labels: pd.DataFrame) -> dict[int, Any]:
    rows = np.flatnonzero(np.isin(hashes := _hashed(columns, labels), wanted))
    return dict(zip(hashes[rows].tolist(), labels.index[rows], strict=True))
