import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import DataError, FormatTraits, hookimpl
from personfit.core.tables import from_frame

_BATCH_CELLS = 4_000_000


@hookimpl
def personfit_recognise(path: Path) -> str | None:
    return "parquet" if path.is_dir() or path.suffix.lower() in (".parquet", ".pq") else None


@attrs.frozen
class Parquet:
    """A Parquet file, or a folder of them in natural order. `key=value` folders become columns."""

    traits = FormatTraits(label="Parquet", suffix=".parquet")

    def read(self, path: Path) -> Iterator[pa.Table]:
        import pyarrow.dataset as ds
        import pyarrow.parquet as pq

        dataset = ds.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
        names = None
        for part in sorted(dataset.get_fragments(), key=lambda part: _natural(part.path)):
            keys = ds.get_partition_keys(part.partition_expression)
            with pq.ParquetFile(part.path, buffer_size=2**16, pre_buffer=False) as file:
                for table in _index_first(file):
                    for key in sorted(set(keys) - set(table.column_names)):
                        table = table.append_column(key, pa.repeat(str(keys[key]), len(table)))
                    names = names or table.column_names
                    if sorted(table.column_names) != sorted(names):
                        raise DataError(f"{Path(part.path).name} has other columns than the rest.")
                    yield table if table.column_names == names else table.select(names)

    def write(self, frames: Iterable[pd.DataFrame], path: Path) -> None:
        import pyarrow.parquet as pq

        tables = map(from_frame, frames)
        first = next(tables)
        with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))


def _index_first(file: Any) -> Iterator[pa.Table]:
    """pandas stores its index last or, where it is a range, only in the metadata."""
    index, *_ = (file.schema_arrow.pandas_metadata or {}).get("index_columns") or [None]
    done = 0
    for batch in file.iter_batches(1 + _BATCH_CELLS // len(file.schema_arrow)):
        table = pa.Table.from_batches([batch])
        if isinstance(index, dict) and index["name"] and index["name"] not in table.column_names:
            rows = np.arange(done, done + len(table))
            table = table.add_column(0, index["name"], [index["start"] + index["step"] * rows])
        elif index in table.column_names:
            table = table.select(sorted(table.column_names, key=lambda name: name != index))
        done += len(table)
        yield table


def _natural(name: str) -> list[str]:
    """So that part.2 comes before part.10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
