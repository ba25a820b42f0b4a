import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import AbilityRange, blind_answers, proportion


@attrs.frozen
class Random(AbilityRange):
    """Right with probability `chance` on every 0/1 item; any category alike on the others."""

    traits = Traits(label="Random responding", citation="Karabatsos (2003)")

    chance: float = proportion(0.25)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        return blind_answers(rng, len(honest), bank, self.chance)
