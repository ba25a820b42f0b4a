"""The tables of a study, which plots and reports take."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

from personfit.core import Bools, DataError, Finding, Floats, StatisticTraits
from personfit.core.names import positions_in
from personfit.options.design import Design
from personfit.options.settings import Output
from personfit.options.study_file import StudyFile
from personfit.output.record import RecordedPipeline
from personfit.registry import Component
from personfit.studies.data_sets import Work
from personfit.studies.roc import Roc

TABLES = ("auc", "power", "cutoffs", "correlations")
_Z = 1.959964


class _Level(NamedTuple):
    factor: str
    level: Any
    persons: Bools


@attrs.frozen(eq=False, slots=False, repr=False)
class StudyData:
    settings: StudyFile
    as_run: RecordedPipeline
    """The source of the responses and the hashes of all inputs, for the record."""
    data_sets: pd.DataFrame
    """Each one's levels, replication, and whether its calibration converged."""
    values: pd.DataFrame
    """Each person's statistics, by data set and `aberrant`, and any `id` and `label`."""
    traits: Mapping[str, StatisticTraits]
    """Of each statistic, also those that turned out blank."""
    data_findings: tuple[Finding, ...]
    components: tuple[tuple[str, Component], ...]
    resumed: int
    """The data sets that an interrupted run had finished."""
    damaged: int
    """Those that were run again, because their checkpoints could not be read."""

    @classmethod
    def of(
        cls,
        settings: StudyFile,
        as_run: RecordedPipeline,
        work: Work,
        results: Sequence[Mapping[str, Any]],
        components: tuple[tuple[str, Component], ...],
        resumed: int,
        damaged: int,
    ) -> Self:
        traits = {
            name: named.plugin.traits for name, named in work.tasks[0].plan.statistics.items()
        }
        numbers = np.repeat(np.arange(len(results)), [len(each["values"]) for each in results])
        aberrant, values, rows = (
            np.concatenate([each[key] for each in results])
            for key in ("aberrant", "values", "rows")
        )
        if aberrant.all() or not aberrant.any():
            side = "honest" if aberrant.any() else "aberrant"
            raise DataError(f"No {side} person is left once extreme scores are set aside.")
        index: dict[str, Any] = {"data_set": numbers, "aberrant": aberrant}
        if work.ids is not None:
            index["id"] = work.ids.to_flat_index()[rows]
        if work.labels is not None:
            index["label"] = work.labels.array[rows]
        persons = pd.MultiIndex.from_arrays(list(index.values()), names=list(index))
        frame = pd.DataFrame(values, persons, list(traits)).dropna(axis=1, how="all")
        if frame.empty:
            raise DataError("None of the statistics applies to these models.")
        data_sets = pd.DataFrame([task.cell for task in work.tasks])
        data_sets["converged"] = [bool(each["converged"]) for each in results]
        return cls(
            settings, as_run, data_sets, frame, traits, work.findings, components, resumed, damaged
        )

    @property
    def output(self) -> Output:
        return self.settings.output

    @property
    def design(self) -> Design:
        return self.settings.study

    @property
    def auc(self) -> pd.DataFrame:
        """ROC areas with 95% DeLong intervals: pooled, and as the mean within data sets."""
        return self._by_level.drop(columns=["power", "power_within"])

    @property
    def power(self) -> pd.DataFrame:
        """The share caught at the design's false-alarm rate: pooled, and within data sets."""
        return self._by_level[["statistic", "factor", "level", "power", "power_within"]]

    @cached_property
    def cutoffs(self) -> pd.DataFrame:
        """For each statistic, the pooled cutoff that maximises sensitivity plus specificity."""
        rows = {}
        for name in self.ranking:
            cutoffs, false_alarm, power = self._curve(name)
            best = int(np.argmax(power - false_alarm))
            rows[name] = self.traits[name].sign * cutoffs[best], power[best], 1 - false_alarm[best]
        table = pd.DataFrame.from_dict(
            rows, "index", columns=["cutoff", "sensitivity", "specificity"]
        )
        return table.rename_axis("statistic")

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return self.values.corr().rename_axis("statistic")

    @cached_property
    def overview(self) -> pd.DataFrame:
        """One row for each statistic, from the largest pooled area to the smallest."""
        return self._overall.drop(columns=["factor", "level", "within_low", "within_high"]).join(
            self.cutoffs
        )

    @property
    def ranking(self) -> list[str]:
        return list(self._overall.index)

    @property
    def findings(self) -> list[Finding]:
        found = list(self.data_findings)
        if failed := int((~self.data_sets["converged"]).sum()):
            found.append(Finding("warning", f"Calibration did not converge in {failed} data sets."))
        blank = [name for name in self.traits if name not in self.values]
        if blank and not self.settings.source:  # The analysis of responses says why.
            found.append(Finding("note", f"Not applicable to these models: {', '.join(blank)}."))
        if often := self._often_blank():
            note = f"Often blank, and their areas leave those persons out: {often}."
            found.append(Finding("note", note))
        if self.settings.source and len(self.data_sets) > 1:
            note = "The data sets share their persons, so the intervals across them are too narrow."
            found.append(Finding("note", note))
        if self.resumed:
            found.append(Finding("note", f"Resumed: {self.resumed:,} data sets were already done."))
        if self.damaged:
            note = f"Run again, as their checkpoints were damaged: {self.damaged:,} data sets."
            found.append(Finding("note", note))
        return found

    def roc(self, statistic: str) -> pd.DataFrame:
        """About 400 points of a statistic's pooled ROC curve."""
        name = self.ranking[positions_in(self.ranking, [statistic], "statistic")[0]]
        cutoffs, false_alarm, power = self._curve(name)
        curve = pd.DataFrame(
            {"cutoff": self.traits[name].sign * cutoffs, "false_alarm": false_alarm, "power": power}
        )
        return curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 400).astype(int))].reset_index(
            drop=True
        )

    @cached_property
    def auc_by_kind_and_length(self) -> pd.DataFrame:
        levels = list(self._levels())
        kinds, lengths = ([e for e in levels if e.factor == f] for f in ("generator", "length"))
        cells = [_Level(a.level, b.level, a.persons & b.persons) for a in kinds for b in lengths]
        return self._areas(cells).rename(columns={"factor": "generator", "level": "length"})

    def tables(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in TABLES}

    def facts(self) -> dict[str, Any]:
        return {"data_sets": len(self.data_sets), "persons": len(self.values)}

    def _often_blank(self) -> str:
        """With the share of the side that has more blanks, in the data sets where each applies."""
        blank = self.values.isna()
        applies = ~blank.groupby(level="data_set").transform("all")
        blanks, persons = (
            each.groupby(level="aberrant").sum() for each in (blank & applies, applies)
        )
        shares = (blanks / persons).max()
        return ", ".join(f"{name} ({share:.0%})" for name, share in shares.items() if share >= 0.05)

    @cached_property
    def _overall(self) -> pd.DataFrame:
        overall = self._by_level[self._by_level["factor"] == "overall"].set_index("statistic")
        return overall.sort_values("auc", ascending=False, kind="stable")

    @cached_property
    def _by_level(self) -> pd.DataFrame:
        return self._areas(list(self._levels()))

    def _areas(self, levels: Sequence[_Level]) -> pd.DataFrame:
        bounds = np.searchsorted(self._numbers, np.arange(len(self.data_sets) + 1))
        rows, rate = [], self.design.false_alarm
        for name in self.values:
            misfit = self._misfit(str(name))
            singles = [
                (slice(a, b), Roc.of(misfit[a:b], self._aberrant[a:b])) for a, b in pairwise(bounds)
            ]
            for factor, level, persons in levels:
                # Only a label's level is part of a data set.
                rocs = (
                    whole if own.all() else Roc.of(misfit[span][own], self._aberrant[span][own])
                    for span, whole in singles
                    if (own := persons[span]).any()
                )
                within = [roc for roc in rocs if roc]
                if within and (pooled := Roc.of(misfit[persons], self._aberrant[persons])):
                    power = pooled.power(rate), np.mean([roc.power(rate) for roc in within])
                    rows.append(
                        (name, factor, level, *_mean_area([pooled]), *_mean_area(within), *power)
                    )
        columns = ["statistic", "factor", "level", "auc", "low", "high"]
        columns += ["auc_within", "within_low", "within_high", "power", "power_within"]
        return pd.DataFrame(rows, columns=columns)

    def _levels(self) -> Iterator[_Level]:
        yield _Level("overall", "all", np.ones(len(self.values), bool))
        factors = ["generator", "share", "length"]
        factors += [key for key in ("persons", "model") if self.data_sets[key].nunique() > 1]
        if self.design.labels is not None:
            labels = self.values.index.get_level_values("label")
            for label in sorted(labels[self._aberrant].unique()):
                yield _Level(factors[0], label, (labels == label) | ~self._aberrant)
            del factors[0]
        for factor in factors:
            levels = self.data_sets[factor]
            for level in levels.unique().tolist():
                yield _Level(factor, level, (levels == level).to_numpy()[self._numbers])

    @cached_property
    def _numbers(self) -> Any:
        return self.values.index.get_level_values("data_set").to_numpy()

    @cached_property
    def _aberrant(self) -> Any:
        return self.values.index.get_level_values("aberrant").to_numpy(bool)

    def _misfit(self, name: str) -> Floats:
        misfit: Floats = self.traits[name].sign * self.values[name].to_numpy()
        return misfit

    def _curve(self, name: str) -> tuple[Floats, Floats, Floats]:
        pooled = Roc.of(self._misfit(name), self._aberrant)
        assert pooled is not None
        return pooled.curve()


def _mean_area(rocs: Sequence[Roc]) -> tuple[float, float, float]:
    area = sum(roc.area for roc in rocs) / len(rocs)
    half = _Z * sum(roc.variance for roc in rocs) ** 0.5 / len(rocs)
    return area, max(area - half, 0), min(area + half, 1)
