"""Studies on the user's responses. Each data set is analysed as `analyze` would analyse it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from personfit.analysis.result import Result
from personfit.analysis.run import Job
from personfit.core import Finding
from personfit.engine.choices import Choices
from personfit.engine.plan import Plan
from personfit.engine.statuses import UNASKED
from personfit.options.defaults import LZ, MAP, RECOMMENDED, SETS
from personfit.options.design import LABELLED, Cell, Design, Shaping
from personfit.options.models import is_auto, model_parts
from personfit.options.pipeline import Pipeline
from personfit.options.settings import Analysis, Execution, Fitting
from personfit.options.source import Source
from personfit.options.study_file import StudyFile
from personfit.registry import Component
from personfit.studies.data_sets import Task, Work, aimed, arrays
from personfit.studies.labels import read_labels
from personfit.studies.planting import ObservedData


@attrs.frozen(eq=False)
class Finished(Task):
    """Labelled persons are scored as they are read."""

    result: Mapping[str, Any]

    def score(self) -> dict[str, Any]:
        return dict(self.result)


@attrs.frozen(eq=False)
class Planted(Task):
    observed: ObservedData
    generator: Component
    seed: int
    analysis: Analysis

    def score(self) -> dict[str, Any]:
        rng = np.random.default_rng(self.seed)
        source, aberrant = self.observed.planted(self.generator.plugin, self.cell.share, rng)
        pipeline = Pipeline(source=source, analysis=self.analysis, execution=Execution(workers=1))
        return _arrays(Job.of(pipeline).run(), self.plan, aberrant, True)


def own_work(settings: StudyFile, source: Source) -> Work:
    design, tasks, findings, kinds = settings.study, list[Task](), list[Finding](), None
    if design.labels is not None:
        source = attrs.evolve(source, carry=(*source.carry, design.labels))
    for model in design.models:
        analysis = first = _analysis(design, model)
        if design.labels is None:
            # lz makes it fit a model, and MAP gives everybody an ability. Planting needs both.
            statistics = (*aimed(design.statistics, design.generators[0]), LZ)
            first = attrs.evolve(analysis, statistics=statistics, ability=MAP.name)
        found = Job.of(Pipeline(source=source, analysis=first, execution=settings.execution)).run()
        if added := _default_test(design.statistics, found):
            analysis = attrs.evolve(analysis, statistics=(*design.statistics, *added))
            if design.labels is not None:  # Only now is it known which test that is.
                found = Job.of(attrs.evolve(found.pipeline, analysis=analysis)).run()
        findings += found.findings
        size = len(found.context.names), found.context.n_persons
        if design.labels is None:
            cells = [cell for cell in design.cells(*size) if cell.model == model.label]
            observed = ObservedData.of(found)
            tasks += _planted(design, cells, analysis, found, observed)
            findings += observed.findings
        else:
            kinds, said = read_labels(
                design.labels, design.honest, source.missing, found.data.dataset
            )
            findings += said
            known, aberrant = kinds.notna().to_numpy(), kinds.cat.codes.to_numpy() > 0
            cell = Cell(LABELLED, float(aberrant[known].mean()), *size, model.label, 1)
            plan = _plan(analysis, found)
            tasks.append(Finished(cell, plan, _arrays(found, plan, aberrant, known)))
        findings.append(_how_fitted(found))
    used = tuple(pair for pair in found.components if pair[0] != "statistics")
    return Work(tasks, used, tuple(dict.fromkeys(findings)), found.data.dataset.ids(), kinds)


def _plan(analysis: Analysis, found: Result) -> Plan:
    """For data like those that were analysed."""
    return Plan.of(Choices.of(analysis), found.fitted.plan.profile, found.fitted.plan.outline)


def _default_test(statistics: Sequence[Component], found: Result) -> list[Component]:
    """With `recommended`, as in `analyze`: the others are of interest beside the flag's own."""
    test = Component(_plan(Analysis(), found).primary[0])
    present = {*(each.label for each in statistics), *SETS[RECOMMENDED.name]}
    return [test] if RECOMMENDED in statistics and test.label not in present else []


def _how_fitted(found: Result) -> Finding:
    kind = f"{'an' if found.profile.label[0] in 'aeiou' else 'a'} {found.profile.label}"
    model = f"with the model {found.model}" if found.fit else "and no statistic needs a model"
    return Finding("note", f"Your responses were analysed as {kind}, {model}.")


def _analysis(design: Design, model: Component) -> Analysis:
    """With the plugins at hand, for a worker whose registry may lack them."""
    shared = {key: getattr(design, key) for t in (Fitting, Shaping) for key in attrs.fields_dict(t)}
    shared["calibrator"] = design.calibrator and design.calibrator.bound("calibrators")
    shared["behaviours"] = _bound(design.behaviours, "behaviours")
    return Analysis(
        model="auto" if is_auto(model.name) else [p.bound("models") for p in model_parts(model)],
        statistics=design.statistics,
        ability=design.ability.create("abilities"),
        primary=(),
        **shared,
    )


def _bound(components: Iterable[Component], kind: str) -> tuple[Component, ...]:
    return tuple(each if each.name in SETS else each.bound(kind) for each in components)


def _planted(
    design: Design, cells: list[Cell], analysis: Analysis, found: Result, observed: ObservedData
) -> Iterator[Planted]:
    # What the untouched answers showed is held, so that planted ones cannot trip a check.
    analysis = attrs.evolve(
        analysis,
        kind=found.fitted.plan.profile.component.name,
        scales=observed.scales,
        answer_sources=observed.patterns,
        drop=(),
        reverse=(),
        keep=("*",),
        check_scale=False,
    )
    if design.known_items:
        analysis = attrs.evolve(analysis, items=found.items, calibrator=None, model="auto")
    for generator in (each.bound("generators") for each in design.generators):
        observed.require_effect(generator)
        own = attrs.evolve(analysis, statistics=aimed(analysis.statistics, generator))
        plan = _plan(own, found)
        own = attrs.evolve(own, statistics=_bound(own.statistics, "statistics"))
        for cell in (each for each in cells if each.generator == generator.label):
            yield Planted(cell, plan, observed, generator, design.seed_of(cell), own)


def _arrays(result: Result, plan: Plan, aberrant: Any, wanted: Any) -> dict[str, Any]:
    rows = np.flatnonzero((result.decisions.whole.status == UNASKED) & wanted)
    converged = result.fit is None or result.fit.converged
    return arrays(result.results.scores, plan, rows, aberrant, converged)
