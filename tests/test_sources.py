"""The match with outside answers, its tables, and the generator of followers."""

import hashlib
import json
from pathlib import Path

import honest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import personfit as pf


def exam(persons=500, share=0.1, seed=1, following=None, **options):
    """The same seed gives the same items and sources."""
    generator = {"name": "following", "runs": 2} | (following or {})
    shape = {"items": 40, "model": "2pl", "choices": 4} | options
    return pf.simulate(persons, generators=generator, share=share, seed=seed, **shape)


def analysed(data, answers=None, **options):
    given = {"key": data.key, "answer_sources": data.answer_sources, "statistics": []} | options
    if answers is None:
        answers = data.responses if data.options is None else data.options
    return pf.analyze(answers, **given)


def rates(result, data, level=0.05):
    """Of the followers, and of the honest."""
    low = result.persons["p_source_match"] <= level
    follows = data.persons["aberrant"].loc[low.index]
    return low[follows].mean(), low[~follows].mean()


@pytest.fixture(scope="module")
def data():
    return exam()


@pytest.fixture(scope="module")
def result(data):
    return analysed(data)


def test_followers_are_flagged_and_the_honest_are_not(data, result):
    caught, false = rates(result, data)
    assert caught > 0.9 and false <= 0.05
    assert "source_match" in result.primary
    assert result.persons["flag"][data.persons["aberrant"]].mean() > 0.9


@pytest.mark.parametrize(
    "shape",
    [
        {"choices": None},
        {"missing": 0.2},
        {"model": "gpcm", "choices": None, "items": 25},
        {"scales": 2},
    ],
    ids=["scores", "omissions", "part marks", "sections"],
)
def test_on_other_exams(shape):
    data = exam(following={"share": 0.8}, **shape)
    options = {"scales": data.scales} if "scales" in shape else {}
    caught, false = rates(analysed(data, kind="exam", **options), data)
    assert caught > 0.85 and false <= 0.06


def test_omissions_that_count_as_wrong_are_no_match():
    data = exam(share=0, persons=1000)
    blank = np.random.default_rng(0).random(data.options.shape) < np.linspace(0, 0.6, 40)
    result = analysed(data, data.options.mask(blank), omits="wrong")
    assert rates(result, data)[1] <= 0.05


def test_a_quarter_who_copy_throughout_neither_hide_nor_bend_the_items():
    data = exam(800, 0.25, following={"share": 1})
    result = analysed(data, model="2pl")
    caught, false = rates(result, data, 0.001)
    assert caught > 0.95 and false < 0.005
    assert (result.items["b"] - data.items["b"]).abs().median() < 0.2


def test_the_closest_source_is_the_one_that_was_used(data):
    others = exam(seed=2).answer_sources.set_axis(["other 1", "other 2"])
    sources = pd.concat([others, data.answer_sources[:1]])
    result = analysed(data, answer_sources=sources)
    closest = result.persons["closest_source"][data.persons["aberrant"]]
    assert (closest == "source 1").mean() > 0.9
    assert result.tables()["sources"]["wrong"].tolist() == (
        (sources != data.key.to_numpy()).sum(axis=1).tolist()
    )


def test_a_favourite_letter_is_no_match():
    data, rng = exam(share=0), np.random.default_rng(0)
    answers, source = data.options.copy(), data.answer_sources[:1].copy()
    answers.iloc[:20] = answers.iloc[:20].mask(rng.random((20, 40)) < 0.8, "D")
    source = source.mask(rng.random(source.shape) < 0.7, "D")
    p_value = analysed(data, answers, answer_sources=source).persons["p_source_match"]
    assert p_value.iloc[:20].min() > 0.001 and p_value.iloc[:20].median() > 0.2


def test_a_flawless_source_gets_nobody_set_aside_for_knowing_the_hard_items():
    items = pf.simulate(1, 80, model="2pl", seed=0).items
    answers = honest.hard_items_apart(np.random.default_rng(0), 1500, items)
    result = pf.analyze(answers, answer_sources=np.ones(80), statistics=[])
    assert not result.fitted.run.batch.set_aside
    assert any("fewer than 3 mistakes" in each.message for each in result.findings)


