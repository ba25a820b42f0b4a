"""The robust fit finds aberrant groups, and leaves honest data alone."""

import numpy as np
import pandas as pd
import power
import pytest
from commands import documented

import personfit as pf


@pytest.mark.parametrize(
    ("model", "kinds"),
    [
        ("rasch", "creative"),
        ("2pl", power.FIVE),
        ("2pl", "random"),
        ("3pl", "cheating"),
        ("3pl+gpcm", "careless"),
    ],
)
def test_a_quarter_aberrant_are_caught_as_with_the_true_parameters(model, kinds):
    """Four samples, since one has too few honest persons to tell 5% from 5.5%."""
    runs = [power.with_estimated_items(model, kinds, 0.25, 50, seed) for seed in range(4)]
    rates = pd.DataFrame(runs).mean()
    assert rates["default"] >= 0.95 * rates["true"], rates
    assert rates["false, default"] <= 5.5


def test_speeded_examinees_are_caught_twice_as_often_as_by_lz_star():
    rates = power.with_estimated_items("3pl", "speeded", 0.1, 40, seed=1)
    assert rates["default"] >= 2 * rates["lz*, ordinary"]


@pytest.mark.parametrize("kind", ["cheating", "careless", "random", "speeded"])
def test_with_known_items_the_omnibus_keeps_up_with_lz_star_and_names_the_pattern(kind):
    counts = power.with_known_items("2pl", kind, 65, persons=6000)
    assert counts["omnibus"] >= counts["lz*"] - 0.03 * counts["persons"]
    assert counts["rightly"] >= 0.8 * counts["named"] > 0


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_on_clean_data_it_is_the_ordinary_fit(model):
    clean = pf.simulate(1000, 25, model=model, seed=3).responses
    robust, ordinary = (pf.analyze(clean, robust=each, primary="none") for each in (True, False))
    assert (robust.fit.set_aside, ordinary.fit.set_aside) == (0, None)
    pd.testing.assert_frame_equal(robust.items, ordinary.items, check_exact=True)


@pytest.mark.parametrize("persons", [1500, 20_000])
def test_it_reports_the_shares_and_names_the_items(persons):
    leak = {"name": "preknowledge", "items": [f"item{n}" for n in range(1, 11)], "theta": [-2, 0]}
    data = pf.simulate(persons, 40, model="2pl", generators=[leak, "speeded"], share=0.2, seed=3)
    result = pf.analyze(data.responses)
    found = result.behaviours
    assert found["share"].to_dict() == pytest.approx(
        {"a set of items right": 0.1, "late drop": 0.1}, abs=0.025
    )
    named = set(found.at["a set of items right", "items"])
    assert len(named) >= 8
    assert named <= set(leak["items"])
    assert repr(min(named)) in result.summary()
    assert (result.items["b"] - data.items["b"]).abs().mean() < 4 / np.sqrt(persons) + 0.03


def test_a_named_calibrator_gives_the_ordinary_fit(exam):
    assert pf.analyze(exam.responses, calibrator="mml", primary="none").fit.set_aside is None
    assert pf.calibrate(exam.responses).set_aside is None
    assert pf.calibrate(exam.responses, robust=True).set_aside is not None


@pytest.mark.parametrize("cheaters", [0, 400])
def test_a_weak_group_is_not_taken_for_an_aberrant_one(cheaters):
    strong = pf.simulate(2100, 30, model="2pl", mean=0.6, spread=0.6, seed=5)
    weak = pf.simulate(900, strong.items, mean=-2, spread=0.6, seed=6).responses
    odd = pf.simulate(400, strong.items, generators="cheating", share=1, seed=7).responses
    result = pf.analyze(pd.concat([strong.responses, weak, odd[:cheaters]], ignore_index=True))
    assert result.fit.set_aside == pytest.approx(cheaters / 3400, abs=0.02)
    assert result.persons["flag"][2100:3000].mean() <= 0.055


def test_two_items_on_one_stem_are_no_leak():
    responses = pf.simulate(2000, 30, model="2pl", difficulties="even", seed=1).responses
    same = np.random.default_rng(0).random(2000) < 0.85
    responses["item26"] = responses["item25"].where(same, responses["item26"])
    result = pf.analyze(responses)
    assert result.fit.set_aside == 0
    assert result.n_flagged / result.n_tested <= 0.06


def test_a_third_partys_behaviour_serves_the_mixture_and_the_omnibus():
    module = {}
    exec(documented("A behaviour"), module)
    assert pf.check_plugin(module["MiddleLapse"])
    responses = pf.simulate(1500, 45, model="2pl", seed=2).responses
    responses.iloc[:150, 15:30] = (np.random.default_rng(0).random((150, 15)) < 0.25).astype("int8")
    result = pf.analyze(responses, behaviours=["recommended", module["MiddleLapse"]])
    assert result.behaviours.at["lapse in the middle", "share"] == pytest.approx(0.1, abs=0.03)
    patterns = result.persons["pattern"][:150]
    assert (patterns == "lapse in the middle").sum() > 50
