"""A code for "no answer" that lies next to the scale, such as 6 after 1 to 5.

Those who give an item its top score do best on the other items. Those who omit it do not.
"""

from collections.abc import Iterator

import numpy as np

from personfit.core import Codes, Evidence, Finding, Floats, Ints, hookimpl
from personfit.plugins.checks._scores import (
    ADAPTIVE_BELOW,
    directions,
    rest_scores,
    standard_scores,
)

_DECISIVE_Z = 5
_LEAST_GAP = 0.25


@hookimpl
def personfit_check_responses(evidence: Evidence) -> Iterator[Finding]:
    responses = evidence.responses
    rating = np.count_nonzero(responses.counts, axis=1) > 2
    items = np.flatnonzero(rating & ~np.isin(responses.names, list(evidence.vouched)))
    if evidence.supplied or not len(items):
        return
    scores, answered = standard_scores(evidence)
    if answered.mean() < ADAPTIVE_BELOW:
        return
    signs, codes = directions(scores, answered, rating), responses.sample.dense()
    mirrored = np.where(np.isin(responses.names, list(evidence.reversed)), -1, 1)
    # The doubted code counts too. Without it, extreme responders and straightliners trip the check.
    rest = rest_scores(scores, answered, signs) * (signs * mirrored)
    rest[answered.sum(axis=1) < 2] = np.nan
    used = np.flatnonzero(responses.counts[items].sum(axis=0)).tolist()
    for end, side, word in ((used[-1], 1, "highest"), (used[0], -1, "lowest")):
        if _falls_short(codes[:, items], side * rest[:, items], end, np.array(used)):
            item = int(items[responses.counts[items, end].argmax()])
            yield Finding(
                "error",
                f"The code {end}, as in column {responses.names[item]!r} in "
                f"{evidence.where(responses.first_row_with(item, end))}, does not behave like the "
                f"{word} score. If it means no answer, use --missing {end}; if the numbers are "
                "chosen options, give the --key; if it is a score, --keep '*'.",
            )


def _falls_short(codes: Codes, rest: Floats, end: int, used: Ints) -> bool:
    """Whether those who chose `end` rank clearly below those who chose some other code."""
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
    least = spread * np.maximum(_LEAST_GAP * weight, _DECISIVE_Z * np.sqrt(weight))
    return bool((gaps > least + 1e-6).any())
