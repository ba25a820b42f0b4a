import attrs

from personfit.core import Block, Floats, StatisticTraits, standardised, total
from personfit.plugins.statistics._residuals import likelihood_terms, likelihood_weights, z_score


@attrs.frozen
class Lz:
    """Σe·k / √Σv·k², with k = ln(P / (1 − P))."""

    traits = StatisticTraits(
        label="lz",
        citation="Drasgow, Levine and Williams (1985)",
        tail="low",
        needs=("model",),
        polytomous=True,
        standardised=True,
    )

    def compute(self, block: Block) -> Floats:
        if block.binary:
            return standardised(*map(total, likelihood_terms(block)))
        return z_score(block, likelihood_weights(block))
