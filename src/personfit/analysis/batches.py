"""Fits a batch to its baseline: the same options, the same items, and the baseline's norms."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import attrs
import numpy as np

from personfit.analysis.equating import with_pass_mark
from personfit.analysis.result import Result
from personfit.core import DataError, Finding, Fix, Latent, SettingsError, listing
from personfit.core.names import select
from personfit.engine.baseline import Baseline, StoredSample
from personfit.fitting.new_items import FEWEST_FOR_A_NEW_ITEM, can_be_calibrated, with_new_items
from personfit.items.known import KnownItems
from personfit.options.defaults import EXAM
from personfit.options.models import is_auto
from personfit.options.settings import FIXED, INHERITED, Analysis
from personfit.output.record import plain
from personfit.reading.align import respellings
from personfit.reading.dataset import Dataset
from personfit.reading.files import is_path
from personfit.reading.joining import interleaved

_DEFAULTS = Analysis()
# The usual rule for linking forms is a fifth of the items. Short tests need a few at least.
_LEAST_COMMON, _FEWEST_COMMON = 0.2, 5


def baseline_of(given: Any) -> Baseline | None:
    if given is None or isinstance(given, Baseline):
        return given
    if isinstance(given, Result):
        return given.baseline
    if not is_path(given):
        raise SettingsError("`baseline` is the folder of an earlier run, or its result.")
    return Baseline.load(given)


def inheriting(settings: Analysis, baseline: Baseline, stated: Collection[str]) -> Analysis:
    if settings.items is not None or settings.anchors is not None:
        raise SettingsError("A baseline has its own items: leave out `items` and `anchors`.")
    given = {name for name in (*INHERITED, *FIXED) if _differs(settings, _DEFAULTS, name)}
    given |= {*stated} & {*INHERITED}
    given |= {"cut", "cut_score"} if given & {"cut", "cut_score"} else set()
    if not is_auto(settings.model) and plain(settings.model) == baseline.bank.model_name:
        given.discard("model")  # It is the one that the baseline chose for itself.
    if settings.robust and baseline.settings.robust is None and baseline.sample.kind == EXAM.name:
        given.discard("robust")  # That is the default for an exam.
    estimated = isinstance(settings.ability, str) and "." not in settings.ability
    for name in given & {*FIXED}:
        if (name != "ability" or estimated) and _differs(settings, baseline.settings, name):
            raise SettingsError(
                f"The baseline was made with another `{name}`, on which its norms rest. Leave that "
                "option out, or make a new baseline."
            )
    taken = {name: getattr(baseline.settings, name) for name in {*INHERITED, *FIXED} - given}
    return attrs.evolve(settings, **taken)


@contextmanager
def needing_groups(baseline: Baseline | None, stated: Collection[str]) -> Iterator[None]:
    """Explains an error about a column that the user did not name, but the baseline did."""
    try:
        yield
    except SettingsError as error:
        column = baseline.settings.groups if baseline and "groups" not in stated else None
        if column is None or f"called {listing([column])}" not in str(error):
            raise
        raise DataError(
            f"The baseline allows for the groups in the column {column!r}, which this batch lacks. "
            "Add that column, or name the one that holds them with `groups`."
        ) from None


def _differs(one: Analysis, other: Analysis, name: str) -> bool:
    own, theirs = getattr(one, name), getattr(other, name)
    return own is not theirs and bool(plain(own) != plain(theirs))


class Aligned(NamedTuple):
    """A batch with the items that it is scored by."""

    dataset: Dataset
    settings: Analysis
    """Those to recode it by."""
    known: KnownItems
    baseline: Baseline | None
    """None where new items were calibrated. The batch then makes a baseline of its own."""


def aligned(dataset: Dataset, settings: Analysis, baseline: Baseline, own_mark: bool) -> Aligned:
    """Items that the batch lacks count as unanswered. With `own_mark`, no pass mark is equated."""
    stored, responses = baseline.sample, dataset.responses
    spelling = respellings(responses.names, stored.columns)
    names = [spelling.get(name, name) for name in responses.names]
    if not dataset.named and len(names) == len(stored.columns):
        names = list(stored.columns)
    typed = responses.names if dataset.named else names
    dropped = {names[at] for at in select(typed, settings.drop, "item")} | {*stored.dropped}
    if needed := [name for name in stored.modelled if name in dropped]:
        raise SettingsError(
            f"The baseline uses {listing(needed)}. To score without them, name the other items "
            "with `item_columns`."
        )
    present = [name for name in names if name not in dropped]
    _require_link(present, stored, dataset.named)
    lacking = [name for name in stored.columns if name not in names]
    dataset = dataset.renamed(names)
    counts = np.pad(responses.counts, ((0, len(lacking)), (0, 0)))
    responses = attrs.evolve(responses, names=(*names, *lacking), counts=counts)
    dataset = attrs.evolve(dataset, responses=responses)
    unknown = [name for name in present if name not in stored.modelled]
    extensible = len(stored.scales) == 1 and stored.kind == EXAM.name and not dataset.unordered
    new = can_be_calibrated(responses, unknown) if extensible else []
    columns = interleaved(names, stored.columns) if new else interleaved(stored.columns, names)
    own = attrs.evolve(
        settings,
        drop=tuple(dropped),
        order=() if list(responses.names) == columns else tuple(columns),
        reverse=(),
        scales="auto",
        kind=stored.kind,
    )
    known = _items_of(baseline)
    if new:
        known = with_new_items(known, new, dataset, own)
    left_out = [name for name in columns if name not in (*known.bank.names, *dropped)]
    absent = [name for name in lacking if name in stored.modelled]
    findings = _findings(baseline, settings, known, absent, left_out, extensible)
    known = attrs.evolve(known, findings=tuple(findings))
    if settings.cut_score is not None and not own_mark:
        dataset = with_pass_mark(dataset, known, baseline, present, settings.sitting)
    return Aligned(dataset, own, known, None if new else baseline)


def _require_link(present: Sequence[str], stored: StoredSample, named: bool) -> None:
    """Only the common items put a batch on the baseline's scale."""
    strange = [name for name in present if name not in stored.columns]
    common = len({*present} & {*stored.modelled})
    if strange and not (named and common >= max(_FEWEST_COMMON, _LEAST_COMMON * len(present))):
        fix = Fix(drop=strange) if common else None
        raise DataError(
            f"The baseline has no item called {listing(strange)}, and "
            + (f"{common} common items are too few" if named else "a header is needed")
            + " to put new ones on its scale. Items match by name: rename them"
            + (f", or leave them out with {fix}." if fix else "."),
            fix,
        )


