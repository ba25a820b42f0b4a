"""The input's own rows and columns, less some persons."""

import csv
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import DataError, Ints, SettingsError
from personfit.core.tables import from_frame, inert, text
from personfit.options.defaults import SITTING
from personfit.reading.dataset import Dataset, InputTable
from personfit.reading.files import is_path, naming_file, source_tables
from personfit.reading.unchanged import file_state


def original_rows(dataset: Dataset, without: Iterable[int] = ()) -> pd.DataFrame:
    """The input, less the persons at the positions `without`. A file is read again for this.

    Rows that are no persons stay, such as further headers. The cells of a text file stay text.
    Several inputs follow each other, and only the first keeps such rows.
    """
    if not (inputs := dataset.inputs):
        raise SettingsError("These responses are no table, so their rows cannot be returned.")
    left_out, frames = np.array(list(without), int), []
    for origin in inputs:
        frames.append(_kept(origin, left_out, only_persons=origin is not inputs[0]))
        left_out = left_out - origin.n_persons
    if len(frames) == 1:
        return frames[0]
    if len({(*frame.index.names, _has_labels(frame)) for frame in frames}) > 1:
        frames = list(map(_without_labels, frames))  # A file has its ids among its columns.
    stacked = _stacked(frames)
    if inputs[0].sitting is None or SITTING in [*stacked.columns, *stacked.index.names]:
        return stacked if _has_labels(stacked) else stacked.reset_index(drop=True)
    # An id may recur, so the rows must say where they are from.
    sittings = pd.Index([each.sitting for each in inputs], name=SITTING)
    sittings = sittings.repeat(list(map(len, frames)))
    return stacked.set_index(sittings, append=_has_labels(stacked))


def _kept(origin: InputTable, without: Ints, only_persons: bool) -> pd.DataFrame:
    given = origin.source.path
    with naming_file(given):
        if not is_path(given):
            frame = pd.DataFrame(given)
        elif file_state(Path(given)) != origin.state:
            raise DataError("It has changed since it was analysed. Run the analysis again.")
        else:
            frames = [_as_frame(table) for table in source_tables(origin.source)]
            frame = pd.concat(frames, ignore_index=True)
        rows = np.delete(np.arange(len(frame)), origin.skipped)
        if origin.persons is None and len(rows) != origin.n_persons:
            raise DataError("Its rows are counts of persons, so single persons cannot be left out.")
    persons = np.arange(len(rows)) if origin.persons is None else origin.persons
    stays = np.full(len(frame), not only_persons)
    stays[rows] = ~np.isin(persons, without)
    return frame[stays].reset_index(drop=True) if is_path(given) else frame[stays]


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Columns match by name in any letter case, and those with the same name in their order."""
    headers: dict[str, Hashable] = {}
    keyed = []
    for frame in frames:
        names = pd.Series([str(name).strip().casefold() for name in frame.columns])
        keys = names + " " + names.groupby(names).cumcount().astype(str)
        headers = dict(zip(keys, frame.columns, strict=True)) | headers
        keyed.append(frame.set_axis(keys, axis=1))
    stacked = pd.concat(keyed)
    return stacked.set_axis([headers[key] for key in stacked.columns], axis=1)


def _has_labels(frame: pd.DataFrame) -> bool:
    return any(frame.index.names) or frame.index.dtype.kind != "i"


def _without_labels(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index(allow_duplicates=True) if _has_labels(frame) else frame


def write_original_rows(dataset: Dataset, without: Iterable[int], path: Path) -> None:
    """As a CSV file in UTF-8, with any titles above the header. No cell runs as a formula."""
    table = from_frame(_without_labels(original_rows(dataset, without)))
    first = dataset.inputs[0]
    above = [*first.titles, *([table.column_names] if first.headed else [])]
    columns = [
        column.cast(pa.string()) if _is_text(column.type) else text(column)
        for column in table.columns
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows(inert(pa.array(row, pa.string())).to_pylist() for row in above)
        for batch in pa.table(list(map(inert, columns)), table.column_names).to_batches(10_000):
            writer.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """Column by column, as headers may repeat."""
    plain = (
        c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns
    )
    frame = pd.DataFrame({index: column.to_pandas() for index, column in enumerate(plain)})
    return frame.set_axis(table.column_names, axis=1)
