"""Reads a file with its format plugin, and turns any failure into one clear line."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeGuard

import attrs
import pandas as pd
import pyarrow as pa

from personfit.core import DataError, PersonFitError
from personfit.core.tables import Origin, check_width, has_header, text
from personfit.options.defaults import STRINGS
from personfit.options.source import Source
from personfit.reading.formats import format_for
from personfit.reading.unchanged import require_readable_size, require_unchanged
from personfit.registry import Component


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def source_format(source: Source) -> tuple[Component | None, dict[str, Any]]:
    """The format that the options name or imply, and its options."""
    keys = ("sheet", "encoding", "response_positions", "id_positions")
    options = {key: getattr(source, key) for key in keys if getattr(source, key)}
    return source.format or (STRINGS if source.response_positions else None), options


def source_tables(source: Source) -> Iterator[pa.Table]:
    return read_tables(Path(source.path), "responses", *source_format(source), source.skip_rows)


def read_tables(
    path: Path,
    role: str,
    chosen: Component | None = None,
    options: Mapping[str, Any] | None = None,
    skip_rows: tuple[int, ...] = (),
) -> Iterator[pa.Table]:
    """The file's rows in batches, none of them empty.

    Formats are told of `skip_rows` only so that such rows do not mislead them. Errors leave
    naming the file to the caller.
    """
    if not path.exists():
        raise DataError("There is no such file.")
    require_readable_size(path)
    empty = True
    try:
        reader = format_for(path, role, chosen, options)
        if skip_rows and attrs.has(type(reader)) and hasattr(reader, "skip_rows"):
            reader = attrs.evolve(reader, skip_rows=skip_rows)
        for table in reader.read(path):
            check_width(table.num_columns)
            for row, cells in Origin.of(table).short if role != "responses" else ():
                raise DataError(f"Row {row} has {cells} cells, not {table.num_columns}. Mend it.")
            if len(table):
                empty = False
                yield table
    except PersonFitError:
        raise
    except Exception as error:  # Each reading library has its own family of errors.
        cause = " ".join(str(error).split())[:200]
        raise DataError(f"It cannot be read ({cause}). Check `format` and `encoding`.") from error
    for file in (path, *getattr(reader, "companions", lambda _: ())(path)):
        require_unchanged(file)
    if empty:
        raise DataError("It has no rows of data.")


def read_small_table(path: Path, role: str) -> pd.DataFrame:
    """A whole file as text, without its blank rows and unnamed blank columns.

    Its `attrs` say whether it is "headed".
    """
    first, *more = read_tables(path, role)  # Arrow cannot join tables with a repeated header.
    table = pa.concat_tables([first, *more], promote_options="permissive") if more else first
    frame = pd.DataFrame({i: text(column).to_pylist() for i, column in enumerate(table.columns)})
    frame.columns = pd.Index(text(pa.array(table.column_names)).to_pylist())
    filled = frame != ""
    named = (frame.columns != "") & has_header(table)
    kept: pd.DataFrame = frame.loc[filled.any(axis=1), filled.any().to_numpy() | named]
    kept.attrs["headed"] = has_header(table)
    return kept.reset_index(drop=True)


@contextmanager
def naming_file(source: object) -> Iterator[None]:
    """Start the message of any data error inside the block with the file's name."""
    try:
        yield
    except DataError as error:
        if is_path(source):
            error.args = (f"{Path(source).name}: {error}",)
        raise
