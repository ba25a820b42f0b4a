"""Runs a study's data sets in parallel, keeping each so that an interrupted study resumes."""

import hashlib
import inspect
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from personfit.core import track
from personfit.options.design import Design
from personfit.options.pipeline import Pipeline, located
from personfit.options.settings import Analysis, Execution
from personfit.options.source import Source
from personfit.options.study_file import load_study
from personfit.output.record import RecordedPipeline, input_files, plain
from personfit.output.saving import check_files, publish
from personfit.parallel import available_cores, run_tasks
from personfit.reading.unchanged import file_hash, watching
from personfit.registry import Component
from personfit.studies.data import TABLES
from personfit.studies.data_sets import Task, simulated_work
from personfit.studies.own_data import own_work
from personfit.studies.result import Study

_UNFINISHED = ".unfinished-study"
# Starting processes takes about as long as this many answers do.
_WORTH_PROCESSES = 1_500_000


def run_study(design: Any, options: Mapping[str, Any]) -> Study:
    settings, design_files, recorded = load_study(design, options)
    outside = Analysis(answer_sources=settings.study.answer_sources)  # To be hashed and recorded.
    pipeline = Pipeline(source=settings.source or Source(), analysis=outside)
    data_files, out = input_files(pipeline), settings.output.folder
    check_files(settings.output, TABLES, [*map(located, design_files), *data_files])
    with watching(data_files, recorded) as hashes:
        source = settings.source
        work = own_work(settings, source) if source else simulated_work(settings.study)
    inputs = {located(file): file_hash(file) for file in design_files} | hashes
    as_run, tasks = RecordedPipeline.of(pipeline, inputs), work.tasks
    components = (
        *(("statistics", named.component) for named in tasks[0].plan.statistics.values()),
        *(("generators", each) for each in settings.study.generators),
        *work.components,
    )
    store = None if out is None else Path(out, _UNFINISHED)
    fingerprint = _fingerprint(settings.study, components, as_run.as_run, [*hashes.values()])
    files = [
        f"{hashlib.sha256(repr((fingerprint, task.cell)).encode()).hexdigest()[:24]}.npz"
        for task in tasks
    ]
    kept = {
        at: _checkpoint(store / name)
        for at, name in enumerate(files)
        if store and (store / name).exists()
    }
    results = {at: result for at, result in kept.items() if result}
    resumed, waiting = len(results), [at for at in range(len(tasks)) if at not in results]
    done = _work_through([tasks[at] for at in waiting], settings.execution)
    for result, at in zip(track(done, "Data sets", len(waiting)), waiting, strict=True):
        results[at] = result
        if store:
            publish(store, {files[at]: partial(np.savez, **result)})
    ordered = [results[at] for at in range(len(tasks))]
    study = Study.of(settings, as_run, work, ordered, components, resumed, len(kept) - resumed)
    if out and store:
        study.save(out)
        shutil.rmtree(store, ignore_errors=True)
    return study


def _checkpoint(path: Path) -> dict[str, Any]:
    """Empty if it is damaged, as after a power cut."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except (BadZipFile, EOFError, OSError, ValueError):
        return {}


def _work_through(tasks: Sequence[Task], execution: Execution) -> Iterator[dict[str, Any]]:
    if execution.scheduler is not None:
        return run_tasks(execution.scheduler, tasks)
    from joblib import Parallel, delayed

    answers = sum(task.cell.persons * task.cell.length for task in tasks)
    workers = execution.workers or (available_cores() if answers > _WORTH_PROCESSES else 1)
    results: Iterator[dict[str, Any]] = Parallel(workers, return_as="generator")(
        delayed(task)() for task in tasks
    )
    return results


def _fingerprint(design: Design, components: Sequence[tuple[str, Component]], *data: Any) -> str:
    """All that shapes a data set besides its cell. Editing a plugin's file changes it too."""
    settings = plain(design)
    free = ("name", "description", "shares", "lengths", "persons", "replications", "false_alarm")
    for key in free:
        del settings[key]
    sources = []
    for kind, component in components:
        plugin = type(component.create(kind))
        sources.append(str(component.provenance(kind)))
        with suppress(OSError, TypeError):  # A class typed at a prompt has no source.
            sources.append(Path(inspect.getfile(plugin)).read_text("utf-8"))
    return hashlib.sha256(json.dumps(plain([settings, sources, data])).encode()).hexdigest()
