"""Known items that no longer behave as their parameters say.

Each item's curve is set against the same curve moved along the ability scale, and against a flat
one. The gain is that of one EM step, which never exceeds the true gain in log-likelihood.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from personfit.core import (
    TINY,
    Bools,
    Calibration,
    Evidence,
    Finding,
    Floats,
    Ints,
    ItemBank,
    Responses,
    hookimpl,
    listing,
    safe_log,
)
from personfit.plugins.checks._counts import expected_counts, item_logliks, refitted
from personfit.plugins.checks._scores import CHANCE_OF_A_WARNING, FEWEST_ANSWERS

_STEP, _NODES, _SHIFTS = 0.1, 60, 40
"""The distance between nodes, and how many lie on each side."""
_TOLERATED = 0.06
"""In SDs of the item's score, about 0.13 logits. Known parameters have errors of their own."""
_FAR = 3
"""Beyond this a shift may have reached the end of those tried."""
_MOST_NAMED = 20  # A message stays a few lines long.


class Drift(NamedTuple):
    """For each item."""

    shift: Floats
    """How much harder it is, beyond the typical item and in the bank's unit; blank if untested."""
    moved: Bools
    """Whether that shift is sure."""
    flat: Bools
    """Whether it has instead stopped measuring the ability."""


def drift_of(sample: Responses, bank: ItemBank, known: Bools) -> Drift | None:
    """None where too few of the `known` items have enough answers."""
    answers = sample.counts.sum(axis=1)
    if (tested := known & (answers >= FEWEST_ANSWERS)).sum() < 3:
        return None
    reach = _NODES + _SHIFTS
    wide = np.median(bank.location) + bank.unit * _STEP * np.arange(-reach, reach + 1)
    logs = safe_log(bank.tables(wide)[0])
    inner = logs[..., _SHIFTS:-_SHIFTS]
    counts = expected_counts(sample, bank, inner)
    windows = sliding_window_view(logs, counts.shape[2], axis=2)[:, :, ::-1]
    logliks = np.einsum("kisn,kin->is", windows, counts)
    peaks = _peaks(logliks)
    # The items that moved pull the abilities along, which the typical item shows.
    usual = np.full(len(bank), np.median(peaks[tested]))
    best, stated = _loglik_at(logliks, peaks), _loglik_at(logliks, usual)
    totals = counts.sum(axis=2)
    level = (totals * safe_log(totals / np.maximum(answers, 1))).sum(axis=0)

    def is_sure(gain: Floats, freedom: Ints | int) -> Bools:
        from scipy.special import chdtri

        critical = np.sqrt(chdtri(freedom, CHANCE_OF_A_WARNING / tested.sum()))
        sure: Bools = tested & (2 * gain > (critical + _TOLERATED * np.sqrt(answers)) ** 2)
        return sure

    flat = is_sure(level - stated, bank.n_categories - 1)
    flat &= level > np.maximum(best, item_logliks(counts, refitted(counts, inner)))
    moved = is_sure(best - stated, 1) & ~flat
    return Drift(np.where(tested, (peaks - usual) * _STEP, np.nan), moved, flat)


@hookimpl
def personfit_check_fit(
    evidence: Evidence, responses: Responses, fit: Calibration
) -> Iterator[Finding]:
    bank, names = fit.bank, np.array(fit.bank.names)
    known = evidence.are_known(bank.names)
    if not (known.any() and (drift := drift_of(responses.sample, bank, known))):
        return
    noun = "known items" if evidence.supplied else "anchors"
    if items := tuple(names[drift.flat].tolist()):
        yield Finding(
            "warning",
            f"These {noun} hardly go with the rest of the test, though their parameters say that "
            f"they do: {listing(items, _MOST_NAMED)}. Check their key and their columns.",
            items,
        )
    if drift.moved.any():
        by_name = dict(zip(names[drift.moved].tolist(), drift.shift[drift.moved], strict=True))
        yield _drifted(by_name, bank.unit, noun, evidence)


def _drifted(shifts: dict[str, float], unit: float, noun: str, evidence: Evidence) -> Finding:
    def size(shift: float) -> str:
        return f"{abs(shift) * unit:.1f}" if abs(shift) < _FAR else f"over {_FAR * unit:.0f}"

    items = tuple(sorted(shifts, key=lambda name: -abs(shifts[name])))
    named = ", ".join(
        f"{name!r} ({size(shifts[name])} {'harder' if shifts[name] > 0 else 'easier'})"
        for name in items[:_MOST_NAMED]
    )
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    advice = "give the others as `anchors`" if evidence.supplied else "take it out of `anchors`"
    if evidence.from_baseline:
        advice += ", from the baseline's items.csv, in place of `baseline`"
    return Finding(
        "warning",
        f"These {noun} have drifted on the ability scale: {named}{more}. They keep their "
        f"parameters, since an easier item may have leaked. To calibrate one afresh, {advice}.",
        items,
    )


def _parabolas(logliks: Floats, near: Floats) -> tuple[Floats, ...]:
    """For each row: the inner column nearest to `near`, with its value and two derivatives."""
    column = np.clip(np.round(near).astype(int), 1, logliks.shape[1] - 2)
    before, here, after = (logliks[np.arange(len(column)), column + step] for step in (-1, 0, 1))
    return column.astype(float), here, (after - before) / 2, before - 2 * here + after


def _peaks(logliks: Floats) -> Floats:
    column, _, slope, curvature = _parabolas(logliks, logliks.argmax(axis=1))
    peaks: Floats = column + np.clip(slope / np.maximum(-curvature, TINY), -1, 1)
    return peaks


def _loglik_at(logliks: Floats, places: Floats) -> Floats:
    column, loglik, slope, curvature = _parabolas(logliks, places)
    return loglik + slope * (places - column) + curvature * (places - column) ** 2 / 2
