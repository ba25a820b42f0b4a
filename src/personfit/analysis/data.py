"""The tables and numbers of an analysis, which summaries, plots and reports take."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import attrs
import pandas as pd

from personfit.analysis.flagging import no_pattern
from personfit.analysis.input_data import InputData
from personfit.analysis.persons import PersonLayout, PersonTable
from personfit.analysis.results import RunResults
from personfit.core import (
    Bools,
    Calibration,
    Contribution,
    Finding,
    ProfileTraits,
    ScoringContext,
    SettingsError,
)
from personfit.engine.decisions import Decisions
from personfit.engine.fit import Fitted
from personfit.engine.statuses import STATUSES
from personfit.engine.testing import lacks_sample
from personfit.fitting.recoding import totals_of
from personfit.items.table import SCALE_COLUMN, to_table
from personfit.options.pipeline import Pipeline
from personfit.options.settings import Analysis, Output
from personfit.registry import Component


@attrs.frozen(eq=False, slots=False, repr=False, kw_only=True)
class AnalysisData:
    """A finished analysis."""

    pipeline: Pipeline
    fitted: Fitted
    results: RunResults
    contributions: Mapping[str, Contribution]
    """By the name of the extension."""
    models: pd.DataFrame
    """The evidence for the choice of model; empty with known items."""
    chance_rate: float
    """The share of honest examinees that this test would flag, found by simulating them."""
    findings: tuple[Finding, ...]
    components: tuple[tuple[str, Component], ...]

    @cached_property
    def persons(self) -> pd.DataFrame:
        """Every input row, in order. `batches` gives the same without holding it all."""
        return self.person_table.whole()

    @cached_property
    def items(self) -> pd.DataFrame:
        """The item parameters, on the logistic scale. They can be given back as `items`."""
        recoded, several = self.data.recoded, len(self.context.scales) > 1
        names = recoded.evidence.responses.names
        if self.fit is None:
            return pd.DataFrame(index=pd.Index(names, name="item"))
        latent = None if several else self.context.population
        table = to_table(self.fit.bank, latent, recoded.stored_answers, names)
        if several:
            table[SCALE_COLUMN] = pd.Series(recoded.evidence.scales)
        return table

    @property
    def item_analysis(self) -> pd.DataFrame:
        """Each item's classical statistics, answers, time, fit and drift, and any doubts."""
        return self.results.tables["item_analysis"]

    @property
    def trends(self) -> pd.DataFrame | None:
        """With `sitting`: each site and item in each sitting, and where any change began."""
        return self.results.tables.get("trends")

    @property
    def sites(self) -> pd.DataFrame | None:
        """With `by`: each site's flags and evidence, against those of equally able persons."""
        return self.results.tables.get("sites")

    @property
    def groups(self) -> pd.DataFrame | None:
        """The same for `groups`, with a test in both directions."""
        return self.results.tables.get("groups")

    @property
    def pairs(self) -> pd.DataFrame | None:
        """With `pairs`: those whose answers are most alike."""
        return self.results.tables.get("pairs")

    @property
    def suspect_items(self) -> pd.DataFrame:
        """Those that a statistic has named, as `leak` does."""
        return self.results.tables["suspect_items"]

    @property
    def scales(self) -> dict[str, list[str]]:
        """Each scale's items, with a minus on the reversed. It can be given back as `scales`."""
        return self.data.scales

    @property
    def behaviours(self) -> pd.DataFrame:
        """The share that the robust fit set aside for each behaviour, and any items it named."""
        classes = self.fit.classes if self.fit else ()
        norm_group = 1 - self._share(self.fitted.run.batch.rows_set_aside)
        rows: list[tuple[str, tuple[str, ...], float]] = [
            (each.behaviour.traits.label, (), each.share * norm_group) for each in classes
        ]
        for found in self.fitted.run.batch.set_aside.values():
            rows.append((found.label, found.items, self._share(found.rows)))
        table = pd.DataFrame(rows, columns=["behaviour", "items", "share"])
        summed = table.groupby(["behaviour", "items"], as_index=False, sort=False)[["share"]].sum()
        return summed.set_index("behaviour").sort_values("share", ascending=False)[
            ["share", "items"]
        ]

    @property
    def set_aside(self) -> float | None:
        """The share that was left out of the calibration; None unless that was robust."""
        return self.fit.set_aside if self.fit else None

    def _share(self, rows: Bools) -> float:
        return float(rows.sum() / max(self.fitted.run.responses.n_answering, 1))

    @property
    def model(self) -> str:
        return self.fit.bank.model_name if self.fit else "none"

    @property
    def fit(self) -> Calibration | None:
        """The calibration. Its `set_aside` counts those whom an extension kept out of it too."""
        run = self.fitted.run
        if run.calibration is None or run.calibration.set_aside is None:
            return run.calibration
        found = self._share(run.batch.rows_set_aside)
        return attrs.evolve(
            run.calibration, set_aside=found + (1 - found) * run.calibration.set_aside
        )

    @property
    def primary(self) -> tuple[str, ...]:
        """The tests behind the flag."""
        return self.fitted.plan.primary

    @property
    def n_tested(self) -> int:
        return self.decisions.n_tested

    @property
    def n_flagged(self) -> int:
        return int(self.decisions.tally.flagged.sum())

    @property
    def n_surely_flagged(self) -> int:
        """The flags that remain at q ≤ alpha."""
        return self.decisions.tally.surely_flagged

    @property
    def settings(self) -> Analysis:
        return self.fitted.plan.settings

    @property
    def output(self) -> Output:
        return self.pipeline.output

    @property
    def profile(self) -> ProfileTraits:
        return self.fitted.plan.outline.profile

    @property
    def context(self) -> ScoringContext:
        return self.fitted.context

    @property
    def data(self) -> InputData:
        return self.results.data

    @property
    def decisions(self) -> Decisions:
        return self.results.scores.decisions

    @cached_property
    def for_pages(self) -> RunResults:
        """With the carried columns that pages may show: `show` and `by`."""
        return attrs.evolve(self.results, shown=(*self.output.show, *(self.settings.by or ())))

    def batches(self) -> Iterator[pd.DataFrame]:
        """The rows of `persons`, a few thousand at a time."""
        return self.person_table()

    def tables(self) -> dict[str, Any]:
        """What `save` writes, by name: a DataFrame, or a function that gives one in batches."""
        added = {k: v for each in self.contributions.values() for k, v in each.tables.items()}
        return {"persons": self.person_table, "items": self.items, **added}

    def facts(self) -> dict[str, Any]:
        """What was found, for `run.json`."""
        counts, plan = self.decisions.tally.statuses, self.fitted.plan
        has_scales = len(self.context.scales) > 1 or not self.profile.right_answers
        return {
            "kind": plan.profile.component.name,
            "scales": self.scales if has_scales else None,
            "model": self.model,
            "models": self.models.reset_index().to_dict("records") if len(self.models) else [],
            "set_aside": self.set_aside,
            "behaviours": self.behaviours.reset_index().to_dict("records"),
            "cutoffs": {label: cutoff.component.name for label, cutoff in plan.cutoffs.items()},
            "persons": self.decisions.n_persons,
            "tested": self.n_tested,
            "flagged": self.n_flagged,
            "exclusions": {
                "items": [item for found in self.findings if found.exclude for item in found.items],
                "untested": {s: int(n) for s, n in zip(STATUSES[1:], counts[1:], strict=True) if n},
            },
        }

    @cached_property
    def person_table(self) -> PersonTable:
        statistics, columns = self.fitted.run.statistics, self.results.scores.columns
        recoded = self.data.recoded
        circumstantial = (
            label for label in self.primary if statistics[label].traits.circumstantial
        )
        # A chunk in which nobody answered has only the abilities.
        names = max(columns.map(list[str]), key=len)
        added = self.results.added_columns
        if taken := added.keys() & names:
            raise SettingsError(
                f"The name {min(taken)!r} is taken. Give that statistic another with `as`."
            )
        layout = PersonLayout(
            columns=names,
            rule=self.decisions.rule,
            patterns={
                label: (no_pattern(statistics[label].traits), *patterns)
                for label, patterns in self.results.pattern_names.items()
            },
            p_without=f"p_without_{'_'.join(circumstantial)}",
            lacks_sample=any(lacks_sample(each, self.context) for each in statistics.values()),
            has_model=self.fit is not None,
        )
        more = self.decisions.tables, self.data.dataset.labels, recoded.evidence.responses.chunks
        return PersonTable(layout, partial(totals_of, recoded.points), columns, more, added)
