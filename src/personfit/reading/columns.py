"""Decides which columns of a wide table are the id, the items, and carried along."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from personfit.core import DataError, Fix, listing
from personfit.core.names import in_series, included_and_excluded, likely_items, select, shorthand
from personfit.core.tables import MOST_CATEGORIES, Origin, check_width, token
from personfit.options.source import Source
from personfit.reading import exports
from personfit.reading.align import named_id
from personfit.reading.cells import CellScorer, tally, values_in
from personfit.reading.keys import AnswerKey
from personfit.reading.recode import NO_ANSWER


class Roles(NamedTuple):
    """Positions of columns."""

    id: int | None
    items: list[int]
    carried: list[int]
    guessed: list[int]
    """Those of the carried that the user did not name."""
    stated: bool
    """Whether the user, the key or the headers say which columns are items."""


def require_unique(names: Sequence[str], used: Iterable[int | None]) -> None:
    counts = Counter(names)
    if repeated := {names[i] for i in used if i is not None and counts[names[i]] > 1} - {""}:
        raise DataError(
            f"The column {listing(sorted(repeated))} appears twice. Rename or remove one."
        )


def find_id(table: pa.Table, names: list[str], source: Source, guess: bool) -> int | None:
    """The named column, one with a usual name or, with `guess`, a first column of labels."""
    items, _ = included_and_excluded(names, source.item_columns)
    named = named_id(names, source.id_column, table, set(items))
    if named is not None or not guess:
        return named
    first = next((i for i, name in enumerate(names) if name or values_in(table[i])), None)
    if first is None or first in (*items, *select(names, source.carry)):
        return None
    values = values_in(table[first]) - {token(code) for code in source.missing}
    many = len(values) > MOST_CATEGORIES
    varied = many or len(values) > 0.8 * len(table)
    labels = many or any(len(value) > 2 for value in values) or 5 < len(table) == len(values)
    stored_index = names[0] in Origin.of(table).labels
    return first if not names[first] or (varied and (labels or stored_index)) else None


def stated_roles(
    table: pa.Table, names: list[str], id_at: int | None, source: Source, key: AnswerKey | None
) -> Roles:
    """What the options and the headers say. Unless `stated`, the items are only candidates."""
    carried = select(names, source.carry)
    asked, excluded = included_and_excluded(names, source.item_columns)
    taken = {id_at, *carried, *excluded, *(key.columns if key else ())}
    if not any(map(exports.is_display_order, source.item_columns)):
        taken |= {index for index, name in enumerate(names) if exports.is_display_order(name)}
    free = [index for index in range(len(names)) if index not in taken]
    labels = Origin.of(table).labels
    describing = [i for i in free if names[i] in labels or exports.is_version(names[i])]
    free = [index for index in free if index not in describing]
    if asked:
        answers = set() if key else exports.answer_columns(names)
        items = [i for i in asked if i not in taken and (i not in answers or i + 1 not in asked)]
    else:
        items = [] if key else exports.stated_scores(table, names, free)
    guessed = [i for i in describing if i not in items and not names[i].startswith("__index_level")]
    stated = bool(asked or items)
    return Roles(id_at, items if stated else free, carried, guessed, stated)


def assign_roles(
    table: pa.Table, names: list[str], roles: Roles, key: AnswerKey | None, scorer: CellScorer
) -> Roles:
    """Complete the `stated_roles`, from the first batch of persons."""
    items, guessed, carried = roles.items, roles.guessed, roles.carried + roles.guessed
    if not roles.stated:
        for index in items:
            if index and not names[index] and values_in(table[index]):
                raise DataError(f"Column {index + 1} has values but no name. Give it a header.")
        free = [index for index in items if names[index]]
        items = key.items_among(table, names, free) if key else _scored(table, names, free, scorer)
        guessed = sorted({*free, *guessed} - {*items})
        carried = sorted(roles.carried + guessed)
    if not items:
        raise DataError(
            "No column holds item scores. Name the items with `item_columns`, and give a `key` or "
            "`recode` for answers that are no numbers."
        )
    check_width(len(items), "items")
    require_unique(names, [roles.id, *items, *carried])
    return Roles(roles.id, items, carried, guessed, stated=roles.stated or key is not None)


def bookkeeping(names: Sequence[str], columns: Sequence[int]) -> list[int]:
    """Totals and the like. Where items are named by words, one may well be called `progress`."""
    numbered = len(in_series(names, columns)) > 2
    return [index for index in columns if numbered and exports.is_bookkeeping(names[index])]


def _scored(table: pa.Table, names: list[str], free: list[int], scorer: CellScorer) -> list[int]:
    """The columns of numbers. Where words outnumber them, those too, for the error to name."""
    _refuse_key_columns(names, free)
    words = {index: spelt for index in free if (spelt := _words(table[index], scorer))}
    constant = [index for index in bookkeeping(names, free) if len(values_in(table[index])) < 2]
    numeric = [index for index in free if index not in words and index not in constant]
    spread = Counter(word for spelt in words.values() for word in spelt)
    series = in_series(names, words) if scorer.unordered else []
    worded = [
        index
        for index, spelt in words.items()
        if len(spelt) <= MOST_CATEGORIES
        and (index in series or max(map(spread.__getitem__, spelt)) > 2)
    ]
    if len(worded) <= max(2, len(numeric)):
        return numeric
    if scores := in_series(names, numeric):
        fix = Fix(item_columns=shorthand(names, likely_items(names, scores)))
        raise DataError(
            f"The columns {listing((names[i] for i in worded), 3)} hold text, and "
            f"{listing((names[i] for i in scores), 3)} numbers. If the numbers are the scores, "
            f"use {fix}. To score the text, name those columns instead, and add `key` or `recode`.",
            fix,
        )
    return sorted(numeric + worded)


def _refuse_key_columns(names: list[str], free: Collection[int]) -> None:
    """Columns such as `Right answer 1` stand beside the answers, and none holds the scores."""
    sets = exports.alike_columns(names, free)
    keys = [name for name in sets if re.search("(right|correct)(ans|resp|opt)|key|solution", name)]
    if len(keys) != 1 or any(re.search("point|score|mark", name) for name in sets):
        return
    key = sets.pop(keys[0])
    answers = [name for name, columns in sets.items() if len(columns) == len(key)]
    answers = [name for name in answers if re.search("resp|answer", name)] or answers
    if len(answers) == 1 and len(pattern := shorthand(names, key)) == 1:
        fix = Fix(item_columns=shorthand(names, sets[answers[0]]), key=pattern[0])
        raise DataError(
            f"The columns {listing((names[i] for i in key), 2)} seem to hold the key. If so, use "
            f"{fix}. Otherwise name the items with `item_columns`.",
            fix,
        )


def _words(column: pa.ChunkedArray, scorer: CellScorer) -> set[str]:
    """A column's text, if most filled cells are no numbers. A few among scores are errors."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return set()
    counts = {cell: n for cell, n in tally(column).items() if scorer.stated(cell) != NO_ANSWER}
    words = {cell for cell in counts if not scorer.is_numeric(cell)}
    scored = len(counts) < 8 and any(
        token(cell) in ("0", "1") or scorer.stated(cell) is not None for cell in counts
    )
    mostly = 2 * sum(counts[word] for word in words) > sum(counts.values())
    return set(map(token, words)) if mostly and not scored else set()
