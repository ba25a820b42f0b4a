"""Finds the id, the item, the score and the wave in a table with one row for each answer."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from personfit.core import DataError, Fix, Ints, listing
from personfit.core.names import in_series
from personfit.core.tables import MOST_CATEGORIES, plain_name
from personfit.options.source import Source
from personfit.reading.align import named_id
from personfit.reading.cells import distinct, values_in

_ITEM = re.compile(r"(item|question|problem|task)(id|name|no|nr|number|code|label)?|qid|variable")
_SCORE = re.compile(r"(item)?(scored?|points|marks?)|(is)?correct|scoredresponse|accuracy|outcome")
_ANSWER = re.compile(r"resp|(raw)?(response|answer)|option|choice|selected|value|rating|result")
_WAVE = re.compile(r"(wave|occasion|time(point)?|session|visit|administration|year)(id|no|number)?")
_TIME = re.compile(
    r"rt|.*(time|duration|latency)(spent|taken)?(in)?(m?s|secs?|seconds)?|seconds|rt(m?s|sec)"
)
_COUNTER = re.compile(r".*(no|nr|num|number|index)|trial|position|order|seq.*")
_MOST_WAVES = 50  # A column with more values is a time stamp rather than a sitting.
_MOST_NUMBERED = 4  # A table with more columns such as q1 and q2 is wide.
_MOST_UNNAMED = 6  # Among more columns, two may tell all rows apart by chance.
_FEWEST_ROWS, _FEWEST_REPEATS = 20, 3  # Less is no evidence of a shape.


def id_and_item(table: pa.Table, names: list[str], source: Source) -> tuple[int, int] | None:
    """Their positions, if the table has one row for each answer: by its names or by its shape."""
    plain = list(map(plain_name, names))
    usual = "item" in plain and bool({"resp", "response"} & {*plain})
    if not usual and len(in_series(names, range(len(names)))) > _MOST_NUMBERED:
        return None
    id_at = named_id(names, source.id_column)
    items = [i for i, name in enumerate(plain) if _ITEM.fullmatch(name) and i != id_at]
    scored = any(_SCORE.fullmatch(name) or _ANSWER.fullmatch(name) for name in plain)
    if id_at is not None and items and (scored or len(names) < 5 or _repeats(table[id_at])):
        return id_at, plain.index("item") if "item" in plain else _item_among(table, names, items)
    # Several named columns, or a pattern of them, are the items of a wide table.
    if len(source.item_columns) > (named_score(names, source) is not None):
        return None
    if id_at is None and not items and len(names) > _MOST_UNNAMED:
        return None
    pairs = _unique_pairs(table, names, [id_at] if id_at is not None else items)
    if id_at is not None:
        partners = [index for pair in pairs for index in pair if index != id_at]
        return (id_at, _item_among(table, names, partners)) if partners else None
    if not pairs:
        return None
    others = {index for pair in pairs for index in pair} - {*items}
    if items and len(others) == 1:
        return others.pop(), _item_among(table, names, items)
    raise DataError(
        f"It seems to have one row for each answer, as {listing(names[i] for i in pairs[0])} "
        "together tell the rows apart. Name the column of persons with `id_column`, or call the "
        "columns id, item and resp."
    )


def _repeats(column: Any) -> bool:
    spellings, cells = distinct(column)
    return len(cells) >= max(_FEWEST_ROWS, _FEWEST_REPEATS * len(spellings))


def _unique_pairs(table: pa.Table, names: list[str], known: list[int]) -> list[tuple[int, int]]:
    """Pairs of columns that both repeat but tell the rows apart, with one of `known` if any."""
    if known and not any(_repeats(table[index]) for index in known):
        return []
    repeating = {
        index: distinct(table[index])[1]
        for index, name in enumerate(names)
        if _repeats(table[index]) and not (is_wave(name) or _TIME.fullmatch(plain_name(name)))
    }
    return [
        (one, other)
        for one, other in combinations(repeating, 2)
        if not known or one in known or other in known
        if combined(repeating[one], repeating[other]).max() + 1 > 0.98 * len(table)
    ]


def _item_among(table: pa.Table, names: list[str], candidates: list[int]) -> int:
    """The first, if it settles the others. Where the order is shuffled, a counter does not."""
    cells = {index: distinct(table[index])[1] for index in candidates}
    unnumbered = [i for i in candidates if not _COUNTER.fullmatch(plain_name(names[i]))]
    for group in (candidates, unnumbered):
        for index in group:
            if all(follows(cells[other], cells[index]) for other in group):
                return index
    raise DataError(
        f"It has one row for each answer. Which of {listing(names[i] for i in candidates)} names "
        "the item? Call it 'item'."
    )


def named_score(names: list[str], source: Source) -> int | None:
    """Here `item_columns` may name the column of scores, as well as items."""
    asked = {name.casefold() for name in source.item_columns}
    return next((index for index, name in enumerate(names) if name.casefold() in asked), None)


def score_column(
    table: pa.Table, names: list[str], free: Sequence[int], rows: Ints, items: Ints, keyed: bool
) -> int:
    """Beside the chosen option, the score that follows from it. With a key, the option."""
    scores, answers = (
        [i for i in free if kind.fullmatch(plain_name(names[i]))] for kind in (_SCORE, _ANSWER)
    )
    if len(named := scores + answers) == 1:
        return named[0]
    cells = {index: distinct(table[index])[1] for index in named or free}
    # A person's total and an item's maximum have such names too.
    varying = [i for i in cells if not (follows(cells[i], rows) or follows(cells[i], items))]
    scores, answers = ([i for i in group if i in varying] for group in (scores, answers))
    if not named:
        answers = [index for index in varying if len(values_in(table[index])) <= MOST_CATEGORIES]
    if len(answers) > 1:  # As in the Item Response Warehouse, `resp` may be the option's score.
        scores += [index for index in answers if plain_name(names[index]) == "resp"]
        answers = [index for index in answers if index not in scores]
    if len(scores) > 1 and all(follows(cells[index], cells[scores[0]]) for index in scores):
        scores = scores[:1]
    if len(answers) == 1 and (keyed or not scores):
        return answers[0]
    if len(scores) == 1 and not (keyed and answers):
        explained = all(follows(cells[scores[0]], items, cells[index]) for index in answers)
        if explained or plain_name(names[scores[0]]) == "resp":
            return scores[0]
    choices = [Fix(item_columns=[names[index]]) for index in scores + answers or named or free]
    if not choices:
        raise DataError("It has one row for each answer, but no column of scores.")
    raise DataError(
        f"It has one row for each answer. Which column holds the scores? Use "
        f"{' or '.join(map(str, choices[:5]))}. If each row is a person, name all the items."
    )


def follows(cells: Ints, *others: Ints) -> bool:
    """Whether rows that agree in the `others` always agree in `cells`."""
    groups = combined(*others)
    one_each = np.zeros(int(groups.max()) + 1, cells.dtype)
    one_each[groups] = cells
    return bool((one_each[groups] == cells).all())


def combined(first: Ints, *others: Ints) -> Ints:
    """A number for each combination of values, in order of first appearance."""
    for other in others:
        pairs = first.astype(np.int64) * (int(other.max()) + 1) + other
        first = pa.array(pairs).dictionary_encode().indices.to_numpy()
    return first


def wave_column(
    table: pa.Table,
    names: list[str],
    free: Sequence[int],
    carried: Collection[int],
    pairs: Ints,
    problem: str,
) -> int:
    """The column that tells repeated pairs of id and item apart. `problem` names such a pair."""

    def separates(column: Any) -> bool:
        spellings, cells = distinct(column)
        return len(spellings) <= _MOST_WAVES and combined(pairs, cells).max() + 1 == len(pairs)

    able = [index for index in free if separates(table[index])]
    # With a few repeats, nearly any column tells them apart by chance.
    many = pairs.max() + 1 < 0.9 * len(pairs)
    for index in able:
        if index in carried or (many and is_wave(names[index])):
            return index
    if not (able := [index for index in able if many or is_wave(names[index])]):
        raise DataError(f"{problem} Keep one answer.")
    fix = Fix(carry=[names[able[0]]])
    raise DataError(
        f"{problem} The rows differ in {listing(names[index] for index in able)}. To analyse each "
        f"sitting apart, use {fix}; otherwise keep one answer.",
        fix,
    )


def is_wave(name: str) -> bool:
    return bool(_WAVE.fullmatch(plain_name(name)))


def is_time(name: str, column: Any) -> bool:
    """Whether a column that has no other role looks like response times."""
    if not _TIME.fullmatch(plain_name(name)):
        return False
    spellings = distinct(column.slice(0, 1000))[0]
    numbers = [spelt for spelt in spellings if re.fullmatch(r"[\d.,:]+", spelt)]
    return len(numbers) > max(3, len(spellings) / 2)
