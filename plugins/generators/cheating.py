import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import LOW, AbilityRange, top_scores


@attrs.frozen
class Cheating(AbilityRange):
    """Weak examinees who get full marks on items with b ≥ `above`."""

    traits = Traits(label="Cheating", citation="Karabatsos (2003)")

    theta: tuple[float, float] | None = LOW
    above: float = 1.5

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        return np.where(bank.location >= self.above, top_scores(bank), honest)
