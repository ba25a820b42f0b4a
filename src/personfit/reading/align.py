"""Finds ids in a table, and matches persons and items between tables.

Labels match exactly first. Those that are left match in a plain spelling, provided that only one
could be meant.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from personfit.core import DataError, Ints, listing
from personfit.core.names import common_start, positions_in, shape
from personfit.core.tables import plain_name
from personfit.reading.cells import values_in

T = TypeVar("T")
Spelling = Callable[[str], str]

_PERSON = "person|student|candidate|examinee|respondent|subject|participant|pupil|case|user|player"
_ID_NAMES = ("id", rf"({_PERSON})(id|no|nr|number|code)?|id({_PERSON})")
# These count only if nearly every row has a value of its own.
_OTHER_ID_NAMES = (
    r"(response|record|learner|taker|testtaker|subj|stud?|cntstu|cand|sisuser|login|[psu])id"
    r"|id(stud|number)|(roll|registration|matriculation)(no|number)|matrikelnummer",
    "e?mail(address)?|username|login",
    "indexlevel0",
)
_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0*)?")


def plain_id(label: str) -> str:
    """What a spreadsheet or a typist leaves of an id: 007 and 7.0 are 7, and C7 is c7."""
    spelt = label.strip().lower()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(spelt)) else spelt


def plain_item(name: str) -> str:
    """What is left of an item's name after R has made `X1.a` of `1 a`."""
    spelt = plain_id(unicodedata.normalize("NFKC", name).casefold())
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"^x(?=[\d.])", "", spelt))) or spelt


def respellings(
    given: Iterable[str], wanted: Iterable[str], plain: Spelling = plain_item
) -> dict[str, str]:
    """For each of `given` that is not among `wanted`: the one of those that it alone could mean."""
    theirs, ours = dict.fromkeys(given), dict.fromkeys(wanted)
    if ours.keys() <= theirs.keys():
        return {}
    alike = defaultdict(list)
    for label in theirs | ours:
        alike[plain(label)].append(label)
    pairs = (labels for labels in alike.values() if len(labels) == 2)
    return {old: new for old, new in pairs if old not in ours and new not in theirs}


def locate(wanted: Sequence[str], given: Sequence[str], plain: Spelling = plain_item) -> Ints:
    """Where each of `wanted` stands among `given`, or -1."""
    spelling = respellings(given, wanted, plain)
    places = {spelling.get(label, label): index for index, label in enumerate(given)}
    return np.array([places.get(label, -1) for label in wanted], int)


def named_id(
    names: Sequence[str],
    id_column: str | None = None,
    table: pa.Table | None = None,
    taken: Collection[int] = (),
) -> int | None:
    """The column that the user names, or one with a usual name. Long files give no `table`."""
    if id_column is not None:
        return positions_in(names, [id_column], "column")[0]
    plain = {index: plain_name(name) for index, name in enumerate(names) if index not in taken}
    for pattern in (*_ID_NAMES, *_OTHER_ID_NAMES):
        for index in (index for index, name in plain.items() if re.fullmatch(pattern, name)):
            if pattern in _ID_NAMES or table is None:
                return index
            if len(values_in(table[index])) > 0.8 * len(table):
                return index
    return None


def column_holding(
    columns: Mapping[T, Sequence[str]], labels: Sequence[str], plain: Spelling, least: float = 0.5
) -> T | None:
    """The column that holds most of these ids or items, and `least` of them, under any header."""
    shares = {
        name: float(np.mean(locate(labels, cells, plain) >= 0)) for name, cells in columns.items()
    }
    holding = [name for name in columns if shares[name] >= max(*shares.values(), least)]
    # Row numbers may also look like the labels.
    holding = [name for name in holding if not counts_rows(columns[name])] or holding
    if len({tuple(columns[name]) for name in holding}) > 1:
        noun, header = ("ids", "id") if plain is plain_id else ("items' names", "item")
        raise DataError(f"Which of {listing(holding)} holds the {noun}? Call it {header!r}.")
    return holding[0] if holding else None


def counts_rows(labels: Iterable[object]) -> bool:
    """Whether these are the row numbers that R and pandas give to a table without names."""
    spelt = list(map(str, labels))
    return any(all(label == str(n) for n, label in enumerate(spelt, first)) for first in (0, 1))


def rows_by_id(
    ids: "pd.Index[Any]", given: "pd.Index[Any]", noun: str, may_lack: bool = False
) -> Ints:
    """Where each person stands in another table, whose rows have the ids `given`.

    With `may_lack`, up to half of them need not be there, and get -1.
    """
    if given.equals(ids):
        return np.arange(len(ids))
    ours, theirs = list(map(str, ids.tolist())), list(map(str, given.tolist()))
    spelling, persons = respellings(theirs, ours, plain_id), set(ours)
    theirs = [spelling.get(label, label) for label in theirs]
    # Rows that are nobody's, such as further headers, may well share their label.
    known = [row for row, label in enumerate(theirs) if label in persons]
    if (labels := [theirs[row] for row in known]) == ours:
        return np.array(known)
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise DataError(f"The id {listing(twice)} has two {noun}.")
    places = dict(zip(labels, known, strict=True))
    lacking = [label for label in ours if label not in places]
    if len(lacking) > (len(ours) / 2 if may_lack else 0):
        message = (
            f"There are {len(ours):,} persons but {len(theirs):,} {noun}, and none for the id "
            f"{listing(lacking)}. They match by id."
        )
        if spare := [label for label in theirs if label not in persons]:
            message += f" Ids that are nobody's: {listing(spare, 3)}."
        raise DataError(message)
    return np.array([places.get(label, -1) for label in ours])


def item_matches(items: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, Ints]]:
    """Each way to find the items among `names`, the surest first, with -1 for those not there.

    The ways are by name, by name with one prefix or suffix, as in rt_q7, and by number, as in t07.
    Each comes with the words that its columns add to the items' names.
    """
    yield "", locate(items, names)
    folded = _places(name.casefold() for name in names)
    whole, numbers = [item.casefold() for item in items], list(map(numbers_in, items))
    by_number = len(set(numbers)) == len(items)
    for parts in (whole,) if by_number else (whole, _distinct_parts(whole)):
        for before, after in _affixes(parts, folded):
            yield f"{before} {after}", np.array([folded.get(before + p + after, -1) for p in parts])
    if by_number:
        numbered = _places((shape(name.casefold()), numbers_in(name)) for name in names)
        for stem in dict.fromkeys(stem for stem, number in numbered if number):
            yield stem, np.array([numbered.get((stem, number), -1) for number in numbers])


def numbers_in(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", name)))


def _distinct_parts(names: Sequence[str]) -> list[str]:
    """Names without what they all start and end with, so that age_score meets age_rt."""
    first = len(common_start(names))
    last = len(common_start(name[first:][::-1] for name in names))
    return [name[first : len(name) - last] for name in names]


def _places(keys: Iterable[Any]) -> dict[Any, int]:
    """The position of each key that comes only once."""
    counts = Counter(keys := list(keys))
    return {key: index for index, key in enumerate(keys) if counts[key] == 1}


def _affixes(items: Sequence[str], names: Iterable[str]) -> list[tuple[str, str]]:
    # The first item alone may be one that has no column. q10 is not q1 with a suffix.
    boundary = r"(?:(?<!\d)|(?!\d))"
    patterns = [boundary + re.escape(item) + boundary for item in (items[0], items[-1])]
    affixes = (
        (name[: match.start()], name[match.end() :])
        for name in names
        for pattern in patterns
        for match in re.finditer(pattern, name)
    )
    return list(dict.fromkeys(affixes))
