import csv
import re
import shutil
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from personfit.core import DataError, FormatTraits
from personfit.core.tables import Origin, from_frame, inert, ragged
from personfit.plugins.formats._grid import Header, find_header
from personfit.plugins.formats._text import encoding_of, head_lines, open_text

_BATCH_BYTES, _ROWS_FOR_A_THREAD = 2**21, 4096  # Larger batches cost memory, and gain no time.
_NO_BYTE = 0xFF  # It never occurs in UTF-8.


@attrs.frozen
class Delimited:
    """Text separated by commas, semicolons, tabs, bars or spaces.

    The default for any other file.
    """

    traits = FormatTraits(
        label="Delimited text", suffix=".csv", example_file=("x.csv", "id;q1;q2\nP7;1;0\nP8;0;1\n")
    )

    encoding: str | None = None
    skip_rows: tuple[int, ...] = ()

    def read(self, path: Path) -> Iterator[pa.Table]:
        encoding = self.encoding or encoding_of(path)
        lines = head_lines(path, encoding)
        separator = _separator(lines)
        reader = _rows(lines, separator)
        rows = [(row, reader.line_num) for row in reader]
        header = find_header([row for row, _ in rows], self.skip_rows)
        lines_above = rows[header.first_row - 1][1] if header.first_row else 0
        return _Body(path, encoding, separator, header, lines_above, self.skip_rows).tables()

    def write(self, frames: Iterable[pd.DataFrame], path: Path) -> None:
        with path.open("wb") as file, ThreadPoolExecutor(pa.cpu_count()) as pool:
            for number, table in enumerate(map(from_frame, frames)):
                columns = [_inert_column(column) for column in table.columns]
                names = inert(pa.array(table.column_names)).to_pylist()
                if number == 0:
                    file.write(",".join(map(_quoted, names)).encode() + b"\n")
                batches = pa.table(columns, names).to_batches(_ROWS_FOR_A_THREAD)
                for lines in pool.map(_as_lines, batches):
                    file.write(lines)

    def join(self, parts: Iterable[Path], path: Path) -> None:
        """Join files that `write` has made, keeping only the first one's header."""
        with path.open("wb") as file:
            for number, part in enumerate(parts):
                with part.open("rb") as rows:
                    header = rows.readline() if number else b""
                    while header.count(b'"') % 2:  # A name with a line break.
                        header += rows.readline()
                    shutil.copyfileobj(rows, file, _BATCH_BYTES)
                part.unlink()


def _as_lines(batch: pa.RecordBatch) -> Any:
    lines = pa.BufferOutputStream()
    arrow_csv.write_csv(batch, lines, arrow_csv.WriteOptions(include_header=False))
    return lines.getvalue()


def _quoted(name: str) -> str:
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'


def _inert_column(column: Any) -> Any:
    kind = column.type
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    return inert(column.cast(pa.string())) if is_text or pa.types.is_dictionary(kind) else column


