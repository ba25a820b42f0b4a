"""Classes that get some set of items right, or wrong."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from personfit.core import BehaviourTraits, ItemCurves, Items, Variant
from personfit.plugins.behaviours.easy_wrong import EasyWrong
from personfit.plugins.behaviours.hard_right import HardRight

_EXAMPLE = {"items": ["item1", "item2", "item3"]}
_TELLING, _MOST = 0.4, 0.75
"""A set is one of hard, or of easy, items if so much of it lies in that share of the test."""


@attrs.frozen
class ItemSet:
    """On the named `items`, the answer is settled with the probability `certainty`."""

    right: ClassVar[bool]
    items: Items = attrs.field(converter=Items)
    certainty: float = attrs.field(
        default=0.92, validator=[attrs.validators.gt(0), attrs.validators.le(1)]
    )

    def variants(self, items: ItemCurves) -> Iterator[Variant]:
        inside = np.isin(items.bank.names, self.items)
        if self.right:
            answer, telling, like = items.right, items.hardest(_TELLING), HardRight.traits
        else:
            answer, telling, like = items.wrong, items.easiest(_TELLING), EasyWrong.traits
        pattern = like.label if (telling & inside).sum() > _MOST * inside.sum() else None
        yield Variant(items.toward(answer, self.certainty, inside), distinct=True, pattern=pattern)


@attrs.frozen
class ItemsRight(ItemSet):
    """Full marks on the named `items`, each with the probability `certainty`."""

    traits = BehaviourTraits(label="a set of items right", example=_EXAMPLE)
    right = True


@attrs.frozen
class ItemsWrong(ItemSet):
    """No marks on the named `items`, each with the probability `certainty`."""

    traits = BehaviourTraits(label="a set of items wrong", example=_EXAMPLE)
    right = False
