import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import LOW, AbilityRange, blind_answers, proportion


@attrs.frozen
class LuckyGuessing(AbilityRange):
    """Weak examinees who guess, right with probability `chance`, on items with b ≥ `above`."""

    traits = Traits(label="Lucky guessing", citation="Karabatsos (2003)")

    theta: tuple[float, float] | None = LOW
    above: float = 0.5
    chance: float = proportion(0.25)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        guesses = blind_answers(rng, len(honest), bank, self.chance)
        return np.where(bank.location >= self.above, guesses, honest)
