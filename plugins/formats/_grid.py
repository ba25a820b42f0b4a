"""Finds the table in a grid of cells as people lay it out."""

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
        cells = [token(cell) for cell in row]
        if filled[at] and len(row) >= width - 1 and _looks_like_answers(cells):
            return Header(at, None, len(row))
        if filled[at] > 0.6 * usual or filled[at] == usual - 1 > 0:
            # R leaves the corner above its row names out.
            corner = [""] if len(row) == width - 1 else []
            return Header(at + 1, [*corner, *row], len(corner) + len(row))
    raise AssertionError("a row with the usual number of cells always exists")


def _looks_like_answers(cells: list[str]) -> bool:
    answers = cells[1:]
    given = [cell for cell in answers if cell not in BLANKS]
    if (
        cells[0] == "id"
        or not given
        or not all(len(cell) == 1 or cell.lstrip("-").isdigit() for cell in given)
    ):
        return False
    return len(set(given)) < len(given) or (len(given) < 3 and set(given) <= {"0", "1"})
