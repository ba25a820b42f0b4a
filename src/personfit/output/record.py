"""`run.json`, the record from which a run can be repeated."""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import Beta, LogNormal, Normal
from personfit.options.migrations import FORMAT_VERSION
from personfit.options.models import prior_to_value
from personfit.options.pipeline import (
    IN_MEMORY,
    PER_PERSON,
    Pipeline,
    file_settings,
    located,
)
from personfit.options.settings import Output
from personfit.options.source import Simulation
from personfit.reading.files import is_path
from personfit.registry import Component


@attrs.frozen(kw_only=True, eq=False)
class RecordedPipeline(Pipeline):
    """A pipeline that has run, with what it was given. The files and frames may change later."""

    as_run: Mapping[str, Any]
    """The settings as JSON data, with absolute paths. Persons' data is left out."""
    inputs: Mapping[Path, str]
    """The hash of each file."""

    @classmethod
    def of(cls, pipeline: Pipeline, inputs: Mapping[Path, str]) -> "RecordedPipeline":
        data = _as_data(pipeline, lambda at, v: _in_memory(v) if at in PER_PERSON else plain(v))
        # A record repeats the numbers, not the place where they were computed.
        data["execution"]["scheduler"] = None
        for holder, key in file_settings(data, Path()):
            holder[key] = located(holder[key])
        return cls(**attrs.asdict(pipeline, recurse=False), as_run=data, inputs=inputs)

    def seen_from(self, folder: Path) -> dict[str, Any]:
        """The settings for a record in `folder`, with paths that start there."""
        return {**_relative_paths(self.as_run, folder), "output": plain_output(self.output)}


def plain_output(output: Output) -> Any:
    return plain(attrs.evolve(output, out="."))


def _relative_paths(value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping):
        return {key: _relative_paths(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_relative_paths(each, folder) for each in value]
    return relative_to(value, folder) if isinstance(value, Path) else value


def relative_to(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        return str(path)


def _as_data(pipeline: Pipeline, convert: Callable[[tuple[str, str], Any], Any]) -> dict[str, Any]:
    return {
        name: {k: convert((name, k), v) for k, v in attrs.asdict(table, recurse=False).items()}
        for name, table in attrs.asdict(pipeline, recurse=False).items()
        if attrs.has(type(table)) and name != "output"
    }


def input_files(pipeline: Pipeline) -> list[Path]:
    data = _as_data(pipeline, lambda _, value: _text_only(value))
    return [located(holder[key]) for holder, key in file_settings(data, Path())]


def _text_only(value: Any) -> Any:
    """A setting without anything that cannot name a file."""
    if isinstance(value, list) and any(map(is_path, value)):
        return [os.fspath(each) for each in value if is_path(each)]
    if isinstance(value, tuple | Component):
        return plain(value)
    if isinstance(value, Simulation):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {k: _text_only(v) for k, v in value.items() if is_path(v) or isinstance(v, list)}
    return os.fspath(value) if is_path(value) else None


def _is_table(value: Any) -> bool:
    """Text that names no file may be a person's label."""
    return os.path.exists(value) if is_path(value) else np.ndim(value) == 2


def _in_memory(value: Any) -> Any:
    if hasattr(type(value), "fingerprint"):
        return {IN_MEMORY: value.fingerprint}
    if (
        value is None
        or is_path(value)
        or hasattr(value, "traits")
        or (isinstance(value, Mapping) and "name" in value)
    ):
        return plain(value)
    if isinstance(value, Mapping) and all(np.ndim(v) == 2 or is_path(v) for v in value.values()):
        return {str(key): _in_memory(each) for key, each in value.items()}
    if isinstance(value, list | tuple) and all(map(_is_table, value)):
        return [_in_memory(each) for each in value]
    frame = pd.DataFrame(pd.Series(value) if isinstance(value, Mapping) else value)
    digest = hashlib.sha256()
    parts: list[Any] = [frame.columns, frame.index, *(column for _, column in frame.items())]
    for part in parts:
        if isinstance(part.dtype, np.dtype) and part.dtype.kind in "biuf":
            digest.update(part.to_numpy().tobytes())
        elif pd.api.types.is_integer_dtype(part.dtype):  # With blanks.
            digest.update(part.to_numpy(part.dtype.numpy_dtype, na_value=0).tobytes())
            digest.update(np.packbits(part.isna()).tobytes())
        else:
            spelt = part.map(str) if part.dtype == object else part
            digest.update(pd.util.hash_pandas_object(spelt, index=False).to_numpy().tobytes())
    return {IN_MEMORY: digest.hexdigest()}


def plain(value: Any) -> Any:
    """Settings and results as JSON data."""
    if isinstance(value, Normal | LogNormal | Beta):
        return prior_to_value(value)
    if isinstance(value, Component) or hasattr(value, "traits"):
        return plain(Component.from_value(value).to_value())
    if attrs.has(type(value)):
        return plain(attrs.asdict(value, recurse=False))
    if isinstance(value, pd.DataFrame):
        named = (
            value
            if isinstance(value.index, pd.RangeIndex)
            else value.copy().rename_axis(_index_names(value)).reset_index()
        )
        return plain(named.to_dict("list"))
    if isinstance(value, pd.Series) and isinstance(value.index, pd.RangeIndex):
        return plain(list(value))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index | range):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _index_names(frame: pd.DataFrame) -> list[str]:
    return ["item", *(f"level {number}" for number in range(2, frame.index.nlevels + 1))]


def make_record(
    folder: Path,
    settings: Mapping[str, Any],
    inputs: Mapping[Path, str],
    components: Any,
    facts: Mapping[str, Any],
) -> str:
    """`settings` has the key "pipeline" or "study"."""
    plugins = {(kind, component.name): component.provenance(kind) for kind, component in components}
    libraries = {name: version(name) for name in ("personfit", "numpy", "scipy", "pandas")}
    record = {
        "version": FORMAT_VERSION,
        **settings,
        "inputs": {relative_to(path, folder): digest for path, digest in inputs.items()},
        "plugins": list(plugins.values()),
        "software": {**libraries, "python": platform.python_version()},
        **facts,
    }
    return json.dumps(plain(record), indent=2, ensure_ascii=False) + "\n"
