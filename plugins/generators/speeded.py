import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import AbilityRange, blind_answers, proportion


@attrs.frozen
class Speeded(AbilityRange):
    """Out of time: blind answers, right with probability `chance`, on the `last` share of items."""

    traits = Traits(label="Running out of time")

    last: float = proportion(0.3)
    chance: float = proportion(0.25)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        rushed = np.arange(len(bank)) >= round(len(bank) * (1 - self.last))
        return np.where(rushed, blind_answers(rng, len(honest), bank, self.chance), honest)
