"""Batches whose items are not their baseline's: new items, retired ones, and the pass mark."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import brentq
from scipy.special import expit

import personfit as pf
from personfit.core import DataError

QUICK = {"model": "2pl", "primary": "lz_star", "robust": False}
NAMES = [f"item{number}" for number in range(1, 61)]
# The ten easiest are retired, and the ten hardest come in, in the middle of the form.
OLD, NEW = NAMES[:50], [*NAMES[10:30], *NAMES[50:], *NAMES[30:50]]


@pytest.fixture(scope="module")
def data():
    return pf.simulate(1500, 60, model="2pl", difficulties="even", timed=True, choices=4, seed=1)


def read(data, rows, items):
    return data.options[rows][items].join(data.times[rows][items].add_prefix("t_"))


@pytest.fixture(scope="module")
def runs(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    given = {"key": data.key, "times": "t_*", "report": False}
    read(data, slice(1000, 1400), NEW).to_csv(folder / "batch.csv")
    year = pf.analyze(
        read(data, slice(1000), OLD), cut_score=30, out=folder / "year", **given, **QUICK
    )
    batch = pf.analyze(
        folder / "batch.csv", baseline=folder / "year", out=folder / "batch", **given
    )
    return year, batch, folder


def test_new_items_are_calibrated_on_the_baselines_scale(data, runs):
    year, batch, _ = runs
    assert_frame_equal(batch.items.loc[OLD], year.items)
    error = batch.items.loc[NAMES[50:], "b"] - data.items.loc[NAMES[50:], "b"]
    assert abs(error.mean()) < 0.2
    both = pd.concat([data.responses[:1000][OLD], data.responses[1000:1400][NEW]])
    joint = pf.analyze(both, **QUICK).persons["theta"][1000:].to_numpy()
    assert np.corrcoef(batch.persons["theta"], joint)[0, 1] > 0.999
    assert abs((batch.persons["theta"] - joint).mean()) < 0.05
    assert [name for name in batch.context.all_names if name in NEW] == NEW
    assert "New items, calibrated on the baseline's scale: 'item51'" in batch.summary()


def test_the_methods_paragraph_says_that_new_items_were_calibrated(runs):
    assert "the new items (10), which were calibrated" in runs[1].methods()
    assert "new items" not in runs[0].methods()


def test_only_the_baselines_items_can_drift(runs):
    drift = runs[1].item_analysis["drift"]
    assert set(drift.dropna().index) == set(OLD) & set(NEW)


def test_a_new_item_is_checked_like_any_that_is_calibrated(data, runs):
    batch = read(data, slice(1000, 1400), NEW)
    batch["item51"] = np.random.default_rng(0).choice(list("ABCD"), 400)
    result = pf.analyze(batch, baseline=runs[0], key=data.key, times="t_*")
    assert "Unrelated to the rest of the test: 'item51'" in result.summary()


def test_its_baseline_serves_both_forms(data, runs):
    year, batch, folder = runs
    given = {"key": data.key, "times": "t_*", "baseline": folder / "batch"}
    one = pf.analyze(read(data, slice(1000, 1001), NEW), **given)
    shared = ["theta", "lz_star", "speed", "p_value", "margin"]
    assert_allclose(one.persons[shared], batch.persons[shared][:1], rtol=1e-4, atol=1e-6)
    old = pf.analyze(read(data, slice(200), OLD), **given)
    assert "no norms" not in old.summary()
    same = ["theta", "lz_star", "time_fit_chi2", "margin"]
    assert_allclose(old.persons[same], year.persons[same][:200], rtol=1e-6, atol=1e-6)
    assert old.persons["u3"].corr(year.persons["u3"][:200].set_axis(old.persons.index)) > 0.95


def test_the_pass_mark_needs_the_same_ability_on_the_new_form(runs):
    _, batch, folder = runs

    def total(theta, form):
        return expit(batch.items["a"] * (theta - batch.items["b"]))[form].sum()

    expected = round(total(brentq(lambda theta: total(theta, OLD) - 30, -4, 4), NEW))
    assert expected < 26
    assert set(batch.persons["score"] - batch.persons["margin"]) == {expected}
    assert f"is taken instead: {expected}." in batch.summary()
    assert f"the pass mark {expected}." in batch.case_report(batch.persons.index[0])
    assert_frame_equal(pf.run(folder / "batch" / "run.json").persons, batch.persons)


def test_each_sitting_has_the_mark_of_its_form_unless_one_is_given(data, runs):
    year, batch, _ = runs
    months = {"may": data.options[:100][OLD], "june": data.options[1000:1400][NEW]}
    assert (pf.analyze(months, key=data.key, baseline=year).item_analysis["omitted"] == 0).all()
    for given, marks in (({}, None), ({"cut_score": 30}, [30, 30])):
        persons = pf.analyze(months, key=data.key, baseline=year, **given).persons
        found = (persons["score"] - persons["margin"]).groupby(persons["sitting"]).mean()
        equated = (batch.persons["score"] - batch.persons["margin"]).iloc[0]
        assert found[["may", "june"]].tolist() == (marks or [30, equated])


def test_a_batch_that_lacks_items_passes_as_many(data, runs):
    year = runs[0]
    short = pf.analyze(data.options[:1000][OLD[::2]], key=data.key, baseline=year)
    assert short.persons["passed"].mean() == pytest.approx(year.persons["passed"].mean(), abs=0.05)


def test_an_omission_never_lowers_the_pass_mark(data, runs):
    year, batch, _ = runs
    one = data.options[:1][OLD].assign(item3=None)
    persons = pf.analyze(one, key=data.key, baseline=year).persons
    assert (persons["score"] - persons["margin"]).item() == 30
    long = one.melt(var_name="item", value_name="resp", ignore_index=False).dropna().reset_index()
    for given, baseline in ((long, year), (data.options[:1][NEW].assign(item55=None), batch)):
        with pytest.raises(DataError, match="which of their blanks are omissions"):
            pf.analyze(given, key=data.key, baseline=baseline)


def test_two_forms_in_one_sitting_have_no_single_mark(data, runs):
    both = pd.concat([data.options[:200][OLD], data.options[1000:1200][NEW]])
    with pytest.raises(DataError, match="did not all answer the same items"):
        pf.analyze(both, key=data.key, baseline=runs[0])


def test_too_few_answers_leave_a_new_item_out(data, runs):
    given = {"key": data.key, "baseline": runs[0], "cut": 0}
    result = pf.analyze(data.options[1000:1050][NEW], **given)
    assert "left out of the model, as each needs 100 answers" in result.summary()
    common = pf.analyze(data.options[1000:1050][NEW], drop=NAMES[50:], **given)
    assert_allclose(result.persons["p_value"], common.persons["p_value"])
    assert result.persons["score"].tolist() == data.responses[1000:1050][NEW].sum(axis=1).tolist()
    assert not result.item_analysis.loc[NAMES[50:], "modelled"].any()


def test_an_item_that_was_left_out_is_calibrated_once_enough_answer_it(data, runs):
    piloted = data.options[1000:1400][NEW].astype(object)
    piloted.iloc[60:, NEW.index("item60")] = None
    first = pf.analyze(piloted, key=data.key, baseline=runs[0], cut=0)
    second = pf.analyze(data.options[:300][NEW], key=data.key, baseline=first)
    assert first.items["b"].isna().sum() == 1
    assert second.items["b"].notna().all()
    assert_frame_equal(second.items.drop("item60"), first.items.drop("item60"))


def test_the_baselines_passages_still_widen_the_null():
    rng, responses = np.random.default_rng(1), pf.simulate(1620, 30, seed=2).responses
    for item in ("item11", "item12", "item13"):
        responses[item] = responses[item].mask(rng.random(1620) < 0.5, responses["item15"])
    year = pf.analyze(responses[:1500].drop(columns="item1"))
    batch = pf.analyze(responses[1500:], baseline=year)
    widened = [(each.context.local_dependence**2).sum() for each in (year, batch)]
    assert widened[1] >= widened[0] > 0


def test_a_conditional_calibration_takes_new_items_too():
    data = pf.simulate(900, 20, seed=3)
    year = pf.analyze(data.responses[:500].iloc[:, 1:], calibrator="cml", primary="lz_star")
    items = pf.analyze(data.responses[500:], baseline=year).items
    error = items["b"] - data.items["b"]
    assert error["item1"] == pytest.approx(error.median(), abs=0.4)


def test_what_is_not_carried_over_is_named():
    responses, quick = pf.simulate(500, 20, seed=4).responses, {"model": "rasch", "robust": False}
    year = pf.analyze(
        responses[:300].iloc[:, 1:], answer_sources=responses[:1].iloc[:, 1:], **quick
    )
    lost = "held for 'answer_sources' is not carried over"
    assert lost in pf.analyze(responses[300:], baseline=year).summary()
    again = pf.analyze(responses[300:], baseline=year, answer_sources=responses[:1])
    assert lost not in again.summary() and "source_match" in again.primary


def test_a_baseline_of_a_binary_model_takes_an_item_with_part_marks(tmp_path):
    rng = np.random.default_rng(0)
    theta, steps = rng.normal(size=(900, 1)), np.array([-0.6, 0.8])
    right = rng.random((900, 20)) < expit(theta - np.linspace(-1.5, 1.5, 20))
    scores = pd.DataFrame(1 * right, columns=NAMES[:20])
    logits = np.cumsum(theta - [0, *steps], axis=1)
    essay = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    year = pf.analyze(scores[:400], **QUICK | {"model": "rasch"})
    new = scores.assign(essay=essay / 2)[400:]
    batch = pf.analyze(new, baseline=year, out=tmp_path, report=False)
    assert batch.items.at["essay", "model"] == "pcm"
    assert_allclose(batch.items.loc["essay", ["b1", "b2"]].astype(float), steps, atol=0.3)
    later = pf.analyze(new[:3], baseline=tmp_path)
    assert_allclose(later.persons["theta"], batch.persons["theta"][:3], atol=1e-6)
