import attrs

from personfit.core import Block, Floats, StatisticTraits, dot, standardised
from personfit.plugins.statistics._caution import centred_p, var_x


@attrs.frozen
class RPbis:
    """cor(x, p)."""

    traits = StatisticTraits(
        label="Personal point-biserial",
        citation="Donlon and Fischer (1968)",
        tail="low",
        needs=("sample",),
    )

    def compute(self, block: Block) -> Floats:
        p = centred_p(block)
        return standardised(dot(block.x, p), var_x(block) * dot(p, p))
