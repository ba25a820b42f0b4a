"""A comparison from start to end: read, check, link, calibrate, score."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from personfit.comparison.detect import Found, detect_value
from personfit.comparison.dtf import OwnItems, own_items, with_dtf
from personfit.comparison.findings import MOST_ITEMS_FOR_DETECT, on_checks, on_dif
from personfit.comparison.forms import as_forms, read_forms
from personfit.comparison.group_fit import MIN_ITEMS, GroupFit, fit_group
from personfit.comparison.inputs import FEWEST_IN_BOOKLET, booklets
from personfit.comparison.item_fit import item_fit_table
from personfit.comparison.linking import Scale, link
from personfit.comparison.mantel_haenszel import dif_table
from personfit.comparison.methods import METHODS, Method
from personfit.comparison.result import Compared
from personfit.core import (
    MISSING,
    Calibration,
    Codes,
    DataError,
    Fix,
    Groups,
    ItemBank,
    Latent,
    SettingsError,
    listing,
    track,
)
from personfit.engine.run import Batch
from personfit.fitting.calibration import CalibrationPlan, choose_model, in_groups
from personfit.fitting.kind import answers_in_use, profile_of
from personfit.fitting.loading import load_dataset
from personfit.fitting.recoding import RecodedResponses, check_fit, recode
from personfit.fitting.scale_key import scale_key
from personfit.items.table import to_table
from personfit.options.defaults import MAP
from personfit.options.pipeline import Pipeline
from personfit.options.settings import Analysis, Comparison
from personfit.parallel import open_runner
from personfit.reading.dataset import Dataset
from personfit.reading.groups import read_groups

MOST_GROUPS = 50
_MOST_PERSONS_FOR_DETECT, _SIMULATED_FOR_DETECT = 50_000, 10_000


def run_comparison(pipeline: Pipeline) -> Compared:
    settings = pipeline.compare
    assert settings is not None
    method = METHODS[settings.method]
    plan = CalibrationPlan.of(method.modelling(settings))
    dataset, groups = _read(pipeline, settings)
    recoded = _recoded(dataset, settings)
    codes = recoded.responses.dense()
    _require_answers(codes, groups)
    if pipeline.source.omits == "wrong" and settings.forms is None:
        _refuse_items_not_given(codes, recoded.responses.names, groups)
    dif = dif_table(codes, recoded.responses.names, groups)
    with open_runner(pipeline.execution):
        fit_all = partial(_fit_scales, groups, plan, method, settings.seed)
        scales, findings = link(recoded, codes, groups, dif)
        fits, calibrations = fit_all(scales)
        # Calibrating leaked items for one group would explain its misfit away.
        has_dif = (dif["ets_class"] == "C").any()
        unsplit = fit_all(link(recoded, codes, groups, dif[:0])[0])[0] if has_dif else None

    def alone(group: str) -> OwnItems | None:
        number = groups.names.index(group)
        (fit,) = (c for c, s in zip(calibrations, scales, strict=True) if number in s.groups)
        return own_items(
            recoded, codes[fits[group].rows], CalibrationPlan.of(settings).like(fit.bank)
        )

    dif, dtf = with_dtf(dif, alone, settings.seed)
    items, item_fit, dimensions = [], [], {}
    for scale, fit in zip(scales, calibrations, strict=True):
        answers, numbers = scale.recoded.responses.dense(), groups.numbers[scale.rows]
        findings += check_fit(in_groups(scale.recoded, numbers), fit)
        items.append(to_table(fit.bank, answers=scale.recoded.stored_answers))
        by_group = [(answers[numbers == g], fits[groups.names[g]].latent) for g in scale.groups]
        item_fit.append(item_fit_table(fit.bank, by_group))
        for group, (own, latent) in zip(scale.groups, by_group, strict=True):
            dimensions[groups.names[group]] = _detect(own, fit.bank, latent, settings.seed)
    models = [fit.bank.model_name for fit in calibrations]
    detect = pd.DataFrame([dimensions[name] for name in groups.names], groups.names)
    all_item_fit = pd.concat(item_fit)
    findings = [*recoded.findings, *on_dif(dif, dtf), *findings]
    findings += on_checks(groups, detect, all_item_fit)
    used = ("statistics", method.statistic), ("abilities", MAP), ("calibrators", plan.component)
    return Compared(
        pipeline=pipeline,
        method=method,
        dataset=dataset,
        fits=fits,
        unsplit_fits=unsplit,
        linked=len(scales) == 1,
        model=" and ".join(dict.fromkeys(models)),
        items=pd.concat(items),
        dif=dif,
        dtf=dtf,
        detect=detect,
        item_fit=all_item_fit,
        findings=tuple(sorted(dict.fromkeys(findings), key=lambda found: not found.urgent)),
        components=(*used, *plan.models_used(*(fit.bank for fit in calibrations))),
    )


def _fit_scales(
    groups: Groups,
    plan: CalibrationPlan,
    method: Method,
    seed: int,
    scales: list[Scale],
) -> tuple[dict[str, GroupFit], list[Calibration]]:
    fits: dict[int, GroupFit] = {}
    calibrations = []
    for scale in scales:
        recoded = scale.recoded
        numbers = np.searchsorted(scale.groups, groups.numbers[scale.rows])
        fit = choose_model(recoded, plan, numbers if method.own_abilities else None).calibration
        calibrations.append(fit)
        for at, group in enumerate(track(scale.groups, "Scoring the groups", len(scale.groups))):
            items = Calibration(bank=fit.bank, latents=(fit.latents[at * method.own_abilities],))
            batch = Batch(
                responses=recoded.responses.select(numbers == at), answers=recoded.answer_table
            )
            rows = scale.rows[numbers == at]
            fits[group] = fit_group(batch, rows, items, method, seed * MOST_GROUPS + group)
            if fits[group].tested.empty:
                raise DataError(f"Nobody in the group {groups.names[group]!r} can be tested.")
    return {name: fits[group] for group, name in enumerate(groups.names)}, calibrations


def _read(pipeline: Pipeline, settings: Comparison) -> tuple[Dataset, Groups]:
    cells = pipeline.execution.block_cells
    if (settings.group is None) == (settings.forms is None):
        raise SettingsError("Name the `group` column, or give one file for each form.")
    if settings.forms is None:
        dataset = load_dataset(pipeline.source, cells, settings.group)
        groups = read_groups(settings.group, dataset, settings.reference)
    elif forms := as_forms(settings.forms):
        dataset, groups = read_forms(forms, pipeline.source, settings.reference, cells)
    else:
        raise SettingsError("`forms` is a table of each form's name and file.")
    if not 2 <= len(groups.names) <= MOST_GROUPS:
        raise DataError(
            f"A comparison takes 2 to {MOST_GROUPS} groups, not {len(groups.names):,} "
            f"({listing(groups.names, 3)}). For many sites, use the option `by` of `analyze`."
        )
    return dataset, groups


def _recoded(dataset: Dataset, settings: Comparison) -> RecodedResponses:
    """Among several scales, a check would advise reversing items that are worded the right way."""
    try:
        return recode(dataset, settings)
    except DataError:
        responses = dataset.responses
        asked = Analysis(drop=settings.drop, reverse=settings.reverse, keep=settings.keep)
        profile = profile_of(answers_in_use(responses, settings.drop), asked, dataset).create(
            "profiles"
        )
        key = scale_key(responses, asked, profile, None)
        if not key.scale_of:
            raise
    recode(dataset, settings, key=key)  # Any other fault comes first.
    first, *others = dict.fromkeys(key.scale_of.values())
    items = [item for item, scale in key.scale_of.items() if scale == first]
    backward = [item for item in items if item in key.reversed]
    fix = Fix(item_columns=items, **({"reverse": backward} if backward else {}))
    raise DataError(
        f"A comparison takes one scale, and the correlations show {len(others) + 1}. Compare each "
        f"in turn, the first with {fix}. `analyze` lists them all.",
        fix,
    )


def _require_answers(codes: Codes, groups: Groups) -> None:
    enough = np.unique(groups.numbers[(codes >= 0).sum(axis=1) >= MIN_ITEMS])
    if silent := [name for number, name in enumerate(groups.names) if number not in enough]:
        raise DataError(
            f"Nobody in the group {listing(silent)} answered {MIN_ITEMS} items or more."
        )


def _refuse_items_not_given(codes: Codes, names: Sequence[str], groups: Groups) -> None:
    """Once blanks count as wrong, another form's item shows as one on which nobody scored."""
    for number, group in enumerate(groups.names):
        own = groups.numbers == number
        expected = own.sum() * (codes[~own] > 0).mean(axis=0)
        if len(absent := np.flatnonzero((codes[own].max(axis=0) == 0) & (expected > 20))):
            raise DataError(
                f"Nobody in the group {group!r} scores on {listing(np.array(names)[absent])}. "
                "If that is not on their form, `omits='wrong'` needs one file for each form."
            )


def _detect(codes: Codes, bank: ItemBank, latent: Latent, seed: int) -> dict[str, float]:
    """On a short test DETECT is well above 0 with one dimension, so that case is simulated."""
    taken = (codes >= 0).any(axis=0)
    codes = codes[:: 1 + len(codes) // _MOST_PERSONS_FOR_DETECT, taken]
    real = simulated = Found()
    if codes.shape[1] <= MOST_ITEMS_FOR_DETECT:
        real = detect_value(codes, None, seed)
    if not np.isnan(real.value):
        # Rare sets of items are left out of the real value, and must not add up here.
        forms = [np.isin(np.arange(codes.shape[1]), items) for items, _ in booklets(codes)]
        persons = max(_SIMULATED_FOR_DETECT, 4 * FEWEST_IN_BOOKLET * len(forms))
        rng = np.random.default_rng(seed)
        theta = rng.normal(latent.mean, latent.sd, persons)
        drawn = bank.subset(np.flatnonzero(taken)).draw(rng, theta)
        drawn[~np.resize(forms, drawn.shape)] = MISSING
        simulated = detect_value(drawn, None, seed)
    return {"detect": real.value, "detect_se": real.se, "simulated_detect": simulated.value}
