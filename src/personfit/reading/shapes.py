"""Tables that do not have one row for each person: patterns with counts, or items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from personfit.core import DataError
from personfit.core.names import in_series, included_and_excluded, select
from personfit.core.tables import MOST_CATEGORIES, plain_name, text
from personfit.options.source import Source
from personfit.reading.align import named_id
from personfit.reading.batches import Batch, index_labels
from personfit.reading.layer_values import layer_values

_COUNTS = ("freq", "frequency", "frequencies", "npersons", "nobs")
_PERHAPS_COUNTS = ("count", "counts", "n", "obs", "observed", "weight", "weights")
_ITEM_NAME = r"^(item|q|question)[ _.]*\d"
_MOST_COUNTED = 10_000_000  # More is a weight or an id rather than a count.
_BATCH_ROWS = 50_000  # A few megabytes.


def refuse_transposed(batch: Batch, names: list[str], id_at: int | None, source: Source) -> None:
    table = batch.table
    ids = index_labels(batch.frame) if id_at is None else text(table.column(id_at))
    if ids is None or source.id_column:
        return
    named_so = pc.match_substring_regex(ids[:100], _ITEM_NAME, ignore_case=True)
    headed_so = id_at is not None and plain_name(names[id_at]) in ("item", "items", "question")
    if headed_so or (len(names) > len(table) and np.mean(named_so) > 0.8):
        raise DataError(
            f"The rows have names such as {ids[0].as_py()!r}, so rows and columns may be swapped. "
            "Transpose the table, to have one row for each person. If they are persons, name their "
            "column with `id_column`."
        )


def counts_column(batch: Batch, names: list[str], source: Source) -> int | None:
    """The column that says how many persons gave each row's pattern of answers."""
    table, plain = batch.table, list(map(plain_name, names))
    named = [index for index, name in enumerate(names) if name]
    odd = sorted({*named} - {*in_series(names, named)})
    usual = (plain.index(name) for name in _COUNTS + _PERHAPS_COUNTS if name in plain)
    index = next(usual, odd[0] if len(odd) == 1 else None)
    if index is None or index_labels(batch.frame) is not None or len(named) < 2:
        return None
    items, excluded = included_and_excluded(names, source.item_columns)
    if index in {*items, *excluded} or named_id(names, source.id_column, table, items) is not None:
        return None
    counts = pd.to_numeric(text(table[index]).to_pandas(), errors="coerce").dropna()
    row_numbers = counts.is_unique and plain[index] not in _COUNTS
    if len(counts) < 0.9 * len(table) or (counts % 1).any() or counts.min() < 0 or row_numbers:
        return None
    patterns = pd.DataFrame({k: text(table[k]).to_pandas() for k in named if k != index})
    if patterns.duplicated().any():
        return None
    tabulated = _is_tabulated(patterns)
    numbered = odd == [index] or len(named) == 2
    if plain[index] in _COUNTS and (tabulated or (numbered and counts.mode()[0] == 1)):
        return index
    if items or index in select(names, source.carry):
        return None
    known = plain[index] in _COUNTS + _PERHAPS_COUNTS
    if (known and (numbered or tabulated)) or (tabulated and counts.duplicated().mean() > 0.3):
        raise DataError(
            f"No two rows are alike, so {names[index]!r} may hold the counts of persons with each "
            "pattern of answers. If so, call that column Freq, and sort the rows by their answers. "
            "If each row is one person, name the items with `item_columns`."
        )
    return None


def _is_tabulated(patterns: pd.DataFrame) -> bool:
    """Whether rows that all differ are sorted, or are so many that persons' would not differ."""
    if len(patterns) < 8 or (patterns.shape[1] > 1 and patterns.nunique().max() > MOST_CATEGORIES):
        return False
    p_alike = np.prod([(c.value_counts(normalize=True) ** 2).sum() for _, c in patterns.items()])
    orders = (pd.MultiIndex.from_frame(part) for part in (patterns, patterns.iloc[:, ::-1]))
    return bool(patterns.shape[1] > 1 and p_alike * len(patterns) ** 2 / 2 > 3) or any(
        order.is_monotonic_increasing or order.is_monotonic_decreasing for order in orders
    )


def one_row_each(batch: Batch, index: int, name: str) -> Iterator[Batch]:
    """Each pattern as often as it is counted."""
    counts = layer_values(batch.table.column(index), name, lambda row: f"row {batch.rows[row]}")
    if (strange := ~((counts >= 0) & (counts % 1 == 0))).any():
        raise DataError(f"Row {batch.rows[strange][0]} has no count of persons in {name!r}.")
    if not 0 < counts.sum() <= _MOST_COUNTED:
        raise DataError(f"The counts in {name!r} must add up to between 1 and {_MOST_COUNTED:,}.")
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    for start in range(0, len(rows), _BATCH_ROWS):
        yield batch._replace(frame=None).take(rows[start : start + _BATCH_ROWS])
