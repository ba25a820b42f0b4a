"""A study's data sets as tasks. In simulated ones no item is dropped, and no check stops them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    MISSING,
    AnswerPatterns,
    Bools,
    Calibration,
    Finding,
    Fix,
    Ints,
    Latent,
    PatternTable,
    PersonFitError,
    Request,
    Responses,
    SettingsError,
)
from personfit.core.progress import listening
from personfit.engine.choices import Named, statistics_of
from personfit.engine.fit import ItemModel, fit, thirds
from personfit.engine.plan import Plan, plain_plan
from personfit.engine.run import Batch
from personfit.engine.score import Scores, score
from personfit.engine.statuses import OK
from personfit.fitting.calibration import CalibrationPlan, estimate_latents
from personfit.items.starting import starting_bank
from personfit.options.defaults import EXAM, OPTION, SETS, TIME
from personfit.options.design import Cell, Design
from personfit.options.models import model_parts
from personfit.options.settings import Analysis, Fitting
from personfit.options.source import Drawing, Simulation
from personfit.parallel import one_blas_thread
from personfit.registry import Component
from personfit.simulation import Simulated, make_bank, run_simulation


@attrs.frozen(eq=False)
class Task:
    """All that a worker needs for one data set, with the plugins at hand."""

    cell: Cell
    plan: Plan

    def __call__(self) -> dict[str, Any]:
        try:
            with one_blas_thread(), listening(None):
                return self.score()
        except PersonFitError as error:
            raise type(error)(f"In the data set {self.cell._asdict()}: {error}") from error

    def score(self) -> dict[str, Any]:
        """The `arrays` of those whose score is not extreme."""
        raise NotImplementedError


def arrays(
    scores: Scores, plan: Plan, rows: Ints, aberrant: Bools, converged: bool
) -> dict[str, Any]:
    """What a study keeps of one data set: the plan's statistics, for the persons in `rows`."""
    values = np.column_stack([scores.column(label)[rows] for label in plan.statistics])
    return {"values": values, "aberrant": aberrant[rows], "rows": rows, "converged": converged}


class Work(NamedTuple):
    """A study that is ready to run."""

    tasks: Sequence[Task]
    components: tuple[tuple[str, Component], ...]
    """The plugins besides the statistics and the generators."""
    findings: tuple[Finding, ...] = ()
    ids: "pd.Index[Any] | None" = None
    """Those of the user's own responses."""
    labels: "pd.Series[Any] | None" = None


@attrs.frozen(eq=False)
class SimulatedTask(Task):
    simulation: Simulation
    fitting: CalibrationPlan
    known_items: bool

    def score(self) -> dict[str, Any]:
        data = run_simulation(self.simulation)
        responses = _responses(data)
        if self.known_items:
            sd = 1 if self.simulation.abilities == "normal" else 2 / 3**0.5
            items = Calibration(bank=data.bank, latents=(Latent(0, sd),))
            answers = np.where(
                np.pad(data.bank.has_step.T, ((0, 0), (1, 0)), constant_values=True),
                np.arange(data.bank.width),
                -1,
            )
        else:
            responses, answers = _without_unused_categories(responses)
            items = self._calibrated(responses)
        items = attrs.evolve(
            items, latents=items.latents or estimate_latents(responses, items.bank)
        )
        batch = Batch(responses=responses, answers=answers, subsets=thirds(data.bank.location))

        def recalibrate(set_aside: Bools) -> ItemModel:
            return ItemModel.of_one_scale(self._calibrated(responses.without(set_aside)))

        start, robust = ItemModel.of_one_scale(items), items.set_aside is not None
        plan = _given(self.plan, data.patterns)
        scores = score(fit(plan, batch, start, recalibrate if robust else None), batch)
        rows = np.flatnonzero(scores.decisions.whole.tests.status == OK)
        aberrant = data.persons["aberrant"].to_numpy()
        return arrays(scores, plan, rows, aberrant, items.converged)

    def _calibrated(self, responses: Responses) -> Calibration:
        (models,) = self.fitting.choices
        start = starting_bank(responses, models.binary, models.ordered or models.binary)
        return self.fitting.calibrator.calibrate(
            Request(responses, start, self.fitting.priors, behaviours=self.fitting.behaviours)
        )


