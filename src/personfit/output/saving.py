"""Writes results so that a failed or killed run leaves earlier ones whole."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import attrs
import pandas as pd

from personfit.core import SettingsError, track
from personfit.options.pipeline import Pipeline
from personfit.options.settings import BASELINE, Output
from personfit.output.folder import Writer, explaining_failures, holding, replace_files
from personfit.output.record import RecordedPipeline, input_files, make_record
from personfit.parallel import open_runner
from personfit.reading.unchanged import file_hash, watching
from personfit.registry import Component, registry
from personfit.registry.manager import BUILT_IN

RECORD, REPORT = "run.json", "report.html"


def run_and_save(
    work: Callable[[], Any],
    pipeline: Pipeline,
    tables: Sequence[str],
    recorded: Mapping[Path, str] | None,
) -> Any:
    """Run an analysis or a comparison. A repeat's inputs must have their `recorded` hashes."""
    inputs = input_files(pipeline)
    check_files(pipeline.output, tables, inputs)
    out = pipeline.output.out
    # Results that a cluster saves need not come to this machine.
    with open_runner(pipeline.execution, fetch=out is None):
        with watching(inputs, recorded or {}) as hashes:
            result = work()
        result = attrs.evolve(result, pipeline=RecordedPipeline.of(result.pipeline, hashes))
        if out is not None:
            result.save(out)
    return result


def save(result: Any, out: str | os.PathLike[str], options: Mapping[str, Any]) -> list[Path]:
    """Write an analysis or a comparison."""
    pipeline = attrs.evolve(result.pipeline, output=result.output.saving_to(out, options))
    result = attrs.evolve(result, pipeline=pipeline)
    settings = {"pipeline": pipeline.seen_from(pipeline.output.folder or Path())}
    return save_result(result, pipeline.output, settings, pipeline.inputs)


def save_result(
    result: Any, output: Output, settings: Mapping[str, Any], inputs: Mapping[Path, str]
) -> list[Path]:
    """`result` has `tables`, `facts`, `findings`, `components`, `report` and perhaps `files`."""
    folder, writers = output.folder or Path(), table_writers(result.tables(), output.write)
    writers |= getattr(result, "files", dict)()
    if output.report:
        writers[REPORT] = lambda path: path.write_text(result.report(), "utf-8")
    findings = [{"level": found.level, "message": found.message} for found in result.findings]

    def write_record(path: Path) -> None:
        hashes = {name: file_hash(path.with_name(name)) for name in writers}
        facts = {**result.facts(), "findings": findings, "outputs": hashes}
        path.write_text(make_record(folder, settings, inputs, result.components, facts), "utf-8")

    return publish(folder, {**writers, RECORD: write_record}, inputs)


def table_writers(tables: Mapping[str, Any], formats: Sequence[str]) -> dict[str, Writer]:
    return {
        name + plugin.traits.suffix: partial(_write_table, plugin, name, table)
        for plugin in writing_formats(formats)
        for name, table in tables.items()
    }


def writing_formats(names: Sequence[str]) -> list[Any]:
    plugins = []
    for name in names:
        plugin = Component.from_value(format_of(Path(f"table.{name}")) or name).create("formats")
        if plugin.traits.suffix is None:
            raise SettingsError(f"The format {name!r} is only read. Write csv, parquet or excel.")
        plugins.append(plugin)
    return plugins


def format_of(path: Path) -> str | None:
    """The built-in format that writes files with this ending."""
    own = (entry for entry in registry.entries("formats") if entry.distribution == BUILT_IN)
    return next(
        (e.name for e in own if registry.load(e).traits.suffix == path.suffix.lower()), None
    )


def _write_table(plugin: Any, name: str, table: Any, path: Path) -> None:
    if not _written_by_workers(plugin, name, table, path):
        frames = track(table(), f"Writing {name}") if callable(table) else [table]
        plugin.write(_with_index(frames, is_persons=name == "persons"), path)


def _written_by_workers(plugin: Any, name: str, table: Any, path: Path) -> bool:
    """They must hold the rows and reach the folder, and the format must `join` their parts."""
    if not (hasattr(plugin, "join") and hasattr(type(table), "by_workers")):
        return False
    scratch = path.absolute().with_name(f".{uuid4().hex}")

    def write(number: int, frames: Iterable[pd.DataFrame]) -> Path:
        # A worker that was given up for lost may still be writing its own copy.
        part = scratch / f"{number}-{uuid4().hex}{path.suffix}"
        plugin.write(_with_index(frames, is_persons=name == "persons"), part)
        return part

    scratch.mkdir()
    try:
        if (parts := table.by_workers(write)) is None:
            return False
        plugin.join(track(parts, f"Writing {name}"), path)
    except (FileNotFoundError, PermissionError):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return False
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return True


