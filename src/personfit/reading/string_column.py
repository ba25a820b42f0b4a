"""Tables whose last column holds each person's answers as one string."""

import pyarrow as pa
import pyarrow.compute as pc

from personfit.core.errors import DataError
from personfit.core.tables import characters, text, without_header

_MOST_COLUMNS = 6


def ends_in_string(table: pa.Table, id_at: int | None) -> bool:
    if id_at != 0 or not 2 <= table.num_columns <= _MOST_COLUMNS:
        return False
    last = text(table.columns[-1])
    longest = pc.max(pc.utf8_length(last)).as_py()
    if table.num_columns == 2:
        return bool(longest > 3)
    return bool(longest > 7 and pc.all(pc.match_substring_regex(last, "^[0-9A-Ea-e.* ]*$")).as_py())


def spread_string(table: pa.Table) -> pa.Table:
    strings = text(table.columns[-1]).to_pylist()
    length = max(map(len, strings))
    for row, answers in enumerate(strings):
        if 0 < len(answers) < length:
            raise DataError(
                f"The id {table.column(0)[row].as_py()!r} has {len(answers)} answers, and others "
                f"{length}. Did a spreadsheet drop leading zeros? Write . for no answer."
            )
    spread = without_header(characters([each.ljust(length) for each in strings]), table.column(0))
    for at in range(1, table.num_columns - 1):
        spread = spread.append_column(table.column_names[at], table.column(at))
    return spread