def _items_of(baseline: Baseline) -> KnownItems:
    stored, scales = baseline.sample, baseline.sample.scales
    scale_of = dict(
        zip(stored.modelled, np.take(scales.names, scales.of_item).tolist(), strict=True)
    )
    return KnownItems(
        bank=baseline.bank,
        latent=scales.latents[0] if len(scales) == 1 else Latent(),
        answers=dict(zip(stored.modelled, stored.marks, strict=True)),
        scale_of=scale_of if len(scales) > 1 else {},
        findings=(),
    )


def _findings(
    baseline: Baseline,
    settings: Analysis,
    known: KnownItems,
    absent: Sequence[str],
    left_out: Sequence[str],
    extensible: bool,
) -> Iterator[Finding]:
    stored = baseline.sample
    yield Finding("note", _scored_against(baseline, settings))
    new = [name for name in known.bank.names if name not in stored.modelled]
    if absent:
        rotating = new or (stored.form and not {*stored.modelled} <= {*stored.form})
        message = f"Not in this batch, and so unanswered: {listing(absent)}."
        yield Finding("note" if rotating else "warning", message)
    if new:
        yield Finding(
            "note",
            f"New items, calibrated on the baseline's scale: {listing(new, 20)}. Give this run as "
            "the `baseline` of later batches, since it has both the old items and the new.",
        )
    if old := tuple(name for name in left_out if name in stored.columns):
        message = f"Left out of the model, as in the baseline: {listing(old, 20)}."
        yield Finding("note", message, old, exclude=True)
    if strange := tuple(name for name in left_out if name not in stored.columns):
        reason = "only an exam with one scale can take them in"
        if extensible:
            reason = f"each needs {FEWEST_FOR_A_NEW_ITEM} answers that are not all alike"
        fix = Fix(drop=list(strange))
        yield Finding(
            "warning",
            f"New items that are left out of the model, as {reason}: {listing(strange, 20)}. They "
            f"still count in `score`, unless you use {fix}.",
            strange,
            exclude=True,
            fix=fix,
        )


def _scored_against(baseline: Baseline, settings: Analysis) -> str:
    taken = [
        f"{name} {getattr(settings, name)}"
        for name in ("alpha", "flag_on", "min_items", "cut", "cut_score", "groups")
        if _differs(settings, _DEFAULTS, name) and not _differs(settings, baseline.settings, name)
    ]
    line = f"Scored against a baseline of {baseline.sample.n_persons:,} persons."
    return f"{line} As there: {', '.join(taken)}." if taken else line