def _given(plan: Plan, patterns: AnswerPatterns | None) -> Plan:
    """With a data set's own `answer_sources`, for the extensions that take them."""

    def given(named: Named) -> Named:
        if patterns is None or "answer_sources" not in named.component.fields("extensions"):
            return named
        table = PatternTable.from_value(patterns)
        return attrs.evolve(named, plugin=attrs.evolve(named.plugin, answer_sources=table))

    def all_given(extensions: Mapping[str, Named]) -> dict[str, Named]:
        return {k: given(v) if k in plan.extensions else v for k, v in extensions.items()}

    choices = attrs.evolve(plan.choices, extensions=all_given(plan.choices.extensions))
    return attrs.evolve(plan, extensions=all_given(plan.extensions), choices=choices)


def _responses(data: Simulated) -> Responses:
    """The one step from what the generators made to what is scored."""
    codes = data.responses.fillna(MISSING).to_numpy(np.int8)
    return Responses.from_codes(codes, data.bank.names).with_layers(data.layers)


def _without_unused_categories(responses: Responses) -> tuple[Responses, Any]:
    used = responses.counts > 0
    used[used.sum(axis=1) < 2, :2] = True  # An item that everyone got right keeps its scoring.
    lookup = (np.cumsum(used, axis=1) - 1).astype(np.int8)
    return responses.recoded(np.arange(len(used)), lookup), np.argsort(~used, axis=1, kind="stable")


def aimed(statistics: Sequence[Component], generator: Component) -> tuple[Component, ...]:
    """A statistic that takes a `generator`, and is given nothing to test against, gets this one."""

    def wants_one(each: Component) -> bool:
        if each.plugin or each.name in SETS or {"generator", "behaviour"} & {*each.options}:
            return False
        return "generator" in each.fields("statistics")

    return tuple(
        attrs.evolve(each, options={**each.options, "generator": generator})
        if wants_one(each)
        else each
        for each in statistics
    )


def simulated_work(design: Design) -> Work:
    """Checks every plugin and option first."""
    generators = {each.label: each.bound("generators") for each in design.generators}
    models = {
        each.label: [part.bound("models") for part in model_parts(each)] for each in design.models
    }
    shared = {key: getattr(design, key) for key in attrs.fields_dict(Fitting)}
    fittings = {
        label: CalibrationPlan.of(Analysis(model=model, **shared))
        for label, model in models.items()
    }
    ability = design.ability.create("abilities")
    layers = tuple(
        name for name, drawn in {TIME: design.timed, OPTION: design.choices}.items() if drawn
    )
    plans = {}
    for label, generator in generators.items():
        analysis = Analysis(
            ability=ability, primary=(), statistics=aimed(design.statistics, generator), **shared
        )
        _require_layers(analysis, layers)
        plans[label] = plain_plan(analysis, EXAM, layers)
    drawing = {key: getattr(design, key) for key in attrs.fields_dict(Drawing)}
    tasks = []
    for cell in design.cells():
        drawing["seed"] = design.seed_of(cell)
        simulation = Simulation(
            persons=cell.persons,
            items=cell.length,
            model=models[cell.model],
            generators=(generators[cell.generator],),
            share=cell.share,
            **drawing,
        )
        # A statistic that suits only some of the models is blank under the others.
        plan = plans[cell.generator]
        everywhere = attrs.evolve(plan, optional=frozenset(plan.statistics))
        tasks.append(
            SimulatedTask(cell, everywhere, simulation, fittings[cell.model], design.known_items)
        )
    if len(models) == 1:
        bank = make_bank(tasks[0].simulation)
        plan.for_items(bank, bank.width)
    return Work(tasks, tuple(_components(design, tasks[0].fitting)))


def _require_layers(analysis: Analysis, layers: Sequence[str]) -> None:
    for label, named in statistics_of(analysis.statistics)[0].items():
        for layer, fix in ((TIME, Fix(timed=True)), (OPTION, Fix(choices=4))):
            if layer in named.plugin.traits.layers and layer not in layers:
                raise SettingsError(f"The statistic {label!r} needs {fix} in a study.", fix)


def _components(design: Design, fitting: CalibrationPlan) -> Iterator[tuple[str, Component]]:
    yield from (("models", part) for part in model_parts(design.models))
    if not design.known_items:
        yield "calibrators", fitting.component
    yield "abilities", design.ability
