import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import HIGH, AbilityRange


@attrs.frozen
class Creative(AbilityRange):
    """Strong examinees who get no marks on items with b ≤ `below`."""

    traits = Traits(label="Creative responding", citation="Karabatsos (2003)")

    theta: tuple[float, float] | None = HIGH
    below: float = -1.5

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        return np.where(bank.location <= self.below, np.int8(0), honest)
