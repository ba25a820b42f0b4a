from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    Additions,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    Floats,
    Ints,
    Outline,
    Results,
    Section,
    listing,
    q_values,
)
from personfit.plugins._layers import TIME
from personfit.plugins.extensions._rates import mean_by, outcomes
from personfit.plugins.extensions.sites import evidence_points
from personfit.plugins.sittings import views
from personfit.plugins.sittings.item_changes import item_changes
from personfit.plugins.sittings.item_levels import item_levels
from personfit.plugins.sittings.order import Sittings
from personfit.plugins.sittings.residuals import is_timed, residual_sums
from personfit.plugins.sittings.site_changes import SIGNS, bundled, site_changes

_MOST_NAMED = 12
_COLUMNS = (
    *("persons", "mean_score", "pass_rate", "flag_rate", "evidence", "difficulty", "seconds"),
    *("changed", "began", "change", "p_value", "q_value"),
)
_WAYS = (("harder", "easier"), ("slower", "quicker"))
_AT_SITES = "at the sites that changed"


@attrs.frozen
class Trends(Extension):
    """Each site and item over the sittings. One that changes is named, with the start."""

    traits = ExtensionTraits(label="Trends", order=80, tables=("trends",))
    sitting: str | None = None
    by: tuple[str, ...] | None = None

    def columns(self) -> Iterable[object]:
        return [self.sitting]

    def applies(self, outline: Outline) -> bool:
        return self.sitting is not None

    def additions(self, outline: Outline) -> Additions:
        return Additions(reads=[TIME], needs_model=True)

    def conclude(self, results: Results) -> Contribution:
        if self.sitting is None:
            return Contribution()
        data = results.run.data
        sittings = Sittings.of(data, self.sitting)
        periods = sittings.as_periods()
        items = _changed_items(results, periods)
        everybody = np.zeros(len(periods.numbers), int)
        parts = [("all", _levels(results, periods, everybody, ["all"]))]
        columns = {str(data.column(name).name): data.groups(name) for name in self.by or ()}
        for column, (numbers, names) in columns.items():
            names = [f"{column}: {name}" for name in names] if len(columns) > 1 else names
            sites, at_sites = _changed_sites(results, periods, numbers, names, len(columns))
            items = pd.concat([at_sites, items.drop(at_sites.index)])
            parts.append(("site", _levels(results, periods, numbers, names).join(sites)))
        levels = item_levels(results.run, periods.numbers)
        by_item = _long({k: v.T for k, v in levels.items()}, results.run.context.names, periods)
        parts.append(("item", by_item.join(items)))
        table = _finished(parts, periods)
        exam = results.run.outline.profile.right_answers
        findings = list(_findings(views.named(table), exam))
        line = f"{len(periods.names):,}, in the order {listing(periods.names, _MOST_NAMED)}"
        return Contribution(
            tables={"trends": table},
            findings=[*sittings.findings, *findings],
            summary={"Sittings": line},
            notices=findings,
            methods=f"{'Sites and items' if columns else 'Items'} were tested for a change over "
            f"{len(periods.names):,} sittings, which named {len(views.named(table)):,} of them."
            if len(periods.names) > 1
            else "",
        )

    def sections(self, results: Results) -> Iterator[Section]:
        if "trends" in results.tables:
            yield views.section(results.tables["trends"])


def _long(columns: Mapping[str, Any], names: Iterable[str], sittings: Sittings) -> pd.DataFrame:
    """From arrays of (names, sittings), with a row wherever there are persons."""
    index = pd.MultiIndex.from_product(
        [list(names), range(len(sittings.names))], names=["name", "number"]
    )
    table = pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index)
    return table[table["persons"] > 0].astype({"persons": int})


def _levels(results: Results, sittings: Sittings, sites: Ints, names: list[str]) -> pd.DataFrame:
    verdicts, count = results.verdicts, len(names) * len(sittings.names)
    placed = (sites >= 0) & (sittings.numbers >= 0)
    cells = (sites * len(sittings.names) + sittings.numbers)[placed]
    values = outcomes(results) | {
        "flag_rate": np.where(verdicts.tested, verdicts.flag, np.nan),
        "evidence": np.where(verdicts.tested, evidence_points(verdicts), np.nan),
    }
    means = {name: mean_by(cells, each[placed], count) for name, each in values.items()}
    return _long({"persons": np.bincount(cells, minlength=count), **means}, names, sittings)


