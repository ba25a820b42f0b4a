"""The work for each chunk of persons: abilities, statistics and tests."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import attrs
import numpy as np

from personfit.core import (
    AbilityEstimator,
    Block,
    Chunk,
    FitStatistic,
    Floats,
    Latent,
    Responses,
    evaluate,
)
from personfit.core.block import Setting
from personfit.core.progress import track
from personfit.core.protocols import blanked
from personfit.core.responses import add_terms
from personfit.core.spool import Spool
from personfit.core.traits import Summary
from personfit.plan import Plan
from personfit.statuses import EMPTY, OK, TESTABLE, UNDEFINED, statuses
from personfit.trials import Trial, blaming, lacks_sample, prepare_trials


class Scores(NamedTuple):
    """For each row of a chunk."""

    columns: dict[str, Floats]
    """theta, theta_se, the statistics and their p-values."""
    verdict: dict[str, Any]
    """status, p_value, flag, and the primary statistic and ability that the test used."""


@attrs.frozen(eq=False)
class Scorer:
    """Pickles, so that the same object works on a thread and on a cluster."""

    setting: Setting
    latent: Latent
    estimator: AbilityEstimator | None
    statistics: Mapping[str, FitStatistic]
    p_values: tuple[str, ...]
    primary: tuple[str, FitStatistic] | None
    min_items: int
    trials: tuple[Trial, ...] = ()

    @property
    def primary_trial(self) -> Trial | None:
        label = self.primary[0] if self.primary else None
        return next((trial for trial in self.trials if label in trial.labels), None)

    def summarise(
        self, summaries: Sequence[Summary], chunk: Chunk, known: Floats | None
    ) -> tuple[Floats, list[Sequence[Any]]]:
        """The abilities, and the chunk's share of each summary."""
        abilities = self._abilities(chunk, known)
        blocks = (Block(sheet, abilities[0, sheet.rows], self.setting) for sheet in chunk.sheets)
        with np.errstate(all="ignore"):
            shares = [[summary(block) for summary in summaries] for block in blocks]
        return abilities, [reduce(add_terms, shares)] if shares else []

    def __call__(self, chunk: Chunk, known: Floats | None) -> Scores:
        abilities = self._abilities(chunk, known)
        columns = {"theta": abilities[0], "theta_se": abilities[1]}
        verdict: dict[str, Any] = {
            "status": np.full(chunk.n_rows, EMPTY, np.int8),
            "flag": np.zeros(chunk.n_rows, bool),
            **{key: np.full(chunk.n_rows, np.nan) for key in ("p_value", "primary", "ability")},
        }
        all_answered = sum(map(len, chunk.sheets)) == chunk.n_rows
        for sheet in chunk.sheets:
            block = Block(sheet, abilities[0, sheet.rows], self.setting)
            rows = sheet.places
            for label, values in self._columns(block, verdict):
                if label not in columns:
                    columns[label] = (
                        np.empty(chunk.n_rows) if all_answered else np.full(chunk.n_rows, np.nan)
                    )
                columns[label][rows] = values
        return Scores(columns, verdict)

    def _abilities(self, chunk: Chunk, known: Floats | None) -> Floats:
        """(2, rows): abilities and their standard errors."""
        abilities = np.full((2, chunk.n_rows), np.nan)
        for sheet in chunk.sheets:
            if known is not None:
                abilities[:, sheet.places] = known[:, sheet.places]
            elif self.estimator is not None:
                abilities[:, sheet.places] = self.estimator.estimate(
                    sheet, self.setting.bank, self.latent
                )
        return abilities

    def _columns(self, block: Block, verdict: dict[str, Any]) -> Iterator[tuple[str, Floats]]:
        shown: dict[str, Floats] = {}
        for label, statistic in self.statistics.items():
            shown.update(_values(label, statistic, block))
        yield from shown.items()
        status, rows = statuses(block, self.min_items), block.sheet.places
        testable = status == OK
        if self.primary is None:
            status[testable] = TESTABLE
        for trial in self.trials:
            tested = self._block_for(trial, block)
            with blaming(", ".join(trial.labels)):
                outcomes = trial.test(tested)
            for label, (p_value, flag) in outcomes.items():
                p_value = np.where(testable, np.nan if p_value is None else p_value, np.nan)
                if label in self.p_values:
                    yield f"p_{label}", p_value
                if self.primary and label == self.primary[0]:
                    known = tested is block and label in shown
                    values = shown[label] if known else evaluate(self.primary[1], tested)
                    status[testable & np.isnan(p_value if flag is None else values)] = UNDEFINED
                    verdict["p_value"][rows], verdict["primary"][rows] = p_value, values
                    verdict["ability"][rows] = np.where(tested.finite, tested.theta, np.nan)
                    verdict["flag"][rows] = (status == OK) & (False if flag is None else flag)
        verdict["status"][rows] = status

    def _block_for(self, trial: Trial, shown: Block) -> Block:
        if trial.rescoring is None:
            return shown
        if trial.rescoring.estimator is self.estimator:
            return trial.rescoring.made_finite(shown)
        return trial.rescoring(shown.sheet)


def _values(label: str, statistic: FitStatistic, block: Block) -> list[tuple[str, Floats]]:
    if lacks_sample(statistic, block.setting):
        return [(label, np.full(block.n_persons, np.nan))]
    with blaming(label):
        values = [(label, evaluate(statistic, block))]
        if hasattr(statistic, "details"):
            with np.errstate(all="ignore"):
                for suffix, more in statistic.details(block).items():
                    values.append((f"{label}_{suffix}", blanked(more, statistic, block)))
        return values


def prepare_scorer(
    responses: Responses,
    setting: Setting,
    latent: Latent,
    plan: Plan,
    supplied: Floats | None = None,
    min_items: int = 5,
    seed: int = 0,
) -> tuple[Scorer, Any]:
    """Take the sample summaries and prepare the cutoffs.

    Also returns each chunk's abilities, if known.
    """
    statistics = {label: named.plugin for label, named in plan.statistics.items()}
    primary = (plan.primary.component.label, plan.primary.plugin) if plan.primary else None
    estimator = plan.estimator.plugin if plan.estimator else None
    scorer = Scorer(setting, latent, estimator, statistics, plan.p_values, primary, min_items)
    known: Any = [None] * len(responses.chunks)
    if supplied is not None:
        both = np.stack([supplied, np.full(len(supplied), np.nan)])
        known = [both[:, chunk.start : chunk.start + chunk.n_rows] for chunk in responses.chunks]

    everything = {**statistics, **dict([primary] if primary else [])}
    summaries = list(
        dict.fromkeys(s for each in everything.values() for s in each.traits.summaries)
    )
    if summaries:
        passes = responses.map(partial(scorer.summarise, summaries), known)
        known = Spool()
        shares: list[Sequence[Any]] = []
        for abilities, share in track(passes, "Summarising the sample", len(responses.chunks)):
            known.append(abilities)
            shares = [reduce(add_terms, shares + share)] if shares + share else []
        setting = attrs.evolve(setting, summaries=dict(zip(summaries, shares[0], strict=True)))
    scorer = attrs.evolve(scorer, setting=setting)
    tested = {label: each for label, each in everything.items() if label in plan.cutoffs}
    return attrs.evolve(
        scorer, trials=tuple(prepare_trials(scorer, tested, plan.cutoffs, responses, seed))
    ), known
