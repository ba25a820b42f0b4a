"""Brings a key that is given apart from the responses to one form: a row for each version.

The columns are the items' names, or a RangeIndex where the options only stand in order.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from personfit.core import DataError, listing
from personfit.core.names import in_series
from personfit.core.tables import plain_name
from personfit.reading.exports import is_version
from personfit.reading.files import is_path, naming_file, read_small_table

_OPTION = r"\w(?:\|\w)*"
_KEY_HEADERS = (
    "(answer|scoring)?key",
    "(correct|right)(answer|option|response)?",
    "answer|solution",
)
_ITEM_HEADERS = ("item(id|name|no|number)?", "question(id|no|number)?|name")


def read_key(value: Any) -> pd.DataFrame:
    """From a file, a string of options, a list, a mapping or a table."""
    if isinstance(value, Mapping) and all(np.ndim(cells) == 1 for cells in value.values()):
        value = pd.DataFrame(value)  # As a run's record holds a table.
    if isinstance(value, pd.DataFrame):
        return _from_table(value if isinstance(value.index, pd.RangeIndex) else value.reset_index())
    if isinstance(value, Mapping | pd.Series):
        return pd.Series(value, dtype=object).to_frame().T
    if not is_path(value):
        return _in_order(str(value) if isinstance(value, int) else value)
    if not os.path.exists(value) and (options := _spelt_out(os.fspath(value))):
        return _in_order(options)
    with naming_file(value):
        path = Path(value)
        options = _listed(path.read_text("utf-8-sig", "replace")) if path.is_file() else []
        return _in_order(options) if options else _from_table(read_small_table(path, "key"))


def _in_order(options: Iterable[object]) -> pd.DataFrame:
    return pd.DataFrame([list(options)], dtype=object)


def _spelt_out(typed: str) -> list[str]:
    """The options of one line: between commas, or else semicolons, or else spaces, or letters."""
    for separator in ",;":
        if separator in typed:
            return [cell.strip(' "') for cell in typed.strip().strip(separator).split(separator)]
    if not re.fullmatch(r"[\w|\s]+", typed):
        return []
    return words if len(words := typed.split()) > 1 else re.findall(_OPTION, typed)


def _listed(content: str) -> list[str]:
    """The options of a text file that holds nothing else: on one line, or one on each."""
    lines = [line.strip().strip('"') for line in content.splitlines() if line.strip()]
    if re.search(r"[\0\ufffd]", content) or not lines:
        return []
    if _header_among(lines[:1], _KEY_HEADERS) is not None or lines[0] == "x":  # R's header.
        del lines[0]
    if len(lines) == 1:
        return _spelt_out(lines[0])
    # Words, or a name such as q1 and its option, may also stand between spaces.
    tabular = re.search(r"[,;\t]", content) or all(re.match(r"\S*\d\S* ", s) for s in lines[1:])
    worded = all(len(line.split()) < 6 for line in lines) and any(" " in line for line in lines)
    return lines if not tabular and (worded or all(re.fullmatch(_OPTION, s) for s in lines)) else []


def _header_among(headers: Iterable[object], patterns: Iterable[str]) -> int | None:
    plain = list(map(plain_name, headers))
    matches = (i for p in patterns for i, name in enumerate(plain) if re.fullmatch(p, name))
    return next(matches, None)


def _from_table(table: pd.DataFrame) -> pd.DataFrame:
    headed = table.attrs.get("headed", True) and not isinstance(table.columns, pd.RangeIndex)
    table = table.rename(columns=str)
    names = list(table.columns)
    if len(names) == 1:
        return _in_order(table.iloc[:, 0])
    if len(names) > 3 and not headed:
        if len(table) == 1:
            return _in_order(table.iloc[0])
        return table.set_index(names[0]).set_axis(pd.RangeIndex(len(names) - 1), axis=1)
    key_at, item_at = _header_among(names, _KEY_HEADERS), _header_among(names, _ITEM_HEADERS)
    version_at = next((index for index, name in enumerate(names) if is_version(name)), None)
    if version_at is not None and item_at is None and len(names) == 2:
        options = [_spelt_out(str(cell)) for cell in table.iloc[:, 1 - version_at]]
        return pd.DataFrame(options, table.iloc[:, version_at], dtype=object)
    items_across = len(in_series(names, range(len(names)))) > 4 or version_at is not None
    if (items_across and key_at is None) or (len(table) == 1 and len(names) > 2):
        return table
    if item_at is None:
        item_at = min({*range(len(names))} - {key_at, version_at})
    if key_at is not None and version_at is not None:
        table = table.set_index([names[item_at], names[version_at]])[[names[key_at]]]
    else:
        table = table.set_index(names[item_at])
    if table.index.has_duplicates:
        raise DataError(f"The key has {listing(table.index[table.index.duplicated()])} twice.")
    if key_at is None and len(names) == 2 and re.fullmatch(_OPTION, names[1]) and headed:
        table = pd.concat([pd.DataFrame(names[1], names[:1], names[1:]), table])  # No header.
    if key_at is not None and version_at is not None:
        return table[names[key_at]].unstack().T
    return (table if key_at is None else table[[names[key_at]]]).T
