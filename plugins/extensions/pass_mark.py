from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    Additions,
    Block,
    Case,
    Column,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    FitStatistic,
    Floats,
    Ints,
    Outline,
    Results,
    Run,
    SettingsError,
    in_full,
)
from personfit.plugins._evidence import abilities_without, earned_and_expected

# Margins are rounded, so that marks such as 0.1 add up to the pass mark and not to just below it.
_DIGITS = 9
# A `cut` this many SDs from the mean is surely a total.
_FAR_SDS = 6
_HEADINGS = {
    "passed": Column("Passed", "Whether the result reaches the pass mark."),
    "margin": Column(
        "Margin", "How far the result is above (+) or below (−) the pass mark.", "+z.3g"
    ),
    "at_stake": Column(
        "At stake",
        "Whether pass or fail would change without the answers that the evidence points to. It is "
        "“no” where the evidence points to no particular answers.",
    ),
}


@attrs.frozen
class PassMark(Extension):
    """Pass or fail, by the ability `cut` or the total `cut_score`, and what decides it."""

    traits = ExtensionTraits(label="Pass mark", order=5)
    cut: float | None = None
    cut_score: float | None = None

    def __attrs_post_init__(self) -> None:
        if self.cut is not None and self.cut_score is not None:
            raise SettingsError("Give the pass mark as `cut` or as `cut_score`, not both.")
        if not np.isfinite(self._mark):
            raise SettingsError(f"The pass mark must be a number, not {self._mark}.")

    @property
    def _mark(self) -> float:
        return self.cut or self.cut_score or 0.0

    def applies(self, outline: Outline) -> bool:
        return self.cut is not None or self.cut_score is not None

    def additions(self, outline: Outline) -> Additions:
        return Additions(needs_model=True)

    def conclude(self, results: Results) -> Contribution:
        run = results.run
        self._require_reachable(run)
        if self.cut_score is None:
            margin, mark = results.column("theta") - self._mark, f"an ability of {self._mark:g}"
            moved = margin + _moves(results, None)
        else:
            margin, mark = run.data.totals() - self._mark, f"a total of {self._mark:g}"
            # A total moves by whole marks, or everybody on the pass mark would hang on a fraction.
            marks = run.data.marks
            if np.any(marks.shifts):
                margin, mark = margin - marks.shifts, f"what equals {mark} on the baseline's form"
            moved = margin + marks.step * np.round(_moves(results, marks.by_category) / marks.step)
        margin, moved = margin.round(_DIGITS), moved.round(_DIGITS)
        # Whoever answered nothing has neither passed nor failed.
        passed = pd.arrays.BooleanArray(margin >= 0, np.isnan(margin))
        at_stake = ((margin >= 0) != (moved >= 0)) & ~np.isnan(moved)
        line = f"{(margin >= 0).sum():,} of {len(passed.dropna()):,} reach {mark}"
        if known := np.count_nonzero(~np.isnan(moved)):
            doubtful = (margin >= 0)[at_stake]
            line += (
                f". For {known:,} of the flagged, the evidence points to particular answers. "
                f"Without those, {doubtful.sum():,} would fail instead, and "
                f"{(~doubtful).sum():,} would pass"
            )
        return Contribution(
            columns={
                "passed": passed,
                "margin": margin,
                "margin_without": moved,
                "at_stake": at_stake,
            },
            headings=_HEADINGS,
            findings=list(self._on_the_scale(run)),
            summary={"Pass mark": line},
            notices=[Finding("note", f"Pass mark: {line}.")],
            first=("those whose pass or fail is at stake", at_stake),
            methods=f"Of {len(passed.dropna()):,} persons, {(margin >= 0).sum():,} reached the "
            f"pass mark, which was {mark}.",
        )

    def briefly(self, persons: pd.DataFrame) -> Sequence[str]:
        rows = zip(persons["passed"].tolist(), persons["at_stake"].tolist(), strict=True)
        return ["" if passed is pd.NA else _decision(passed, at_stake) for passed, at_stake in rows]

    def explain(self, results: Results, case: Case) -> Iterator[object]:
        row, mark = case.row, self._mark
        if pd.isna(row["passed"]):
            return
        mark = mark if self.cut_score is None else row["score"] - row["margin"]
        what, form = ("ability", "z.2f") if self.cut_score is None else ("total", "g")
        actual, moved = mark + row["margin"], mark + row["margin_without"]
        # More digits, where two would make a fail look like a pass.
        if any((float(f"{value:{form}}") >= mark) != (value >= mark) for value in (actual, moved)):
            form = "z.6g"
        line = _decision(row["passed"], row["at_stake"])
        line += f". The {what} is {actual:{form}}, and the pass mark {mark:g}."
        if not np.isnan(moved):
            without = "If the answers that the evidence points to were in line with the others"
            if self.cut_score is None:
                without = "Without the answers that the evidence points to"
            line += f" {without}, it would be about {moved:{form}}."
        elif row["flag"]:
            line += (
                " The evidence does not settle which answers are the person's own, so no other "
                f"{what} is given."
            )
        yield line

    def _require_reachable(self, run: Run) -> None:
        population = run.context.population
        if self.cut is not None and abs(self.cut - population.mean) > _FAR_SDS * population.sd:
            raise SettingsError(
                f"The `cut` {self.cut:g} is far from the abilities, whose mean is "
                f"{population.mean:z.2f} and SD {population.sd:.2f}. Give a total as `cut_score`."
            )
        marks = run.data.marks
        if self.cut_score and self.cut_score + np.min(marks.shifts) > (most := marks.highest_total):
            raise SettingsError(
                f"The `cut_score` {self.cut_score:g} is above the highest possible total, "
                f"{most:g}. Give it in marks, not as a percentage."
            )

    def _on_the_scale(self, run: Run) -> Iterator[Finding]:
        if self.cut is not None and run.item_source == "calibrated" and run.context.estimator:
            yield Finding(
                "warning",
                "The items were calibrated here, so `cut` is relative to these examinees, whose "
                "mean ability is 0. For a fixed standard, give `items`, `baseline` or `cut_score`.",
                urgent=True,
            )


