"""Reads several files with one layout, each of which is a sitting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import POSITION, Chunk, DataError, Finding, SettingsError, listing
from personfit.options.defaults import SITTING
from personfit.options.source import FOR_EACH_FILE, Source
from personfit.reading.align import counts_rows, named_id
from personfit.reading.dataset import Dataset
from personfit.reading.files import is_path
from personfit.reading.joining import all_items, interleaved, joined, named_parts


def sittings_in(source: Source) -> dict[str, Source] | None:
    """The source of each sitting by its name, or None for a single data set."""
    if not (parts := named_parts(source.path, SITTING)):
        return None
    paths = [str(part) for part in parts.values() if is_path(part)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise SettingsError(f"The file {twice[0]!r} is given twice.")

    def own(option: str, value: Any, number: int) -> Any:
        is_list = isinstance(value, list | tuple) and len(value) > 0
        if not (is_list and all(map(partial(_is_table, option), value))):
            return value
        if len(value) != len(parts):
            raise SettingsError(
                f"There are {len(parts)} sittings, but {len(value)} files for `{option}`. Give one "
                "for each, in the same order."
            )
        return value[number]

    sources = {}
    for number, (name, part) in enumerate(parts.items()):
        options = {option: own(option, getattr(source, option), number) for option in FOR_EACH_FILE}
        if isinstance(source.layers, Mapping):
            options["layers"] = {k: own("layers", v, number) for k, v in source.layers.items()}
        sources[name] = attrs.evolve(source, path=part, **options)
    return sources


def _is_table(option: str, value: Any) -> bool:
    """A list of text may be the options of one key, and a list of lists the rows of one table."""
    if is_path(value):
        return option != "key" or ("." in str(value)[1:-1] and not str(value)[-1].isdigit())
    return isinstance(value, pd.DataFrame | pd.Series | Mapping) or np.ndim(value) == 2


def read_sittings(
    sources: Mapping[str, Source], read: Callable[[Source], Dataset], block_cells: int, named: bool
) -> Dataset:
    """If `named`, each person's file goes into the column `SITTING`."""
    datasets = {}
    for name, source in sources.items():
        try:
            datasets[name] = read(source)
        except (DataError, SettingsError) as error:
            if not (is_path(source.path) and isinstance(error, DataError)):  # That names its file.
                error.args = (f"{name}: {error}",)
            raise
    first = next(iter(datasets.values()))
    if len({each.responses.n_items for each in datasets.values()}) > 1 and not all(
        each.named for each in datasets.values()
    ):
        raise DataError("Items match by name across sittings, so each file needs a header.")
    lists = all_items(datasets)
    items = reduce(interleaved, lists)
    datasets = {
        name: _labelled(each.renamed(own), name, named)
        for (name, each), own in zip(datasets.items(), lists, strict=True)
    }
    place = {name: number for number, name in enumerate(items)}
    in_order = all(own == sorted(own, key=place.__getitem__) for own in lists)
    if not in_order or any(POSITION in each.responses.layers for each in datasets.values()):
        datasets = {name: _with_positions(each) for name, each in datasets.items()}
    options: dict[str, dict[int, str]] = defaultdict(dict)
    for name, each in datasets.items():
        for item, spellings in each.options.items():
            if each.unordered and any(options[item].get(k, v) != v for k, v in spellings.items()):
                raise DataError(
                    f"{name} has other options than the files before it. Put the sittings into one "
                    "file, and name their column with `sitting`."
                )
            options[item] = {**spellings, **options[item]}
    layers = dict.fromkeys(name for each in datasets.values() for name in each.responses.layers)
    pooled = joined(datasets, items, block_cells, list(layers))
    keys = [each.scorer.key for each in datasets.values() if each.scorer and each.scorer.key]
    scorer = first.scorer
    if scorer and keys:
        scorer = attrs.evolve(scorer, key={k: v for key in keys for k, v in key.items()})
    return attrs.evolve(
        pooled,
        named=first.named,
        findings=(*_rekeyed(keys), *_unlinked(datasets), *_once_each(datasets)),
        options=dict(options),
        unordered=first.unordered,
        scorer=scorer,
        inputs=tuple(
            table._replace(sitting=name if named else None)
            for name, each in datasets.items()
            for table in each.inputs
        ),
    )


def _labelled(dataset: Dataset, name: str, named: bool) -> Dataset:
    (table,) = dataset.inputs
    # R and pandas write the rows' numbers as a first column with no header.
    unnamed = not table.header[0] and named_id(table.header, table.source.id_column) is None
    numbered = dataset.numbered or (unnamed and counts_rows(dataset.ids()))

    def labelled(labels: pd.DataFrame) -> pd.DataFrame:
        if numbered:  # The first rows of two files are not one person.
            labels = labels.set_axis(pd.Index([f"{name}/{row}" for row in labels.index], name="id"))
        if not named:
            return labels
        labels = labels.rename(columns={SITTING: f"input_{SITTING}"})
        return labels.assign(**{SITTING: pd.array([name] * len(labels), "string[pyarrow]")})

    return attrs.evolve(dataset, labels=dataset.labels.derived(labelled))


def _with_positions(dataset: Dataset) -> Dataset:
    """The order of a file's columns, unless it has positions of its own."""
    responses = dataset.responses
    if POSITION in responses.layers:
        return dataset
    places = np.arange(1, responses.n_items + 1, dtype=np.float32)

    def ordered(chunk: Chunk) -> Chunk:
        return chunk.with_layers({POSITION: np.broadcast_to(places, (chunk.n_rows, len(places)))})

    chunks = responses.chunks.derived(ordered)
    return attrs.evolve(dataset, responses=attrs.evolve(responses, chunks=chunks))


def _rekeyed(keys: Sequence[Mapping[str, frozenset[str]]]) -> Iterator[Finding]:
    earlier: dict[str, frozenset[str]] = {}
    changed = [
        item
        for key in keys
        for item, right in key.items()
        if earlier.setdefault(item, right) != right
    ]
    if items := tuple(dict.fromkeys(changed)):
        yield Finding(
            "warning",
            f"The key differs between the sittings: {listing(items)}. Each is taken for one item "
            "throughout. If it is another question, give it another name.",
            items,
            urgent=True,
        )


def _unlinked(datasets: Mapping[str, Dataset]) -> Iterator[Finding]:
    files = Counter(item for each in datasets.values() for item in each.responses.names)
    alone = [k for k, v in datasets.items() if max(files[item] for item in v.responses.names) == 1]
    if alone and len(datasets) > 1:
        yield Finding(
            "warning",
            f"No item of {listing(alone)} is in another sitting. Items match by name. Unless their "
            "parameters are known, abilities cannot be compared between these sittings.",
        )


def _once_each(datasets: Mapping[str, Dataset]) -> Iterator[Finding]:
    """What was said of every file is said once."""
    said: dict[Finding, list[str]] = defaultdict(list)
    for name, each in datasets.items():
        for finding in each.findings:
            said[finding].append(name)
    for finding, names in said.items():
        where = "" if len(names) == len(datasets) else f"{', '.join(names)}: "
        yield attrs.evolve(finding, message=where + finding.message)
