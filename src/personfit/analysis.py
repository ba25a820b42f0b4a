"""An analysis from start to end: read, check, calibrate, score, flag."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit import advice
from personfit.coding import Coded, code, run_checks
from personfit.core import Calibration, CalibrationError, Finding, Latent, Responses, SettingsError
from personfit.core.block import Setting
from personfit.core.progress import track
from personfit.core.spool import Spool
from personfit.dataset import Dataset
from personfit.fitting import Choice, Recipe, assumed_latent, choose_model
from personfit.inference import q_values
from personfit.known_items import KnownItems, load_table, match_items
from personfit.plan import Plan
from personfit.reading.abilities import read_abilities
from personfit.reading.responses import read_responses
from personfit.result import Result, Verdicts
from personfit.runners import open_runner
from personfit.scoring import Scorer, prepare_scorer
from personfit.settings import Analysis, Pipeline, Source
from personfit.sites import site_table
from personfit.statuses import OK
from personfit.subsets import named_subsets, thirds


def load_dataset(source: Source, block_cells: int, carry: str | None = None) -> Dataset:
    """Read or simulate the responses, carrying one more column along."""
    if source.simulation is not None:
        from personfit.simulation import simulate

        if source.path is not None:
            raise SettingsError("A source has a `path` or a `simulation`, not both.")
        simulated = simulate(source.simulation)
        frame = simulated.responses.assign(behaviour=simulated.persons["behaviour"])
        source = attrs.evolve(source, path=frame, carry=(*source.carry, "behaviour"))
    if carry is not None:
        source = attrs.evolve(source, carry=(*source.carry, carry))
    return read_responses(source, block_cells)


def analyse(pipeline: Pipeline) -> Result:
    settings = pipeline.analysis or Analysis()
    recipe, plan = Recipe.of(settings), Plan.of(settings)
    _refuse_conflicts(settings)
    table = None if settings.items is None else load_table(settings)
    with open_runner(pipeline.execution) as runner:
        dataset = load_dataset(pipeline.source, pipeline.execution.block_cells, settings.by)
        known = None
        if table is not None:
            dataset, known = match_items(table, dataset, settings)
        supplied = None if plan.estimator else read_abilities(settings.ability, dataset)
        coded = code(dataset, settings, known)
        working = attrs.evolve(coded, responses=coded.responses.run_by(runner))
        choice = _known(working.responses, known, plan) if known else choose_model(working, recipe)
        fit = choice.calibration
        findings = [*coded.findings, *check_fit(coded, fit)]
        plan, notes = plan.for_bank(fit.bank)
        setting = make_setting(coded, fit, settings.subsets)
        scorer, abilities = prepare_scorer(
            working.responses,
            setting,
            fit.latents[0],
            plan,
            supplied,
            settings.min_items,
            settings.seed,
        )
        columns, verdicts = _score(working.responses, scorer, abilities, settings)
    findings += [*notes, *advice.on_scoring(scorer, supplied is not None and known is None)]
    findings += [*advice.on_model(choice), *advice.on_draws(plan, verdicts, settings)]
    sites = None
    if settings.by:
        tested = verdicts.status == OK
        sites = site_table(
            dataset.column(settings.by), tested, verdicts.flag, verdicts.ability, settings.alpha
        )
    findings.sort(key=lambda finding: (not finding.urgent, finding.level != "warning"))
    used = [*plan.components(), *recipe.models_used([fit.bank.model_name])]
    used += [] if known else [("calibrators", recipe.component)]
    return Result(
        attrs.evolve(pipeline, analysis=settings),
        dataset,
        coded,
        choice,
        plan,
        scorer,
        columns,
        verdicts,
        sites,
        tuple(findings),
        tuple(used),
    )


def check_fit(coded: Coded, fit: Calibration) -> list[Finding]:
    arguments = {"evidence": coded.evidence, "responses": coded.responses, "fit": fit}
    try:
        return run_checks("personfit_check_fit", CalibrationError, **arguments)
    except CalibrationError as error:
        causes = [finding.message for finding in coded.findings if finding.urgent]
        raise CalibrationError(" ".join([str(error), *causes])) from None


def make_setting(coded: Coded, fit: Calibration, subsets: Any = None) -> Setting:
    responses, bank = coded.responses, fit.bank
    counts = np.pad(responses.counts, ((0, 0), (0, bank.width - responses.counts.shape[1])))
    if subsets is None:
        members = thirds(bank.location)
    else:
        members = named_subsets(subsets, coded.evidence.responses.names, bank.names)
    return Setting(bank, counts, responses.n_answering, members, coded.answer_table)


def _refuse_conflicts(settings: Analysis) -> None:
    if settings.items is not None and (settings.robust or settings.calibrator):
        raise SettingsError(
            "Known --items are not calibrated: leave out --robust and --calibrator."
        )
    if settings.items is None and (settings.population or settings.scaling not in (None, 1)):
        raise SettingsError(
            "--scaling and --population describe known --items, and none are given."
        )
    if settings.population and settings.population[1] <= 0:
        raise SettingsError("`population` is a mean and a positive standard deviation.")


def _known(responses: Responses, known: KnownItems, plan: Plan) -> Choice:
    bank = known.bank.subset(known.bank.positions(responses.names))
    uses_prior = plan.estimator is not None or bool(plan.cutoffs)
    latent = known.latent or (assumed_latent(responses, bank) if uses_prior else Latent())
    return Choice(Calibration(bank=bank, latents=(latent,)), pd.DataFrame())


def _score(
    responses: Responses, scorer: Scorer, abilities: Any, settings: Analysis
) -> tuple[Spool[dict[str, Any]], Verdicts]:
    columns: Spool[dict[str, Any]] = Spool()
    kinds = {
        "status": np.int8,
        "flag": bool,
        "p_value": float,
        "primary": np.float32,
        "ability": float,
    }
    whole: dict[str, Any] = {
        key: np.empty(responses.n_persons, kind) for key, kind in kinds.items()
    }
    start = 0
    for scores in track(responses.map(scorer, abilities), "Scoring", len(responses.chunks)):
        columns.append(scores.columns)
        stop = start + len(scores.verdict["status"])
        for key, values in scores.verdict.items():
            whole[key][start:stop] = values
        start = stop
    q_value = q_values(whole["p_value"])
    whole["flag"] |= (q_value if settings.flag_on == "q" else whole["p_value"]) <= settings.alpha
    return columns, Verdicts(q_value=q_value, **whole)
