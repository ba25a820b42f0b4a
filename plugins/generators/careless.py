import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import HIGH, AbilityRange, blind_answers, proportion


@attrs.frozen
class Careless(AbilityRange):
    """Strong examinees who are right with probability `chance` on items with b ≤ `below`.

    On such an item with more categories, they choose any category alike.
    """

    traits = Traits(label="Careless responding", citation="Karabatsos (2003)")

    theta: tuple[float, float] | None = HIGH
    below: float = -0.5
    chance: float = proportion(0.5)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        slips = blind_answers(rng, len(honest), bank, self.chance)
        return np.where(bank.location <= self.below, slips, honest)
