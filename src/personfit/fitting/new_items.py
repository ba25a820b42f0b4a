"""Calibrates a batch's new items on the scale of the known ones."""

from collections.abc import Sequence

import attrs
import numpy as np

from personfit.core import Responses
from personfit.fitting.calibration import CalibrationPlan, choose_model
from personfit.fitting.joining import joined_banks
from personfit.fitting.recoding import recode
from personfit.items.known import KnownItems
from personfit.items.table import to_table
from personfit.options.defaults import MARGINAL, PARTIAL_CREDIT
from personfit.options.models import candidates
from personfit.options.settings import Analysis
from personfit.reading.dataset import Dataset

FEWEST_FOR_A_NEW_ITEM = 100
"""Its difficulty then has a standard error of about a quarter of a logit."""
# An item that nearly all get right, or wrong, is not yet placed.
_FEWEST_OTHER_SCORES = 3


def can_be_calibrated(responses: Responses, items: Sequence[str]) -> list[str]:
    """Those of the items that have enough answers."""
    persons = responses.counts.sum(axis=1)
    enough = persons >= FEWEST_FOR_A_NEW_ITEM
    enough &= persons - responses.counts.max(axis=1) >= _FEWEST_OTHER_SCORES
    return [name for name in np.array(responses.names)[enough].tolist() if name in items]


def with_new_items(
    known: KnownItems,
    new: Sequence[str],
    dataset: Dataset,
    settings: Analysis,
) -> KnownItems:
    """The known items keep their parameters and their population, so abilities stay comparable."""
    bank, responses = known.bank, dataset.responses
    answered = {*np.array(responses.names)[responses.counts.any(axis=1)].tolist()}
    used = answered & {*bank.names, *new}
    anchored = attrs.evolve(
        settings,
        anchors=to_table(bank, None, [known.answers[name] for name in bank.names]),
        drop=tuple(name for name in responses.names if name not in used),
        scaling=None,
        model="auto",
    )
    recoded = recode(dataset, anchored)
    models = candidates(settings.model)[0]
    if models.ordered is None and (recoded.responses.n_categories > 2).any():
        # A batch cannot name another model than its baseline's, which had only 0/1 items.
        equal, sloped = PARTIAL_CREDIT
        added_model = equal if models.binary[1].traits.rasch_family else sloped
        settings = attrs.evolve(settings, model=[*models.components, added_model])
    # A conditional or joint calibrator cannot hold anchors.
    plan = CalibrationPlan.of(settings)
    if plan.calibrator.traits.rasch_only:
        plan = CalibrationPlan.of(attrs.evolve(settings, calibrator=MARGINAL))
    fitted = choose_model(recoded, plan).calibration.bank
    added = fitted.subset(np.flatnonzero(np.isin(fitted.names, new)))
    answers = dict(zip(recoded.responses.names, recoded.stored_answers, strict=True))
    return attrs.evolve(
        known,
        bank=joined_banks([bank, added], [*bank.names, *added.names]),
        answers=known.answers | {name: answers[name] for name in added.names},
        new=frozenset(added.names),
    )
