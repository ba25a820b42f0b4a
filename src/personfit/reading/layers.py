"""Layers: further values for each answer, such as its position in the person's test."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import attrs
import numpy as np

from personfit.core import POSITION, Chunk, DataError, SettingsError
from personfit.core.names import select
from personfit.options.defaults import INITIAL, TIME
from personfit.options.source import Source
from personfit.reading.batches import ReadLog
from personfit.reading.dataset import Dataset
from personfit.reading.files import naming_file
from personfit.reading.layer_tables import LayerReader
from personfit.reading.times import LOG_TIME, with_page_times_once


def given_layers(source: Source) -> dict[str, Any]:
    """What the options give for each layer: a file, a table or columns."""
    if not isinstance(source.layers or {}, Mapping):
        raise SettingsError("`layers` is a table of each layer's name and its file or columns.")
    layers = dict(source.layers or {})
    if (
        LOG_TIME in layers
        and source.times is not None
        and str(source.times) != str(layers[LOG_TIME])
    ):
        raise SettingsError(f"The layer {LOG_TIME!r} gives the times, so leave out `times`.")
    times = layers.pop(LOG_TIME, source.times)
    if source.pages and times is None:
        raise SettingsError("`pages` says which items the `times` are for, and none are given.")
    named = {POSITION: source.positions, TIME: times, INITIAL: source.initial}
    return layers | {name: value for name, value in named.items() if value is not None}


def layer_columns(
    source: Source, names: list[str], implied: Collection[str] = ()
) -> dict[str, list[int]]:
    """The layers that stand among the columns `names`. An `implied` one needs no option."""
    carried, given = select(names, source.carry), given_layers(source)
    folded = {name.casefold(): i for i, name in enumerate(names) if i not in carried}
    columns = {
        k: [folded[k.casefold()]] for k in implied if k.casefold() in folded and k not in given
    }
    for layer, value in given.items():
        if isinstance(value, str) and not os.path.isfile(value):
            columns[layer] = select(names, [value], "column or file")
    return columns


def with_layers(
    dataset: Dataset, source: Source, columns: Mapping[str, list[str]], log: ReadLog
) -> Dataset:
    """Add the layers of other tables, and those that were carried along as `columns`."""
    responses, matrices = dataset.responses, {}
    for name, value in given_layers(source).items():
        layer = LayerReader(name, dataset, source, log)
        if name in columns:
            matrices[name] = layer.from_columns(columns[name])
        elif name not in responses.layers:
            with naming_file(value):
                matrices[name] = layer.from_table(value)
    if matrices:
        used = [name for names in columns.values() for name in names]
        labels = dataset.labels.derived(lambda frame: frame.drop(columns=used))
        responses = responses.with_layers(matrices)
        dataset = attrs.evolve(dataset, responses=responses, labels=labels)
    if POSITION in responses.layers:
        for chunk in responses.chunks:
            _require_positions(chunk, dataset)
    return with_page_times_once(dataset, log) if TIME in responses.layers else dataset


def _require_positions(chunk: Chunk, dataset: Dataset) -> None:
    for packed in chunk.packs:
        for row, cell in np.argwhere(~np.isfinite(packed.layers[POSITION]))[:1]:
            item = dataset.responses.names[packed.take(slice(row, row + 1)).columns[0, cell]]
            person = dataset.labels_at([chunk.start + packed.rows[row]]).index[0]
            raise DataError(f"The answer of the id {str(person)!r} to {item!r} has no position.")
