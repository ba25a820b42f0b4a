"""Answer keys: a file, a row of the data, a string of options, or a mapping."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from personfit.core.errors import DataError, listing, positions_in
from personfit.core.tables import BLANKS, token
from personfit.reading.files import is_path, naming_file, read_small_table

Key = Mapping[str, object] | Sequence[object]
"""The right option by item name, or in item order."""


def read_key(value: Any) -> Key:
    if isinstance(value, pd.DataFrame):
        return _from_table(value if isinstance(value.index, pd.RangeIndex) else value.reset_index())
    if isinstance(value, pd.Series) and isinstance(value.index, pd.RangeIndex):
        return list(value)
    if isinstance(value, pd.Series | Mapping):
        return {str(item): option for item, option in value.items()}
    if not is_path(value):
        return list(value)
    if isinstance(value, str) and re.fullmatch(r"[\w,| ]+", value) and not _is_file(value):
        return _spelt_out(value)
    with naming_file(value):
        path = Path(value)
        if path.is_file() and re.fullmatch(rb"[\w,|]+", content := path.read_bytes().strip()):
            return _spelt_out(content.decode())
        return _from_table(read_small_table(path, "key"))


def _is_file(value: str) -> bool:
    return len(value) < 200 and Path(value).exists()


def _spelt_out(options: str) -> list[str]:
    return re.split("[, ]+", options.strip()) if re.search("[, ]", options) else list(options)


def _from_table(table: pd.DataFrame) -> Key:
    if len(table) == 1 and table.shape[1] > 2:
        row = {str(name): option for name, option in table.iloc[0].items()}
        return {name: option for name, option in row.items() if token(option) != "key"}
    if table.shape[1] == 1:
        return list(table.iloc[:, 0])
    names = [str(name).casefold() for name in table.columns]
    at = next((names.index(n) for n in ("key", "answer", "correct") if n in names), 1)
    items = table.iloc[:, names.index("item") if "item" in names else int(at == 0)].map(str)
    if items.duplicated().any():
        raise DataError(f"The key has {listing(items[items.duplicated()])} twice.")
    return dict(zip(items, table.iloc[:, at], strict=True))


def by_item(key: Key, items: Sequence[str], strict: bool = True) -> dict[str, frozenset[str]]:
    """Each item's right options.

    `A|C` accepts either. With `strict`, every keyed item must exist.
    """
    if isinstance(key, Mapping):
        if strict:
            positions_in(items, list(key), "item in the responses, though in the key,")
        options = list(key.values())
        key = [options[at] for at in positions_in(list(key), items, "item in the key")]
    elif len(key) != len(items):
        raise DataError(
            f"The key has {len(key)} answers for {len(items)} items. "
            "Give a file, the id of the row that holds it, or one option for each item."
        )
    spelt = [token("" if option is None else option) for option in key]
    if blank := [item for item, option in zip(items, spelt, strict=True) if option in BLANKS]:
        raise DataError(f"The key has no answer for {listing(blank)}. Add it, or use --carry.")
    return {
        item: frozenset(map(token, option.split("|")))
        for item, option in zip(items, spelt, strict=True)
    }
