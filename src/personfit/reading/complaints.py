"""One error for all the cells that are no scores, with advice that is safe to follow."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from personfit.core import DataError, Fix, listing
from personfit.core.names import in_series, setting_aside
from personfit.core.tables import MOST_CATEGORIES, token
from personfit.reading.cells import UNKNOWN, CellScorer
from personfit.reading.recode import NO_ANSWER, canonical, mark

_RARE = 0.25  # Omissions seldom reach this share of the answers.
_FILL_IN = "with its score in place of each N, or NA for no answer"

Advice = tuple[str, Fix | None]


class Answers(NamedTuple):
    """One column's answers, and how often each was given."""

    known: Counter[str]
    unknown: Counter[str]
    where: str
    """The row of the first unknown one."""

    @classmethod
    def of(cls, counts: Counter[str], scorer: CellScorer, item: str, where: str) -> "Answers":
        answers = cls(Counter(), Counter(), where)
        for cell, count in counts.items():
            if scorer.stated(cell) != NO_ANSWER:
                tally = answers.unknown if scorer.code(cell, item) == UNKNOWN else answers.known
                tally[cell if mark(token(cell)) is None else canonical(cell)] += count
        return answers

    @property
    def imputed(self) -> bool:
        """Whether it has more fractions than an item can have, but mostly whole numbers."""
        whole = sum(count for cell, count in self.known.items() if cell.isdecimal())
        fractions = all(re.fullmatch(r"-?\d+\.\d+", cell) for cell in self.unknown)
        many = len(self.known) > MOST_CATEGORIES
        return many and fractions and 2 * whole > self.known.total() + self.unknown.total()


def complaint(
    names: Sequence[str],
    columns: Mapping[int, Answers],
    doubted: Collection[int],
    keyed: bool,
    name_items: bool = False,
) -> DataError:
    """`columns` are those taken for items. The `doubted` are none, whatever their cells hold."""
    spread = Counter(cell for answers in columns.values() for cell in answers.unknown)

    series = set(in_series(names, columns))

    def is_item(index: int) -> bool:
        known, unknown, _ = columns[index]
        shared = sum(n for cell, n in unknown.items() if spread[cell] > 2)
        lettered = index in series and all(len(cell) == 1 for cell in unknown)
        few = index not in doubted and len(known) + len(unknown) <= MOST_CATEGORIES
        return few and (lettered or known.total() + 2 * shared >= unknown.total())

    items = [index for index, answers in columns.items() if answers.imputed or is_item(index)]
    if others := [index for index in columns if index not in items]:
        first = columns[others[0]]
        values = listing(cell[:30] for cell in [*(first.unknown or first.known)][:2])
        verdict = "seem to be no items" if len(others) > 1 else "seems to be no item"
        advice, fix = setting_aside(names, others, items, name_items)
        named = listing((names[index] for index in others), 20)
        return DataError(f"{named} {verdict}, with values such as {values}. {advice}", fix)
    strange = {names[index]: columns[index] for index in items if columns[index].unknown}
    (name, first), *more = strange.items()
    message = f"Column {name!r} has {next(iter(first.unknown))[:40]!r} in {first.where}"
    if more:
        message += f", and there are such cells in {listing(other for other, _ in more)}"
    known = sum((columns[index].known for index in items), Counter[str]())
    return DataError(*_explained(message, list(strange.values()), known, keyed))


def _explained(message: str, columns: list[Answers], known: Counter[str], keyed: bool) -> Advice:
    if any(answers.imputed for answers in columns):
        fix = Fix(recode={"*.*": "NA"})
        return f"{message}. These fractions look imputed. To leave them out, use {fix}.", fix
    spellings: dict[str, str] = {}
    unknown: Counter[str] = Counter()
    for answers in columns:
        for cell, count in answers.unknown.items():
            unknown[spellings.setdefault(canonical(cell), cell)] += count
    cells = sorted(unknown)[: 2 * MOST_CATEGORIES]
    they = "it means" if len(cells) == 1 else "they all mean"
    no_answer = Fix(missing=cells)
    if keyed:
        return (
            f"{message}. That is unlike the options in the key. If {they} no answer, use "
            f"{no_answer}; for wrong answers, {_recode(dict.fromkeys(cells, 0))}."
        ), no_answer
    marks = {cell: value for cell in cells if (value := mark(token(cell))) is not None}
    if len(marks) == len(cells) and max(marks.values()) < 0:
        ways = _below_zero(unknown, marks, known)
        advice = " ".join(f"If {cause}, use {fix}." for cause, fix in ways.items())
        return f"{message}. Scores start at 0. {advice}", next(iter(ways.values()))
    message += ". That is no score."
    template = f"{_recode(dict.fromkeys(cells, 'N'))}, {_FILL_IN}"
    # What many persons gave, or what has a number in it, is an answer.
    rare = unknown.total() < _RARE * known.total() or len(columns) == 1
    if marks or (rare and len(cells) < 4 and not re.search(r"(?<!/)\d", "".join(cells))):
        return f"{message} If {they} no answer, use {no_answer}; otherwise {template}.", no_answer
    if "+" in cells:
        cells.append("-")
    template = f"{_recode(dict.fromkeys(cells, 'N'))}, {_FILL_IN}"
    if all(len(cell) == 1 for cell in cells):
        return f"{message} For chosen options, give the `key`; for ratings, use {template}.", None
    digits = [int(ns[0]) for cell in cells if len(ns := re.findall(r"\d+", cell)) == 1]
    scores = None
    if len(set(digits)) == len(cells) and max(digits) < MOST_CATEGORIES:
        scores = _recode(dict(zip(cells, digits, strict=True)))
    advice = f"For ratings, use {scores or template}; for chosen options, give the `key`."
    return f"{message} {advice}", scores


def _below_zero(
    unknown: Counter[str], marks: Mapping[str, float], known: Counter[str]
) -> dict[str, Fix]:
    """What a negative number may be, the likeliest first, and the fix for each."""
    scores = {value for cell in known if (value := mark(cell)) is not None}
    scale = sorted(scores | {*marks.values()})
    lowest, highest = scale[0], scale[-1]
    whole = all(value.is_integer() for value in marks.values())
    two_sided = lowest == -highest and len(marks) > 1
    rare = unknown.total() < (known["0"] or _RARE * known.total())
    ways = {}
    if whole and not two_sided and (rare or -lowest > highest):
        ways["it means no answer"] = Fix(missing=list(marks))
    if not two_sided and (not whole or -lowest <= highest):
        ways["it marks a wrong answer"] = _recode(dict.fromkeys(marks, 0))
    if two_sided or (whole and -lowest <= highest and {0, 1} <= scores):
        shifted = {f"{value:g}": f"{value - lowest:g}" for value in scale}
        ways["the scale runs below 0"] = _recode(shifted)
    return ways


def _recode(scores: Mapping[str, object]) -> Fix:
    return Fix(recode={re.sub(r"([*?])", r"\\\1", cell): score for cell, score in scores.items()})
