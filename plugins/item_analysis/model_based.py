"""Each item's fit, drift and time, from the sample of persons."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from personfit.core import Block, Floats, Responses, Run, current_runner, ratio
from personfit.plugins._layers import TIME
from personfit.plugins.checks.drift import drift_of

# One all but impossible answer must not make an item's outfit. R's mirt has the same limit.
_LEAST_VARIANCE = 1e-5**0.5


def item_fit(run: Run, abilities: Floats) -> pd.DataFrame:
    """Infit, Σ(x − P)² / Σv, and outfit, the mean of (x − P)² / v, at the persons' abilities."""
    sums = np.zeros((4, len(run.context.names)))
    if np.isfinite(abilities).any():
        sums += sum(current_runner().here(_fit_sums, run.sample()))
    fit = {"infit": ratio(sums[0], sums[1]), "outfit": ratio(sums[2], sums[3])}
    return pd.DataFrame(fit, list(run.context.names))


def _fit_sums(block: Block) -> Floats:
    squares, variance = block.e**2, np.maximum(block.v, _LEAST_VARIANCE)
    cells = squares, variance, squares / variance, np.ones((1, block.n_items))
    return np.array([block.item_sums(each) for each in cells])


def item_drift(run: Run, known: Sequence[str]) -> pd.DataFrame:
    """How much harder each `known` item is than its parameters say, and whether surely so."""
    context, parts = run.context, []
    given = np.isin(context.names, known)
    for scale in np.unique(context.scales.of_item[given]):
        items = np.flatnonzero(context.scales.of_item == scale)
        bank = context.bank.subset(items)
        if drift := drift_of(run.responses.sample.of_items(items), bank, given[items]):
            columns = {"drift": drift.shift * bank.unit, "drifted": drift.moved | drift.flat}
            parts.append(pd.DataFrame(columns, list(bank.names)))
    return pd.concat(parts) if parts else pd.DataFrame()


def median_seconds(responses: Responses) -> "pd.Series[float]":
    seconds = np.concatenate(
        [
            packed.dense(packed.layers[TIME].astype(np.float32), responses.n_items, np.nan)
            for packed in responses.sample.packs()
        ]
    )
    return pd.DataFrame(seconds, columns=list(responses.names)).median().astype(float)
