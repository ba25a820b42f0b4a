"""A closer look at one person's answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit import core
from personfit.analysis.data import AnalysisData
from personfit.analysis.downweighting import downweighted_move
from personfit.analysis.explanations import Account, explanations
from personfit.analysis.flagging import Ground
from personfit.analysis.wording import VERDICT_COLUMNS, ordinary, verdict
from personfit.core import (
    POSITION,
    SURPRISING_Z,
    Block,
    DataError,
    Fix,
    Floats,
    Ints,
    PackedRows,
    ProfileTraits,
    SettingsError,
)
from personfit.core.data.packed import CHUNK_ROWS
from personfit.output.page import notebook_frame

_MOST_BINS = 6
_ANSWER_COLUMNS = (
    "item",
    "position",
    "difficulty",
    "answer",
    "probability",
    "residual",
    "expected",
    "in_words",
)


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Case:
    """What `result.case` returns: one person against the model, at their MAP ability.

    Printing it gives the verdict and its reasons in words. A notebook shows the person's page.

    Attributes
    ----------
    id, row
        The person's id, and their row of `persons`.
    flag, strength, pattern, p_value, status
        As in that row.
    theta, theta_se : float
        The ability and its standard error.
    answers : DataFrame
        By item, in the order met: the answer, its probability and its standardised residual.
    surprising : DataFrame
        The answers whose residual is beyond ±2, the least likely first.
    response_function : DataFrame
        For items from easy to hard: the share of points earned, expected, and its 95% band.
    theta_downweighted : float
        The ability when a surprising answer with the residual z counts (2/z)². Each item's term is
        centred, so that honest examinees do not move on average.
    usual_downweighted : tuple of float
        Where that lies for 95% of 400 simulated honest examinees with this ability and these items.
    explanation : list
        The paragraphs, tables and charts of the evidence.
    """

    id: Any
    row: Mapping[Any, Any]
    """The person's row of `persons`."""
    verdict: str
    profile: ProfileTraits
    accounts: Sequence[Account] = ()
    """The evidence of each test that flags this person, the strongest first."""
    background: Sequence[object] = ()
    """What the other extensions say of this person: paragraphs, tables and charts."""
    block: Block | None = None
    """None for a person with no answers."""
    theta: float = np.nan
    theta_se: float = np.nan
    by_answer: Mapping[str, Any]
    by_bin: Mapping[str, Floats] = attrs.field(factory=dict)
    """The columns of `answers` and `response_function`. Hundreds of DataFrames slow a report."""
    abilities: Mapping[str, float] = attrs.field(factory=dict)
    """By scale, where there are several. `theta` is then their mean."""
    page: Callable[[], str] | None = None
    """Makes this person's page, for a notebook."""

    @property
    def flag(self) -> bool:
        return bool(self.row["flag"])

    @property
    def p_value(self) -> float:
        return float(self.row["p_value"])

    @property
    def status(self) -> str:
        return str(self.row["status"])

    @property
    def pattern(self) -> str:
        return str(self.row["pattern"])

    @property
    def strength(self) -> str:
        return str(self.row["strength"])

    @property
    def explanation(self) -> list[object]:
        """All that the tests and extensions say of this person, the evidence first."""
        return [*(part for account in self.accounts for part in account.parts), *self.background]

    @property
    def rests_on_surprises(self) -> bool:
        """Whether the surprising answers are the best account, as no test gives one of its own."""
        return not any(account.parts for account in self.accounts)

    @property
    def theta_downweighted(self) -> float:
        """The ability when the surprising answers count less."""
        return self._downweighted[0]

    @property
    def usual_downweighted(self) -> tuple[float, float]:
        """Where that lies for 95% of the honest examinees with this ability and these items."""
        return self._downweighted[1], self._downweighted[2]

    @cached_property
    def _downweighted(self) -> list[float]:
        if self.block is None or self.abilities:
            return [np.nan] * 3
        return [float(self.theta + move) for move in downweighted_move(self.block)]

    @cached_property
    def answers(self) -> pd.DataFrame:
        """By item, in the order met: position, difficulty, answer, probability, residual, expected,
        and in_words, which is "right" or "wrong" where an answer can only be that. A key adds
        option, and times add seconds, usual_seconds and rapid."""
        return pd.DataFrame(self.by_answer).set_index("item")

    @cached_property
    def response_function(self) -> pd.DataFrame:
        """For items from easy to hard: the share of points earned, expected, and its 95% band."""
        return pd.DataFrame(self.by_bin)

    @property
    def n_answers(self) -> int:
        return len(self.by_answer["item"])

    @property
    def surprising_rows(self) -> Ints:
        rows = np.flatnonzero(np.abs(self.by_answer["residual"]) > SURPRISING_Z)
        return rows[np.argsort(self.by_answer["probability"][rows], kind="stable")]

    @property
    def surprising(self) -> pd.DataFrame:
        """The answers with a residual beyond two standard deviations, the least likely first."""
        return self.answers.take(self.surprising_rows)

    def describe(self) -> str:
        """The ability, and the surprising answers unless a test has a better account."""
        if self.n_answers and self.rests_on_surprises:
            return f"{self.describe_ability()} {self.describe_surprises()}"
        return self.describe_ability()

    def describe_ability(self) -> str:
        if not self.n_answers:
            return "This person answered none of the modelled items."
        level = f"{self.theta:z.2f} (standard error {self.theta_se:.2f})"
        if self.abilities:
            level = ", ".join(f"{scale} {theta:z.2f}" for scale, theta in self.abilities.items())
        return f"{self.profile.ability.capitalize()}, going by all the answers: {level}."

    def describe_surprises(self) -> str:
        """How many answers are surprising, and whether they move the ability."""
        assert self.block is not None
        if not (count := len(self.surprising_rows)):
            together = " The flag rests on the answers taken together." if self.flag else ""
            return f"No single answer is surprising.{together}"
        line = (
            f"Surprising answers: {count} of {self.n_answers}, where an {ordinary(self.profile)} "
            f"at this level has about {_expected_surprises(self.block):.1f}."
        )
        if self.abilities or not self.rests_on_surprises:
            return line
        low, high = self.usual_downweighted
        usual = "within" if low <= self.theta_downweighted <= high else "outside"
        return (
            f"{line} When {'they count' if count > 1 else 'it counts'} less, the "
            f"{self.profile.ability} is {self.theta_downweighted:z.2f}, {usual} the range of "
            f"{low:z.2f} to {high:z.2f} that is normal for {ordinary(self.profile)}s."
        )

    def __repr__(self) -> str:
        texts = (part for part in self.explanation if isinstance(part, str))
        said = (text for text in texts if not text.endswith(":"))  # Those lead to a table.
        return " ".join([f"{self.id}: {self.verdict}.", *said, self.describe()])

    def _repr_html_(self) -> str | None:
        return notebook_frame(self.page()) if self.page else None


