"""What is fitted, computed and compared, where it runs, and what is written."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, lt

from personfit.core.data.packed import BLOCK_CELLS
from personfit.options.defaults import RECOMMENDED, WEIGHTED
from personfit.options.fields import under
from personfit.registry import Component
from personfit.registry.structure import structure

BASELINE = "baseline.npz"
INHERITED = (
    *("statistics", "primary", "cutoff", "p_values", "alpha", "flag_on", "min_items", "seed"),
    *("pair_test", "cut", "cut_score", "groups", "extensions"),
)
"""The options that a batch takes from its baseline, unless it gives them."""
FIXED = (
    *("model", "robust", "calibrator", "priors", "behaviours", "ability", "layer_models"),
    *("reverse", "order", "kind", "scales", "subsets", "scaling", "population", "lowest"),
)
"""Those on which the norms rest, so that a batch cannot give others."""
_model, _known, _flags = map(under, ("Model", "Known item parameters", "Statistics and flags"))
_scales, _cheating = under("Questionnaires and sections"), under("Times and pairs")
_comparing, _running, _output = map(under, ("Comparison", "Running", "Output"))


def baseline_file(given: Any) -> Any:
    """A run's folder stands for the one file in it that is read."""
    is_folder = isinstance(given, str | os.PathLike) and Path(given).suffix != ".npz"
    return Path(given, BASELINE) if is_folder else given


