"""Answer patterns from outside the test, such as a leaked key, laid out like the responses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import MISSING, AnswerPatterns, Codes, DataError, listing, suggestion
from personfit.core.tables import from_frame, text
from personfit.reading.align import locate, named_id
from personfit.reading.cells import UNKNOWN, CellScorer, values_in
from personfit.reading.columns import require_unique
from personfit.reading.dataset import Dataset
from personfit.reading.exports import column_names
from personfit.reading.files import is_path, naming_file, read_small_table
from personfit.reading.recode import canonical

_LONGEST_OPTION = 2
"""In characters. A column with only longer entries holds remarks."""
_MISSPELT = 0.75
"""A header that is so like an item's name was meant for it, and names no pattern."""


def read_patterns(given: Any, dataset: Dataset) -> AnswerPatterns:
    """From a file, a DataFrame, an array, or one pattern as a Series or a mapping."""
    if isinstance(given, AnswerPatterns):
        return given
    assert dataset.scorer is not None
    items = dataset.responses.names
    with naming_file(given):
        labels, table, columns = _parts(_as_frame(given, items), dataset)
        scorer = deepcopy(dataset.scorer)
        values = set().union(*(values_in(table[index]) for index in columns.values()))
        # Beside a key, a table of only 0 and 1 holds scores, unless these could be options.
        if scorer.key and values <= {"0", "1"} and not values <= scorer.options:
            scorer = attrs.evolve(scorer, key=None)
        scorer = attrs.evolve(scorer, omits=None)
        codes = np.full((len(labels), len(items)), MISSING, np.int8)
        options = np.full(codes.shape, np.nan) if scorer.key else None
        spelt = np.full(codes.shape, "", object)
        as_read = dataset.names_as_read or items
        for item, index in columns.items():
            if item >= len(as_read):  # A baseline's item that this batch lacks.
                continue
            provisional, numbers = scorer.read(table[index], as_read[item])
            codes[:, item] = _final(provisional, scorer, dataset, item, as_read[item])
            spelt[:, item] = text(table[index]).to_pylist()
            if options is not None:
                options[:, item] = numbers
        for row, item in np.argwhere(codes == UNKNOWN)[:1]:
            keyless = "" if dataset.scorer.key else " Options need the responses' `key`."
            raise DataError(
                f"{labels[row]!r} has {spelt[row, item]!r} for {items[item]!r}, which is unlike "
                f"the answers in the responses. Leave it blank for no answer.{keyless}"
            )
        if empty := [label for label, row in zip(labels, codes, strict=True) if row.max() < 0]:
            raise DataError(f"{listing(empty)} has no answers. Remove that row.")
        return AnswerPatterns(labels, list(items), codes, options, spelt.tolist())


def _final(provisional: Codes, scorer: CellScorer, dataset: Dataset, item: int, name: str) -> Codes:
    """The responses' own codes, which follow from all the marks or categories that they have."""
    if dataset.unordered:
        labels = dataset.options[dataset.responses.names[item]]
        by_label = {canonical(label): code for code, label in labels.items()}
        final = {k: by_label.get(canonical(v), UNKNOWN) for k, v in scorer.spellings[name].items()}
    else:
        marks = {code: part for part, code in scorer.fractions[name].items()}
        scale = dataset.marks.get(item, range(max(dataset.responses.counts.shape[1], 2)))
        ranks = {mark: rank for rank, mark in enumerate(scale)}
        final = {k: ranks.get(marks.get(k, k), UNKNOWN) for k in provisional.tolist()}
    return np.array([k if k < 0 else final[k] for k in provisional.tolist()], np.int8)