def rows_of(result: AnalysisData, person: Any) -> list[int]:
    """Every row with this id."""
    rows: list[int] = []
    wanted = [str(person).strip()]
    if isinstance(person, float) and person.is_integer():  # R passes 509 as 509.0.
        wanted.append(str(int(person)))
    labels = result.data.dataset.labels
    found = labels.map(lambda chunk: np.flatnonzero(chunk.index.map(str).isin(wanted)))
    for number, places in enumerate(found):
        rows += (number * CHUNK_ROWS + places).tolist()
    if not rows:
        raise DataError(f"There is no person with the id {str(person)!r}.")
    return rows


def row_of(result: AnalysisData, person: Any, row: int | None) -> int:
    """The one row with this id, from 0. Where there are several, `row` chooses one, from 1."""
    numbers = [each + 1 for each in rows_of(result, person)]
    if row is None and len(numbers) == 1:
        row = numbers[0]
    if row not in numbers:
        raise DataError(
            f"The id {str(person)!r} stands in row {' and row '.join(map(str, numbers[:8]))} "
            f"of the table of persons. Say which you mean, as in {Fix(row=numbers[0])}."
        )
    return row - 1


def cases_at(result: AnalysisData, rows: Sequence[int], persons: pd.DataFrame) -> list[Case]:
    """`persons` has those rows of the table of persons."""
    if result.fit is None:
        raise SettingsError("A case needs a model, and this run fitted none. Name a `model`.")
    answers = result.fitted.run.responses.rows(rows)
    grounds, records = result.person_table.grounds_at(rows), persons.to_dict("records")
    return [
        _case(result, *each)
        for each in zip(rows, answers, persons.index, records, grounds, strict=True)
    ]