def _switch(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
    if not isinstance(value, bool | str):
        raise ValueError(f"'{field.name}' must be True, False or the name of a column")


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Fitting:
    """How item parameters are found."""

    robust: bool | None = _model(False, "Keep aberrant examinees from bending the calibration.")
    calibrator: Component | None = _model(
        None, "How the items are estimated: mml, jml, cml, or mixture, which is the robust fit."
    )
    priors: Any = _model(
        "default",
        "The priors of the item parameters: default, none, or a table such as '{c = {beta = [5, "
        "17]}}'.",
        syntax="literal",
    )
    behaviours: tuple[Component, ...] = _model(
        (RECOMMENDED,), "The ways of answering that the robust fit and the omnibus look for."
    )


@attrs.frozen(kw_only=True, eq=False)
class Modelling(Fitting):
    """Which items are modelled, and how."""

    model: Any = _model(
        "auto",
        "The item response model: rasch, 2pl, 3pl, pcm, gpcm, grm, or a pair such as 3pl+grm. "
        "With auto, the data choose.",
        syntax="plugin",
    )
    drop: tuple[str, ...] = _model((), "Items to leave out.")
    reverse: tuple[str, ...] = _model((), "Items to score the other way round.")
    keep: tuple[str, ...] = _model((), "Items to keep as they are, though a check doubts them.")
    anchors: Any = _known(
        None,
        "Known parameters for some items, as a table. The other items are calibrated against them.",
    )
    scaling: float | None = _known(
        None, "The constant D of the known parameters: 1 for logistic slopes, or 1.7.", gt(0)
    )
    lowest: int | None = _known(
        None, "The lowest rating of the known items, where the data do not show it.", ge(0)
    )
    check_scale: bool = _known(
        True, "Stop if the known parameters plainly do not fit the responses."
    )


@attrs.frozen(kw_only=True, eq=False)
class Analysis(Modelling):
    """What is computed for each person."""

    robust: bool | None = _model(
        None,
        "Keep aberrant examinees from bending the calibration. By default it is on for exams, "
        "unless a calibrator or known items are given.",
    )
    kind: str = _scales(
        "auto",
        "Whether the data are an exam or a questionnaire, which sets the default test.",
        converter=str.casefold,
    )
    scales: Any = _scales(
        "auto",
        "The items of each scale or section, as 'A=a1:a4,-a5;B=b*', where - reverses an item. "
        "With one there is a single scale, and auto finds those of a questionnaire.",
    )
    attention_checks: Any = _scales(
        None,
        "Columns of attention checks, each with its right answer. Write 3|4 to accept either.",
        syntax="pairs",
    )
    duration: str | None = _scales(
        None, "The column of each person's total time, as numbers or as 0:05:30."
    )
    exclude: tuple[str, ...] | None = _scales(
        None, "Rules for leaving persons out, such as 'flag and duration < 120', or none."
    )
    clean: bool = _scales(
        False,
        "Write cleaned.csv: the input without the excluded persons. It keeps every column, so any "
        "names too.",
    )
    statistics: tuple[Component, ...] = _flags(
        (RECOMMENDED,),
        "The statistics to compute: names, or the sets recommended, questionnaire, karabatsos and "
        "all.",
    )
    primary: tuple[Component, ...] | None = _flags(
        None,
        "The tests behind the flag: names of statistics, default for the usual ones, or none to "
        "test nobody.",
    )
    cutoff: Component | None = _flags(
        None, "How those statistics get their p-values. By default each gets the best valid method."
    )
    alpha: float = _flags(
        0.05, "The level: the share of honest persons that may be flagged.", gt(0), lt(1)
    )
    flag_on: Literal["p", "q"] = _flags(
        "p",
        "With p, a p-value up to alpha is flagged. With q, only strong evidence is, so that at "
        "most a share alpha of the flags is expected to be chance.",
    )
    p_values: tuple[str, ...] = _flags((), "Further statistics that get p-values, or all.")
    by: tuple[str, ...] | None = _flags(
        None,
        "Columns of schools, centres or other sites. Those with more misfit than the rest are "
        "named for review.",
    )
    sitting: str | None = _flags(None, "A column of dates or labels of sittings. Ids may recur.")
    cut: float | None = _flags(None, "The pass mark, as an ability.")
    cut_score: float | None = _flags(None, "The pass mark, as a total.")
    groups: Any = _flags(
        None,
        "A column of backgrounds, such as countries, that may differ innocently. Their flag rates "
        "are compared.",
    )
    pairs: Any = _cheating(
        False,
        "Look for pairs with similar answers: among everybody, or within the values of a column "
        "such as the room.",
        _switch,
        syntax="switch",
    )
    pair_test: Component = _cheating(WEIGHTED, "The test of a pair: weighted, omega, gbt or m4.")
    answer_sources: Any = _cheating(
        None, "A file of outside answers, such as a chatbot's or a stolen key. A row for each."
    )
    layer_models: tuple[Component, ...] = _cheating(
        (), "Models for times, chosen options or other layers, in place of the usual ones."
    )
    extensions: tuple[Component, ...] = _flags((), "Extensions to switch on, or to give options.")
    ability: Any = _flags(
        "map",
        "The estimator of ability: map, ml, wle or eap. Or a table of known abilities.",
        syntax="plugin",
    )
    subsets: Any = _flags(
        None,
        "Sets of items for the between-subset statistics, as 'q1:q10;q11:q20'. By default they "
        "are thirds by difficulty.",
    )
    order: tuple[str, ...] = _flags(
        (), "All the items in the order of the test, if that is not the order of the columns."
    )
    min_items: int = _flags(5, "The fewest answers that a person needs to be tested.", ge(2))
    seed: int = _flags(0, "The seed for simulated p-values.", ge(0))
    baseline: Any = _known(
        None,
        "An earlier run, or its folder, whose items and norms score this batch.",
        converter=baseline_file,
    )
    items: Any = _known(
        None,
        "Known parameters for all items, so that nothing is calibrated: a table, or a Winsteps, "
        "BILOG-MG or flexMIRT file.",
    )
    population: tuple[float, float] | None = _known(
        None, "The mean and SD of ability on the scale of the known items, such as 0,1."
    )


@attrs.frozen(kw_only=True, eq=False)
class Comparison(Modelling):
    """How forms or groups are compared."""

    group: Any = _comparing(None, "With one file: the column of each person's form or group.")
    forms: Any = None
    """Instead of one source with a group column: each form's name and file."""
    reference: str | None = _comparing(
        None,
        "The group with which the others are compared. By default it is the largest group, or the "
        "first form.",
    )
    method: Literal["adjusted", "seo-hao"] = _comparing(
        "adjusted",
        "How groups are judged: adjusted allows for their abilities, and seo-hao follows that "
        "paper.",
    )
    margin: float = _comparing(
        0.02, "The largest gap in misfit rates that counts as comparable.", gt(0), lt(1)
    )
    alpha: float = _comparing(0.05, "The level of the test.", gt(0), lt(0.5))
    seed: int = _comparing(0, "The seed for the simulated persons.", ge(0))


@attrs.frozen(kw_only=True)
class Execution:
    """Where the work runs. None of it changes a result."""

    workers: int | None = _running(None, "How many cores to use. By default all, up to 8.", ge(1))
    scheduler: Any = _running(None, "The address of a Dask scheduler. In Python, also a Client.")
    block_cells: int = _running(BLOCK_CELLS, "How many answers are scored at a time.", ge(1))


@attrs.frozen(kw_only=True)
class Output:
    """What is written. Without `out`, nothing is."""

    out: Any = _output(
        None,
        "The folder for the results. Without it, the command writes to NAME-personfit, and Python "
        "writes nothing.",
    )
    write: tuple[str, ...] = _output(("csv",), "Formats for the tables: csv, parquet, excel.")
    report: bool = _output(True, "Write report.html.")
    show: tuple[str, ...] = _output(
        (),
        "Columns of the input that the report may show, such as names. Otherwise it shows only "
        "ids and sites.",
    )
    cases: tuple[str, ...] = _output((), "Further ids that get a case view in the report.")

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else Path(self.out).expanduser()

    def saving_to(self, out: str | os.PathLike[str], options: Mapping[str, Any]) -> "Output":
        """With the arguments of a result's `save`."""
        return structure({**attrs.asdict(self), **options, "out": out}, Output, "save")


def for_baseline(settings: Analysis, estimates_abilities: bool) -> Analysis:
    """The options that a baseline keeps. Labels and abilities for each person are their data."""
    kept = {name: getattr(settings, name) for name in (*INHERITED, *FIXED)}
    if not isinstance(settings.groups, str):
        del kept["groups"]
    if not estimates_abilities:
        del kept["ability"]
    return Analysis(**kept)
