"""An analysis from start to end: read, plan, fit, score, conclude."""

from typing import NamedTuple, Self

import attrs
import pandas as pd

from personfit.analysis.advice import advice
from personfit.analysis.batches import aligned, baseline_of, inheriting, needing_groups
from personfit.analysis.modelling import Planned, Start, planned, recalibrated, starting_items
from personfit.analysis.result import Result
from personfit.analysis.results import RunResults
from personfit.core import Bools, Contribution, Finding, Outline, in_full
from personfit.engine.baseline import Baseline
from personfit.engine.choices import Choices
from personfit.engine.fit import Fitted, ItemModel, fit
from personfit.engine.run import blaming
from personfit.engine.score import Scores, score
from personfit.fitting.calibration import CalibrationPlan
from personfit.fitting.loading import load_dataset
from personfit.items.known import load_table, match_items
from personfit.options.defaults import EXAM, SITTING
from personfit.options.models import is_auto, is_unordered
from personfit.options.pipeline import Pipeline
from personfit.options.settings import Analysis
from personfit.parallel import open_runner
from personfit.reading.abilities import read_abilities
from personfit.reading.files import is_path
from personfit.reading.sittings import sittings_in
from personfit.registry import registry


class Job(NamedTuple):
    """An analysis whose options are checked, with any that it takes from its baseline."""

    pipeline: Pipeline
    choices: Choices
    baseline: Baseline | None

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        settings = pipeline.analysis or Analysis()
        own_mark = settings.cut_score
        if baseline := baseline_of(settings.baseline):
            recorded = settings.baseline if is_path(settings.baseline) else baseline
            settings = inheriting(
                attrs.evolve(settings, baseline=recorded), baseline, pipeline.stated
            )
        CalibrationPlan.of(settings)
        # A baseline's pass mark stays out of the record, so that a repeat equates it too.
        pipeline = attrs.evolve(pipeline, analysis=attrs.evolve(settings, cut_score=own_mark))
        if settings.sitting is None and sittings_in(pipeline.source):
            settings = attrs.evolve(settings, sitting=SITTING)
        return cls(pipeline, Choices.of(settings), baseline)

    @property
    def tables(self) -> list[str]:
        """Those that it will write whatever the data are."""
        outline = Outline(EXAM.create("profiles").traits)
        plugins = (each.plugin for each in self.choices.extensions.values())
        asked = (table for each in plugins if each.applies(outline) for table in each.traits.tables)
        return ["persons", "items", "item_analysis", *asked]

    def run(self) -> Result:
        pipeline, choices, baseline = self
        settings, cells, known = choices.settings, pipeline.execution.block_cells, None
        table = None if settings.items is None else load_table(settings)
        unordered = _takes_options(settings, table, baseline)
        with open_runner(pipeline.execution) as runner:
            columns = [*choices.columns, *pipeline.output.show]
            with needing_groups(baseline, pipeline.stated):
                dataset = load_dataset(
                    pipeline.source,
                    cells,
                    *columns,
                    layers=choices.layers,
                    runner=runner,
                    unordered=unordered,
                    sitting=(pipeline.analysis or settings).sitting,
                )
            if table is not None:
                dataset, known = match_items(table, dataset, settings)
            theta = None if choices.estimator else read_abilities(settings.ability, dataset)
            if baseline:
                own_mark = (pipeline.analysis or settings).cut_score is not None
                dataset, settings, known, baseline = aligned(dataset, settings, baseline, own_mark)
            prepared = planned(dataset, settings, choices, known, baseline)
            batch = prepared.batch(theta)
            batch = attrs.evolve(batch, extends=None if baseline else self.baseline)
            start = starting_items(prepared, known, baseline)

            def recalibrate(set_aside: Bools) -> ItemModel | Baseline:
                nonlocal start
                start = recalibrated(prepared, start, set_aside)
                return start.items

            fitted = fit(prepared.plan, batch, start.items, recalibrate)
            result = _concluded(self, prepared, start, fitted, score(fitted, batch))
            fitted.run.finish()
        return result


def _takes_options(
    settings: Analysis, table: pd.DataFrame | None, baseline: Baseline | None
) -> bool:
    """Whether the model, wherever it is named, is one for unordered categories."""
    if baseline:
        return not all(family.model.traits.ordered for family in baseline.bank.families)
    if table is None or not is_auto(settings.model):
        return is_unordered(settings.model)
    installed = {entry.name for entry in registry.entries("models")}
    return is_unordered(*installed.intersection(table.get("model", ())))


def _concluded(job: Job, prepared: Planned, start: Start, fitted: Fitted, scores: Scores) -> Result:
    plan, data = fitted.plan, prepared.data
    reporting = {
        label: each for label, each in fitted.run.statistics.items() if each.traits.reports
    }
    said = {
        label: list(in_full(each).findings(fitted.context)) for label, each in reporting.items()
    }
    naming = said | {
        name: [finding for finding in found.findings if finding.code == "suspect"]
        for name, found in fitted.run.batch.set_aside.items()
        if name not in said
    }
    results = RunResults(scores, data, {"suspect_items": _suspect_items(naming)})
    remarks = [*job.choices.findings, *data.recoded.findings, *start.findings, *fitted.findings]
    results.findings.extend(remarks)
    contributions: dict[str, Contribution] = {}
    for name, extension in plan.extensions.items():
        with blaming("extension", name):
            contributions[name] = extension.plugin.conclude(results)
        results.tables.update(contributions[name].tables)
        results.added_columns.update(contributions[name].columns)
        results.findings.extend(contributions[name].findings)
    # In order of harm: a doubt that may overturn all results, then what the run found out, then
    # remarks on the data. Against a baseline, the tests' findings describe the baseline.
    findings = [remark for remark in remarks if remark.urgent]
    remarks = [remark for remark in remarks if not remark.urgent]
    findings += [found for each in said.values() for found in each if fitted.context.in_sample]
    findings += advice(fitted, scores)
    findings += [finding for each in contributions.values() for finding in each.findings]
    findings += [*remarks, *prepared.key.findings(data.scales)]
    findings.sort(key=lambda finding: (not finding.urgent, finding.level != "warning"))
    return Result(
        pipeline=job.pipeline,
        fitted=fitted,
        results=results,
        contributions=contributions,
        models=start.models,
        chance_rate=_chance_rate(fitted, scores),
        findings=tuple(findings),
        components=(*plan.components(), *start.components),
    )


def _suspect_items(findings: dict[str, list[Finding]]) -> pd.DataFrame:
    rows = [
        (item, label) for label, said in findings.items() for each in said for item in each.items
    ]
    return pd.DataFrame(rows, columns=["item", "named_by"]).drop_duplicates().set_index("item")


def _chance_rate(fitted: Fitted, scores: Scores) -> float:
    settings, p_value = fitted.plan.settings, scores.decisions.sample.p_value
    if not scores.decisions.n_tested or settings.flag_on == "q":
        return 0.0
    if any(fitted.run.statistics[label].traits.own_p_values for label in fitted.plan.primary):
        return settings.alpha  # Their nulls hold for the sample, not for simulated persons.
    return fitted.honest.share_flagged(p_value[~pd.isna(p_value)], settings.alpha)
