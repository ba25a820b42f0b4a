"""A whole run's settings, from keyword arguments, a pipeline file or a `run.json`."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import attrs

from personfit.core import (
    InputFile,
    Items,
    ItemValues,
    PatternTable,
    PersonFitError,
    SettingsError,
    suggestion,
)
from personfit.options.migrations import FORMAT_VERSION, migrated
from personfit.options.settings import Analysis, Comparison, Execution, Output
from personfit.options.source import Source
from personfit.registry import Component
from personfit.registry.structure import structure

IN_MEMORY = "in_memory"
# Settings that hold a file, and those that may hold one or something else.
_FILES = (
    ("source", "path"),
    ("analysis", "items"),
    ("analysis", "anchors"),
    ("analysis", "answer_sources"),
    ("study", "answer_sources"),
    ("compare", "anchors"),
    ("analysis", "baseline"),
    ("source", "simulation", "items"),
    ("output", "out"),
)
_LAYERS = (("source", "positions"), ("source", "times"), ("source", "initial"))
_PERHAPS_FILES = (("source", "key"), *_LAYERS, ("analysis", "ability"))
_PLUGIN_OPTIONS = {
    "statistics": "statistics",
    "primary": "statistics",
    "cutoff": "cutoffs",
    "behaviours": "behaviours",
    "layer_models": "layer_models",
    "extensions": "extensions",
}
PER_PERSON = (
    ("source", "path"),
    *_LAYERS,
    ("source", "layers"),
    ("analysis", "ability"),
    ("analysis", "groups"),
    ("analysis", "baseline"),
    ("compare", "group"),
    ("compare", "forms"),
)


@attrs.frozen(kw_only=True, eq=False)
class Pipeline:
    """A whole run: an analysis or, with `compare`, a comparison."""

    version: int = FORMAT_VERSION
    source: Source = attrs.field(factory=Source)
    analysis: Analysis | None = None
    compare: Comparison | None = None
    execution: Execution = attrs.field(factory=Execution)
    output: Output = attrs.field(factory=Output)
    stated: tuple[str, ...] = ()
    """The analysis options that were given. Even at its default, one overrules a baseline."""

    def __attrs_post_init__(self) -> None:
        if self.analysis is not None and self.compare is not None:
            raise SettingsError("A pipeline has [analysis] or [compare], not both.")

    @classmethod
    def from_options(cls, task: str, options: Mapping[str, Any]) -> "Pipeline":
        """From flat keyword arguments, for the `task` "analysis" or "compare"."""
        return _structured(overridden({}, _tables(task), options), "the settings")


def _structured(data: Mapping[str, Any], where: str) -> Pipeline:
    stated = tuple(k for k, v in _holder(data, ("analysis",)).items() if v is not None)
    return attrs.evolve(structure(data, Pipeline, where), stated=stated)


def _tables(task: str) -> dict[str, type]:
    own = Comparison if task == "compare" else Analysis
    return {"source": Source, task: own, "execution": Execution, "output": Output}


def overridden(
    data: Mapping[str, Any], tables: Mapping[str, type], options: Mapping[str, Any]
) -> dict[str, Any]:
    """A file's tables, with flat keyword arguments sorted into them."""
    merged = dict(data)
    for name in tables:
        if not isinstance(data.get(name) or {}, Mapping):
            raise SettingsError(f"[{name}] must be a table.")
        merged[name] = dict(data.get(name) or {})
    home = {key: name for name, cls in tables.items() for key in attrs.fields_dict(cls)}
    for key, value in options.items():
        if key not in home:
            raise SettingsError(f"Unknown option {key!r}. {suggestion(key, home)}")
        merged[home[key]][key] = value
    return merged


def read_settings_file(path: Path) -> dict[str, Any]:
    """A TOML or JSON file as plain data."""
    try:
        content = path.read_text("utf-8-sig")
        data = json.loads(content) if path.suffix.lower() == ".json" else tomllib.loads(content)
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path.name} cannot be read: {error}") from error
    if not isinstance(data, dict):
        raise SettingsError(f"{path.name} does not hold a table of settings.")
    return data