def _decision(passed: bool, at_stake: bool) -> str:
    line, other = ("Passed", "fail") if passed else ("Failed", "pass")
    return f"{line}, but would {other} without the answers in question" if at_stake else line


def _moves(results: Results, marks: Floats | None) -> Floats:
    """For everybody. It is blank unless the tests that flag the person point to some answers."""
    run = results.run
    moves = np.full(run.responses.n_persons, np.nan)
    tests = {label: run.statistics[label] for label in run.primary}
    pointing = {k: (test, results.flagging[k]) for k, test in tests.items() if test.traits.points}
    if any(len(rows) for _, rows in pointing.values()):
        for rows, values in run.map(partial(_move, pointing, marks)):
            moves[rows] = values
    for label in tests.keys() - pointing.keys():
        moves[results.flagging[label]] = np.nan
    return moves


def _move(
    pointing: Mapping[str, tuple[FitStatistic, Ints]], marks: Floats | None, block: Block
) -> tuple[Ints, Floats]:
    """The rows of the block's flagged, and how far their MAP ability moves without the evidence.

    With each category's `marks`, how far the total moves when those answers earn what the others
    predict. `pointing` has each test with the rows that it flags.
    """
    flags = np.array([np.isin(block.persons, rows) for _, rows in pointing.values()])
    flagged = np.flatnonzero(flags.any(axis=0))
    if not len(flagged):
        return np.zeros(0, int), np.zeros(0)
    # As a case has them, so that both rest on the same cells.
    packed, context = block.packed.take(flagged).in_own_order(), block.context
    abilities = context.model.abilities(packed, None)
    start = block.persons[0] - block.packed.rows[0]
    block = Block(packed, np.zeros(len(packed)), context, start).at_scale_abilities(abilities)
    cells = np.zeros(packed.codes.shape, bool)
    for (test, _), own in zip(pointing.values(), flags[:, flagged], strict=True):
        if own.any():
            cells |= in_full(test).evidence(block) & own[:, None]
    without = abilities_without(block, cells)
    if marks is None:
        # An ability on several scales is the mean of those with any answers.
        answered = np.isfinite(abilities.theta)
        moves = np.mean(without - abilities.theta, axis=1, where=answered)
    else:
        earned, expected = earned_and_expected(block, marks, without)
        moves = ((expected - earned) * cells).sum(axis=1)
    return block.persons, np.where(cells.any(axis=1), moves, np.nan)
