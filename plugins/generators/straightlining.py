import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import AbilityRange, proportion


@attrs.frozen
class Straightlining(AbilityRange):
    """One category, drawn at random, for a run of `length` of the items, anywhere in the test."""

    traits = Traits(label="Straightlining")

    length: float = proportion(0.5)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        run = round(len(bank) * self.length)
        offset = np.arange(len(bank)) - rng.integers(len(bank) - run + 1, size=(len(honest), 1))
        answer = (rng.random((len(honest), 1)) * bank.n_categories).astype(np.int8)
        return np.where((offset >= 0) & (offset < run), answer, honest)