def _with_index(frames: Iterable[pd.DataFrame], is_persons: bool) -> Iterator[pd.DataFrame]:
    for frame in frames:
        if is_persons and frame.index.nlevels == 1:
            frame = frame.rename_axis("id")
        if any(frame.index.names) or is_persons:
            # `reset_index` warns of a table with a hundred columns or more.
            labels = frame.iloc[:, :0].reset_index(allow_duplicates=True)
            frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
        yield frame


def check_files(output: Output, tables: Sequence[str], inputs: Collection[Path]) -> None:
    """Refuse, before any work, what could not be written afterward."""
    suffixes = [plugin.traits.suffix for plugin in writing_formats(output.write)]
    if output.folder is not None:
        names = [RECORD, REPORT] if output.report else [RECORD]
        names += [table + suffix for table in tables for suffix in suffixes]
        nearest = _require_place(output.folder, names, inputs)
        with explaining_failures(output.folder):
            tempfile.TemporaryFile(dir=nearest, prefix=".").close()
        if nearest == output.folder:
            with holding(output.folder):
                _refuse_losing_work(output.folder, names, inputs)


def _require_place(folder: Path, names: Collection[str], inputs: Collection[Path]) -> Path:
    """Returns the folder or, if it is yet to be made, the nearest one above it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise SettingsError(
            f"The output folder {str(folder)!r} is, or is inside, a file. Choose another `out`."
        )
    existing = [given for given in inputs if given.exists()]
    for given in existing:
        if given.name == BASELINE and RECORD in names and _same_file(given.parent, folder):
            raise SettingsError(
                f"{folder} holds the baseline's results, which this batch would replace. Choose "
                "another `out`."
            )
        if given.is_dir() and folder.resolve().is_relative_to(given.resolve()):
            raise SettingsError(
                f"The output folder is inside the input {given.name}. Choose another `out`."
            )
    for target in (folder / name for name in names):
        foreign = os.path.isdir(target) and target.name not in _recorded_hashes(folder)
        if foreign or any(_same_file(target, given) for given in existing):
            role = "a folder" if foreign else "also an input"
            raise SettingsError(
                f"{target} is {role}, and would be overwritten. Choose another `out`."
            )
    return nearest


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _refuse_losing_work(folder: Path, names: Collection[str], inputs: Collection[Path]) -> None:
    """A run replaces only what an earlier run wrote, and nobody has changed since."""
    if RECORD not in names:
        return
    earlier = _earlier_outputs(folder, inputs)
    own = {folder / RECORD, *earlier} if _recorded_hashes(folder) else set()
    mend = "Move it, or choose another `out`."
    for path in (folder / name for name in names):
        if path.exists() and path not in own:
            raise SettingsError(
                f"{path} is no result of an earlier run, and would be overwritten. {mend}"
            )
    for path, digest in earlier.items():
        if file_hash(path) != digest:
            raise SettingsError(f"{path} was edited after its run, and would be replaced. {mend}")


def publish(
    folder: Path, writers: Mapping[str, Writer], inputs: Collection[Path] = ()
) -> list[Path]:
    """Write all the files, or leave the folder as it was."""
    _require_place(folder, writers, inputs)
    with explaining_failures(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with holding(folder):
        _refuse_losing_work(folder, writers, inputs)
        # Files left from the earlier run would pass for results of this one.
        earlier = _earlier_outputs(folder, inputs) if RECORD in writers else {}
        replace_files(folder, writers, [path.name for path in earlier if path.name not in writers])
    return [folder / name for name in writers]


def _earlier_outputs(folder: Path, inputs: Collection[Path]) -> dict[Path, str]:
    """The files of the run recorded here, with their hashes, less those that are now inputs."""
    hashes, needed = _recorded_hashes(folder), {given.resolve() for given in inputs}
    return {
        path: hashes[path.name]
        for path in folder.glob("*")
        if path.name in hashes and path.exists() and path.resolve() not in needed
    }


def _recorded_hashes(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_text("utf-8"))["outputs"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
