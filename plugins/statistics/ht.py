from collections import Counter

import attrs
import numpy as np

from personfit.core import Block, Floats, StatisticTraits, dot, ratio, total


def share_histogram(block: Block) -> Counter[float]:
    """How many persons have each share of right answers, β."""
    persons = np.bincount(block.score)
    scores = np.flatnonzero(persons)
    return Counter(
        dict(zip((scores / block.n_items).tolist(), persons[scores].tolist(), strict=True))
    )


@attrs.frozen
class Ht:
    """Σₘ cov(x, xₘ) / Σₘ (min(β, βₘ) − ββₘ) over the other persons m, with β = r / J."""

    traits = StatisticTraits(
        label="Ht",
        citation="Sijtsma (1986)",
        tail="low",
        needs=("sample",),
        summaries=(share_histogram,),
        published_cutoff=0.22,
    )

    def compute(self, block: Block) -> Floats:
        x, counts = block.x, block.context.counts
        share = block.score / block.n_items
        # Without this person an item's p is (right - x) / others, and x * x = x.
        right, per_other = counts[:, 1], ratio(np.ones(1), counts.sum(axis=1) - 1)
        product = dot(x, block.per_item((right - 1) * per_other))
        p_sum = total(block.per_item(right * per_other)) - dot(x, block.per_item(per_other))
        covariance = (block.context.n_persons - 1) * (product - share * p_sum) / block.n_items
        return ratio(covariance, _largest_covariance(block))


def _largest_covariance(block: Block) -> Floats:
    shares = block.sample(share_histogram)
    others, persons = (np.fromiter(each, float) for each in (shares, shares.values()))
    order, own = np.argsort(others), np.arange(block.n_items + 1) / block.n_items
    # min(β, βₘ) − ββₘ is βₘ(1 − β) for those below, and β(1 − βₘ) for those above.
    below = np.append(0, np.cumsum((persons * others)[order]))
    above = np.append(np.cumsum((persons * (1 - others))[order[::-1]])[::-1], 0)
    at = np.searchsorted(others[order], own)
    by_score: Floats = ((1 - own) * below[at] + own * above[at] - own * (1 - own))[block.score]
    return by_score
