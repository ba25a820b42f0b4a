"""What must hold of a whole analysis, whichever plugin takes part in it."""

import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from personfit.api import analyze, run
from personfit.conformance.samples import (
    Answers,
    Skip,
    needed_by,
    provided_layers,
    require,
    sample_bank,
    sample_codes,
)
from personfit.core import FitStatistic, ItemBank, refusal_of
from personfit.registry import registry

_NAME = "plugin-under-test"
# Few draws keep the checks quick. They ask for equal p-values, and not for precise ones.
_QUICK_CUTOFF = {"name": "simulated", "draws": 99}


@attrs.frozen(eq=False)
class _Job:
    """A small analysis in which the plugin decides the flags."""

    options: dict[str, Any]
    responses: pd.DataFrame
    layers: dict[str, pd.DataFrame]

    def persons(self, **more: Any) -> pd.DataFrame:
        options = {"layers": self.layers or None, "workers": 1, **self.options, **more}
        return analyze(self.responses, **options).persons

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "_Job":
        layers = {name: change(table) for name, table in self.layers.items()}
        return _Job(self.options, change(self.responses), layers)


def _for_statistic(statistic: FitStatistic) -> tuple[dict[str, Any], ItemBank, Answers]:
    traits = statistic.traits
    if "structure" in traits.needs:
        raise Skip("the sample's items form no scales or pairs")
    banks = {name: sample_bank(name) for name in ("rasch", "2pl", "3pl")}
    model = next((name for name, bank in banks.items() if not refusal_of(statistic, bank)), None)
    if model is None:
        raise Skip("it refuses the usual models")
    options: dict[str, Any] = {"primary": _NAME, "model": model}
    options["extensions"] = [each.to_value() for each in needed_by(statistic)]
    if not traits.own_p_values:
        options["cutoff"] = _QUICK_CUTOFF
    return options, banks[model], Answers.drawn(statistic, banks[model], persons=200)


@contextmanager
def _job(kind: str, plugin: Any) -> Iterator[_Job]:
    bank = sample_bank(plugin if kind == "models" else "rasch")
    answers = Answers(sample_codes(bank, persons=300), {})
    options: dict[str, Any] = {"model": "rasch", "primary": "lz_star"}
    if kind == "statistics":
        options, bank, answers = _for_statistic(plugin)
    elif kind == "models":
        persons = max(2 * plugin.traits.minimum_persons, 300)
        answers = Answers(sample_codes(bank, persons=persons), {})
        options |= {"model": _NAME, "kind": "exam"}
    elif kind == "cutoffs":
        tested = ("lz_star", "u3", "omnibus")
        usable = [
            name for name in tested if not plugin.refusal(registry.create("statistics", name))
        ]
        if not usable:
            raise Skip("it refuses the usual statistics")
        bank = bank.subset(np.arange(14))  # Short enough to enumerate.
        answers = Answers(sample_codes(bank, persons=300), {})
        options |= {"cutoff": _NAME, "primary": usable[0]}
    elif kind == "behaviours":
        options |= {"behaviours": _NAME, "primary": "omnibus", "cutoff": _QUICK_CUTOFF}
    elif kind == "pairs":
        options |= {"pair_test": _NAME, "primary": "similarity"}
    elif kind == "calibrators":
        options |= {"calibrator": _NAME, "model": (*plugin.traits.models, "rasch")[0]}
    else:
        options |= {"ability": _NAME}

    def table(values: Any) -> pd.DataFrame:
        ids = pd.Index([f"person{number}" for number in range(len(values))], name="id")
        return pd.DataFrame(values, ids, list(bank.names)).astype(float)

    layers = {k: table(v) for k, v in answers.layers.items()}
    entry = registry.register(kind, _NAME, plugin)
    try:
        fixed = {"statistics": [], "robust": False, "keep": "*"}
        yield _Job(fixed | options, table(answers.codes), layers)
    finally:
        registry.unregister(entry)


