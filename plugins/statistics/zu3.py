import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, ratio, standardised, total
from personfit.plugins.statistics._guttman import step_logits


@attrs.frozen
class Zu3:
    """(η − x·w) / √τ, with w = ln(p / (1 − p)) and q = p(1 − p).

    η = p·w + (q·w)(r − Σp) / Σq and τ = q·w² − (q·w)² / Σq.
    """

    traits = StatisticTraits(
        label="ZU3",
        citation="van der Flier (1982)",
        tail="high",
        needs=("sample",),
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        p, w = block.p, step_logits(block)
        q = p * (1 - p)
        mean_w = ratio(dot(q, w), total(q))
        expected = dot(p, w) + mean_w * (block.score - total(p))
        return standardised(expected - dot(block.x, w), dot(q, (w - mean_w[:, None]) ** 2))
