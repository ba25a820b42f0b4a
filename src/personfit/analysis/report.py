"""The report of an analysis, one person's page, and the page of two persons."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

import attrs

from personfit.analysis import summary
from personfit.analysis.chance import ability_chart, distribution_chart
from personfit.analysis.data import AnalysisData
from personfit.analysis.examinees import case_views, examinees
from personfit.analysis.methods import methods
from personfit.analysis.wording import caution
from personfit.core import Column, Finding, Section, SettingsError, Table, View
from personfit.engine.choices import Choices
from personfit.engine.run import blaming
from personfit.options.pipeline import IN_MEMORY
from personfit.options.wording import worded
from personfit.output.page import Page, Provenance
from personfit.output.record import RecordedPipeline

# As a message names a row: row 12 (id 'A7').
_ID = re.compile(r""" \(id ('(\\.|[^'\\])*'|"[^"]*"|[^)]*)\)""")


def analysis_page(result: AnalysisData, cases: Sequence[object]) -> Page:
    persons, views = examinees(result, cases)
    parts: list[Section | View] = [persons, *views, *_suspect_items(result)]
    for name, extension in result.fitted.plan.extensions.items():
        with blaming("extension", name):
            parts += extension.plugin.sections(result.for_pages)
    parts += [_data_checks(result), *_against_chance(result), _model(result)]
    parts.append(Section("Methods", filter(None, methods(result).splitlines())))
    notices = []
    warned = {
        item for each in result.findings if each.urgent and each.confidential for item in each.items
    }
    if count := len({*result.suspect_items.index} - warned):
        when = "" if result.context.in_sample else ", going by the baseline"
        notices.append(
            Finding("warning", f"{count:,} items may have leaked{when}: see Suspect items.")
        )
    notices += [notice for each in result.contributions.values() for notice in each.notices]
    return attrs.evolve(
        _page(result, [part for part in parts if isinstance(part, View)]),
        headline=summary.headline(result),
        sections=[part for part in parts if isinstance(part, Section)],
        notices=sorted(notices, key=lambda notice: notice.level != "warning"),
        key=summary.lead(result)[:-1],
    )


def case_page(result: AnalysisData, row: int) -> Page:
    """One person's page, which holds nobody else's data."""
    return _page(result, case_views(result, [row], result.person_table.at([row])))


def pair_page(result: AnalysisData, first: int, second: int) -> Page:
    """Two persons' answers side by side, whatever the run found of them."""
    if first == second:
        raise SettingsError("Name two different persons to compare.")
    if result.fit is None:
        raise SettingsError("Comparing two persons needs a model, and this run fitted none.")
    views = []
    # Also those that took no part in the run.
    extensions = {**Choices.of(result.settings).extensions, **result.fitted.plan.extensions}
    for name, extension in extensions.items():
        with blaming("extension", name):
            views.append(extension.plugin.compare(result.for_pages, first, second))
    if not any(views):
        raise SettingsError(f"Nothing compares two persons in a {result.profile.label}.")
    return attrs.evolve(_page(result, [view for view in views if view]), lead=[])


def _page(result: AnalysisData, views: Sequence[View]) -> Page:
    origin = result.data.dataset.origin
    urgent = [finding for finding in result.findings if finding.urgent]
    return Page(
        title=f"Person fit: {Path(origin).name}" if origin else "Person fit",
        headline="",
        lead=[caution(result.profile)],
        sections=[],
        urgent=urgent,
        in_views=list(_anonymous(urgent)),
        views=views,
        level=result.settings.alpha,
        provenance=Provenance(date.today(), version("personfit"), _input_hashes(result)),
    )


def _anonymous(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Without anybody's id or results, for a page that one person may be given."""
    for finding in findings:
        if not finding.confidential:
            yield attrs.evolve(finding, message=_ID.sub("", finding.message))
    # One that names items is about a leak, which the case itself shows where it matters.
    if any(finding.confidential and not finding.items for finding in findings):
        yield Finding(
            "warning",
            "The full report has a warning that may bear on this result. It is left out here, as "
            "it tells of other persons.",
        )


def _input_hashes(result: AnalysisData) -> list[tuple[str, str]]:
    """As `run.json` has them."""
    if not isinstance(result.pipeline, RecordedPipeline):
        return []
    hashes = [(path.name, digest) for path, digest in result.pipeline.inputs.items()]
    responses = result.pipeline.as_run["source"]["path"]
    if isinstance(responses, dict) and IN_MEMORY in responses:
        hashes.insert(0, ("responses given in Python", responses[IN_MEMORY]))
    return hashes


def _suspect_items(result: AnalysisData) -> Iterator[Section]:
    if len(suspects := result.suspect_items):
        intro = (
            f"Some {result.profile.person}s do better on these items than on the rest, and more of "
            "them than chance explains. The list can miss items, and hold a few by chance."
        )
        if not result.context.in_sample:
            intro += f" It comes from the baseline's {result.profile.person}s, not from this batch."
        columns = {"item": Column("Item"), "named_by": Column("Named by")}
        naming = result.results.flagging.keys() & {*suspects["named_by"]}
        persons = [row for test in naming for row in result.results.flagging[test].tolist()]
        yield Section("Suspect items", [intro, Table(suspects, columns=columns)], persons)


def _data_checks(result: AnalysisData) -> Section:
    size = (
        f"{result.decisions.n_persons:,} persons and {len(result.context.names):,} modelled items."
    )
    if untested := summary.untested_line(result):
        size += f" Not tested: {untested}."
    found = [finding for finding in result.findings if not finding.urgent]
    return Section(
        "Data checks", [size, *(found if result.findings else ["The checks found nothing."])]
    )


def _against_chance(result: AnalysisData) -> Iterator[Section]:
    if result.n_tested:
        charts = (
            chart for chart in (distribution_chart(result), ability_chart(result)) if chart.shapes
        )
        yield Section("The flags against chance", [f"Test: {summary.test_line(result)}.", *charts])


def _model(result: AnalysisData) -> Section:
    content: list[object] = [
        worded(f"Taken as: {summary.kind_line(result)}. Model: {summary.model_line(result)}.")
    ]
    if len(result.models):
        content.append(result.models)
    if not result.behaviours.empty:
        table = result.behaviours.assign(items=result.behaviours["items"].map(", ".join))
        content += [
            "These shares were left out of the calibration, so as not to bend it, but are tested.",
            Table(table, ("share",)),
        ]
    items = result.items.drop(columns=["scaling", "latent_mean", "latent_sd"], errors="ignore")
    return Section("The model", [*content, Table(items, folded="Item parameters")])
