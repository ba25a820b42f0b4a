from collections.abc import Collection, Iterator

import attrs
import numpy as np

from personfit.core import (
    Block,
    Bools,
    Case,
    Finding,
    Floats,
    Ints,
    ScoringContext,
    StatisticTraits,
    intermediate,
    listing,
    upper_tail,
)
from personfit.plugins._evidence import explain_items, item_cells
from personfit.plugins._layers import TIME
from personfit.plugins.leaks._classes import FEWEST_ITEMS, FEWEST_PERSONS
from personfit.plugins.leaks._findings import Leaks
from personfit.plugins.leaks._item_sets import SuspectItemSet
from personfit.plugins.leaks._known_items import KnownItems


@attrs.frozen
class Leak:
    """How much better, and quicker, a person is on items on which some others are too.

    One search finds a latent class of up to 45% of the persons, and another a small group. The
    result is a normal deviate that allows for ability, speed and background, and for the number
    of leaks. Nobody is tested on items that they helped to find. It needs 100 persons and 10 items.
    """

    traits = StatisticTraits(
        label="Leak search",
        citation="Rost (1990); Sinharay and Johnson (2020)",
        original=True,
        tail="high",
        needs=("model", "leaks"),
        polytomous=True,
        standardised=True,
        patterns=("a set of items known",),
        own_p_values=True,
        adapts=True,
        reports=True,
        explains=True,
        points=True,
        tests_extremes=True,
    )

    def adapted(self, layers: Collection[str]) -> "Leak":
        return _WithTimes() if TIME in layers else self

    def compute(self, block: Block) -> Floats:
        from scipy.special import ndtri

        deviates = _by_lead(block)
        if len(deviates) < 2:
            return deviates[0] if len(deviates) else np.full(block.n_persons, np.nan)
        smallest = upper_tail(np.fmax.reduce(deviates)).clip(1e-300, 1 - 1e-12)
        tests = np.count_nonzero(~np.isnan(deviates), axis=0)
        corrected: Floats = -ndtri(-np.expm1(tests * np.log1p(-smallest)).clip(1e-12 - 1))
        return corrected

    def p_values(self, block: Block) -> Floats:
        return upper_tail(self.compute(block))

    def evidence(self, block: Block) -> Bools:
        """The items of the leak on which each person stands out the most."""
        if not len(_by_lead(block)):
            return item_cells(block, ())
        cells = np.array([item_cells(block, lead.items) for lead in _leads(block.context)])
        own: Bools = cells[_strongest(block), np.arange(block.n_persons)]
        return own

    def explain(self, case: Case) -> Iterator[object]:
        lead = _leads(case.block.context)[_strongest(case.block)[0]]
        if lead.items or isinstance(lead, KnownItems):
            yield from explain_items(case, lead.items, "suspect items")
            return
        yield (
            "Too few examinees stand out on the same items to call any item suspect. The flag "
            "rests on the items on which the search came closest to finding a leak."
        )
        weights = lead.weights.mean(axis=0)
        weightiest = np.array(case.block.context.names)[weights > weights.max() / 2]
        yield from explain_items(case, weightiest, "items that count most")

    def findings(self, context: ScoringContext) -> Iterator[Finding]:
        if not _searches(context):
            line = f"that needs {FEWEST_PERSONS} persons with {FEWEST_ITEMS} answers each"
            yield Finding("note", f"No leak was sought: {line}.")
        for found in _searches(context):
            yield from named_items(found)


class _WithTimes(Leak):
    traits = attrs.evolve(Leak.traits, layers=(TIME,))


def named_items(found: Leaks | None) -> Iterator[Finding]:
    if found is None:
        return
    better = "better" if found.small.trends.lengths is None else "better and quicker"
    for lead in found.leads:
        if lead.items:
            yield suspect_items(lead.items, lead.suspects, better)


def suspect_items(items: tuple[str, ...], persons: int, how: str) -> Finding:
    cause = (
        "These examinees may have been careless there, or were not taught them."
        if how == "worse"
        else "They may have leaked, or only these examinees were taught them."
    )
    return Finding(
        "warning",
        f"About {persons:,} examinees are {how} on the same {len(items)} items than on the rest: "
        f"{listing(items, 12)}. {cause}",
        items,
        urgent=True,
        confidential=True,
        code="" if how == "worse" else "suspect",
    )


def _searches(context: ScoringContext) -> list[Leaks]:
    """That of the sample or the baseline, and any of a batch."""
    both = context.extensions.get("leaks"), context.set_aside.get("leaks")
    return [found for found in both if isinstance(found, Leaks)]


def _leads(context: ScoringContext) -> list[KnownItems | SuspectItemSet]:
    return [lead for found in _searches(context) for lead in found.leads]


def _strongest(block: Block) -> Ints:
    """Each person's place among the leads."""
    places: Ints = np.nan_to_num(_by_lead(block), nan=-np.inf).argmax(axis=0)
    return places


@intermediate
def _by_lead(block: Block) -> Floats:
    """(leads, persons) of deviates."""
    if block.n_items < FEWEST_ITEMS:
        return np.zeros((0, block.n_persons))
    deviates = [each for found in _searches(block.context) for each in found.deviates(block)]
    return np.reshape(deviates, (-1, block.n_persons))