def _verdicts(
    names: Iterable[str], start: Any, change: Any, p_value: Any, q_value: Floats, alpha: float
) -> pd.DataFrame:
    named = q_value <= alpha
    columns = {"start": np.where(named, start, np.nan), "change": np.where(named, change, "")}
    index = pd.Index(list(names), name="name")
    return pd.DataFrame(columns | {"p_value": p_value, "q_value": q_value}, index)


def _changed_items(results: Results, sittings: Sittings) -> pd.DataFrame:
    run = results.run
    start, kind, deviate, p_value = item_changes(residual_sums(run, sittings.numbers))
    ways = _WAYS if run.outline.profile.right_answers else (("lower", "higher"), _WAYS[1])
    change = np.array(ways)[kind, (deviate > 0).astype(int)]
    return _verdicts(run.context.names, start, change, p_value, q_values(p_value), run.alpha)


def _changed_sites(
    results: Results, sittings: Sittings, sites: Ints, names: list[str], n_columns: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdicts on all sites, and on the items that changed there. Columns share the level."""
    run, verdicts = results.run, results.verdicts
    theta = np.where(np.isfinite(verdicts.ability), verdicts.ability, np.nan)
    values = np.column_stack([theta, evidence_points(verdicts)])
    sites = np.where(np.isnan(theta), -1, sites)
    if not ((sites >= 0) & (sittings.numbers >= 0)).any():
        untested = _verdicts(names, 0, "", np.nan, np.full(len(names), np.nan), run.alpha)
        return untested, untested[:0]
    suspect = np.isin(run.context.names, results.tables["suspect_items"].index)
    bundles = bundled(run, sites, sittings.numbers, values)
    found = site_changes(bundles, len(names), suspect, run.alpha / n_columns, run.context.seed)
    q_value, item_q_value = (
        np.minimum(each * n_columns, 1) for each in (found.q_value, found.item_q_value)
    )
    table = _verdicts(
        names, found.start, np.take(SIGNS, found.sign), found.p_value, q_value, run.alpha
    )
    way = "easier or quicker" if is_timed(run) else "easier"
    items = _verdicts(
        run.context.names,
        table["start"].min(),
        f"{way} {_AT_SITES}",
        np.nan,
        item_q_value,
        run.alpha,
    )
    return table, items[(items["change"] != "") & run.outline.profile.right_answers]


def _finished(parts: list[tuple[str, pd.DataFrame]], sittings: Sittings) -> pd.DataFrame:
    table = pd.concat([part.assign(kind=kind) for kind, part in parts]).reset_index()
    names = np.array([*sittings.names, ""])
    table = table.assign(
        sitting=names[table["number"]],
        changed=table["number"] >= table["start"],
        began=names[table["start"].fillna(-1).astype(int)],
        change=table["change"].fillna(""),
    )
    return table[["kind", "name", "sitting", *(name for name in _COLUMNS if name in table)]]


def _findings(named: pd.DataFrame, exam: bool) -> Iterator[Finding]:
    sites, items = (named[named["kind"] == kind] for kind in ("site", "item"))
    if len(sites):
        lines = [
            f"{listing(own['name'], _MOST_NAMED)} from {began!r}"
            for began, own in sites.groupby("began", sort=False)
        ]
        yield Finding("warning", f"Sites that have changed: {'; '.join(lines)}.")
    for (change, began), own in items.groupby(["change", "began"], sort=False):
        suspect = exam and str(change).startswith("easier")
        yield Finding(
            "warning",
            f"From {began!r} on, these items are {change}: {listing(own['name'], _MOST_NAMED)}."
            + (" They may have leaked." if suspect else ""),
            tuple(own["name"]),
            code="suspect" if suspect else "",
        )
