"""What `calibrate` returns."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.analysis.modelling import planned, starting_items
from personfit.core import Bools, Finding
from personfit.engine.choices import Choices
from personfit.engine.fit import fit as fit_run
from personfit.fitting.calibration import CalibrationPlan, choose_model, in_groups
from personfit.fitting.loading import load_dataset
from personfit.fitting.recoding import check_fit, recode
from personfit.items.table import to_table
from personfit.options.models import is_unordered
from personfit.options.pipeline import Pipeline
from personfit.options.settings import Analysis
from personfit.output.page import notebook_view
from personfit.parallel import open_runner
from personfit.reading.dataset import Dataset
from personfit.reading.groups import read_groups


@attrs.frozen(eq=False, repr=False)
class Fit:
    """What `calibrate` returns: item parameters, and how well they were found.

    Attributes
    ----------
    items : DataFrame
        The parameters, with D = 1.
    model : str
        The model's name.
    models : DataFrame
        The evidence for that choice.
    loglik, log_prior : float
        The log-likelihood, and the log density of the priors.
    converged, gradient
        Whether the optimum was reached, and the distance left to it in standard errors.
    groups : DataFrame
        Each group's persons, and the mean and SD of its abilities.
    set_aside : float or None
        The share of persons that a robust fit left out.
    """

    items: pd.DataFrame
    model: str
    loglik: float
    log_prior: float
    converged: bool
    gradient: float
    groups: pd.DataFrame
    models: pd.DataFrame
    set_aside: float | None
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        lines = [
            f"{self.model}, {len(self.items)} items, log-likelihood {self.loglik:,.2f}, {state}"
        ]
        return "\n".join(lines + [finding.message for finding in self.findings])

    def _repr_html_(self) -> str:
        return notebook_view(repr(self), self.items)


def run_calibration(pipeline: Pipeline, groups: Any) -> Fit:
    settings = pipeline.analysis or Analysis()
    plan = CalibrationPlan.of(settings)
    with open_runner(pipeline.execution):
        dataset = load_dataset(
            pipeline.source,
            pipeline.execution.block_cells,
            groups,
            unordered=is_unordered(settings.model),
        )
        recoded = recode(dataset, settings)
        numbers, names = (
            (None, ["all"]) if groups is None else read_groups(groups, dataset).complete()
        )
        responses = norm_group = recoded.responses
        if plan.calibrator.traits.robust and (rows := _set_aside(dataset, settings)).any():
            norm_group = responses.without(rows)
        choice = choose_model(attrs.evolve(recoded, responses=norm_group), plan, numbers)
    fit, findings = choice.calibration, recoded.findings
    if recoded.anchors:
        findings += tuple(check_fit(in_groups(recoded, numbers), fit))
    sizes = [recoded.responses.n_persons] if numbers is None else np.bincount(numbers)
    kept = norm_group.n_answering / responses.n_answering
    return Fit(
        to_table(
            fit.bank, fit.latents[0], recoded.stored_answers, recoded.evidence.responses.names
        ),
        fit.bank.model_name,
        fit.loglik,
        fit.log_prior,
        fit.converged,
        fit.gradient,
        pd.DataFrame(map(attrs.asdict, fit.latents), pd.Index(names, name="group")).assign(
            persons=sizes
        ),
        choice.table,
        None if fit.set_aside is None else 1 - kept * (1 - fit.set_aside),
        findings,
    )


def _set_aside(dataset: Dataset, settings: Analysis) -> Bools:
    """Those whom an analysis would keep out of its calibration."""
    settings = attrs.evolve(settings, statistics=(), primary=(), scales="one")
    prepared = planned(dataset, settings, Choices.of(settings), None, None)
    start = starting_items(prepared, None, None)
    fitted = fit_run(prepared.plan, prepared.batch(None), start.items)
    return fitted.run.batch.rows_set_aside
