"""What the searches have found in one sample, and each person's deviate on it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from personfit.core import Block, EmpiricalNull, Floats
from personfit.plugins.leaks._backgrounds import Backgrounds, Shared
from personfit.plugins.leaks._classes import MOST_LEAKS
from personfit.plugins.leaks._evidence import Trends
from personfit.plugins.leaks._item_sets import Search, SuspectItemSet, beside, beyond_chance
from personfit.plugins.leaks._known_items import KnownItems
from personfit.plugins.leaks._quickness import is_timed


class SmallGroups(NamedTuple):
    """Sets of items on which a few persons stand out."""

    trends: Trends
    leads: tuple[SuspectItemSet, ...]
    backgrounds: Backgrounds | None = None
    """Where the user names no groups, and the data show some."""

    @classmethod
    def of(cls, sample: Sequence[Block]) -> Self:
        trends = Trends.of(sample)
        rows = list(map(trends.unexplained, sample))
        search = Search(sample, rows)
        shared = Shared.of(search.evidence)
        leads = _leads(search, shared.discount)
        if sample[0].context.extensions.get("groups"):
            return cls(trends, leads)._given_groups(sample, search)
        if not shared.discount.size:
            return cls(trends, leads)
        backgrounds = Backgrounds.fitted(search.evidence, shared)
        classes = np.concatenate(list(map(backgrounds.of, sample, rows)))

        def with_bulks(lead: SuspectItemSet) -> SuspectItemSet:
            scores = search.scores(lead)
            parts = (scores[classes == each] for each in range(len(backgrounds.intercepts)))
            return lead._replace(backgrounds=tuple(map(EmpiricalNull.of, parts)))

        return cls(trends, tuple(map(with_bulks, leads)), backgrounds)

    def _given_groups(self, sample: Sequence[Block], search: Search) -> Self:
        """A leak within one group is much of what sets that group apart, and would go with it.

        So the groups' means are taken out only where no lead holds within the groups.
        """
        groups = np.concatenate([block.groups for block in sample])
        holding = []
        for lead in self.named().leads:
            scores = pd.Series(search.scores(lead))
            within = scores - scores.groupby(groups).transform("median")
            if beyond_chance(lead.bulk.deviates(within.to_numpy() + lead.bulk.centre)):
                holding.append(lead)
        if holding:
            return self._replace(leads=tuple(holding))
        trends = Trends.of(sample, groups)
        search = Search(sample, list(map(trends.unexplained, sample)))
        return self._replace(trends=trends, leads=_leads(search, search.evidence[:0].T))

    def named(self) -> Self:
        """Only the leads that chance does not explain."""
        return self._replace(leads=tuple(lead for lead in self.leads if lead.items))

    def deviates(self, block: Block) -> list[Floats]:
        if not self.leads or (self.trends.lengths is not None and not is_timed(block)):
            return [np.full(block.n_persons, np.nan) for _ in self.leads]
        rows = self.trends.unexplained(block)
        background = None if self.backgrounds is None else self.backgrounds.of(block, rows)
        return [lead.deviates(block, rows, background) for lead in self.leads]


def _leads(search: Search, discounted: Floats) -> tuple[SuspectItemSet, ...]:
    """The strongest, and any further that name items. One leak can hide another."""
    leads: list[SuspectItemSet] = []
    while len(leads) < MOST_LEAKS and all(lead.items for lead in leads):
        leads.append(search.lead(beside(discounted, leads)))
    return leads[0], *(each for each in leads[1:] if each.items)


class Leaks(NamedTuple):
    classes: tuple[KnownItems, ...]
    small: SmallGroups

    @classmethod
    def of(cls, classes: Sequence[KnownItems], others: Sequence[Block]) -> Self:
        """`others` are the persons outside the classes."""
        small = SmallGroups.of(others)
        if classes:  # A lead that may be chance would only cost them power.
            small = small.named()
        return cls(tuple(each.against(others) for each in classes), small)

    @property
    def leads(self) -> list[KnownItems | SuspectItemSet]:
        return [*self.classes, *self.small.leads]

    def besides(self, items: Collection[str]) -> Self:
        """Only the leads that name items, and mostly other ones than these."""

        def is_new(lead: KnownItems | SuspectItemSet) -> bool:
            return 2 * len({*lead.items} - {*items}) > len(lead.items)

        small = self.small._replace(leads=tuple(filter(is_new, self.small.leads)))
        return self._replace(classes=tuple(filter(is_new, self.classes)), small=small)

    def deviates(self, block: Block) -> list[Floats]:
        """For each of the leads."""
        return [*(each.deviates(block) for each in self.classes), *self.small.deviates(block)]
