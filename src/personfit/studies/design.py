"""A study's design, and the data sets that it crosses its factors into."""

import os
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
from attrs.validators import deep_iterable, ge, gt, lt, min_len

from personfit.component import Component
from personfit.core import SettingsError
from personfit.core.errors import suggestion
from personfit.core.structure import structure
from personfit.record import read_settings_file
from personfit.settings import FORMAT_VERSION, Execution, Output, check_version

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("designs").glob("*.toml"))}


def _levels(default: tuple[Any, ...], *limits: Any) -> Any:
    return attrs.field(default=default, validator=deep_iterable(list(limits), min_len(1)))


class Cell(NamedTuple):
    """One data set."""

    generator: str
    share: float
    length: int
    persons: int
    model: str
    replication: int


@attrs.frozen(kw_only=True, eq=False)
class Design:
    name: str = "study"
    description: str = ""
    generators: tuple[Component, ...] = attrs.field(validator=min_len(1))
    shares: tuple[float, ...] = _levels((0.1,), gt(0), lt(1))
    lengths: tuple[int, ...] = _levels((40,), ge(5))
    persons: tuple[int, ...] = _levels((1000,), ge(20))
    models: tuple[Component, ...] = attrs.field(default=(Component("rasch"),), validator=min_len(1))
    replications: int = attrs.field(default=1, validator=ge(1))
    seed: int = attrs.field(default=0, validator=ge(0))
    statistics: tuple[Component, ...] = attrs.field(
        default=(Component("recommended"),), validator=min_len(1)
    )
    false_alarm: float = attrs.field(default=0.05, validator=[gt(0), lt(1)])
    difficulties: Literal["normal", "even", "shuffled"] = "even"
    abilities: Literal["normal", "uniform"] = "normal"
    categories: int = attrs.field(default=5, validator=[ge(2), lt(22)])
    missing: float = attrs.field(default=0.0, validator=[ge(0), lt(1)])
    calibrator: Component | None = None
    priors: Any = "default"
    robust: bool = False
    ability: Component = attrs.field(default=Component("map"))

    def __attrs_post_init__(self) -> None:
        for key, levels in self._factors().items():
            if len(set(levels)) < len(levels):
                raise SettingsError(
                    f"`{key}` repeats a level. Name a plugin's second use with `as`."
                )
        if not all(0 < round(s * n) < n for s in self.shares for n in self.persons):
            raise SettingsError(
                "Each share of each sample size must leave aberrant and normal persons."
            )

    def cells(self) -> Iterator[Cell]:
        levels = (*self._factors().values(), range(1, self.replications + 1))
        return (Cell(*cell) for cell in product(*levels))

    def _factors(self) -> dict[str, tuple[Any, ...]]:
        return {
            "generators": tuple(each.label for each in self.generators),
            "shares": self.shares,
            "lengths": self.lengths,
            "persons": self.persons,
            "models": tuple(each.label for each in self.models),
        }


@attrs.frozen(kw_only=True, eq=False)
class StudyFile:
    version: int = FORMAT_VERSION
    study: Design
    execution: Execution = attrs.field(factory=Execution)
    output: Output = attrs.field(factory=Output)


def load_study(design: Any, options: Mapping[str, Any]) -> tuple[StudyFile, list[Path]]:
    """From a shipped design's name, a TOML file, a `run.json` or a mapping.

    Also gives the inputs.
    """
    path = None if isinstance(design, Mapping) else _design_file(design)
    data = dict(design) if path is None else read_settings_file(path)
    check_version(data.get("version", FORMAT_VERSION))
    if "plugins" in data:  # A record also holds results.
        data = {"study": data.get("study"), "output": {**data.get("output", {}), "out": None}}
    elif "study" not in data:
        data = {"study": {key: value for key, value in data.items() if key != "version"}}
    tables = {"study": Design, "execution": Execution, "output": Output}
    for table in tables:
        if not isinstance(data.setdefault(table, {}), Mapping):
            raise SettingsError(f"[{table}] must be a table.")
        data[table] = dict(data[table])
    if path is not None:
        data["study"].setdefault("name", path.stem)
        if isinstance(out := data["output"].get("out"), str):
            data["output"]["out"] = path.parent / out
    home = {key: table for table, cls in tables.items() for key in attrs.fields_dict(cls)}
    for key, value in options.items():
        if key not in home:
            raise SettingsError(f"Unknown option {key!r} for a study. {suggestion(key, home)}")
        data[home[key]][key] = value
    own = [] if path is None or path in SHIPPED.values() else [path]
    return structure(data, StudyFile, path.name if path else "the design"), own


def _design_file(design: Any) -> Path:
    name = os.fspath(design)
    if name.casefold() in SHIPPED:
        return SHIPPED[name.casefold()]
    if not Path(name).is_file():
        raise SettingsError(
            f"{name!r} is neither a file nor a shipped design. {suggestion(name, SHIPPED)}"
        )
    return Path(name)