def _require_equal(first: pd.DataFrame, second: pd.DataFrame, complaint: str) -> None:
    require(first["flag"].to_numpy() == second["flag"].to_numpy(), complaint)
    same = np.isclose(first["p_value"], second["p_value"], rtol=1e-6, atol=0, equal_nan=True)
    require(same, complaint)


def absent_persons(kind: str, plugin: Any) -> None:
    with _job(kind, plugin) as job:
        present = job.responses.index
        everybody = present.insert(0, "absent1").insert(50, "absent2")
        beside = job.changed(lambda table: table.reindex(everybody)).persons()
        _require_equal(job.persons(), beside.loc[present], "they change other persons' results")


def names_and_row_order(kind: str, plugin: Any) -> None:
    with _job(kind, plugin) as job:
        # Items that the plugin's own options name must keep their names.
        named = repr((plugin, job.options))
        free = [name for name in job.responses.columns if repr(name) not in named]
        names = {name: f"question{len(free) - number}" for number, name in enumerate(free)}
        other = job.changed(lambda table: table.rename(index=str.upper, columns=names).iloc[::-1])
        _require_equal(job.persons(), other.persons().iloc[::-1], "they change a result")


def whole_job(kind: str, plugin: Any) -> None:
    """From a file to a summary, a report, a case, a repeat, and batches against the baseline."""
    with _job(kind, plugin) as job, tempfile.TemporaryDirectory() as name:
        folder, layers = Path(name), dict[str, Path]()
        job.responses.to_csv(folder / "responses.csv")
        for layer, table in job.layers.items():
            table.to_csv(layers.setdefault(layer, folder / f"{layer}.csv"))
        options = {"layers": layers or None, "workers": 1, **job.options}
        result = analyze(folder / "responses.csv", out=folder / "first", **options)
        require(not (result.persons["p_value"] <= 0).any(), "a p-value is 0")
        require(str(result) and result.case_report("person0"), "there is no summary or no case")
        if kind == "statistics" and plugin.traits.explains:
            _require_explanations(job)
        repeat = run(folder / "first" / "run.json").persons
        _require_equal(result.persons, repeat, "a repeat gives other results")
        if kind == "pairs" or (kind == "statistics" and provided_layers(plugin)):
            return  # An extension finds its layers, such as pairs, within each batch.
        against = attrs.evolve(job, options={"baseline": folder / "first"})
        together = against.changed(lambda table: table.iloc[:40]).persons()
        for row in range(3):
            alone = against.changed(lambda table, row=row: table.iloc[[row]]).persons()  # type: ignore[misc]
            _require_equal(together.iloc[[row]], alone, "a p-value depends on the batch")


def _require_explanations(job: _Job) -> None:
    """A level of one half flags enough honest persons to have cases."""
    result = analyze(job.responses, layers=job.layers or None, alpha=0.5, **job.options)
    for person in result.persons.query("flag").index[:10]:
        named = {*re.findall(r"person\d+", result.case_report(person))}
        require(named == {person}, "one person's page names another")


def host_left_as_it_was(kind: str, plugin: Any) -> None:
    def state() -> tuple[object, ...]:
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return threads, list(warnings.filters), np.geterr()

    with _job(kind, plugin) as job, warnings.catch_warnings(record=True) as caught:
        job.persons()  # Libraries set themselves up when they are first imported.
        warnings.simplefilter("always")
        before = state()
        job.persons()
        require(state() == before, "it changes BLAS threads, warning filters or NumPy's errors")
    for warning in caught:
        require(issubclass(warning.category, ResourceWarning), f"it warns: {warning.message}")


CHECKS = (absent_persons, names_and_row_order, whole_job, host_left_as_it_was)
KINDS = ("statistics", "cutoffs", "models", "calibrators", "abilities", "behaviours", "pairs")
"""Those that decide a flag by themselves. A layer's model takes part through its statistics."""
