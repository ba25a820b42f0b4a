"""The search for leaks of any size, and what it must not take for one."""

import numpy as np
import pandas as pd
import pytest
from leaks import honest_exam, leaked_exam
from numpy.testing import assert_allclose

import personfit as pf

QUICK = {"statistics": [], "report": False}


def licensure(shared):
    folder = shared / "reference" / "licensure"
    names = "options.csv.gz", "key.csv", "times.csv.gz", "persons.csv"
    options, key, times, persons = (pd.read_csv(folder / name, index_col=0) for name in names)
    return options, key["key"], times, persons["country"]


@pytest.mark.parametrize(
    ("share", "n_known", "timed", "power"),
    [(0.02, 18, True, 0.75), (0.35, 9, True, 0.75), (0.1, 18, False, 0.6), (0.35, 18, False, 0.6)],
)
def test_a_leak_is_found_whatever_its_size(share, n_known, timed, power):
    given, count, known = leaked_exam(share, n_known, timed, seed=11)
    result = pf.analyze(**given, **QUICK)
    p_value = result.persons["p_value"]
    assert (p_value[:count] <= 0.01).mean() >= power
    assert (p_value[count:] <= 0.05).mean() <= 0.065
    assert len(set(result.suspect_items.index) ^ set(known)) <= 2
    assert result.set_aside == pytest.approx(share, rel=0.25)


def test_the_test_holds_at_every_ability():
    given, count, _ = leaked_exam(0.2, 18, False, seed=12, persons=6000)
    honest = pf.analyze(**given, **QUICK).persons[count:]
    rates = (honest["p_leak"] <= 0.05).groupby(pd.qcut(honest["score"], 5), observed=True).mean()
    assert rates.max() <= 0.075


def test_on_scores_alone_the_test_joins_only_where_there_is_a_leak(exam):
    assert pf.analyze(exam.responses, **QUICK).primary == ("omnibus",)
    given = leaked_exam(0.2, 18, False, seed=13, persons=800)[0]
    assert pf.analyze(**given, **QUICK).primary == ("omnibus", "leak")
    assert pf.analyze(**given, robust=False, **QUICK).primary == ("omnibus",)


@pytest.mark.parametrize(
    ("kind", "seed", "pattern"),
    [("cheating", 75, "hard items right"), ("creative", 1081, "easy items wrong")],
)
def test_a_class_that_has_flattened_its_two_items_joins_the_omnibus(kind, seed, pattern, tmp_path):
    shape = {"model": "3pl", "difficulties": "normal", "generators": kind, "share": 0.25}
    data = pf.simulate(1000, 30, seed=seed, **shape)
    result = pf.analyze(data.responses, out=tmp_path, **QUICK)
    theirs, honest = (result.persons[data.persons["aberrant"] == each] for each in (True, False))
    assert theirs["flag"].mean() >= 0.9
    assert honest["flag"].mean() <= 0.065
    assert set(theirs["pattern"].dropna()) <= {pattern, "unusual answers as a whole", ""}
    assert list(result.primary) == ["omnibus"]
    items = data.items.index[data.items["b"] * (1 if kind == "cheating" else -1) >= 1.5]
    assert any(each.urgent and set(each.items) == set(items) for each in result.findings)
    assert set(result.suspect_items.index) == set(items if kind == "cheating" else ())
    again = pf.analyze(data.responses[:20], baseline=tmp_path, **QUICK).persons
    assert_allclose(again["p_value"], result.persons["p_value"][:20])


def test_a_robust_calibration_is_not_bent_by_a_leak():
    given, count, known = leaked_exam(0.3, 18, False, seed=14)
    x = given["responses"]
    clean, plain = (pf.calibrate(each, model="2pl").items["b"] for each in (x[count:], x))
    robust = pf.calibrate(x, model="2pl", robust=True)
    assert robust.set_aside == pytest.approx(0.3, abs=0.04)
    assert (robust.items["b"] - clean)[known].abs().median() < 0.1
    assert (plain - clean)[known].abs().median() > 0.5


