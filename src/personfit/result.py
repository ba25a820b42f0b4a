"""What an analysis returns."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from personfit.coding import Coded
from personfit.component import Component
from personfit.core import Bools, Calibration, DataError, Finding, Floats, Ints
from personfit.core.sheets import CHUNK_ROWS
from personfit.core.spool import Spool
from personfit.dataset import Dataset, beside_labels
from personfit.fitting import Choice
from personfit.item_table import to_table
from personfit.plan import Plan
from personfit.scoring import Scorer
from personfit.settings import Analysis, Output, Pipeline
from personfit.statuses import OK, STATUSES
from personfit.trials import lacks_sample

if TYPE_CHECKING:
    from personfit.cases import Case

_CHANCE_DRAWS = 10_000


@attrs.frozen(eq=False)
class Verdicts:
    """The primary test, with one entry for each person."""

    status: Ints
    flag: Bools
    p_value: Floats
    q_value: Floats
    primary: Floats
    ability: Floats
    """The ability at which the test was made."""


@attrs.frozen(eq=False, slots=False, repr=False)
class Result:
    """The persons, items and findings of an analysis."""

    pipeline: Pipeline
    dataset: Dataset
    coded: Coded
    choice: Choice
    plan: Plan
    scorer: Scorer
    columns: Spool[dict[str, Floats]]
    verdicts: Verdicts
    sites: pd.DataFrame | None
    """With `by`: each site's flag rate against what its members' abilities predict."""
    findings: tuple[Finding, ...]
    components: tuple[tuple[str, Component], ...]

    @property
    def output(self) -> Output:
        return self.pipeline.output

    @property
    def settings(self) -> Analysis:
        assert self.pipeline.analysis is not None
        return self.pipeline.analysis

    @property
    def fit(self) -> Calibration:
        return self.choice.calibration

    @property
    def model(self) -> str:
        return self.fit.bank.model_name

    @property
    def models(self) -> pd.DataFrame:
        """The evidence for the choice of model; empty with known items."""
        return self.choice.evidence

    @cached_property
    def persons(self) -> pd.DataFrame:
        """Every input row, in order. `batches` gives the same without holding it all."""
        return self._frame(range(len(self.columns)))

    @cached_property
    def items(self) -> pd.DataFrame:
        """The item parameters, on the logistic scale. They can be given back as `items`."""
        names = self.coded.evidence.responses.names
        return to_table(self.fit.bank, self.fit.latents[0], self.coded.answers, names)

    @property
    def tested(self) -> Bools:
        tested: Bools = self.verdicts.status == OK
        return tested

    @property
    def n_tested(self) -> int:
        return int(self.tested.sum())

    @property
    def n_flagged(self) -> int:
        return int(self.verdicts.flag.sum())

    @cached_property
    def chance_rate(self) -> float:
        """The share that would be flagged if everybody fitted: at most alpha, or simulated."""
        trial = self.scorer.primary_trial
        if trial is None or self.settings.flag_on == "q":
            return 0.0
        assert self.scorer.primary is not None
        label = self.scorer.primary[0]
        if self.plan.cutoffs[label].plugin.traits.gives_p_values:
            return self.settings.alpha
        blocks = trial.null.persons_like(self.coded.responses, _CHANCE_DRAWS)
        flags = [np.asarray(trial.test(block)[label].flag)[~block.extreme] for block in blocks]
        return float(np.concatenate(flags).mean())

    def batches(self) -> Iterator[pd.DataFrame]:
        """The rows of `persons`, a few thousand at a time."""
        return (self._frame(range(number, number + 1)) for number in range(len(self.columns)))

    def persons_at(self, rows: Sequence[int]) -> pd.DataFrame:
        """Some rows of `persons`, by position."""
        order = np.argsort(rows)
        chunk, place = np.divmod(np.asarray(rows)[order], CHUNK_ROWS)
        parts = [self._frame(range(n, n + 1)).iloc[place[chunk == n]] for n in np.unique(chunk)]
        persons: pd.DataFrame = pd.concat(parts).iloc[np.argsort(order)]
        return persons

    def case(self, person: Any) -> "Case":
        """A closer look at one person, by id."""
        from personfit.cases import case_at, rows_of

        first, *others = rows_of(self, person)
        if others:
            raise DataError(
                f"The id {str(person)!r} has {1 + len(others)} rows. `report(cases=...)` shows "
                "each."
            )
        return case_at(self, first)

    def summary(self) -> str:
        from personfit.summary import analysis_summary

        return analysis_summary(self)

    def report(self, cases: Sequence[Any] = ()) -> str:
        """The report as one HTML page, with case views for the worst-fitting and for `cases`."""
        from personfit.reports import render
        from personfit.reports.analysis import analysis_page

        output = attrs.evolve(
            self.pipeline.output, cases=(*self.pipeline.output.cases, *map(str, cases))
        )
        asked = attrs.evolve(self, pipeline=attrs.evolve(self.pipeline, output=output))
        return render(analysis_page(asked), self)

    def save(self, out: str | os.PathLike[str], **options: Any) -> list[Path]:
        """Write the tables, `run.json` and the report.

        The options are `write`, `report` and `cases`.
        """
        from personfit.saving import save

        return save(self, out, options)

    def tables(self) -> dict[str, Any]:
        """What `save` writes, by name: a DataFrame, or a function that gives one in batches."""
        tables: dict[str, Any] = {"persons": self.batches, "items": self.items}
        return tables if self.sites is None else {**tables, "sites": self.sites}

    def facts(self) -> dict[str, Any]:
        """What was found, for `run.json`."""
        counts = np.bincount(self.verdicts.status, minlength=len(STATUSES))
        return {
            "model": self.model,
            "models": self.models.reset_index().to_dict("records") if len(self.models) else [],
            "set_aside": self.fit.set_aside,
            "cutoffs": {label: named.component.name for label, named in self.plan.cutoffs.items()},
            "persons": len(self.verdicts.status),
            "tested": self.n_tested,
            "flagged": self.n_flagged,
            "exclusions": {
                "items": [item for found in self.findings if found.exclude for item in found.items],
                "untested": {s: int(n) for s, n in zip(STATUSES[1:], counts[1:], strict=True) if n},
            },
        }

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from personfit.reports import notebook_view

        return notebook_view(self.summary(), self.persons.nsmallest(10, "p_value"))

    @cached_property
    def _column_names(self) -> list[str]:
        """A chunk in which nobody answered has only theta and its error."""
        return list(next((each for each in self.columns if len(each) > 2), self.columns[0]))

    def _frame(self, chunks: range) -> pd.DataFrame:
        rows = slice(chunks.start * CHUNK_ROWS, chunks.stop * CHUNK_ROWS)
        labels = pd.concat([self.dataset.labels[number] for number in chunks])
        score, answered = np.concatenate(list(map(self.coded.totals, chunks)), axis=1)
        table = np.empty((len(self._column_names), len(labels)))
        for at, number in enumerate(chunks):
            columns = self.columns[number]
            for row, name in zip(table, self._column_names, strict=True):
                row[at * CHUNK_ROWS : (at + 1) * CHUNK_ROWS] = columns.get(name, np.nan)
        values: dict[str, Any] = {"score": score, "answered": answered}
        values |= dict(zip(self._column_names, table, strict=True))
        values |= {
            key: getattr(self.verdicts, key)[rows].copy() for key in ("p_value", "q_value", "flag")
        }
        values["status"] = pd.Index(STATUSES).take(self.verdicts.status[rows]).array
        values["note"] = self._notes(values["theta"], answered)
        return beside_labels(labels, values)

    def _notes(self, theta: Floats, answered: Ints) -> Any:
        statistics = self.scorer.statistics.values()
        alone = any(lacks_sample(each, self.scorer.setting) for each in statistics)
        always = ["statistics that need a sample are blank"] * alone
        no_ability = "no finite ability, so model-based statistics are blank"
        notes = pd.Index(["; ".join(always), "; ".join([no_ability, *always])])
        return notes.take((~np.isfinite(theta) & (answered > 0)).astype(int)).array
