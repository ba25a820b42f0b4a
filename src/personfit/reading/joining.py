"""One data set from several files or tables, whose items match by name."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from personfit.core import MISSING, Responses
from personfit.core.names import positions_in
from personfit.reading.dataset import Dataset, Rows
from personfit.reading.files import is_path
from personfit.reading.marks import refuse_strays


def named_parts(given: Any, noun: str) -> dict[str, Any] | None:
    """A mapping or a list of files or tables, by name. None for a single data set."""
    if isinstance(given, Mapping):
        return {str(name): part for name, part in given.items()}
    if not isinstance(given, list | tuple) or not all(is_path(p) or np.ndim(p) == 2 for p in given):
        return None
    paths = [Path(part) if is_path(part) else Path() for part in given]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    for names in (stems, [path.parent.name for path in paths]):
        if all(names) and len(set(names)) == len(names):
            return dict(zip(names, given, strict=True))
    return {f"{noun} {number}": part for number, part in enumerate(given, 1)}


def all_items(datasets: Mapping[str, Dataset]) -> list[list[str]]:
    return _respelt([each.responses.names for each in datasets.values()])


def _respelt(lists: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each part's names. Letter case does not tell a column from an earlier part's."""
    spelling: dict[str, str] = {}
    parts = []
    for own in lists:
        earlier = {key: name for key, name in spelling.items() if name not in own}
        parts.append([earlier.get(name.casefold(), name) for name in own])
        spelling |= {name.casefold(): name for name in parts[-1]}
    return parts


def interleaved(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """`first`, with each further item of `second` behind the one that it follows there."""
    known, behind, last = set(first), dict[str | None, list[str]](), None
    for name in second:
        if name in known:
            last = name
        else:
            behind.setdefault(last, []).append(name)
    return [*behind.get(None, ()), *(n for name in first for n in (name, *behind.get(name, ())))]


def joined(
    datasets: Mapping[str, Dataset],
    items: Sequence[str],
    block_cells: int,
    layers: Sequence[str] = (),
) -> Dataset:
    """The parts' persons, one after another. An item that a part lacks is unanswered there."""
    headers = _respelt([list(map(str, each.labels[0].columns)) for each in datasets.values()])
    carried = list(dict.fromkeys(name for own in headers for name in own))
    places = {
        name: positions_in(items, each.responses.names, "item") for name, each in datasets.items()
    }
    made, marks = _pooled_marks(items, datasets, places)

    def batches() -> Iterator[Rows]:
        for (name, each), header in zip(datasets.items(), headers, strict=True):
            columns = places[name]
            responses = _ranked_among(each, [marks.get(item) for item in columns])
            for labels, chunk in zip(each.labels, responses.chunks, strict=True):
                rows, own, given, values = chunk.cells()
                shape, cells = (chunk.n_rows, len(items)), (rows, np.take(columns, own))
                codes, matrices = np.full(shape, MISSING, np.int8), {}
                codes[cells] = given
                for layer in layers:
                    known = values.get(layer, np.float16(np.nan))
                    matrices[layer] = np.full(shape, np.nan, known.dtype)
                    matrices[layer][cells] = known
                yield Rows(
                    labels.set_axis(header, axis=1).reindex(columns=carried), codes, matrices
                )

    findings = [
        attrs.evolve(found, message=f"{name}: {found.message}")
        for name, each in datasets.items()
        for found in each.findings
    ]
    maxima = {places[k][item]: top for k, v in datasets.items() for item, top in v.maxima.items()}
    pooled = Dataset.from_batches(items, batches(), block_cells)
    return attrs.evolve(pooled, findings=tuple(findings), made=made, marks=marks, maxima=maxima)


def _pooled_marks(
    items: Sequence[str], datasets: Mapping[str, Dataset], places: Mapping[str, Sequence[int]]
) -> tuple[dict[int, frozenset[int]], dict[int, tuple[float, ...]]]:
    """`made` and `marks` for all parts, since one may lack some of an item's marks."""
    made = dict.fromkeys(range(len(items)), frozenset[int]())
    values: dict[int, set[float]] = {item: {0} for item in made}
    vetted: dict[int, set[int]] = {}
    for name, each in datasets.items():
        for at, item in enumerate(places[name]):
            values[item].update(_marks_of(each, at).values())
            if at in each.marks:
                vetted.setdefault(item, set()).update(int(m) for m in each.marks[at] if not m % 1)
            else:
                made[item] |= each.made.get(at, frozenset())
    marks = {item: tuple(sorted(values[item])) for item in sorted(vetted)}
    for item, own in marks.items():
        refuse_strays(items[item], list(own), made[item] | vetted[item])
        made[item] = frozenset(range(len(own)))
    return made, marks


def _marks_of(part: Dataset, item: int) -> dict[int, float]:
    """The mark behind each code in use."""
    codes = np.flatnonzero(part.responses.counts[item]).tolist()
    return {code: part.marks[item][code] if item in part.marks else code for code in codes}


def _ranked_among(part: Dataset, marks: Sequence[tuple[float, ...] | None]) -> Responses:
    responses = part.responses
    lookup = np.tile(np.arange(responses.counts.shape[1], dtype=np.int8), (len(marks), 1))
    for item, scale in enumerate(marks):
        for code, mark in _marks_of(part, item).items():
            lookup[item, code] = scale.index(mark) if scale else code
    return responses.recoded(np.arange(len(marks)), lookup)
