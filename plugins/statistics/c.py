import attrs

from personfit.core import Block, Floats, StatisticTraits, ratio, total
from personfit.plugins.statistics._guttman import agreement


@attrs.frozen
class C:
    """1 − cov(x, p) / cov(x*, p)."""

    traits = StatisticTraits(
        label="Caution index",
        citation="Sato (1975)",
        tail="high",
        needs=("sample",),
        published_cutoff=0.53,
    )

    def compute(self, block: Block) -> Floats:
        observed, best, _ = agreement(block)
        chance = block.score * total(block.p) / block.n_items
        return 1 - ratio(observed - chance, best - chance)
