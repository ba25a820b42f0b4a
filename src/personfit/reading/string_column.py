"""Tables in which one column holds each person's answers as one string."""

import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import DataError
from personfit.core.tables import characters, text, without_header

_MOST_COLUMNS = 6  # With more, the other columns are the items.


def string_column(table: pa.Table, id_at: int) -> int | None:
    """The last column besides the id, if it is such a string."""
    if not 2 <= table.num_columns <= _MOST_COLUMNS:
        return None
    index = max({*range(table.num_columns)} - {id_at})
    strings = text(table.column(index))
    longest = pc.max(pc.utf8_length(strings)).as_py()
    if pc.all(pc.match_substring_regex(strings, r"^(\d+\.\d+)?$")).as_py():  # Such as times.
        return None
    if table.num_columns == 2:
        return index if longest > 3 else None
    answers = pc.all(pc.match_substring_regex(strings, "^[0-9A-Ea-e.* -]*$")).as_py()
    return index if longest > 7 and answers else None


def spread_string(table: pa.Table, index: int, id_at: int, id_name: str) -> pa.Table:
    """The id, one column for each answer, and then the other columns."""
    trimmed, ids = text(table.column(index)).to_pylist(), table.column(id_at)
    length = max(map(len, trimmed), default=0)
    as_typed = [cell or "" for cell in table.column(index).cast(pa.string()).to_pylist()]
    words = [cell.split() for cell in trimmed]
    counts = set(map(len, filter(None, words)))
    if len(counts) == 1 and (count := counts.pop()) > length / 3:
        columns = list(map(pa.array, zip(*(row or [""] * count for row in words), strict=True)))
    else:
        # A blank at either end is an answer left out, if that makes the string as long as the rest.
        pairs = zip(as_typed, trimmed, strict=True)
        strings = [raw if len(raw) == length else cell for raw, cell in pairs]
        for row, answers in enumerate(strings):
            if 0 < len(answers) < length:
                raise DataError(
                    f"The id {ids[row].as_py()!r} has {len(answers)} answers, and others "
                    f"{length}. Did a spreadsheet drop leading zeros? Write . for no answer."
                )
        columns = characters([cell.ljust(length) for cell in strings])
    spread = without_header(columns).add_column(0, id_name, ids)
    for other in sorted({*range(table.num_columns)} - {index, id_at}):
        spread = spread.append_column(table.column_names[other], table.column(other))
    return spread