def test_one_common_match_is_no_evidence():
    data = exam(share=0)
    item = data.answer_sources.columns[data.answer_sources.iloc[0] != data.key][0]
    source = data.answer_sources.loc[["source 1"], [item]]
    assert (data.options[item] == source.iloc[0, 0]).mean() > 0.1
    assert analysed(data, answer_sources=source).persons["p_source_match"].min() > 0.01


def test_those_who_answered_none_of_its_items_are_not_tested_for_it():
    data = exam(share=0)
    answers = data.options.copy()
    answers.iloc[:3, :20] = None
    persons = analysed(data, answers, answer_sources=data.answer_sources.iloc[:, :20]).persons
    assert persons[["p_source_match", "closest_source"]].iloc[:3].isna().all(axis=None)
    assert persons["p_value"].iloc[:3].notna().all()


def test_absentees_names_and_the_order_of_rows_change_nothing(data, result):
    def renamed(table):
        return table.rename(columns=lambda name: f"q{99 - int(name[4:])}")

    shuffled = data.options.reindex([0, *data.options.index]).sample(frac=1, random_state=0)
    other = pf.analyze(
        renamed(shuffled),
        key=renamed(data.key.to_frame().T).iloc[0],
        answer_sources=renamed(data.answer_sources).iloc[::-1, ::-1],
        statistics=[],
    ).persons.loc[data.options.index]
    assert_allclose(other["p_source_match"], result.persons["p_source_match"], rtol=1e-6)
    assert other["flag"].tolist() == result.persons["flag"].tolist()


def test_a_case_counts_the_shared_mistakes(data, result):
    person = result.persons["p_source_match"].idxmin()
    source = data.answer_sources.loc[result.persons.loc[person, "closest_source"]]
    wrong, same = source != data.key, source == data.options.loc[person]
    said = repr(result.case(person))
    assert f"on {same.sum()} of the 40 items" in said
    assert f"wrong on {wrong.sum()} of those" in said
    assert f"the same wrong answer on {(same & wrong).sum()}," in said
    assert "same, and wrong" in result.case_report(person)


def test_a_batch_inherits_its_baselines_sources(data, result, tmp_path):
    result.save(tmp_path)
    batch = pf.analyze(data.options[:5], key=data.key, baseline=tmp_path).persons
    assert_allclose(batch["p_source_match"], result.persons["p_source_match"][:5], rtol=1e-6)


@pytest.mark.parametrize("earlier", [None, "others"])
def test_a_batch_of_followers_takes_new_sources_against_any_baseline(earlier, tmp_path):
    sources = earlier and exam(seed=2).answer_sources
    analysed(exam(share=0), answer_sources=sources).save(tmp_path)
    data = exam(40, 0.75)
    answers = data.options.rename(columns=str.upper).iloc[:, :-2]
    batch = analysed(data, answers, key=data.key[:-2].rename(str.upper), baseline=tmp_path)
    assert rates(batch, data)[0] > 0.85
    assert not any("no norms" in each.message for each in batch.findings)


def test_a_group_that_resembles_a_source_is_allowed_for():
    data = exam(1000, 0.15, following={"share": 0.15})
    group = np.where(data.persons["aberrant"], "abroad", "home")
    assert rates(analysed(data), data)[0] > 0.2
    assert rates(analysed(data, groups=group), data)[0] < 0.1


