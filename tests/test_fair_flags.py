"""Flags that once depended on something that should not matter."""

import honest
import numpy as np
import pandas as pd
import pytest
import sections
from pandas.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import norm

import personfit as pf
from personfit.core import (
    Groups,
    ItemCurves,
    Latent,
    PackedRows,
    Scales,
    SectionLikelihoods,
    Verdicts,
)
from personfit.plugins._residuals import principal_components
from personfit.plugins.adjustments import _factors
from personfit.plugins.extensions._rates import group_table


def test_a_few_others_in_a_band_do_not_set_a_large_groups_expected_rate():
    """One in twenty is flagged in both groups, and so are two of the four able others."""
    ability, flag = np.linspace(-2, 2, 1600), np.arange(1600) % 20 == 0
    numbers = (np.arange(1600) < 400).astype(int)
    numbers[[900, 1101, 1300, 1501]] = 1
    verdicts = Verdicts(np.ones(1600, bool), flag, ability, ability, ability)
    table = group_table(Groups(numbers, ["large", "small"]), verdicts, 0.05)
    assert table["expected_rate"].to_numpy() == pytest.approx([0.05, 0.05], abs=0.01)


HALVES = "A=item1:item20;B=item21:item40"
QUICK = {"statistics": [], "model": "2pl"}


@pytest.fixture(scope="module")
def two_abilities():
    return pf.simulate(1500, 40, model="2pl", scales=2, scale_correlation=0.3, seed=1)


@pytest.mark.parametrize("aberrance", ["speeded", "preknowledge"])
def test_naming_sections_keeps_the_power(aberrance):
    found = sections.flagged(1, aberrance, seed=0)
    assert found["caught, named"] >= 0.9 * found["caught, unnamed"] > 40


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"primary": "lz_star", "cutoff": {"name": "simulated", "draws": 199}},
        {"primary": {"name": "preknowledge", "items": "item1:item14"}},
    ],
    ids=str,
)
def test_sections_that_differ_are_no_misfit(two_abilities, options):
    persons = pf.analyze(two_abilities.responses, scales=HALVES, **QUICK, **options).persons
    gap = (persons["theta_A"] - persons["theta_B"]).abs()
    assert 0.03 < persons["flag"].mean() < 0.065
    if not options:
        assert persons["flag"][gap > gap.quantile(0.7)].mean() < 0.09


def test_the_likelihood_of_sections_is_their_double_integral():
    a, b = np.linspace(0.7, 1.6, 12), np.tile(np.linspace(-1.5, 1.5, 6), 2)
    answers = np.random.default_rng(0).integers(0, 2, (20, 12))
    table = pd.DataFrame({"a": a, "b": b})
    bank = pf.analyze(answers, items=table, scaling=1, check_scale=False, primary="none").fit.bank
    section, correlation = np.arange(12) // 6, np.array([[1, 0.4], [0.4, 1]])
    scales = Scales(("A", "B"), section, (Latent(), Latent(0.3, 0.8)), correlation)
    items = ItemCurves(bank, Latent(), np.linspace(-6, 6, 49))
    (logs,) = SectionLikelihoods(items, [], scales).strips(
        PackedRows.complete(answers.astype("i1"))
    )
    ours = np.exp(logs[0]).T @ (norm.pdf(items.nodes, scale=0.4**0.5) / 4)
    z = np.random.default_rng(1).multivariate_normal([0, 0], correlation, 200_000)
    p = expit(a * ((z * [1, 0.8] + [0, 0.3])[:, section] - b))
    drawn = np.exp(answers @ np.log(p).T + (1 - answers) @ np.log(1 - p).T).mean(axis=1)
    assert ours == pytest.approx(drawn, rel=0.02)


def test_named_sections_keep_the_power_of_preknowledge():
    known = tuple(f"item{number}" for number in range(17, 33))
    generator = {"name": "preknowledge", "items": known}
    data = pf.simulate(1500, 40, model="2pl", generators=generator, share=0.1, seed=2)
    options = {"primary": {"name": "preknowledge", "items": known}, **QUICK}
    unnamed, named = (
        pf.analyze(data.responses, scales=scales, **options).persons["flag"][
            data.persons["aberrant"]
        ]
        for scales in ("one", HALVES)
    )
    assert named.mean() >= 0.9 * unnamed.mean() > 0.3


def test_sections_give_the_same_in_a_batch(two_abilities, tmp_path):
    responses = two_abilities.responses[:400].mask(np.eye(400, 40, dtype=bool))
    responses.iloc[1, 20:], responses.iloc[2] = np.nan, np.nan
    whole = pf.analyze(responses, scales=HALVES, cut=0.2, out=tmp_path, report=False, **QUICK)
    batch = pf.analyze(responses[:4], baseline=tmp_path)
    columns = ["theta_A", "p_value", "margin"]
    assert whole.primary == ("omnibus",)
    assert_frame_equal(batch.persons[columns], whole.persons[columns][:4])


