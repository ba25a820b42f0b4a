"""What `calibrate` returns."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.analysis import load_dataset
from personfit.coding import code
from personfit.core import Finding, Latent
from personfit.fitting import Recipe, choose_model
from personfit.groups import read_groups
from personfit.item_table import to_table
from personfit.runners import open_runner
from personfit.settings import Analysis, Pipeline


@attrs.frozen(eq=False, repr=False)
class Fit:
    """Item parameters, and how well they were found."""

    items: pd.DataFrame
    model: str
    loglik: float
    log_prior: float
    converged: bool
    gradient: float
    """The distance left to the optimum, in standard errors."""
    groups: pd.DataFrame
    """Each group's persons, and the mean and SD of its abilities."""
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
        from personfit.reports import notebook_view

        return notebook_view(repr(self), self.items)


def calibrate(pipeline: Pipeline, groups: Any) -> Fit:
    settings = pipeline.analysis or Analysis()
    recipe = Recipe.of(settings)
    with open_runner(pipeline.execution) as runner:
        column = groups if isinstance(groups, str) else None
        dataset = load_dataset(pipeline.source, pipeline.execution.block_cells, column)
        coded = code(dataset, settings)
        numbers, names = (
            (None, ["all"]) if groups is None else read_groups(groups, dataset).complete()
        )
        working = attrs.evolve(coded, responses=coded.responses.run_by(runner))
        choice = choose_model(working, recipe, numbers)
    fit = choice.calibration
    sizes = [coded.responses.n_persons] if numbers is None else np.bincount(numbers)
    return Fit(
        to_table(fit.bank, fit.latents[0], coded.answers, coded.evidence.responses.names),
        fit.bank.model_name,
        fit.loglik,
        fit.log_prior,
        fit.converged,
        fit.gradient,
        latent_table(fit.latents, names).assign(persons=sizes),
        choice.evidence,
        fit.set_aside,
        coded.findings,
    )


def latent_table(latents: tuple[Latent, ...], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(map(attrs.asdict, latents), pd.Index(names, name="group"))