def _rows(lines: Iterable[str], separator: str, trim: bool = True) -> Any:
    if separator == " ":
        lines, trim = (line.replace("\t", " ").strip() for line in lines), True
    return csv.reader(lines, delimiter=separator, skipinitialspace=trim)


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines alike. On a tie the comma loses: it may be a decimal."""

    def evenness(separator: str) -> tuple[bool, int, int]:
        widths = [len(row) for row in _rows(lines, separator) if row] or [1]
        usual = median_high(widths)
        return usual > 1, widths.count(usual), usual

    splittings = {separator: evenness(separator) for separator in "\t;|,"}
    best = max(splittings, key=lambda separator: splittings[separator][:2])
    splits, alike, width = splittings[best]
    if best == "\t" and any(re.search(r"(\s\S\S?){3} \S\S?(\s|$)", line) for line in lines):
        # Both tabs and spaces may stand between answers.
        _, spaced_alike, spaced_width = evenness(" ")
        if spaced_alike >= max(alike + (spaced_width < 2 * width), 0.9 * sum(map(bool, lines))):
            return " "
    return best if splits else " "


@attrs.frozen(slots=False)
class _Body:
    """The rows below the header."""

    path: Path
    encoding: str
    separator: str
    header: Header
    lines_above: int
    skip_rows: tuple[int, ...]

    def tables(self) -> Iterator[pa.Table]:
        done = 0 if self.separator == " " else (yield from self._regular_rows())
        if done is not None:
            yield from self._any_rows(done)

    def _regular_rows(self) -> Generator[pa.Table, None, int | None]:
        """Fast, but it stops near a blank or ragged line, and returns how many rows it has read."""
        names, done = [str(number) for number in range(self.header.width)], 0
        try:
            reader = arrow_csv.open_csv(
                self.path,
                arrow_csv.ReadOptions(
                    encoding=self.encoding,
                    skip_rows=self.lines_above,
                    column_names=names,
                    block_size=_BATCH_BYTES,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            for batch in _one_ahead(reader):
                columns = list(map(_coded, batch.columns))
                if _has_empty_row(columns) and self._has_blank_line:
                    return done
                yield self._table(columns, Origin([self.header.first_row + done + 1]))
                done += len(batch)
        except pa.ArrowInvalid:
            return done
        return None

    @cached_property
    def _has_blank_line(self) -> bool:
        with open_text(self.path, self.encoding) as file:
            return "\n" in islice(file, self.lines_above, None)

    def _any_rows(self, done: int) -> Iterator[pa.Table]:
        width = self.header.width
        with open_text(self.path, self.encoding) as file:
            lines = (line.lstrip("\ufeff") for line in islice(file, self.lines_above, None))
            rows = enumerate(_rows(lines, self.separator, trim=False), self.header.first_row + 1)
            filled = (
                (number, row)
                for number, row in islice(rows, done, None)
                if len(row) == width or "".join(row).strip(' \t"\x1a')
            )
            while batch := list(islice(filled, 1 + _BATCH_BYTES // 2 // width)):
                odd = [(number, row) for number, row in batch if len(row) != width]
                short = [(n, len(row)) for n, row in odd if n not in self.skip_rows]
                for number, row in odd:
                    if len(row) > width and number not in self.skip_rows:
                        raise ragged(number, len(row), width)
                    row[:] = (row + [""] * width)[:width]
                numbers, cells = zip(*batch, strict=True)
                columns = [pa.array(c).dictionary_encode() for c in zip(*cells, strict=True)]
                yield self._table(columns, Origin(numbers, short))

    def _table(self, columns: list[Any], origin: Origin) -> pa.Table:
        for column in columns:
            for cell in column.dictionary.filter(pc.match_substring(column.dictionary, "\n")):
                self._refuse_swallowed_rows(cell.as_py().splitlines(), columns)
        return self.header.table(columns, origin)

    def _refuse_swallowed_rows(self, lines: list[str], columns: list[Any]) -> None:
        """A quote that is never closed turns the rows after it into one cell.

        Prose has commas too, but not as many on several lines, nor the columns' own cells between.
        """
        rows = [cells for line in lines if len(cells := line.split(self.separator)) == len(columns)]
        usual = [
            pc.index(column.dictionary, cell).as_py() >= 0
            for column, cell in zip(columns, rows[0] if rows else (), strict=False)
        ]
        if len(rows) > 2 or sum(usual) > len(columns) / 2:
            raise DataError(f"The quote before {lines[0][:60]!r} is not closed on its line.")


def _one_ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches, each parsed while the one before is scored. That saves a third of the time."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _coded(column: pa.Array) -> pa.DictionaryArray:
    """As `dictionary_encode`, with which reading one-byte answers takes 1.6 times as long."""
    _, offsets, content = column.buffers()
    starts = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1]
    lengths = np.diff(starts)
    if lengths.max(initial=0) != 1:
        return column.dictionary_encode()
    cells = np.frombuffer(content, np.uint8)[starts[0] : starts[-1]]
    if len(cells) < len(column):
        filled, cells = cells, np.full(len(column), _NO_BYTE, np.uint8)
        cells[lengths == 1] = filled
    low, high = int(cells.min()), int(cells.max())
    if high - low <= 1:
        alphabet, indices = range(low, high + 1), pa.array((cells - low).view(np.int8))
    else:
        coded = pa.array(cells).dictionary_encode()
        alphabet, indices = coded.dictionary.to_pylist(), coded.indices
    spellings = ["" if byte == _NO_BYTE else chr(byte) for byte in alphabet]
    return pa.DictionaryArray.from_arrays(indices, pa.array(spellings), safe=False)


def _has_empty_row(columns: list[Any]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        empty &= column.indices.to_numpy() == pc.index(column.dictionary, "").as_py()
        if not empty.any():
            return False
    return True