@pytest.mark.parametrize(
    ("kind", "timed", "seed"),
    [
        ("strong passages", False, 0),
        ("unrelated halves", False, 2),
        ("unrelated halves", False, 101),
        ("unrelated halves", False, 105),
        ("unrelated halves", False, 115),
        ("a taught topic", True, 0),
        ("hurried at the end", True, 1),
    ],
)
def test_honest_variation_is_no_leak(kind, timed, seed):
    result = pf.analyze(**honest_exam(kind, timed, seed), **QUICK)
    assert result.suspect_items.empty
    assert "leaks" not in result.context.set_aside


@pytest.mark.parametrize(("model", "correlation"), [("rasch", 0.3), ("2pl", 0)])
def test_a_section_that_nobody_named_is_no_leak(model, correlation):
    data = pf.simulate(2000, 40, model=model, scales=2, scale_correlation=correlation, seed=2)
    result = pf.analyze(data.responses, **QUICK)
    assert result.behaviours.empty
    assert result.persons["flag"].mean() <= 0.055


def test_a_leak_of_ordered_items_with_omissions_and_absentees():
    leak = {"name": "preknowledge", "theta": [-1.5, 0.5]}
    data = pf.simulate(900, 32, model="gpcm", generators=leak, share=0.2, missing=0.05, seed=15)
    x = data.responses
    result = pf.analyze(x, kind="exam", **QUICK)
    assert set(result.suspect_items.index) == set(x.columns[3::4])
    assert result.persons["flag"][data.persons["aberrant"]].mean() > 0.8
    with_absent = x.reindex([*x.index[::-1], 9001, 9002])
    again = pf.analyze(with_absent, kind="exam", **QUICK).persons.loc[x.index]
    assert_allclose(again["p_value"], result.persons["p_value"], rtol=1e-6)


@pytest.mark.parametrize("timed", [False, True])
def test_a_leak_after_the_baseline_is_found_in_the_batch(timed, tmp_path):
    given, count, known = leaked_exam(0.03, 18, timed, seed=16)
    pf.analyze(**{k: v[500:] for k, v in given.items()}, out=tmp_path, **QUICK)
    batch = pf.analyze(**{k: v[:500] for k, v in given.items()}, baseline=tmp_path)
    assert batch.persons["flag"][:count].mean() > 0.75
    assert batch.persons["flag"][count:].mean() < 0.08
    assert len(set(batch.suspect_items.index) ^ set(known)) <= 2
    assert "may have leaked" in batch.summary()
    assert "no norms" not in batch.summary()


def test_a_baseline_remembers_its_leak(tmp_path):
    x = leaked_exam(0.2, 18, False, seed=17, persons=800)[0]["responses"]
    whole = pf.analyze(x, out=tmp_path, **QUICK).persons
    few = pf.analyze(x[:5], baseline=tmp_path).persons
    assert_allclose(few["p_leak"], whole["p_leak"][:5], rtol=1e-6)


def test_even_pacing_is_no_leak(shared):
    options, key, times, _ = licensure(shared)
    times, even = times.astype(float), options.index[100:1600:100]
    times.loc[even] = np.repeat(times.loc[even].mean(axis=1).to_numpy()[:, None], 170, axis=1)
    persons = pf.analyze(options, key=key, times=times, **QUICK).persons
    assert (persons.loc[even, "p_leak"] <= 0.05).sum() <= 3


def test_the_licensure_exam_without_groups(shared):
    options, key, times, country = licensure(shared)
    result = pf.analyze(options, key=key, times=times, **QUICK)
    persons = result.persons
    assert "leaks" not in result.context.set_aside
    assert persons["flag"][country == "India"].mean() < 0.18
    # These two have nearly all of the named items right, whichever fold they fall in.
    assert (persons.loc[["c0646", "c0706"], "p_leak"] < 0.01).all()
