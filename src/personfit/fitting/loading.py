"""Reads or simulates the responses of a source."""

from collections.abc import Collection
from typing import Any

import attrs
import pyarrow as pa

from personfit.core import Runner, SettingsError
from personfit.fitting.unordered import as_choices
from personfit.options.defaults import SITTING
from personfit.options.source import Source
from personfit.reading.dataset import Dataset
from personfit.reading.responses import read_responses
from personfit.reading.sittings import read_sittings, sittings_in
from personfit.simulation import run_simulation


def load_dataset(
    source: Source,
    block_cells: int,
    *columns: object,
    layers: Collection[str] = (),
    runner: Runner | None = None,
    unordered: bool = False,
    sitting: str | None = None,
) -> Dataset:
    """Read or simulate the responses, carrying along those of `columns` that are names.

    With `unordered`, the codes are the options that were chosen. Several files are a sitting each,
    unless a column is named as `sitting`.
    """
    if source.simulation is not None:
        if source.path is not None:
            raise SettingsError("A source has a `path` or a `simulation`, not both.")
        simulated = run_simulation(source.simulation)
        answers = simulated.responses if simulated.options is None else simulated.options
        frame = answers.assign(behaviour=simulated.persons["behaviour"])
        layers = {"key": simulated.key, "times": simulated.times}
        drawn: dict[str, Any] = {k: v for k, v in layers.items() if v is not None}
        source = attrs.evolve(source, path=frame, carry=(*source.carry, "behaviour"), **drawn)
    names = [column for column in columns if isinstance(column, str)]
    sittings = sittings_in(source)
    if sittings and sitting is None:
        names = [name for name in names if name != SITTING]

    def read(part: Source) -> Dataset:
        part = attrs.evolve(part, carry=(*part.carry, *names))
        return read_responses(part, block_cells, layers, runner, unordered, sitting)

    dataset = read_sittings(sittings, read, block_cells, not sitting) if sittings else read(source)
    pa.default_memory_pool().release_unused()  # Arrow would keep about twice a large file's size.
    return as_choices(dataset) if unordered else dataset
