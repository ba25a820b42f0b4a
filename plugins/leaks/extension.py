from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from personfit.core import (
    Additions,
    Block,
    Contribution,
    Extension,
    ExtensionTraits,
    Floats,
    Outline,
    Results,
    Run,
    SetAside,
)
from personfit.plugins._layers import TIME
from personfit.plugins.behaviours.item_set import ItemsRight, ItemsWrong
from personfit.plugins.leaks._classes import (
    FEWEST_PERSONS,
    leak_classes,
    membership,
    outside,
    searchable,
)
from personfit.plugins.leaks._findings import Leaks
from personfit.plugins.leaks._item_sets import SUSPECT, SuspectItemSet
from personfit.plugins.leaks._known_items import KnownItems
from personfit.plugins.leaks._latent_class import ItemClass
from personfit.plugins.leaks.leak import named_items, suspect_items


@attrs.frozen(eq=False)
class LeakSearch(Extension):
    """Looks for leaked items on every exam, and keeps those who know them out of the calibration.

    So it does with a class that misses a set of items. The test `leak` joins the default flag
    where there are times or pairs, or a leak is found. Against a baseline it also searches the
    batch, since items leak after the baseline was made.
    """

    traits = ExtensionTraits(label="Leaks", order=45)
    pairs: Any = False
    robust: bool | None = None

    def applies(self, outline: Outline) -> bool:
        return outline.profile.right_answers and self._has_more_than_scores(outline)

    def additions(self, outline: Outline) -> Additions:
        tested = self._has_more_than_scores(outline) or "leaks" in outline.found
        return Additions(tests=["leak"] if tested else [], reads=[TIME])

    def set_aside(self, run: Run) -> SetAside | None:
        calibration = run.calibration
        if calibration is None or (self.robust is False and not _is_tested(run)):
            return None
        if not (run.primary or _is_tested(run) or calibration.set_aside is not None):
            return None
        if not (sample := _sample(run)):
            return None
        classes = leak_classes(sample, calibration)
        persons = run.norm_group.n_answering
        # A test of their own would cost everybody half of the level, to find little more.
        as_behaviours = run.context.in_sample and not _is_tested(run)
        leaks = [
            each for each in classes if each.right and not (as_behaviours and each.is_contrary)
        ]
        known = tuple(KnownItems.of(each, persons) for each in leaks)
        if not run.context.in_sample:
            return _new_in_batch(run, sample, classes, known)
        if not classes:
            return None
        ways = dict.fromkeys("right" if each.right else "wrong" for each in classes)
        others = [each for each in classes if each not in leaks]
        return SetAside(
            rows=run.each(partial(membership, classes)) >= 0.5,
            label=f"a set of items {' or '.join(ways)}",
            items=_items(classes),
            details=known,
            behaviours=tuple(map(_behaviour, others)),
            findings=tuple(
                suspect_items(
                    each.items, round(each.share * persons), "better" if each.right else "worse"
                )
                for each in others
            ),
        )

    def fit(self, run: Run) -> Leaks | None:
        classes = run.context.set_aside.get("leaks", ())
        if not (classes or _is_tested(run)) or isinstance(classes, Leaks):
            return None
        others = run.sample() if classes else _sample(run)
        return Leaks.of(classes, searchable(others) or others) if others else None

    def conclude(self, results: Results) -> Contribution:
        context = results.run.context
        found = (
            context.extensions.get("leaks") if context.in_sample else context.set_aside.get("leaks")
        )
        if context.in_sample and _is_tested(results.run):
            return Contribution()
        return Contribution(findings=list(named_items(found)))

    def _has_more_than_scores(self, outline: Outline) -> bool:
        return TIME in outline.layers or bool(self.pairs)


def _new_in_batch(
    run: Run, sample: Sequence[Block], classes: Sequence[ItemClass], known: Sequence[KnownItems]
) -> SetAside | None:
    """The leaks that the baseline does not know already."""
    if not (known or _is_tested(run)):
        return None
    earlier = run.context.extensions.get("leaks")
    found = Leaks.of(known, searchable(outside(classes, sample)) or sample)
    found = found.besides(_items(earlier.leads) if earlier else ())
    if not found.leads:
        return None
    return SetAside(
        run.each(partial(_largest, found)) > SUSPECT,
        "a set of items right",
        _items(found.leads),
        found,
    )


def _behaviour(found: ItemClass) -> ItemsRight | ItemsWrong:
    kind = ItemsRight if found.right else ItemsWrong
    return kind(found.items, found.certainty)


def _items(leads: Iterable[ItemClass | KnownItems | SuspectItemSet]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for lead in leads for item in lead.items))


def _sample(run: Run) -> list[Block]:
    return searchable(run.sample()) if run.norm_group.n_answering >= FEWEST_PERSONS else []


def _is_tested(run: Run) -> bool:
    return any("leaks" in statistic.traits.needs for statistic in run.statistics.values())


def _largest(found: Leaks, block: Block) -> Floats:
    largest: Floats = np.fmax.reduce(found.deviates(block))
    return largest
