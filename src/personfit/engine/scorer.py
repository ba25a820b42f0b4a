"""The work for each chunk of persons: statistics and tests. It decides nothing."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import (
    TINY,
    Block,
    Chunk,
    FitStatistic,
    Floats,
    Outcome,
    ScoringContext,
    Test,
    details_of,
    evaluate,
    pattern_of,
)
from personfit.engine.run import blaming, blocks_of
from personfit.engine.statuses import OK, statuses
from personfit.engine.testing import lacks_sample
from personfit.engine.verdicts import TestTable

Columns = dict[str, Floats]
"""theta, theta_se, the statistics and their p-values."""


class BlockTest(NamedTuple):
    """The part of a prepared test that scoring needs."""

    statistics: Mapping[str, FitStatistic]
    test: Test
    block_for: Callable[[Block], Block]


@attrs.frozen(eq=False, kw_only=True)
class Scorer:
    """Pickles, so that the same object works on a thread and on a cluster."""

    context: ScoringContext
    statistics: Mapping[str, FitStatistic]
    """Those whose values get a column."""
    tests: tuple[BlockTest, ...]
    primary: tuple[str, ...]
    p_values: tuple[str, ...]
    min_items: int

    def __call__(self, chunk: Chunk, abilities: Floats) -> tuple[Columns, TestTable, None]:
        table, names = TestTable.blank(len(self.primary), chunk.n_rows), self.context.scales.names
        columns = {"theta": abilities[0, :, 0].copy(), "theta_se": abilities[1, :, 0].copy()}
        if by_scale := len(names) > 1 and self.context.fitted is not None:
            columns["theta_se"][:] = np.nan
            for prefix, values in zip(("theta", "theta_se"), abilities, strict=True):
                columns.update(zip((f"{prefix}_{name}" for name in names), values.T, strict=True))
        for block in blocks_of(self.context, chunk, abilities):
            values, tests = self.score_block(block)
            table.put(rows := block.packed.places, tests)
            if by_scale:
                columns["theta"][rows] = block.theta
            for label in values:
                if label not in columns:
                    columns[label] = np.full(chunk.n_rows, np.nan)
                columns[label][rows] = values[label]
        return columns, table, None

    def score_block(self, block: Block) -> tuple[Columns, TestTable]:
        columns: Columns = {}
        for label, statistic in self.statistics.items():
            columns.update(_values(label, statistic, block))
        table = TestTable.blank(len(self.primary), block.n_persons)
        for statistics, test, block_for in self.tests:
            seen = block_for(block)
            with blaming("statistic", ", ".join(statistics)):
                outcomes = test(seen)
            for label, outcome in outcomes.items():
                statistic = statistics[label]
                testable = statuses(block, self.min_items, statistic.traits.tests_extremes) == OK
                given = np.nan if outcome.p_value is None else np.clip(outcome.p_value, TINY, 1)
                outcome = outcome._replace(p_value=np.where(testable, given, np.nan))
                if label in self.p_values:
                    columns[f"p_{label}"] = np.asarray(outcome.p_value)
                if label in self.primary:
                    known = seen is block and label in columns
                    values = columns[label] if known else evaluate(statistic, seen)
                    test_number = self.primary.index(label)
                    _record(table, test_number, np.where(testable, values, np.nan), outcome)
                    table.pattern[test_number] = pattern_of(statistic, seen)
                    table.ability[:] = np.where(seen.finite, seen.theta, np.nan)
        # Some tests can judge an extreme score. Where none did, that score is the reason.
        decided = ~np.isnan(table.value).all(axis=0)
        table.status[:] = np.where(
            decided, OK, statuses(block, self.min_items, tests_extremes=False)
        )
        return columns, table


def _record(table: TestTable, test: int, values: Floats, outcome: Outcome) -> None:
    p_value = np.asarray(outcome.p_value)
    decided = ~np.isnan(p_value if outcome.flag is None else values)
    table.value[test], table.p_value[test] = np.where(decided, values, np.nan), p_value
    if outcome.flag is not None:
        table.beyond[test] = decided & outcome.flag
    if outcome.draws:
        table.at_limit[test] = p_value <= 1 / (outcome.draws + 1)


def _values(label: str, statistic: FitStatistic, block: Block) -> Columns:
    if lacks_sample(statistic, block.context):
        return {label: np.full(block.n_persons, np.nan)}
    with blaming("statistic", label):
        details = {
            f"{label}_{suffix}": each for suffix, each in details_of(statistic, block).items()
        }
        return {label: evaluate(statistic, block), **details}