def load_pipeline(path: Path, overrides: Mapping[str, Any]) -> tuple[Pipeline, dict[Path, str]]:
    """From a pipeline or a record, with the hashes of a record's inputs.

    Paths in it are relative to the file.
    """
    data = migrated(read_settings_file(path))
    hashes: Any = {}
    if "pipeline" in data:
        data, hashes = data["pipeline"], data.get("inputs")
        if not (isinstance(data, dict) and isinstance(hashes, dict)):
            raise SettingsError(f"{path.name} is not the record of a run: it lists no inputs.")
        _holder(data, ("output",)).pop("out", None)  # A repeat must not replace the original.
    for holder, key in file_settings(data, path.parent):
        holder[key] = path.parent / Path(holder[key]).expanduser()
    data = overridden(data, _tables("compare" if data.get("compare") else "analysis"), overrides)
    for section, key in PER_PERSON:
        if came_from_python(_holder(data, (section,)).get(key)):
            name = "responses" if key == "path" else key
            raise SettingsError(f"That run's {name} came from Python: pass {name}= to pf.run.")
    inputs = {located(path.parent / name): digest for name, digest in hashes.items()}
    return _structured(data, path.name), inputs


def came_from_python(value: Any) -> bool:
    """Whether a record has only the hash of these data, or of some of them."""
    if isinstance(value, dict):
        return IN_MEMORY in value or came_from_python(list(value.values()))
    return isinstance(value, list) and any(map(came_from_python, value))


def located(file: str | os.PathLike[str]) -> Path:
    """The absolute path. Links to folders are followed, as they are when `..` is opened."""
    path = Path(file).expanduser()
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def _holder(data: Any, tables: tuple[str, ...]) -> dict[str, Any]:
    for table in tables:
        data = data.get(table) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def file_settings(data: dict[str, Any], base: Path) -> Iterator[tuple[Any, Any]]:
    """Where plain settings name a file: the table or the list that holds it, and its key there."""
    layers = [("source", "layers", name) for name in _holder(data, ("source", "layers"))]
    for *tables, key in (*_FILES, *_PERHAPS_FILES, *layers):
        holder, surely = _holder(data, tuple(tables)), (*tables, key) in _FILES
        places: list[tuple[Any, Any]] = [(holder, key)]
        if tables[0] == "source" and isinstance(value := holder.get(key), list):  # Of sittings.
            places = [(value, number) for number in range(len(value))]
        elif key == "path" and isinstance(value := holder.get(key), dict):
            places = [(value, name) for name in value if name != IN_MEMORY]
        elif key not in holder:
            continue
        for own, at in places:
            if isinstance(own[at], str) and (surely or os.path.isfile(base / own[at])):
                yield own, at
    forms = _holder(data, ("compare", "forms"))
    yield from ((forms, name) for name, value in forms.items() if isinstance(value, str))
    for option, kind in _PLUGIN_OPTIONS.items():
        for table in ("analysis", "study"):
            named = _holder(data, (table,)).get(option)
            plugins: list[Any] = named if isinstance(named, list) else [named]
            for options in plugins:
                yield from ((options, key) for key in _file_options(options, kind, base))


def _file_options(options: Any, kind: str, base: Path) -> list[str]:
    """Those options of a plugin that it declares to be files, and that hold one."""
    if not isinstance(options, dict):
        return []
    try:
        fields = Component.from_value(options).fields(kind)
    except PersonFitError:  # The run itself says what is wrong with it.
        return []
    types = {name: {field.type, *get_args(field.type)} for name, field in fields.items()}
    given = {name: types.get(name, set()) for name, v in options.items() if isinstance(v, str)}
    return [
        name
        for name, kinds in given.items()
        if kinds & {InputFile, ItemValues, PatternTable}
        or (Items in kinds and os.path.isfile(base / options[name]))
    ]
