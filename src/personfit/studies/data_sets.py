"""Simulates and scores one data set of a study. No item is dropped, and no check stops it."""

from hashlib import blake2b
from typing import Any

import attrs
import numpy as np

from personfit.component import Component
from personfit.core import PersonFitError, Request, Responses
from personfit.core.arrays import MISSING
from personfit.core.block import Setting
from personfit.core.calibration import starting_bank
from personfit.core.progress import listening
from personfit.fitting import Recipe, estimate_latents
from personfit.plan import Plan
from personfit.runners import one_blas_thread
from personfit.scoring import prepare_scorer
from personfit.settings import Analysis, Simulation
from personfit.simulation import make_bank, simulate
from personfit.statuses import TESTABLE
from personfit.studies.design import Cell, Design
from personfit.subsets import thirds


@attrs.frozen(eq=False)
class Task:
    """All that a worker needs, with the plugins at hand."""

    cell: Cell
    simulation: Simulation
    recipe: Recipe
    plan: Plan

    def __call__(self) -> dict[str, Any]:
        """Arrays for the persons whose score is not extreme."""
        try:
            with one_blas_thread(), listening(None):
                return self._score()
        except PersonFitError as error:
            raise type(error)(f"In the data set {self.cell._asdict()}: {error}") from error

    def _score(self) -> dict[str, Any]:
        data = simulate(self.simulation)
        codes = data.responses.fillna(MISSING).to_numpy(np.int8)
        responses, answers = _without_unused_categories(
            Responses.from_codes(codes, data.bank.names)
        )
        (models,) = self.recipe.choices
        start = starting_bank(responses, models.binary, models.ordered or models.binary)
        fit = self.recipe.calibrator.calibrate(Request(responses, start, self.recipe.priors))
        latent = (fit.latents or estimate_latents(responses, fit.bank))[0]
        subsets = thirds(data.bank.location)
        setting = Setting(fit.bank, responses.counts, responses.n_answering, subsets, answers)
        plan = self.plan.for_bank(fit.bank)[0]
        scorer, abilities = prepare_scorer(responses, setting, latent, plan)
        scores = list(responses.map(scorer, abilities))
        kept = np.concatenate([each.verdict["status"] == TESTABLE for each in scores])
        values = np.full((int(kept.sum()), len(self.plan.statistics)), np.nan)
        for at, label in enumerate(self.plan.statistics):
            if label in plan.statistics:
                values[:, at] = np.concatenate([each.columns[label] for each in scores])[kept]
        aberrant = data.persons["aberrant"].to_numpy()[kept]
        return {"values": values, "aberrant": aberrant, "converged": np.array(fit.converged)}


def _without_unused_categories(responses: Responses) -> tuple[Responses, Any]:
    used = responses.counts > 0
    used[used.sum(axis=1) < 2, :2] = True  # An item that everyone got right keeps its scoring.
    lookup = (np.cumsum(used, axis=1) - 1).astype(np.int8)
    return responses.recoded(np.arange(len(used)), lookup), np.argsort(~used, axis=1, kind="stable")


def tasks_of(design: Design) -> list[Task]:
    """Checks every plugin and option first."""
    generators = {each.label: each.bound("generators") for each in design.generators}
    models = {each.label: _bound_models(each) for each in design.models}
    shared = {key: getattr(design, key) for key in ("calibrator", "priors", "robust", "statistics")}
    recipes = {label: Recipe.of(Analysis(model=model, **shared)) for label, model in models.items()}
    ability = design.ability.create("abilities")
    plan = Plan.of(Analysis(ability=ability, primary=None, **shared))
    # A statistic that suits only some of the models is blank under the others.
    everywhere = attrs.evolve(plan, optional=frozenset(plan.statistics))
    options = {
        key: getattr(design, key) for key in ("difficulties", "abilities", "categories", "missing")
    }
    tasks = []
    for cell in design.cells():
        # Keyed by the cell itself, so that more levels or workers leave its data as they were.
        seed = int.from_bytes(blake2b(repr((design.seed, *cell)).encode(), digest_size=8).digest())
        simulation = Simulation(
            persons=cell.persons,
            items=cell.length,
            model=models[cell.model],
            generators=(generators[cell.generator],),
            share=cell.share,
            seed=seed,
            **options,
        )
        tasks.append(Task(cell, simulation, recipes[cell.model], everywhere))
    if len(models) == 1:
        plan.for_bank(make_bank(tasks[0].simulation))
    return tasks


def _bound_models(model: Component) -> list[Component]:
    parts = map(Component, model.name.split("+")) if "+" in model.name else [model]
    return [part.bound("models") for part in parts]