def _case(
    result: AnalysisData,
    number: int,
    packed: PackedRows | None,
    person: Any,
    row: Mapping[Any, Any],
    grounds: Sequence[Ground],
) -> Case:
    patterns, tested = [each.pattern for each in grounds], (row[name] for name in VERDICT_COLUMNS)
    decided = verdict(result.settings, result.profile, patterns, *tested)
    case = partial(Case, id=person, row=row, verdict=decided, profile=result.profile)
    if packed is None:
        return case(by_answer=dict.fromkeys(_ANSWER_COLUMNS, np.zeros(0)))
    context, packed = result.context, packed.in_own_order()
    abilities = context.model.abilities(packed, None)
    block = Block(packed, np.zeros(1), context, number - packed.rows[0]).at_scale_abilities(
        abilities
    )
    answers, bins = _answers(result, block), list(_response_function(block))
    flagging, marks = [each.test for each in grounds], result.data.marks.by_category
    shown = core.Case(number, row, block, answers, flagging, result.profile, marks)
    accounts, background = explanations(result, shown, grounds)
    case = partial(
        case,
        block=block,
        theta=block.theta[0],
        by_answer=answers,
        by_bin={name: np.array([each[name] for each in bins]) for name in bins[0]},
        accounts=accounts,
        background=background,
    )
    if len(context.scales) > 1:
        return case(
            abilities=dict(zip(context.scales.names, abilities.theta[0].tolist(), strict=True))
        )
    return case(theta_se=abilities.se[0, 0])


def _answers(result: AnalysisData, block: Block) -> dict[str, Any]:
    residual = (block.e / np.sqrt(block.v))[0]
    in_words = block.answers[0].astype(str).astype(object)
    names = np.array([block.context.names[item] for item in block.packed.columns[0]], object)
    if labels := result.data.recoded.labels:  # Part marks and options are not their codes.
        for cell, (name, code) in enumerate(zip(names, block.answers[0], strict=True)):
            if name in labels:
                in_words[cell] = str(labels[name][code]).removesuffix(".0")
    if result.profile.right_answers:
        in_words = np.where(block.top[0] == 1, np.where(block.x[0], "right", "wrong"), in_words)
    else:  # Ratings are shown as they were given, also where they are reversed.
        lowest, second = block.context.answers.T[:2]
        residual = residual * block.per_item(np.sign(second - lowest))[0]
    answers: dict[str, Any] = {
        "item": names,
        "position": block.layer(POSITION)[0].astype(int),
        "difficulty": block.b[0],
        "answer": block.answers[0],
        "probability": block.chosen(block.probabilities)[0],
        "residual": residual,
        "expected": _expected_answers(block),
        "in_words": in_words,
    }
    for extension in result.fitted.plan.extensions.values():
        answers |= extension.plugin.answer_columns(result.fitted.run, block)
    return answers


def _expected_surprises(block: Block) -> float:
    scores = range(len(block.probabilities))
    surprising = [1.0 * ((score - block.P) ** 2 > SURPRISING_Z**2 * block.v) for score in scores]
    return float(block.expectation(surprising).sum())


def _expected_answers(block: Block) -> Floats:
    answers = block.per_item(block.context.answers)
    expected: Floats = block.expectation(list(np.moveaxis(answers, 2, 0).astype(float)))[0]
    return expected


def _response_function(block: Block) -> Iterator[dict[str, float]]:
    n_bins = int(np.clip(block.n_items // 5, min(2, block.n_items), _MOST_BINS))
    chances = np.array(block.probabilities)[:, 0].T
    for items in np.array_split(np.argsort(block.b[0], kind="stable"), n_bins):
        most = block.top[0, items].sum()
        totals: Floats = reduce(np.convolve, chances[items])
        low, high = np.searchsorted(np.cumsum(totals), [0.025, 0.975]) / most
        yield {
            "difficulty": block.b[0, items].mean(),
            "observed": block.x[0, items].sum() / most,
            "expected": block.P[0, items].sum() / most,
            "low": low,
            "high": high,
        }
