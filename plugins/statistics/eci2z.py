import attrs

from personfit.core import Block, Floats, StatisticTraits, standardised
from personfit.plugins.statistics._caution import centred_G, residual_z, probability_sums


@attrs.frozen
class Eci2z:
    """−Σe·k / √Σv·k², with k = G − Ḡ."""

    traits = StatisticTraits(label="ECI2z", citation="Tatsuoka (1984)", tail="high", needs=('model', 'sample'), standardised=True, polytomous=True, summaries=(probability_sums,))

    def compute(self, block: Block) -> Floats:
        return residual_z(block, centred_G(block))
