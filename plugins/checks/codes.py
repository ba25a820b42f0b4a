"""Codes that are more likely to mean "missing", or to be slips, than to be scores."""

from collections.abc import Iterator

import numpy as np

from personfit.core import Evidence, Finding, Ints, hookimpl

_MOST_CATEGORIES = 21


@hookimpl(tryfirst=True)
def personfit_check_responses(evidence: Evidence) -> Iterator[Finding]:
    responses = evidence.responses
    counts = responses.counts
    checked = [j for j, name in enumerate(responses.names) if name not in evidence.vouched]
    for item in checked:
        if (used := np.count_nonzero(counts[item])) > _MOST_CATEGORIES:
            name = responses.names[item]
            yield Finding(
                "error",
                f"Column {name!r} has {used} different values, too many for an item. "
                f"If it describes the persons, use --carry {name}.",
            )
    if evidence.supplied:  # The parameters say which codes each item has.
        return
    on_scale = _on_scale(np.flatnonzero(counts[checked].sum(axis=0)))
    mostly_binary = np.mean(responses.n_categories == 2) > 0.5
    for item in checked:
        if (code := _stray_code(counts[item], on_scale, bool(mostly_binary))) is not None:
            name, where = (
                responses.names[item],
                evidence.where(responses.first_row_with(item, code)),
            )
            yield Finding(
                "error",
                f"Column {name!r} has the code {code} in {where}, apart from the other scores. "
                f"If it means no answer, use --missing {code}; if the column is no item, "
                f"--carry {name}; if it is a score, --keep {name}.",
            )


def _on_scale(used: Ints) -> int:
    """The highest code before a gap. One unused rating is normal, but not just below 7, 8 or 9."""
    gaps = np.diff(used)
    apart = np.flatnonzero((gaps > 2) | ((gaps == 2) & (used[1:] >= 7)))
    return int(used[apart[0]] if len(apart) else used.max(initial=1))


def _stray_code(counts: Ints, on_scale: int, mostly_binary: bool) -> int | None:
    used = np.flatnonzero(counts)
    if len(beyond := used[used > on_scale]):
        return int(beyond[0])
    above_one = used[used > 1]
    if len(above_one) and counts[:2].all():
        far = above_one[0] > 6
        rare = mostly_binary and counts[2:].sum() <= min(3, 0.02 * counts.sum())
        if far or rare:
            return int(above_one[0])
    return None
