"""What is particular to response times: logarithms, negative times, and the times of pages."""

import re
from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from personfit.core import Chunk, DataError, Fix, Floats, Ints, PackedRows, SettingsError, listing
from personfit.core.names import positions_in, select
from personfit.options.defaults import TIME
from personfit.options.source import Source
from personfit.reading.align import item_matches
from personfit.reading.batches import ReadLog
from personfit.reading.dataset import Dataset

LOG_TIME = "log_time"
"""The name under which `layers` takes the natural logarithms of the times."""
_LARGEST_LOG = 20  # That of several days in milliseconds.
_FEWEST_TIMES = 100  # For their skew to show.
# The upper tail over the lower. Logarithms have about 1, and times 1.6 or more.
_LEAST_SKEW = 1.25
_FEWEST_PERSONS = 5  # Fewer may have equal times by chance.


def usable_values(
    values: Floats,
    names: Sequence[str],
    layer: str,
    where: Callable[[int], str],
    source: Source,
    log: ReadLog,
) -> Floats:
    """(columns, rows): times as positive numbers, or blank. Other layers stay as they are."""
    if layer != TIME:
        return values
    if LOG_TIME in (source.layers or {}):
        if (values > _LARGEST_LOG).any():
            raise DataError(f"Values up to {np.nanmax(values):g} are no logarithms. Use `times`.")
        return np.exp(values)
    _doubt_logarithms(values[:, :10_000], names, source, log)
    if (negative := values < 0).any():
        column, row = divmod(int(negative.argmax()), negative.shape[1])
        log.warn(
            f"Negative times count as unknown: {negative.sum():,}, such as "
            f"{values[column, row]:g} in column {names[column]!r}, {where(row)}."
        )
    return np.where(values > 0, values, np.nan)


def _doubt_logarithms(values: Floats, names: Sequence[str], source: Source, log: ReadLog) -> None:
    known = values[np.isfinite(values) & (values != 0)]
    if not len(known) or known.max() > _LARGEST_LOG or np.mean(known % 1 != 0) < 0.5:
        return
    fix = Fix(layers={LOG_TIME: source.times}) if isinstance(source.times, str) else None
    advice = f"For natural logarithms, use {fix or f'the layer {LOG_TIME!r} under `layers`'}."
    if all(
        re.search(r"(?<![a-z])(log|ln)(rt|t|time|sec|\b|[\d_])", name.lower()) for name in names
    ):
        raise DataError(
            f"By their names, such as {names[0]!r}, the times are logarithms. {advice}", fix
        )
    if np.mean((known < 0) & (known % 1 != 0)) > 0.1:
        raise DataError(f"Many times are negative, so they seem to be logarithms. {advice}", fix)
    low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
    if len(known) >= _FEWEST_TIMES and high - middle < _LEAST_SKEW * (middle - low):
        log.warn(
            "The times are small and lack a long upper tail, as logarithms do. If they are, the "
            f"tests of times are wrong. {advice}",
            fix,
            urgent=True,
        )


def page_columns(items: Sequence[str], names: Sequence[str], source: Source) -> Ints | None:
    """Each page's column at its first item, and -1 at the others; None if these are no pages.

    The pages are those of the option `pages`, or else Q1 is the page of Q1_1, Q1_2 and so on.
    """
    columns = np.full(len(items), -1)
    if source.pages is not None:
        if not isinstance(source.pages, Mapping):
            raise SettingsError(
                '`pages` gives the items behind each column, as in {"T1": "q1:q5"}.'
            )
        places = positions_in(names, list(source.pages), "column of times")
        for place, page in zip(places, source.pages.values(), strict=True):
            columns[min(select(items, [page] if isinstance(page, str) else page, "item"))] = place
        return columns
    stems = [re.sub(r"[\W_]+[a-z]*\d+\W*$", "", item, flags=re.IGNORECASE) for item in items]
    pages = list(dict.fromkeys(stems))
    if not 1 < len(pages) < len(items):
        return None
    ways = {tuple(way.tolist()) for _, way in item_matches(pages, names) if way.min() >= 0}
    if len(ways) != 1:
        return None
    columns[list(map(stems.index, pages))] = ways.pop()
    return columns


def with_page_times_once(dataset: Dataset, log: ReadLog) -> Dataset:
    """Where all items of a page repeat its time, only the first keeps it: it is one observation."""
    responses = dataset.responses
    pairs, equal = np.zeros((2, responses.n_items))
    for packed in responses.chunks[0].packs:
        times = packed.layers[TIME]
        columns = np.broadcast_to(packed.columns, times.shape)
        steps = np.diff(times)
        adjacent = (np.diff(columns) == 1) & ~np.isnan(steps)
        pairs += np.bincount(columns[:, 1:][adjacent], minlength=len(pairs))
        equal += np.bincount(columns[:, 1:][adjacent & (steps == 0)], minlength=len(pairs))
    repeats = (pairs >= _FEWEST_PERSONS) & (equal >= 0.98 * pairs)
    # One time for the whole test is no page's, and gets a warning later.
    if not repeats.any() or repeats[1:].all():
        return dataset
    log.note(
        f"These items repeat the time of the item before, which counts once, as that of their "
        f"page: {listing(np.array(responses.names)[repeats])}."
    )

    def once(packed: PackedRows) -> PackedRows:
        times = np.where(repeats[packed.columns], np.nan, packed.layers[TIME])
        return attrs.evolve(packed, layers={**packed.layers, TIME: times})

    def in_chunk(chunk: Chunk) -> Chunk:
        return attrs.evolve(chunk, packs=tuple(map(once, chunk.packs)))

    chunks = responses.chunks.derived(in_chunk)
    return attrs.evolve(dataset, responses=attrs.evolve(responses, chunks=chunks))
