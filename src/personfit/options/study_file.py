"""A study's settings, from keyword arguments, a design file or a `run.json`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from personfit.core import SettingsError, suggestion
from personfit.options.design import SHIPPED, Design, Shaping
from personfit.options.migrations import FORMAT_VERSION, migrated
from personfit.options.pipeline import (
    IN_MEMORY,
    file_settings,
    located,
    overridden,
    read_settings_file,
)
from personfit.options.settings import Execution, Output
from personfit.options.source import Source
from personfit.registry.structure import structure

_SIMULATED_ONLY = ("lengths", "persons", "difficulties", "abilities", "categories")
_PLANTED_ONLY = ("generators", "shares", "replications", "known_items")


@attrs.frozen(kw_only=True, eq=False)
class StudyFile:
    version: int = FORMAT_VERSION
    study: Design
    source: Source | None = None
    """The user's own responses. Without it, responses are simulated."""
    execution: Execution = attrs.field(factory=Execution)
    output: Output = attrs.field(factory=Output)


class LoadedStudy(NamedTuple):
    settings: StudyFile
    files: list[Path]
    """The design's own file, if it has one."""
    recorded: dict[Path, str]
    """For a `run.json`: the hashes of that run's inputs."""


def load_study(design: Any, options: Mapping[str, Any]) -> LoadedStudy:
    """From a shipped design's name, a TOML file, a `run.json`, a mapping, or the options alone."""
    path = None if design is None or isinstance(design, Mapping) else _design_file(design)
    data = migrated(design or {} if path is None else _read_design(path))
    base, hashes, is_record = path.parent if path else Path(), {}, "plugins" in data
    if is_record:  # It also holds results.
        hashes = {located(base / name): each for name, each in (data.get("inputs") or {}).items()}
        output = {**data.get("output", {}), "out": None}
        data = {name: data.get(name) for name in ("study", "source", "execution")}
        data["output"] = output
    elif "study" not in data:
        data = {"study": {key: value for key, value in data.items() if key != "version"}}
    # `missing` is in two tables, and the later one gets it.
    tables = {"study": Design, "source": Source, "execution": Execution, "output": Output}
    data = overridden(data, tables, {})
    if "responses" in data["study"]:
        data["source"]["path"] = data["study"].pop("responses")
    if path is not None:
        data["study"].setdefault("name", path.stem)
        for holder, key in file_settings(data, base):
            holder[key] = base / Path(holder[key]).expanduser()
    options = {"path" if key == "responses" else key: value for key, value in options.items()}
    if all(options.get(key, data["source"].get(key)) is None for key in ("path", "simulation")):
        data = _simulated(data, tables, options)
    else:
        if path in SHIPPED.values():
            del data["study"]["description"]  # It is about simulated data.
        # A design for simulated data may be borrowed, but what was written for these must count.
        written = {*options, *(data["study"] if data["source"] and not is_record else ())}
        data = _on_responses(overridden(data, tables, options), written)
    own = [] if path is None or path in SHIPPED.values() else [path]
    return LoadedStudy(structure(data, StudyFile, path.name if path else "the design"), own, hashes)


def _simulated(
    data: dict[str, Any], tables: Mapping[str, type], options: dict[str, Any]
) -> dict[str, Any]:
    if "missing" in options:
        data["study"]["missing"] = _share(options.pop("missing"))
    data = overridden(data, tables, options)
    defaults = {**attrs.asdict(Shaping()), "labels": None, "honest": ()}
    unused = [key for key, value in data.pop("source").items() if value is not None]
    if data["study"].pop("answer_sources", None) is not None:  # A table has no truth value.
        unused.append("answer_sources")
    unused += [key for key, usual in defaults.items() if (data["study"].get(key) or usual) != usual]
    if unused:
        raise SettingsError(f"`{unused[0]}` is for a study on your own data. Give `responses` too.")
    return data


def _share(missing: Any) -> Any:
    """The command line gives a list of codes, since that is what it means with responses."""
    try:
        return float(*missing) if isinstance(missing, list) else missing
    except (TypeError, ValueError):
        return missing


def _on_responses(data: dict[str, Any], written: set[str]) -> dict[str, Any]:
    study, given = data["study"], data["source"].get("path")
    if isinstance(given, dict) and IN_MEMORY in given:
        raise SettingsError("That run's responses came from Python: pass responses= to pf.run.")
    if unused := [key for key in _SIMULATED_ONLY if key in written]:
        raise SettingsError(f"`{unused[0]}` is for simulated data: your responses settle it.")
    if study.get("missing"):
        raise SettingsError(
            "In [study], `missing` is a share of simulated answers. Give codes in [source]."
        )
    if not isinstance(study.get("labels"), str | None):
        raise SettingsError("`labels` names a column. Add the labels to the responses as one.")
    if isinstance(honest := study.get("honest"), bool | list | tuple):
        # A column of true and false is named by its own values.
        labels = [honest] if isinstance(honest, bool) else honest
        study = {**study, "honest": [str(e) if isinstance(e, bool) else e for e in labels]}
    if study.get("labels") is None:
        if study.get("honest"):
            raise SettingsError("`honest` names some of the `labels`. Give their column too.")
    elif unused := [key for key in _PLANTED_ONLY if key in written]:
        raise SettingsError(
            f"`{unused[0]}` is for planted aberrance, and does not go with `labels`."
        )
    else:
        study = {key: value for key, value in study.items() if key not in _PLANTED_ONLY}
    return {**data, "study": {"models": "auto", "robust": None, **study}}


def _read_design(path: Path) -> dict[str, Any]:
    try:
        return read_settings_file(path)
    except SettingsError as error:
        if path.suffix.lower() == ".toml":
            raise
        raise SettingsError(f"{error}. If it holds responses, give it as `responses`.") from error


def _design_file(design: Any) -> Path:
    if not isinstance(design, str | os.PathLike):
        raise SettingsError("A design is a name, a file or a mapping. Give data as `responses`.")
    name = os.fspath(design)
    if name.casefold() in SHIPPED:
        return SHIPPED[name.casefold()]
    if not Path(name).is_file():
        raise SettingsError(
            f"{name!r} is neither a file nor a shipped design. {suggestion(name, SHIPPED)}"
        )
    return Path(name)
