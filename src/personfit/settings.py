"""The one configuration that the Python API, the command line and pipeline files all build."""

import os
from collections.abc import Mapping
from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, le, lt, optional

from personfit.component import Component
from personfit.core.errors import SettingsError, suggestion
from personfit.core.sheets import BLOCK_CELLS
from personfit.core.structure import structure

FORMAT_VERSION = 1


@attrs.frozen(kw_only=True, eq=False)
class Simulation:
    """Persons and items to simulate."""

    persons: int = attrs.field(default=1000, validator=ge(1))
    items: Any = 40
    """Their number, or a table or file of parameters."""
    scaling: float | None = None
    model: Any = None
    """By default Rasch, or what the table of parameters implies."""
    categories: int = attrs.field(default=5, validator=[ge(2), le(21)])
    ordered_share: float = attrs.field(default=0.25, validator=[ge(0), le(1)])
    """In a mixed test, the share of items with `categories` categories."""
    difficulties: Literal["normal", "even", "shuffled"] = "normal"
    abilities: Literal["normal", "uniform"] = "normal"
    mean: float = 0.0
    spread: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """The SD of normal abilities (1), or half the range of uniform ones (2)."""
    generators: tuple[Component, ...] = ()
    share: float = attrs.field(default=0.1, validator=[ge(0), le(1)])
    """The share of aberrant persons, split evenly among the generators."""
    missing: float = attrs.field(default=0.0, validator=[ge(0), lt(1)])
    seed: int = attrs.field(default=0, validator=ge(0))


@attrs.frozen(kw_only=True, eq=False)
class Source:
    """Where the responses come from, and how to read them."""

    path: Any = None
    """A file. From Python, also a DataFrame or an array."""
    simulation: Simulation | None = None
    format: Component | None = None
    sheet: str | None = None
    encoding: str | None = None
    response_positions: str | None = None
    id_positions: str | None = None
    id_column: str | None = None
    item_columns: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    omits: Literal["missing", "wrong"] | None = None
    key: Any = None


@attrs.frozen(kw_only=True, eq=False)
class Modelling:
    """Which items are modelled, and how their parameters are found."""

    model: Any = "auto"
    calibrator: Component | None = None
    priors: Any = "default"
    robust: bool = False
    drop: tuple[str, ...] = ()
    reverse: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


@attrs.frozen(kw_only=True, eq=False)
class Analysis(Modelling):
    """What is computed for each person."""

    items: Any = None
    scaling: float | None = attrs.field(default=None, validator=optional(gt(0)))
    check_scale: bool = True
    lowest: int | None = attrs.field(default=None, validator=optional(ge(0)))
    population: tuple[float, float] | None = None
    """With known items: the mean and SD of ability."""
    ability: Any = "map"
    statistics: tuple[Component, ...] = (Component("recommended"),)
    subsets: Any = None
    order: tuple[str, ...] = ()
    primary: Component | None = attrs.field(default=Component("lz_star"))
    cutoff: Component | None = None
    p_values: tuple[str, ...] = ()
    alpha: float = attrs.field(default=0.05, validator=[gt(0), lt(1)])
    flag_on: Literal["p", "q"] = "p"
    min_items: int = attrs.field(default=5, validator=ge(2))
    by: str | None = None
    seed: int = attrs.field(default=0, validator=ge(0))


@attrs.frozen(kw_only=True, eq=False)
class Comparison(Modelling):
    """How forms or groups are compared."""

    group: Any = None
    """A column's name. From Python, also one label for each person."""
    forms: Any = None
    """Instead of one source with a group column: each form's name and file."""
    reference: str | None = None
    method: Literal["adjusted", "seo-hao"] = "adjusted"
    margin: float = attrs.field(default=0.02, validator=[gt(0), lt(1)])
    alpha: float = attrs.field(default=0.05, validator=[gt(0), lt(0.5)])
    seed: int = attrs.field(default=0, validator=ge(0))


@attrs.frozen(kw_only=True)
class Execution:
    """Where the work runs. None of it changes a result."""

    workers: int | None = attrs.field(default=None, validator=optional(ge(1)))
    scheduler: Any = None
    """A Dask scheduler's address, or a `distributed.Client`."""
    block_cells: int = attrs.field(default=BLOCK_CELLS, validator=ge(1))


def _expanded(folder: Any) -> Any:
    return None if folder is None else os.path.expanduser(folder)


@attrs.frozen(kw_only=True)
class Output:
    """What is written."""

    out: Any = attrs.field(default=None, converter=_expanded)
    """A folder. Nothing is written without one."""
    write: tuple[str, ...] = ("csv",)
    report: bool = True
    cases: tuple[str, ...] = ()
    """Ids that get a case view in the report, besides the worst-fitting."""


@attrs.frozen(kw_only=True, eq=False)
class Pipeline:
    """A whole run: an analysis or, with `compare`, a comparison."""

    version: int = FORMAT_VERSION
    source: Source = Source()
    analysis: Analysis | None = None
    compare: Comparison | None = None
    execution: Execution = Execution()
    output: Output = Output()

    def __attrs_post_init__(self) -> None:
        check_version(self.version)
        if self.analysis is not None and self.compare is not None:
            raise SettingsError("A pipeline has [analysis] or [compare], not both.")

    @classmethod
    def from_options(cls, task: str, options: Mapping[str, Any]) -> "Pipeline":
        """From flat keyword arguments, for the `task` "analysis" or "compare"."""
        return structure(sectioned(task, options), cls, "the settings")


def sectioned(task: str, options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Sort flat keyword arguments into a pipeline's tables."""
    classes = {"source": Source, "execution": Execution, "output": Output}
    classes[task] = Comparison if task == "compare" else Analysis
    home = {field.name: name for name, cls in classes.items() for field in attrs.fields(cls)}
    sections: dict[str, dict[str, Any]] = {name: {} for name in classes}
    for key, value in options.items():
        if key not in home:
            raise SettingsError(f"Unknown option {key!r}. {suggestion(key, home)}")
        sections[home[key]][key] = value
    return sections


def check_version(version: int) -> None:
    if version != FORMAT_VERSION:
        raise SettingsError(
            f"The file has format version {version}, and this personfit reads {FORMAT_VERSION}. "
            "Upgrade personfit."
        )
