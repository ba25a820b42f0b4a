"""A code for "no answer" that lies next to the scale, such as 6 after 1 to 5.

Those who give an item its top score do best on the other items. Those who omit it do not. And a
code for "not reached" comes in runs, while one for "don't know" is the habit of a few persons.
"""

from collections.abc import Iterator

import numpy as np

from personfit.core import Bools, Codes, Evidence, Finding, Fix, Floats, Ints, hookimpl
from personfit.plugins.checks._scores import (
    ADAPTIVE_BELOW,
    directions,
    rest_scores,
    scales_of,
    standard_scores,
)

_DOUBTFUL_Z, _DECISIVE_Z = 2.5, 5  # For a warning, and for stopping the run.
_LEAST_GAP = 0.25  # In SDs. In a large sample, smaller ones come from response styles.
# The share that gives a habit away. Most persons use a scale's end now and then.
_FEW_PERSONS = 0.25


@hookimpl
def personfit_check_responses(evidence: Evidence) -> Iterator[Finding]:
    responses = evidence.responses
    rating = np.count_nonzero(responses.counts, axis=1) > 2
    trusted = np.isin(responses.names, list(evidence.vouched)) | evidence.are_known(responses.names)
    items = np.flatnonzero(rating & ~trusted)
    if not len(items) or evidence.unordered:
        return
    scores, answered = standard_scores(evidence)
    if answered.mean() < ADAPTIVE_BELOW:
        return
    scales, codes = scales_of(evidence), responses.sample.dense()
    signs = directions(scores, answered, rating, scales)
    mirrored = np.where(np.isin(responses.names, list(evidence.reversed)), -1, 1)
    # The doubted code counts too. Without it, extreme responders and straightliners trip the check.
    rest = rest_scores(scores, answered, signs, scales) * (signs * mirrored)
    rest[answered.sum(axis=1) < 2] = np.nan
    used = np.flatnonzero(responses.counts[items].sum(axis=0)).tolist()
    made = {code for listed in evidence.made.values() for code in listed}
    for end, side, word in ((used[-1], 1, "highest"), (used[0], -1, "lowest")):
        if end in made:
            continue
        z = _shortfall(codes[:, items], side * rest[:, items], end, np.array(used))
        sign = ""
        if _comes_in_runs(codes, end, len(used)):
            sign = 'comes in runs, as "not reached" does, and '
        elif _is_a_habit(codes[:, items] == end, answered[:, items]):
            others = answered * (codes != end)
            centred = (scores - (scores * others).sum(axis=0) / others.sum(axis=0).clip(1)) * others
            without = rest_scores(centred, others, signs, scales, answered) * (signs * mirrored)
            without[others.sum(axis=1) < 3] = np.nan
            if _is_unrelated(codes[:, items], side * without[:, items], end, used):
                sign = 'is used often by a few persons, as "don\'t know" is, and '
        if sign or z > _DOUBTFUL_Z:
            item, fix = int(items[responses.counts[items, end].argmax()]), Fix(missing=[end])
            # `missing` holds for every item, so it must not name another item's score.
            safe = not np.delete(responses.counts[:, end], items).any()
            yield Finding(
                "error" if sign or z > _DECISIVE_Z else "warning",
                f"The code {end}, as in column {responses.names[item]!r} in "
                f"{evidence.where(responses.first_row_with(item, end))}, {sign}does not behave "
                f"like the {word} score. If it means no answer, "
                f"{f'use {fix}' if safe else 'empty those cells'}; if the numbers are chosen "
                f"options, give the `key`; if it is a score, use {Fix(keep=['*'])}.",
                urgent=True,
                fix=fix if safe else None,
            )


def _is_a_habit(has: Bools, answered: Floats) -> bool:
    """Whether few persons use a code, and those again and again. A straightliner has one run."""
    users = has.any(axis=1).sum()
    return bool(0 < users < _FEW_PERSONS * answered.any(axis=1).sum() and _runs(has) > 1.7 * users)


def _runs(has: Bools) -> int:
    return int(has[:, 0].sum() + (has[:, 1:] & ~has[:, :-1]).sum())


def _is_unrelated(codes: Codes, rest: Floats, end: int, used: list[int]) -> bool:
    """Whether those who chose `end` are far less extreme than those who chose its neighbour."""
    neighbour = used[-2] if end == used[-1] else used[1]
    chosen, beside = ((codes == code) & ~np.isnan(rest) for code in (end, neighbour))
    if chosen.any(axis=1).sum() < 5 or not beside.any():
        return False
    # A person's answers are one observation, not several.
    error = np.nanstd(rest) / np.sqrt(chosen.any(axis=1).sum())
    mean, usual = rest[chosen].mean(), rest[beside].mean()
    return bool(mean < min(usual / 2 + error, usual - error / 2))


def _comes_in_runs(codes: Codes, end: int, n_codes: int) -> bool:
    """Whether the code hardly occurs but in long runs: up to the last item, if among ratings."""
    has = codes == end
    goes_on = np.logical_and.accumulate((has | (codes < 0))[:, ::-1], axis=1)[:, ::-1]
    count, persons = has.sum(), has.any(axis=1).sum()
    if not count or count > 0.25 * (codes >= 0).sum():
        return False
    # Among ratings, a few persons who give one answer throughout are what the analysis looks for.
    stopped = (has & goes_on)[~goes_on[:, 0]].sum() > max(0.95 * has[~goes_on[:, 0]].sum(), 10)
    return bool((stopped and count > 2.5 * persons) or (n_codes == 3 and count > 6 * _runs(has)))


def _shortfall(codes: Codes, rest: Floats, end: int, used: Ints) -> float:
    """By how many standard errors those who chose `end` rank well below those of another code."""
    known = ~np.isnan(rest) & (codes >= 0)
    cells = (codes + (used[-1] + 1) * np.arange(codes.shape[1]))[known]
    persons, sums = (
        np.bincount(cells, weights, (used[-1] + 1) * codes.shape[1]).reshape(codes.shape[1], -1)
        for weights in (None, rest[known])
    )
    means = sums / np.maximum(persons, 1)
    # Each item's gaps count by their precision.
    weights = persons * persons[:, [end]] / np.maximum(persons + persons[:, [end]], 1)
    weight, spread = weights.sum(axis=0), rest[known].std() if known.any() else 0
    gaps = (weights * (means - means[:, [end]])).sum(axis=0)
    clear = gaps > spread * _LEAST_GAP * weight + 1e-6
    return float((gaps[clear] / (spread * np.sqrt(weight[clear]))).max(initial=0))
