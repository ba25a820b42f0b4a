"""Has a cluster's workers read the parts of a folder, and pack them into the usual chunks."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import attrs
import pandas as pd
import pyarrow as pa

from personfit.core import Chunk, DataError, Responses, track
from personfit.core.data.packed import CHUNK_ROWS
from personfit.parallel.cluster import Cluster, RemoteSpool
from personfit.reading.dataset import Dataset, Rows, chunks_of
from personfit.reading.unchanged import require_unchanged

T = TypeVar("T")
# A task must outweigh the scheduler's few milliseconds, and each thread needs several.
_CELLS_IN_A_TASK, _TASKS_FOR_A_THREAD = 16_000_000, 4


class Part(NamedTuple):
    path: Path
    start: int
    """The rows in the parts before it."""
    n_rows: int
    stamp: tuple[int, int]


@attrs.frozen
class Parts:
    """A folder whose format has the methods `parts`, `count_rows` and `read_part`."""

    cluster: Cluster
    plugin: Any
    folder: Path

    def dataset(
        self,
        read: Callable[[Iterator[pa.Table], int], tuple[Rows, T]],
        items: Sequence[str],
        block_cells: int,
    ) -> tuple[Dataset, list[T]]:
        """`read` turns a part's tables and its first row's position into rows, and a report."""
        parts = self._parts()
        work = partial(_read, self.plugin, self.folder, read)
        (rows,), reports = self.cluster.sent(parts).keeping(work)
        assert isinstance(rows, RemoteSpool)
        try:
            results = list(track(reports, "Reading", len(parts)))
            require_unchanged(self.folder)
            both = self._in_chunks(rows, parts, len(items), block_cells)
        finally:
            rows.leave()  # So that the workers forget each part once it is packed.
        (labels, chunks), done = both.keeping(lambda pair: (*pair, None), kept=2)
        both.leave()
        deque(done, 0)
        return Dataset(Responses.from_chunks(items, chunks, block_cells), labels), results

    def _in_chunks(
        self, rows: RemoteSpool[Any], parts: Sequence[Part], n_items: int, block_cells: int
    ) -> RemoteSpool[tuple[pd.DataFrame, Chunk]]:
        starts, n_rows = [part.start for part in parts], parts[-1].start + parts[-1].n_rows
        n_chunks = -(-n_rows // CHUNK_ROWS)
        most = _CELLS_IN_A_TASK // (CHUNK_ROWS * n_items)
        size = max(1, min(most, n_chunks // (_TASKS_FOR_A_THREAD * self.cluster.n_threads)))
        height = size * CHUNK_ROWS
        sources = [
            range(bisect_right(starts, first) - 1, bisect_left(starts, first + height))
            for first in range(0, n_rows, height)
        ]
        return rows.regrouped(partial(_packed, height, block_cells), sources, size, n_chunks)

    def _parts(self) -> list[Part]:
        paths = self.plugin.parts(self.folder)
        try:
            stamps, counts = list(map(_stamp, paths)), list(map(self.plugin.count_rows, paths))
        except Exception as error:  # Each reading library has its own family of errors.
            raise DataError("a part cannot be opened") from error
        parts = map(Part, paths, accumulate(counts, initial=0), counts, stamps)
        return [part for part in parts if part.n_rows]


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


def _read(
    plugin: Any, folder: Path, read: Callable[..., tuple[Rows, T]], part: Part
) -> tuple[tuple[int, Rows], T]:
    """It runs again when a worker is lost, and must then find the same file."""
    try:
        rows, report = read(plugin.read_part(folder, part.path), part.start)
        same = _stamp(part.path) == part.stamp
    except (OSError, pa.ArrowException):
        same = False
    if not same:
        raise DataError(f"{part.path} is out of reach, or has changed since the run began.")
    return (part.start, rows), report


def _packed(
    height: int, block_cells: int, number: int, *parts: list[tuple[int, Rows]]
) -> list[tuple[pd.DataFrame, Chunk]]:
    first = number * height
    pieces = (
        rows.take(slice(max(first - start, 0), first + height - start))
        for ((start, rows),) in parts
    )
    return list(chunks_of(pieces, block_cells, first))