@pytest.mark.parametrize("as_file", [True, False])
def test_a_run_is_repeated_from_its_record(data, result, as_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.options.to_csv("exam.csv")
    data.answer_sources.to_csv(path := Path("runs.csv"))
    sources = path if as_file else data.answer_sources
    analysed(data, "exam.csv", answer_sources=sources, out="out", report=False)
    again = pf.run("out/run.json").persons
    assert_allclose(again["p_source_match"], result.persons["p_source_match"])
    assert again["closest_source"].tolist() == result.persons["closest_source"].tolist()
    if as_file:
        hashes = json.loads(Path("out/run.json").read_text())["inputs"]
        assert hashes["../runs.csv"] == hashlib.sha256(path.read_bytes()).hexdigest()
        data.answer_sources[:1].to_csv(path)
        with pytest.raises(pf.PersonFitError, match=r"runs\.csv"):
            pf.run("out/run.json")


def test_a_source_may_be_laid_out_like_a_key(tmp_path):
    data = exam(100, 0)
    stolen = data.answer_sources.iloc[0]
    stolen.rename_axis("item").to_csv(tmp_path / "stolen.csv")
    stolen.to_csv(tmp_path / "bare.csv", header=False)
    forms = data.answer_sources[:1], stolen, dict(stolen), list(stolen), *tmp_path.iterdir()
    first, *others = (analysed(data, answer_sources=each, robust=False) for each in forms)
    for other in others:
        assert_allclose(other.persons["p_source_match"], first.persons["p_source_match"])


def test_a_source_may_cover_a_whole_bank():
    bank = pf.simulate(200, 30, choices=4, seed=2)
    form, source = bank.options.iloc[:, :24], bank.options.iloc[:1].set_axis(["bot"])
    given = {"key": bank.key[form.columns], "model": "rasch", "primary": "source_match"}
    whole, own = (
        pf.analyze(form, answer_sources=each, **given).persons["p_value"]
        for each in (source, source[form.columns])
    )
    assert whole.equals(own)


def test_rows_are_named_by_as_many_columns_as_tell_them_apart():
    data = exam(100, 0)
    table = pd.concat([data.answer_sources] * 2, ignore_index=True)
    table.insert(0, "model", ["x", "x", "y", "y"])
    assert list(analysed(data, answer_sources=table).tables()["sources"].index)[1:3] == [
        "x 2",
        "y 1",
    ]
    table.insert(1, "run", [7, 8, 7, 8])
    for given in (table, table.iloc[[0, 1, 2, 3]], table.set_index(["model", "run"])):
        assert list(analysed(data, answer_sources=given).tables()["sources"].index)[1] == "x 8"


def test_many_followers_are_not_taken_for_another_version():
    data = exam(3000, 0.15, following={"wrong": 0.5})
    with pytest.raises(pf.PersonFitError, match="give `answer_sources`"):
        analysed(data, answer_sources=None)
    assert not any("versions" in each.message for each in analysed(data).findings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer_sources": "nowhere.csv"}, "no file 'nowhere.csv'"),
        ({"answer_sources": pd.DataFrame({"q1": ["A"]})}, "None of its columns is an item"),
        ({"answer_sources": pd.DataFrame({"itme1": ["A"], "item2": ["B"]})}, "no item 'itme1'"),
        ({"answer_sources": ["A", "B"]}, "each of the 40 items"),
        ({"answer_sources": pd.DataFrame()}, "no patterns"),
        ({"answer_sources": 3}, "no file or table"),
        ({"answer_sources": {"item1": "A"}, "drop": "item1"}, "the model leaves out"),
        ({"answer_sources": None, "primary": "source_match"}, "needs `answer_sources`"),
        ({"kind": "questionnaire"}, "is for exams"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(pf.PersonFitError, match=message):
        analysed(exam(100, 0), **options)


def test_the_generator_follows_a_source_as_described():
    data = exam(200, 1, following={"runs": 1, "covers": 0.5, "wrong": 0.25, "share": 0.9})
    source = data.answer_sources.iloc[0].dropna()
    assert (len(source), (source != data.key[source.index]).sum()) == (20, 5)
    assert (data.options[source.index] == source.to_numpy()).sum(axis=1).min() == 18
    assert ((data.options == data.key.to_numpy()) == data.responses).all(axis=None)


def test_studies_plant_followers(data):
    shared = {"generators": "following", "statistics": ["source_match", "u3"], "workers": 1}
    clean = exam(300, 0)
    own = {"responses": clean.options, "key": clean.key, "answer_sources": clean.answer_sources}
    for options in ({"persons": 300, "choices": 4}, own):
        areas = pf.study(**shared, **options).overview["auc"]
        assert areas["source_match"] > max(0.97, areas["u3"])