def _as_frame(given: Any, items: Sequence[str]) -> pd.DataFrame:
    """With a row for each pattern."""
    if is_path(given):
        frame = read_small_table(Path(given), "key")
    else:
        if isinstance(given, Mapping) and all(np.ndim(each) == 0 for each in given.values()):
            given = pd.Series(given)
        try:
            frame = pd.DataFrame(given)
        except (TypeError, ValueError) as error:
            raise DataError(f"The patterns of answers are no file or table: {error}") from error
    if frame.empty:
        raise DataError("It has no patterns of answers. Give a row for each, below a header.")

    def are_items(labels: Any) -> bool:
        return bool((locate(items, list(map(str, labels))) >= 0).any())

    if isinstance(frame.columns, pd.RangeIndex) and isinstance(frame.index, pd.RangeIndex):
        frame = frame.T if frame.shape[1] == 1 else frame
        if frame.shape[1] != len(items):
            raise DataError(
                f"Patterns without item names need an entry for each of the {len(items)} items, "
                f"not {frame.shape[1]}."
            )
        return frame.set_axis(list(items), axis=1)
    headed = frame.attrs.get("headed", True) and not isinstance(frame.columns, pd.RangeIndex)
    if headed and are_items(frame.columns):
        return frame
    # A key has its items down the side.
    if isinstance(frame.index, pd.RangeIndex) and are_items(frame.iloc[:, 0]):
        names = frame.columns[1:] if headed else None
        return pd.DataFrame(frame.iloc[:, 1:].to_numpy().T, names, list(frame.iloc[:, 0]))
    return frame.T if are_items(frame.index) else frame


def _parts(frame: pd.DataFrame, dataset: Dataset) -> tuple[list[str], pa.Table, dict[int, int]]:
    """The patterns' names, the table, and the column of each item that it covers."""
    table, items = from_frame(frame), dataset.responses.names
    names = column_names(table)
    places = locate(items, names)
    if dataset.named and not frame.attrs.get("headed", True):
        raise DataError("Items match by name, so it needs a header like that of the responses.")
    columns = {item: index for item, index in enumerate(places.tolist()) if index >= 0}
    if not columns:
        raise DataError(f"None of its columns is an item, such as {listing(items, 3)}.")
    require_unique(names, columns.values())
    spare = [index for index in range(len(names)) if index not in places]
    answers = set().union(*(values_in(table[index]) for index in columns.values()))
    # What stands before the first item describes the pattern, as a model and its run do.
    leading = [index for index in spare if index < min(columns.values())]
    named = named_id(names, taken=set(columns.values()))
    lacking = [name for item, name in enumerate(items) if item not in columns]
    naming = [
        index
        for index in dict.fromkeys([*leading, *spare[:1]] if named is None else [named, *leading])
        if not get_close_matches(names[index], lacking, 1, _MISSPELT)
    ]
    spare = [index for index in spare if index not in naming]
    parts = [text(table[index]).to_pylist() for index in naming]
    if not isinstance(frame.index, pd.RangeIndex):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        parts = [*(list(map(str, level)) for level in levels), *parts]
    if len(parts) > 1 and all(map(str.isdigit, parts[0])):  # Such as the rows of a larger table.
        del parts[0]
    labels = _names(parts or [[""] * len(frame)])
    header = {name for table in dataset.inputs for name in table.header}
    # Where every item has its column, the others are a bank's items that this form lacks.
    for index in spare if lacking else ():
        # A column of remarks does no harm, but one of answers is a misspelt item's.
        answered = any(len(v) <= _LONGEST_OPTION or v in answers for v in values_in(table[index]))
        if answered and (name := names[index]) not in header:
            raise DataError(f"There is no item {listing([name])}. {suggestion(name, items)}")
    return labels, table, columns


def _names(columns: Sequence[Sequence[str]]) -> list[str]:
    """From as many of the columns as tell the rows apart. Rows still alike are numbered."""
    for count in range(1, len(columns) + 1):
        names = [" ".join(filter(None, row)) for row in zip(*columns[:count], strict=True)]
        if len(set(names)) == len(names):
            break
    counts, met = Counter(names), Counter[str]()
    for row, name in enumerate(names):
        if counts[name] > 1 or not name:
            met[name] += 1
            names[row] = f"{name or 'source'} {met[name]}"
    return names
