import attrs
import numpy as np

from personfit.core import Codes, ItemBank, Traits
from personfit.plugins.generators._shared import AbilityRange, proportion, top_scores


@attrs.frozen
class Preknowledge(AbilityRange):
    """Full marks, with probability `chance`, on leaked `items`: by default every fourth item."""

    traits = Traits(label="Item preknowledge")

    items: tuple[str, ...] = ()
    chance: float = proportion(0.9)

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        leaked = np.zeros(len(bank), bool)
        leaked[bank.positions(self.items or bank.names[3::4])] = True
        recalled = leaked & (rng.random(honest.shape) < self.chance)
        return np.where(recalled, top_scores(bank), honest)
