"""One group's person fit, beside that of persons simulated for it."""

from functools import cached_property, partial

import attrs
import numpy as np
import pandas as pd

from personfit.comparison.contrasts import Share
from personfit.comparison.methods import Method
from personfit.core import (
    Block,
    Chunk,
    FitStatistic,
    Floats,
    Ints,
    Latent,
    Null,
    Responses,
    evaluate,
)
from personfit.core.block import Setting
from personfit.plan import default_estimator
from personfit.statuses import EMPTY, OK, STATUSES, UNDEFINED, statuses
from personfit.trials import Rescoring

PERCENTILE = 0.05
MIN_ITEMS = 5
_COLUMNS = ["theta", "fit", "status"]


@attrs.frozen(eq=False, slots=False)
class GroupFit:
    rows: Ints
    """The persons' rows in the input."""
    items: tuple[str, ...]
    latent: Latent
    persons: pd.DataFrame
    """theta, fit (the statistic) and status."""
    simulated: pd.DataFrame

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.persons[self.persons["status"] == STATUSES[OK]]

    @cached_property
    def cutoff(self) -> float:
        return float(self.simulated["fit"].quantile(PERCENTILE))

    def misfits(self, persons: pd.DataFrame) -> "pd.Series[bool]":
        """On a short test many patterns tie with the cutoff, and rounding must not split them."""
        return persons["fit"] < self.cutoff - 1e-9

    @property
    def share(self) -> Share:
        null = self.misfits(self.simulated)
        return Share(
            int(self.misfits(self.tested).sum()), len(self.tested), float(null.mean()), len(null)
        )


def fit_group(
    responses: Responses, rows: Ints, setting: Setting, latent: Latent, method: Method, seed: int
) -> GroupFit:
    statistic, estimator = method.statistic.create("statistics"), default_estimator()
    score = Rescoring(setting, latent, estimator, estimator)
    judge = partial(_judge, statistic, method.tests_extremes)
    real = np.concatenate(list(responses.map(partial(_judge_chunk, judge, score))))
    blocks = Null(setting.bank, latent, score, seed).persons_like(
        responses, method.draws(responses.n_answering)
    )
    simulated = pd.DataFrame(np.concatenate(list(map(judge, blocks))), columns=_COLUMNS)
    persons = pd.DataFrame(real, columns=_COLUMNS)
    persons["status"] = pd.Index(STATUSES).take(real[:, -1].astype(int))
    items = tuple(np.array(responses.names)[responses.counts.any(axis=1)].tolist())
    return GroupFit(rows, items, latent, persons, simulated[simulated.pop("status") == OK])


def _judge(statistic: FitStatistic, tests_extremes: bool, block: Block) -> Floats:
    values, status = evaluate(statistic, block), statuses(block, MIN_ITEMS)
    if tests_extremes and block.n_items >= MIN_ITEMS:
        status[:] = OK
    status[(status == OK) & np.isnan(values)] = UNDEFINED
    return np.column_stack([block.theta, values, status])


def _judge_chunk(judge: "partial[Floats]", score: Rescoring, chunk: Chunk) -> Floats:
    table = np.tile([np.nan, np.nan, EMPTY], (chunk.n_rows, 1))
    for sheet in chunk.sheets:
        table[sheet.rows] = judge(score(sheet))
    return table
