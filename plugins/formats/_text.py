"""Opens text files, compressed or not."""

import io
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from personfit.core import DataError

HEAD_BYTES = 2**20  # Enough for a row of the widest table.
_HEAD_LINES = 200  # Enough to show a file's layout below its titles.


def encoding_of(path: Path, whole: bool = True) -> str:
    """That of the first block with more than ASCII, or of the first block unless `whole`."""
    from charset_normalizer import from_bytes

    # The library's own `from_path` would hold the whole file in memory.
    with io.BufferedReader(pa.input_stream(path)) as file:
        blocks = iter(lambda: file.read(HEAD_BYTES) + file.readline(HEAD_BYTES), b"")
        head = next((b for b in blocks if not (whole and b.isascii()) or b"\0" in b), b"")
    # Among all code pages, a few accented names in a sea of digits are too little to go on.
    matches = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Its own choice, `best`, takes the minus sign of UTF-8 for three letters of Windows-1252.
    match = min(matches, key=lambda candidate: candidate.encoding != "utf_8", default=None)
    if match is None:
        raise DataError("This is not text in a usual encoding. Use `encoding` or `format`.")
    return match.encoding


def open_text(path: Path, encoding: str | None = None) -> TextIO:
    return io.TextIOWrapper(pa.input_stream(path), encoding or encoding_of(path))


def head_lines(path: Path, encoding: str | None = None) -> list[str]:
    encoding = encoding or encoding_of(path, whole=False)
    with io.TextIOWrapper(pa.input_stream(path), encoding, "replace") as file:
        lines = [file.readline(HEAD_BYTES) for _ in range(_HEAD_LINES)]
    return [line.lstrip("\ufeff").rstrip("\n") for line in lines if line]


def lines_if_text(path: Path) -> list[str]:
    """The first lines that are not blank; none for a workbook or another binary file."""
    try:
        return [line for line in head_lines(path) if line.strip()]
    except (DataError, UnicodeError):
        return []