def test_the_widening_fades_in_with_its_evidence():
    items = pf.simulate(1, 20, seed=1).bank
    rng, certainties = np.random.default_rng(0), []
    noise, factor = rng.normal(size=(300, 20)), rng.normal(size=(300, 1)) * (-1) ** np.arange(20)
    for strength in np.linspace(0, 0.4, 81):
        found = _factors._suspects(noise + strength * factor, np.ones(300), items)
        certainties.append(found.certainty.max(initial=0))
    assert (certainties[0], certainties[-1]) == (0, 1)
    assert np.abs(np.diff(certainties)).max() < 0.3


@pytest.mark.parametrize("shape", [(150, 400), (500, 600), (1000, 300), (700, 700)])
def test_independent_residuals_of_a_long_test_stay_at_the_chance_level(shape):
    rng = np.random.default_rng(shape)
    residuals = rng.normal(size=shape) * rng.uniform(0.4, 1.2, (shape[0], 1))
    found = principal_components(residuals, np.ones(shape[0]))
    assert 0.9 < found.values[0] / found.chance < 1.03


def test_persons_without_weight_leave_the_chance_level_alone():
    residuals, kept = np.random.default_rng(0).normal(size=(900, 650)), np.arange(900) < 700
    weighted = principal_components(residuals, kept.astype(float))
    assert weighted.chance == pytest.approx(
        principal_components(residuals[kept], np.ones(700)).chance
    )


def test_passages_are_allowed_for_in_small_batches_with_known_items():
    rng, true = np.random.default_rng(0), pf.simulate(1, 40, model="2pl", seed=0).items
    items = pf.analyze(honest.passages(rng, 3000, true), primary="none", **QUICK).items
    options = {"items": items, "statistics": [], "cutoff": {"name": "importance", "draws": 10_000}}
    flags = [pf.analyze(honest.passages(rng, 40, true), **options).n_flagged for _ in range(12)]
    assert np.mean(flags) / 40 < 0.06


def test_the_weakest_and_the_ablest_on_400_items():
    items = pf.simulate(1, 400, model="3pl", seed=1).items
    responses = honest.answers(np.random.default_rng(1), items, np.repeat([-4.5, 4.5], 600))
    options = {"items": items, "check_scale": False, "population": (0, 1), "statistics": []}
    flag = pf.analyze(responses, **options).persons["flag"].to_numpy()
    assert flag.reshape(2, -1).mean(axis=1).max() < 0.08


def test_simulated_p_values_hold_for_the_weakest_under_the_3pl():
    data = pf.simulate(20_000, 40, model="3pl", seed=1)
    options = {"primary": "lz_star", "cutoff": {"name": "simulated", "draws": 999}}
    flag = pf.analyze(data.responses, items=data.items, statistics=[], **options).persons["flag"]
    assert flag[data.persons["theta"] < -1.3].mean() < 0.062
    assert flag.mean() > 0.04


@pytest.fixture(scope="module")
def timed():
    data = pf.simulate(900, 40, timed=True, seed=1)
    options = {"primary": "speed", "statistics": ["time_fit"], "model": "rasch", "robust": False}
    return data, options, pf.analyze(data.responses[:600], times=data.times[:600], **options)


def test_evenly_spread_times_do_not_fit(timed):
    data, options, baseline = timed
    times = data.times.copy()
    jitter = np.random.default_rng(0).lognormal(0, 0.1, (10, 40))
    times.iloc[:10] = times[:10].mean(axis=1).to_numpy()[:, None] * jitter
    p_value = pf.analyze(data.responses, times=times, **options).persons["p_time_fit"]
    assert p_value[:10].max() < 1e-4
    assert 0.025 < (p_value[10:] <= 0.05).mean() < 0.065
    alone = pf.analyze(data.responses[:1], times=times[:1], baseline=baseline)
    assert alone.persons["p_time_fit"].item() < 1e-4


@pytest.mark.parametrize("factor", [0.8, 0.7, 0.2])
def test_a_quicker_batch_flags_only_those_who_are_quick_within_it(timed, factor):
    data, _, baseline = timed
    times, before = data.times[600:] * factor, baseline.context.layer_models["time"].beta.copy()
    times.iloc[0] /= 3
    batch = pf.analyze(data.responses[600:], times=times, baseline=baseline)
    assert batch.persons["flag"].iloc[0] and batch.persons["flag"].mean() < 0.075
    assert "times as short as the baseline's" in batch.summary()
    later = pf.analyze(data.responses[:3], times=data.times[:3], baseline=baseline)
    assert (later.context.layer_models["time"].beta == before).all()


def test_a_few_candidates_in_minutes_are_refused(timed):
    data, _, baseline = timed
    with pytest.raises(pf.PersonFitError, match="the baseline's unit"):
        pf.analyze(data.responses[:5], times=data.times[:5] / 60, baseline=baseline)


def test_running_totals_of_time_are_refused(timed):
    data, options, _ = timed
    with pytest.raises(pf.PersonFitError, match="like a clock's"):
        pf.analyze(data.responses, times=data.times.cumsum(axis=1), **options)
