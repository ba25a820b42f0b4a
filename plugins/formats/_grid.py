"""Finds the table in a grid of cells as people lay it out."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import Any, NamedTuple

import pyarrow as pa

from personfit.core import DataError
from personfit.core.tables import BLANKS, check_width, token, without_header


class Header(NamedTuple):
    first_row: int
    """The position of the first row of data."""
    names: list[str] | None
    width: int

    def table(self, columns: Sequence[Any]) -> pa.Table:
        return without_header(columns) if self.names is None else pa.table(columns, self.names)


def find_header(rows: Sequence[Sequence[str]]) -> Header:
    """Skip titles and blank rows. A first row that looks like answers is no header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise DataError("The file is empty.")
    usual = median_high(count for count in filled if count)
    width = median_high(len(row) for row, count in zip(rows, filled, strict=True) if count >= usual)
    check_width(width)
    for at, row in enumerate(rows):
        if filled[at] and len(row) >= width - 1 and _looks_like_answers(row):
            # Persons with an id and no answers look like titles.
            while (
                at and len(rows[at - 1]) == len(row) and _shape(rows[at - 1][0]) == _shape(row[0])
            ):
                at -= 1
            return Header(at, None, len(row))
        if filled[at] > 0.6 * usual or (filled[at] and _has_no_corner(rows[at:], width)):
            names = list(row)
            if len(row) == width - 1:
                # Either the rows end in a separator, or R left out the corner above its row names.
                trailing = not any(data[-1].strip() for data in rows[at + 1 :] if data)
                names.insert(len(row) if trailing else 0, "")
            return Header(at + 1, names, len(names))
    raise AssertionError("a row with the usual number of cells always exists")


def _has_no_corner(rows: Sequence[Sequence[str]], width: int) -> bool:
    """Over two columns, a header with one name differs from a title only in what follows it."""
    below = next((row for row in rows[1:] if any(row)), [""])
    blank_corner = len(rows[0]) == width and not rows[0][0].strip()
    return width <= 3 and (blank_corner or bool(re.fullmatch(r"[-+.,\d]+", below[-1].strip())))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


def _looks_like_answers(cells: Sequence[str]) -> bool:
    given = [token(cell) for cell in cells[1:] if token(cell) not in BLANKS]
    if token(cells[0]) == "id" or not given:
        return False
    if len(cells) == 2 and re.fullmatch(r"[0-9A-Ea-e.*-]{5,}", cells[1].strip()):
        return True
    short = [cell for cell in given if len(cell) == 1 or cell.lstrip("-").isdigit()]
    repeats = len(set(short)) < len(short) or (len(short) < 3 and set(short) <= {"0", "1"})
    return len(short) > 0.7 * len(given) and repeats
