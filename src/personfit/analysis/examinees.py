"""The report's section on persons: the look-up, the list of the flagged, and their cases."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from personfit.analysis.case_view import case_view
from personfit.analysis.cases import cases_at, rows_of
from personfit.analysis.data import AnalysisData
from personfit.analysis.wording import VERDICT_COLUMNS, person_columns, verdict
from personfit.core import Bools, Column, Floats, Ints, Section, Table, View
from personfit.core.data.packed import CHUNK_ROWS
from personfit.engine.verdicts import Decided
from personfit.output.page import Lookup

MOST_LOOKED_UP, MOST_LISTED = 50_000, 5_000
# Every flagged person gets a case, unless they are too many to read.
_USUAL_CASES, _MOST_CASES = 100, 300
# This keeps the file small on very long tests.
_MOST_ANSWERS = 100_000


def examinees(result: AnalysisData, cases: Sequence[object]) -> tuple[Section, list[View]]:
    n_persons = result.decisions.n_persons
    n_cases = result.n_flagged if result.n_flagged <= _MOST_CASES else _USUAL_CASES
    n_cases = min(n_cases, max(_MOST_ANSWERS // result.fitted.run.responses.usual_length, 1))
    flagged = _flagged_in_order(result).tolist()
    asked = [row for person in cases for row in rows_of(result, person)]
    listed = list(dict.fromkeys([*flagged, *asked]))
    opened = list(dict.fromkeys([*flagged[:n_cases], *asked]))
    everybody = n_persons <= MOST_LOOKED_UP
    known = list(range(n_persons)) if everybody else listed
    persons = result.person_table.at(known or [0])[: len(known)]
    labels = result.for_pages.labels(known)
    place = pd.Index(known).get_indexer
    views = case_views(result, opened, persons.iloc[place(pd.Index(opened))])
    anchors = {row: view.anchor for row, view in zip(opened, views, strict=True)}
    get_case = _how_to_get_a_case(result)
    not_found = f"None of the {n_persons:,} persons has this id."
    if not everybody:
        not_found = (
            f"None of the {len(known):,} persons on this page has this id. Past {MOST_LOOKED_UP:,} "
            f"persons it does not hold everybody, but the saved table of persons does. {get_case}"
        )
    ids, links = list(map(str, persons.index)), [anchors.get(row, "") for row in known]
    lookup = Lookup(ids, links, _lines(result, persons, labels), not_found, get_case)
    content: list[object] = [lookup, _contents(result, len(opened), everybody, bool(asked))]
    if listed:
        rows = place(pd.Index(listed))
        links = [anchors.get(row, "") for row in listed]
        content.append(_listing(result, listed, persons.iloc[rows], labels.iloc[rows], links))
    return Section(f"{result.profile.person.capitalize()}s", content), views


def case_views(result: AnalysisData, rows: Sequence[int], persons: pd.DataFrame) -> list[View]:
    """`persons` has those rows of the table of persons."""
    if not rows:
        return []
    labels = result.for_pages.labels(rows)
    shown = (dict(zip(labels.columns, values, strict=True)) for values in labels.to_numpy())
    return list(map(partial(case_view, result), cases_at(result, rows, persons), rows, shown))


def _first(result: AnalysisData) -> tuple[str, Bools]:
    """Who among the flagged comes first: in words, and for each person."""
    said = (each.first for each in result.contributions.values() if each.first)
    return next(said, ("", np.broadcast_to(False, result.decisions.n_persons)))


def _flagged_in_order(result: AnalysisData) -> Ints:
    """The rows of the first to review, by fit. An extension may move some weak flags up."""
    sign = result.fitted.run.statistics[result.primary[0]].traits.sign if result.primary else 0
    starts = range(0, result.decisions.n_persons, CHUNK_ROWS)
    first = (_first(result)[1][start : start + CHUNK_ROWS] for start in starts)
    keys: Floats = np.zeros((4, 0))
    for part in result.decisions.map(
        partial(_sort_keys, sign, result.settings.alpha), starts, first
    ):
        keys = np.hstack([keys, part])
        if keys.shape[1] > 10 * MOST_LISTED:
            keys = keys[:, np.lexsort(keys)[:MOST_LISTED]]
    rows: Ints = keys[0, np.lexsort(keys)[:MOST_LISTED]].astype(int)
    return rows


def _sort_keys(sign: float, alpha: float, verdicts: Decided, start: int, first: Bools) -> Floats:
    """(4, flagged): the row, and then what decides the order, from the least weighty up."""
    rows = np.flatnonzero(verdicts.flag)
    if not len(rows):
        return np.zeros((4, 0))
    misfit, p_value = sign * verdicts.tests.value[0, rows], verdicts.p_value[rows]
    urgency = np.select([verdicts.q_value[rows] <= alpha, first[rows]], [0, 1], 2)
    return np.array([start + rows, -misfit, np.nan_to_num(p_value, nan=1), urgency])


def _how_to_get_a_case(result: AnalysisData) -> str:
    if result.fit is None:
        return ""
    if result.data.dataset.origin is None:
        return "For anybody's case, call result.case_report(ID) in Python."
    return "For anybody's case, run “personfit case FOLDER ID” on this report's folder."


def _contents(result: AnalysisData, n_cases: int, everybody: bool, asked: bool) -> str:
    flagged, (words, first) = result.n_flagged, _first(result)
    who = f"{MOST_LISTED:,} of the {flagged:,}" if flagged > MOST_LISTED else f"all {flagged:,}"
    lines = ["Nobody is flagged."]
    if flagged:
        lines = [f"The list has {who} flagged, the strongest evidence first."]
    if words:
        verdicts = result.results.verdicts
        if (first & verdicts.flag & ~(verdicts.q_value <= result.settings.alpha)).any():
            lines.append(f"Among the weak flags, {words} come first.")
    if asked:
        lines.append("The list ends with those whose cases were asked for.")
    if not everybody:
        lines.append(
            f"Past {MOST_LOOKED_UP:,} persons, this page cannot look everybody up. The saved "
            "table of persons has every verdict."
        )
    if n_cases:
        lines.append(
            f"An underlined id opens that person's case. This page holds {n_cases:,} cases."
        )
    if n_cases < result.decisions.n_persons:
        lines.append(_how_to_get_a_case(result))
    return " ".join(filter(None, lines))


def _lines(
    result: AnalysisData, persons: pd.DataFrame, labels: pd.DataFrame
) -> list[Sequence[str]]:
    """What the look-up says of each person, in parts."""
    columns = (persons[name].tolist() for name in ("pattern", *VERDICT_COLUMNS))
    parts: list[Sequence[str]] = [
        [
            verdict(result.settings, result.profile, [pattern], *tested)
            for pattern, *tested in zip(*columns, strict=True)
        ]
    ]
    parts += filter(
        None, (each.plugin.briefly(persons) for each in result.fitted.plan.extensions.values())
    )
    if result.profile.right_answers:
        parts.append([f"Score {score:g}" for score in persons["score"].tolist()])
    return parts + [
        [label and f"{name}: {label}" for label in labels[name].tolist()] for name in labels
    ]


def _listing(
    result: AnalysisData,
    rows: Sequence[int],
    persons: pd.DataFrame,
    labels: pd.DataFrame,
    links: list[str],
) -> Table:
    added = {k: v for each in result.contributions.values() for k, v in each.headings.items()}
    without = {
        str(name): Column(f"Without {test}", f"The p-value of the tests other than {test}.")
        for name in persons
        if (test := str(name).removeprefix("p_without_")) != name
    }
    wanted = {
        "strength": persons["flag"].any(),
        "pattern": persons["flag"].any(),
        "flagged_by": len(result.primary) > 1,
        "score": result.profile.right_answers,
        "answered": persons["answered"].min() < len(result.data.recoded.points),
        "theta": result.profile.right_answers and len(result.context.scales) == 1,
        **dict.fromkeys(added, True),
        **{name: persons[name].notna().any() for name in ("p_value", "q_value", *without)},
        "flag": not persons["flag"].all(),
    }
    # A space keeps a carried column apart from one of ours with the same name.
    table: dict[str, Any] = {"id": persons.index.map(str)}
    table |= {f"{name} ": labels[name] for name in labels}
    table |= {name: persons[name] for name, shown in wanted.items() if shown}
    if len(result.primary) > 1:
        grounds = result.person_table.grounds_at(rows)
        for column, field in (("flagged_by", "test"), ("pattern", "pattern")):
            words = (dict.fromkeys(getattr(each, field) for each in own) for own in grounds)
            table[column] = np.array(list(map(", ".join, words)), object)
    columns = person_columns(result.profile, result.settings.alpha) | added | without
    return Table(table, columns=columns, links=links, most_rows=len(links))
