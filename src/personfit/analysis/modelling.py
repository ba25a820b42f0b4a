"""From the responses as read to a plan, and to the items that the engine starts from."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from personfit.analysis.input_data import InputData
from personfit.core import (
    Bools,
    Calibration,
    CalibrationError,
    Finding,
    Floats,
    Ints,
    Latent,
    Outline,
    Scales,
    SettingsError,
)
from personfit.core.names import select
from personfit.engine.baseline import Baseline
from personfit.engine.choices import Choices, Named
from personfit.engine.fit import FEWEST_FOR_A_BASELINE, ItemModel
from personfit.engine.plan import Plan
from personfit.engine.run import Batch
from personfit.fitting.battery import fit_scales, unfitted
from personfit.fitting.calibration import (
    CalibrationPlan,
    ModelSelection,
    assumed_latent,
    behaviours_of,
    choose_model,
)
from personfit.fitting.kind import answers_in_use, profile_of
from personfit.fitting.recoding import RecodedResponses, recode
from personfit.fitting.scale_key import ScaleKey, item_lists, scale_key
from personfit.items.known import KnownItems
from personfit.options.defaults import MAP
from personfit.options.models import is_auto
from personfit.options.settings import Analysis
from personfit.reading.dataset import Dataset
from personfit.registry import Component


class Planned(NamedTuple):
    """The data in the form that a model takes, with the plan for them."""

    data: InputData
    key: ScaleKey
    scales: Scales
    plan: Plan

    def batch(self, theta: Floats | None) -> Batch:
        recoded, subsets = self.data.recoded, self.plan.settings.subsets
        names = tuple(dict.fromkeys([*recoded.places, *recoded.responses.names]))
        return Batch(
            responses=recoded.responses,
            answers=recoded.answer_table,
            all_names=names,
            subsets=None
            if subsets is None
            else _named_subsets(subsets, names, recoded.responses.names),
            theta=theta,
            data=self.data,
        )


class Start(NamedTuple):
    """What the engine starts from, and how that was found."""

    items: ItemModel | Baseline
    models: pd.DataFrame
    findings: Sequence[Finding] = ()
    components: Sequence[tuple[str, Component]] = ()


def planned(
    dataset: Dataset,
    settings: Analysis,
    choices: Choices,
    known: KnownItems | None,
    baseline: Baseline | None,
) -> Planned:
    """`settings` are those to recode by."""
    profile = Named.of(
        profile_of(answers_in_use(dataset.responses, settings.drop), settings, dataset), "profiles"
    )
    seeker = None if choices.need_one_scale else profile.plugin
    key = scale_key(dataset.responses, settings, seeker, known.scale_of if known else None)
    recoded = recode(dataset, settings, known, key)
    if known:  # One candidate shows nothing of the items' scores, but their parameters do.
        profile = Named.of(profile_of(recoded.answers, settings, dataset), "profiles")
    if settings.baseline is not None:
        recoded = attrs.evolve(recoded, evidence=attrs.evolve(recoded.evidence, from_baseline=True))
    counts = baseline.sample.counts if baseline else recoded.responses.counts
    sizes = (
        len(answers) for answers, n in zip(recoded.answers, counts.sum(axis=1), strict=True) if n
    )
    scales, data = unfitted(recoded, key.scale_of), InputData(dataset, recoded)
    stored = tuple(baseline.states.holders("extensions")) if baseline else ()
    layers = dataset.responses.layers
    outline = Outline(profile.plugin.traits, layers, len(scales) > 1, prod(sizes), stored)
    return Planned(data, key, scales, Plan.of(choices, profile, outline, data))


def starting_items(planned: Planned, known: KnownItems | None, baseline: Baseline | None) -> Start:
    recoded, plan = planned.data.recoded, planned.plan
    settings = plan.settings
    used = [("behaviours", each) for each in behaviours_of(settings)]
    fitting = CalibrationPlan.of(settings, plan.outline.profile.right_answers)
    if baseline and recoded.responses.n_answering < FEWEST_FOR_A_BASELINE:
        return Start(baseline, pd.DataFrame(), (), used)  # So few cannot call it into doubt.
    if not (known or plan.needs_model or plan.layer_models or _names_a_model(settings)):
        return Start(ItemModel(None, planned.scales), pd.DataFrame(), (), used)
    calibrate = partial(_known, known, plan) if known else partial(choose_model, plan=fitting)
    robust = not known and plan.outline.profile.right_answers and fitting.calibrator.traits.robust
    calibration, scales, models, findings = fit_scales(recoded, planned.scales, calibrate, robust)
    used += fitting.models_used(calibration.bank)
    if not known:
        used.append(("calibrators", fitting.component))
    items = ItemModel(
        calibration, scales, "known" if known else "anchored" if recoded.anchors else "calibrated"
    )
    return Start(baseline or items, models, findings, used)


def recalibrated(planned: Planned, start: Start, set_aside: Bools) -> Start:
    """Without some persons. Items that were not calibrated robustly stay as they are."""
    items, recoded = start.items, planned.data.recoded
    if isinstance(items, Baseline) or items.source == "known" or items.calibration is None:
        return start
    if not CalibrationPlan.of(
        planned.plan.settings, planned.plan.outline.profile.right_answers
    ).calibrator.traits.robust:
        return start
    recoded = attrs.evolve(recoded, responses=recoded.responses.without(set_aside))
    try:
        data = InputData(planned.data.dataset, recoded)
        return starting_items(planned._replace(data=data), None, None)
    except CalibrationError:  # Too few are left.
        return start


def _names_a_model(settings: Analysis) -> bool:
    estimator = isinstance(settings.ability, str) and settings.ability != MAP.name
    return bool(not is_auto(settings.model) or settings.calibrator or estimator)


def _known(known: KnownItems, plan: Plan, recoded: RecodedResponses) -> ModelSelection:
    responses = recoded.responses
    bank = known.bank.subset(known.bank.positions(responses.names))
    uses_prior = plan.estimator is not None or bool(plan.cutoffs)
    latent = known.latent or (assumed_latent(responses, bank) if uses_prior else Latent())
    return ModelSelection(Calibration(bank=bank, latents=(latent,)), pd.DataFrame())


def _named_subsets(given: Any, all_items: Sequence[str], modelled: Sequence[str]) -> Ints:
    """From {subset: items}, a list of lists of items, or {item: subset}."""
    lists = list(item_lists(given, all_items, "subset").values())
    if len(lists) < 2:
        raise SettingsError("`subsets` needs two or more lists of items.")
    subset_of: dict[str, int] = {}
    for number, items in enumerate(lists):
        for item in select(all_items, items, "item"):
            if subset_of.setdefault(all_items[item], number) != number:
                raise SettingsError(f"The item {all_items[item]!r} is in two subsets.")
    return np.array([subset_of.get(name, -1) for name in modelled])
