"""The contract of a behaviour: a way of answering, given by its probabilities."""

from collections.abc import Iterable
from typing import Protocol

import attrs
import numpy as np

from personfit.core.arrays import Bools, Floats
from personfit.core.cache import cached
from personfit.core.irt.bank import ItemBank, Latent
from personfit.core.traits import Traits


@attrs.frozen(eq=False, slots=False)
class ItemCurves:
    """The model's items at a grid of abilities. Each table is (categories, items, nodes)."""

    bank: ItemBank
    population: Latent
    nodes: Floats

    @cached
    def probabilities(self) -> Floats:
        return self.bank.tables(self.nodes)[0]

    @cached
    def right(self) -> Floats:
        """The highest score, for certain."""
        return np.equal(self._scores, self._top).astype(float)

    @cached
    def wrong(self) -> Floats:
        """The lowest score, for certain."""
        return np.equal(self._scores, 0 * self._top).astype(float)

    def variants(self, behaviour: "Behaviour") -> list["Variant"]:
        """Worked out once for each behaviour."""
        known: dict[int, tuple[Behaviour, list[Variant]]] = self.__dict__.setdefault("_known", {})
        if id(behaviour) not in known:
            known[id(behaviour)] = behaviour, list(behaviour.variants(self))
        return known[id(behaviour)][1]

    def guess(self, chance: float) -> Floats:
        """Blind answers: right with `chance` on a 0/1 item, and any category alike on others."""
        binary = chance * self.right + (1 - chance) * self.wrong
        return np.where(self._top == 1, binary, (self._scores <= self._top) / (self._top + 1))

    def toward(self, table: Floats, weight: float, items: Bools | bool = True) -> Floats:
        """On `items`, the answer follows `table` with chance `weight`, and otherwise the model."""
        share = weight * np.reshape(items, (-1, 1))
        mixed: Floats = (1 - share) * self.probabilities + share * table
        return mixed

    def hardest(self, share: float) -> Bools:
        """That share of the items. Those that tie stay together."""
        return _highest(self._difficulty, share)

    def easiest(self, share: float) -> Bools:
        return _highest(-self._difficulty, share)

    @cached
    def _difficulty(self) -> Floats:
        """An item on which the weak do better has its location on the wrong side."""
        points = (self._scores * self.probabilities).sum(axis=0)
        side = np.sign(points[:, -1] - points[:, 0])
        difficulty: Floats = side * (self.bank.location - self.population.mean)
        return difficulty

    @property
    def _scores(self) -> Floats:
        return np.arange(float(self.bank.width))[:, None, None]

    @property
    def _top(self) -> Floats:
        return self.bank.n_categories[:, None] - 1.0


def _highest(values: Floats, share: float) -> Bools:
    highest: Bools = values >= np.sort(values)[-max(round(share * len(values)), 1)] - 1e-7
    return highest


@attrs.frozen(eq=False)
class Variant:
    """One strength or extent of a behaviour."""

    probabilities: Floats
    """(categories, items, nodes)."""
    during: tuple[float, float] = (0, 1)
    """The stretch of the test, as the person met it, to which it applies."""
    distinct: bool = False
    """Whether it is so unlike honest answering that calibration may set such persons aside."""
    pattern: str | None = None
    """Another behaviour's label, if it is a case of that one and should count toward it."""


@attrs.frozen(kw_only=True)
class BehaviourTraits(Traits):
    """The `label` appears as a person's `pattern`, so it describes answers and accuses nobody."""

    weight: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    """Its prior weight beside the other behaviours. Its variants share that equally."""
    uses_order: bool = False
    """Whether a variant has `during`. It is then left out where the order is unknown."""


class Behaviour(Protocol):
    """A way of answering that departs from the model."""

    @property
    def traits(self) -> BehaviourTraits: ...

    def variants(self, items: ItemCurves, /) -> Iterable[Variant]: ...


@attrs.frozen(eq=False)
class AberrantClass:
    """Persons whom a calibration has set aside."""

    behaviour: Behaviour
    variant: int
    share: float
    population: Latent
