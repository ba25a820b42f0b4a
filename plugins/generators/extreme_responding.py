import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import AbilityRange, proportion, top_scores


@attrs.frozen
class ExtremeResponding(AbilityRange):
    """Each rating moves, with probability `chance`, to the nearer end of its scale.

    A middle rating goes to either end alike. 0/1 items do not change.
    """

    traits = Traits(label="Extreme responding")

    chance: float = proportion(0.8)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        top = top_scores(bank)
        upward = 2 * honest.astype(float) + rng.uniform(-0.5, 0.5, honest.shape) > top
        ends = np.where(upward, top, np.int8(0))
        return np.where(rng.random(honest.shape) < self.chance, ends, honest)
