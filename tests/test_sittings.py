"""Several sittings: how they are read and ordered, the gains of retakers, and the trends."""

import numpy as np
import pandas as pd
import pytest
from commands import personfit
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit

import personfit as pf
from personfit.core import DataError, SettingsError

QUICK = {"model": "rasch", "robust": False, "statistics": []}
ITEMS = pd.DataFrame({"b": np.linspace(-2, 2, 60)}, [f"q{number}" for number in range(1, 61)])
KNOWN = {"items": ITEMS, "population": (0, 1), "statistics": []}


def answers(rng, theta, ids=None):
    scores = 1 * (rng.random((len(theta), 60)) < expit(theta[:, None] - ITEMS["b"].to_numpy()))
    return pd.DataFrame(
        scores, pd.Index(range(len(theta)) if ids is None else ids, name="id"), ITEMS.index
    )


def two_sittings(seed, persons=900, stand_ins=10, gain=0.4):
    """Those who failed sit again, so they regress to the mean. The first few send another."""
    rng = np.random.default_rng(seed)
    first = answers(rng, theta := rng.normal(size=persons))
    failed = np.flatnonzero(first.sum(axis=1) < 26)
    later = theta[failed] + rng.normal(gain, 0.3, len(failed))
    later[:stand_ins] += 2.5
    return first, answers(rng, later, failed)


def stacked(*parts, labels=("may", "june")):
    return pd.concat([part.assign(when=label) for part, label in zip(parts, labels, strict=True)])


@pytest.fixture(scope="module")
def retaken():
    first, second = two_sittings(1)
    return first, second, pf.analyze(stacked(first, second), sitting="when", **KNOWN)


def test_stand_ins_are_flagged_and_honest_retakers_are_not(retaken):
    first, second, result = retaken
    before, after = result.persons[:900], result.persons[900:]
    assert before[["gain", "p_gain"]].isna().all().all()
    assert_allclose(after["gain"], after["theta"] - before["theta"][second.index])
    assert after["previous_score"].tolist() == first.sum(axis=1)[second.index].tolist()
    assert (after["flagged_by"][:10] == "gain").sum() >= 9
    assert 0.01 < (after["p_gain"][10:] <= 0.05).mean() < 0.07
    assert "Repeated ids" not in result.summary()
    alone = pf.analyze(first, **KNOWN).persons
    assert_allclose(before["p_value"], alone["p_value"], atol=0.06)


def test_a_perfect_score_is_tested_at_a_retake_and_named_at_a_first_sitting():
    first, second = two_sittings(1)
    first.iloc[0], second.iloc[-1] = 1, 1
    persons = pf.analyze(stacked(first, second), sitting="when", **KNOWN).persons
    assert list(persons["status"].iloc[[0, -1]]) == ["all right", "ok"]
    assert persons["flag"].iloc[-1]


def test_a_large_usual_gain_flags_nobody_and_many_stand_ins_do_not_hide():
    for gain, stand_ins in ((1.5, 0), (0.4, 70)):
        parts = two_sittings(2, stand_ins=stand_ins, gain=gain)
        p_gain = pf.analyze(list(parts), primary="gain", **KNOWN).persons["p_gain"][900:]
        assert (p_gain[stand_ins:] <= 0.05).mean() < 0.07
        assert (p_gain[:stand_ins] <= 0.025).sum() >= 0.9 * stand_ins


def test_a_case_has_the_gain_beside_the_usual_one(retaken):
    first, second, result = retaken
    row = 900 + int(result.persons["p_gain"][900:].argmin())
    person = result.persons.index[row]
    page, scores = (
        result.case_report(person, row + 1),
        [p.loc[person].sum() for p in (first, second)],
    )
    assert f"went from {scores[0]} at the sitting may to {scores[1]}" in page
    assert "Usual range" in page


def test_a_baseline_keeps_the_usual_gain(retaken, tmp_path):
    first, second, result = retaken
    result.save(tmp_path, report=False)
    person = second.index[:1]
    pair = pf.analyze([first.loc[person], second.loc[person]], baseline=tmp_path, statistics=[])
    assert pair.persons["p_gain"].iloc[1] == pytest.approx(result.persons["p_gain"].iloc[900])
    assert "gain" not in pf.analyze(first[:5], baseline=tmp_path).persons


def test_rows_ids_and_absentees_change_nothing():
    first, second = two_sittings(3, persons=300)
    both = stacked(first, second, labels=("2026-05-02", "2026-06-02"))
    both["site"] = np.arange(len(both)) % 3
    absent = pd.DataFrame({"when": ["2026-01-01", "2026-05-20"]}, second.index[:2])
    shuffled = pd.concat([absent, both]).sample(frac=1, random_state=0).rename("p{}".format)
    plain, other = (
        pf.analyze(each.astype({"site": "Int64"}), sitting="when", by="site", **QUICK)
        for each in (both, shuffled)
    )
    rows = [plain.persons.rename("p{}".format), other.persons.query("answered > 0")]
    ordered = [each.sort_values(["id", "when"])[["p_gain", "p_value"]] for each in rows]
    assert_frame_equal(*ordered)
    assert_frame_equal(
        *(
            each.trends.sort_values(["kind", "name", "sitting"], ignore_index=True)
            for each in (plain, other)
        )
    )


@pytest.mark.parametrize(
    ("labels", "reversed_"),
    [
        (("spring", "autumn"), False),
        (("2026-10-01", "2026-09-30"), True),
        (("01/10/2026", "30/09/2026"), True),
        (("10/13/2025", "09/30/2026"), False),
        (("Jan 2027", "Dec 2026"), True),
        ((10, 9), True),
        (pd.to_datetime(["2026-02-01", "2026-01-01"]), True),
    ],
    ids=str,
)
def test_the_order_of_sittings(labels, reversed_):
    part = answers(np.random.default_rng(0), np.zeros(5))
    persons = pf.analyze(
        stacked(part, part, labels=labels), sitting="when", primary="gain", **KNOWN
    ).persons
    assert persons["gain"].notna().tolist() == [reversed_] * 5 + [not reversed_] * 5


@pytest.mark.parametrize(
    ("labels", "warned"),
    [
        (("april", "june", "may"), True),
        (("exam-feb-2026", "exam-jan-2026"), True),
        (("week10", "week2"), True),
        (("april", "may", "june"), False),
        (("november", "december", "january"), False),
        (("exam-dec-2025", "exam-jan-2026"), False),
        (("autumn", "spring"), False),
    ],
    ids=str,
)
def test_an_order_that_is_only_the_alphabets_is_named(labels, warned):
    part = answers(np.random.default_rng(0), np.zeros(5))
    result = pf.analyze(dict.fromkeys(labels, part), primary="gain", **KNOWN)
    assert ("order of the alphabet" in result.summary()) == warned


def test_a_retaker_is_found_under_another_spelling_of_the_id():
    rng = np.random.default_rng(0)
    first = answers(rng, np.zeros(5), ["007", "c7", "30", "ab", "AB"])
    second = answers(rng, np.zeros(5), ["7", "C7", "30.0", "AB", "3"])
    persons = pf.analyze([first, second], primary="gain", **KNOWN).persons[5:]
    assert_allclose(persons["previous_score"], [*first.sum(axis=1).iloc[[0, 1, 2, 4]], np.nan])


@pytest.mark.parametrize(("header", "retakers"), [(None, 0), ("id", 8)])
def test_row_numbers_in_files_make_nobody_a_retaker(tmp_path, header, retakers):
    rng, files = np.random.default_rng(0), [tmp_path / "may.csv", tmp_path / "june.csv"]
    for path in files:
        answers(rng, np.zeros(8), range(1, 9)).rename_axis(header).to_csv(path)
    assert pf.analyze(files, primary="gain", **KNOWN).persons["gain"].count() == retakers


def test_doubtful_sittings_are_named():
    part = answers(np.random.default_rng(0), np.zeros(6))

    def run(labels, ids=part.index):
        return pf.analyze(
            part.set_axis(ids).assign(when=labels), sitting="when", primary="gain", **KNOWN
        )

    with pytest.raises(DataError, match="day or with the month"):
        run(["01/02/2026", "02/01/2026"] * 3)
    with pytest.raises(DataError, match="'soon' is none"):
        run(["2026-01-02", "2026-02-02", "soon"] * 2)
    with pytest.raises(DataError, match="is blank"):
        run("")
    assert "this order is a guess" in run(["may", "june"] * 3).summary()
    twice = run(["may"] * 3 + ["june"] * 2 + [None], pd.Index([*"aabab", "b"], name="id"))
    assert twice.persons["gain"].notna().tolist() == [False] * 4 + [True, False]
    assert "Repeated ids within a sitting, each row analysed apart: 'a'" in twice.summary()
    assert "sitting is blank: 1" in twice.summary()


def test_a_long_file_is_read_like_a_wide_one(tmp_path):
    wide = stacked(*two_sittings(4, persons=60, stand_ins=1))
    wide.to_csv(tmp_path / "wide.csv")
    wide.reset_index().melt(["id", "when"], var_name="item", value_name="resp").to_csv(
        tmp_path / "long.csv", index=False
    )
    found = (
        pf.analyze(tmp_path / f"{name}.csv", sitting="when", primary="gain", **KNOWN)
        for name in ("wide", "long")
    )
    assert_frame_equal(*(each.persons for each in found), check_dtype=False, check_index_type=False)


def test_files_are_sittings_and_their_run_repeats(tmp_path):
    data = pf.simulate(240, 20, timed=True, choices=4, seed=5)
    ids = pd.Index([f"c{number % 200}" for number in range(240)], name="id")
    options, times = data.options.set_axis(ids), data.times.set_axis(ids).round(1)
    for name, rows in (("may", slice(120)), ("june", slice(120, 240))):
        options[rows].to_csv(tmp_path / f"{name}.csv")
        times[rows].to_csv(tmp_path / f"{name}-times.csv")
    data.key.to_csv(tmp_path / "key.csv")
    given = "--key", "key.csv", "--times", "may-times.csv,june-times.csv"
    done = personfit("analyze", "may.csv", "june.csv", *given, cwd=tmp_path)
    assert "in the order 'may', 'june'" in done.stdout, done.stderr
    one = options.assign(sitting=np.repeat(["may", "june"], 120))
    expected = pf.analyze(one, key=data.key, times=times, sitting="sitting").persons
    folder = tmp_path / "may-june-personfit"
    for persons in (pd.read_csv(folder / "persons.csv"), pf.run(folder / "run.json").persons):
        assert_allclose(persons[["p_gain", "p_value"]], expected[["p_gain", "p_value"]], rtol=1e-4)
    assert (folder / "trends.csv").exists()
    times[:120].mul(2).to_csv(tmp_path / "may-times.csv")
    with pytest.raises(DataError, match="csv has changed since"):
        pf.run(folder / "run.json")
    with pytest.raises(SettingsError, match="2 sittings, but 1 files for `times`"):
        pf.analyze([options[:120], options[120:]], key=data.key, times=[times[:120]])


def test_tables_from_python_are_not_recorded(tmp_path):
    parts = list(two_sittings(6, persons=60, stand_ins=0))
    result = pf.analyze(parts, out=tmp_path, primary="gain", **KNOWN)
    with pytest.raises(SettingsError, match="came from Python"):
        pf.run(tmp_path / "run.json")
    assert_frame_equal(pf.run(tmp_path / "run.json", parts).persons, result.persons)


def test_an_error_names_the_sitting_whose_table_is_at_fault():
    may = pf.simulate(40, 8, seed=1).responses
    with pytest.raises(pf.PersonFitError, match=r"^june: .*'room'"):
        pf.analyze({"may": may.assign(room="A"), "june": may}, by="room")


def test_files_without_ids_have_no_retakers(tmp_path):
    parts = two_sittings(7, persons=60)
    for name, part in zip("ab", parts, strict=True):
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    for given in (
        [tmp_path / "a.csv", tmp_path / "b.csv"],
        [p.reset_index(drop=True) for p in parts],
    ):
        assert pf.analyze(given, **KNOWN).persons["gain"].isna().all()


def test_each_file_keeps_the_order_of_its_items():
    first, second = two_sittings(8, persons=100)
    backward = second.iloc[:, ::-1]
    options = KNOWN | {"statistics": "cusum", "primary": "none"}
    together = pf.analyze([first, backward], **options).persons["cusum"][100:]
    assert_allclose(together, pf.analyze(backward, **options).persons["cusum"])


def test_files_with_no_common_item_are_named():
    first, second = two_sittings(8, persons=100)
    result = pf.analyze([first.iloc[:, ::2], second.iloc[:, 1::2]], primary="gain", **KNOWN)
    assert "No item of 'sitting 1', 'sitting 2' is in another sitting" in result.summary()


def a_year(seed, leak=False, persons=1200):
    """Six months in eight centres. Centre 7 is always weak on some items, and month 2 is able."""
    rng, month = np.random.default_rng(seed), np.arange(persons) * 6 // persons + 1
    centre = rng.integers(0, 8, persons)
    scores = answers(rng, rng.normal(size=persons) + 0.5 * (month == 2))
    luck = rng.random(scores.shape)
    scores = scores.mask((centre == 7)[:, None] & (np.arange(60) % 5 == 0) & (luck < 0.5), 0)
    if leak:
        knows = (centre < 2) & (month >= 4)
        scores = scores.mask(
            knows[:, None] & (np.arange(60) % 2 == 1) & (np.arange(60) > 30) & (luck < 0.8), 1
        )
    return scores.assign(month=month, centre=centre)


def began(result, kind):
    rows = result.trends[(result.trends["kind"] == kind) & result.trends["changed"]]
    return rows.groupby("name")["began"].first().to_dict()


def test_a_leak_is_named_with_its_centres_items_and_month():
    result = pf.analyze(a_year(1, leak=True), sitting="month", by="centre", **KNOWN)
    assert began(result, "site") == {"0": "4", "1": "4"}
    leaked, items = set(ITEMS.index[31::2]), began(result, "item")
    assert len(items.keys() & leaked) >= 13 and len(items.keys() - leaked) <= 2
    assert result.item_analysis.loc[list(items.keys() & leaked), "suspect"].all()
    assert "Sites that have changed" in result.report()


def test_what_a_centre_or_a_month_has_by_itself_is_no_change():
    found = [
        pf.analyze(a_year(seed), sitting="month", by="centre", primary="lz_star", **KNOWN)
        .trends["changed"]
        .any()
        for seed in range(8)
    ]
    assert sum(found) <= 1


def test_an_item_that_changes_everywhere_names_no_centre():
    year, rng = a_year(2, persons=2400), np.random.default_rng(0)
    year["q20"] = year["q20"].mask((year["month"] >= 3) & (rng.random(2400) < 0.5), 0)
    seconds = pd.DataFrame(rng.lognormal(4, 0.4, (2400, 60)), year.index, ITEMS.index)
    seconds.loc[year["month"] >= 5, "q40"] /= 2
    result = pf.analyze(
        year, sitting="month", by="centre", times=seconds, primary="lz_star", **KNOWN
    )
    assert (began(result, "item"), began(result, "site")) == ({"q20": "3", "q40": "5"}, {})
    items = result.trends.set_index(["name", "sitting"]).sort_index()
    assert (items.at[("q20", "3"), "change"], items.at[("q40", "5"), "change"]) == (
        "harder",
        "quicker",
    )
    assert_allclose(
        items.loc["q40", "seconds"], np.exp(np.log(seconds["q40"]).groupby(year["month"]).mean())
    )
    assert_allclose(items.loc["q20", "mean_score"], year.groupby("month")["q20"].mean())
    assert_allclose(items.loc["q30", "difficulty"], ITEMS.at["q30", "b"], atol=0.3)
    assert (items.loc["q20", "difficulty"][2:] > ITEMS.at["q20", "b"] + 1).all()


def test_each_site_has_its_score_and_pass_rate_in_each_month():
    year = a_year(3, persons=600)
    year["month"] = pd.date_range("2026-01-01", "2026-03-31", 600).strftime("%Y-%m-%d")
    trends = pf.analyze(
        year, sitting="month", by="centre", cut_score=30, primary="lz_star", **KNOWN
    ).trends
    sites = trends[trends["kind"] == "site"].set_index(["name", "sitting"]).sort_index()
    totals, cells = year[ITEMS.index].sum(axis=1), [year["centre"], year["month"].str[:7]]
    assert_allclose(sites["mean_score"], totals.groupby(cells).mean())
    assert_allclose(sites["pass_rate"], (totals >= 30).groupby(cells).mean())


def test_waves_of_a_questionnaire_have_trends_but_no_gain():
    ratings = pf.simulate(300, 12, model="grm", scales=2, seed=1).responses + 1
    result = pf.analyze([ratings[:200], ratings[100:]], primary="lz_star")
    assert "gain" not in result.persons
    assert result.trends.query("kind == 'all'")["persons"].tolist() == [200, 200]
    assert "Sittings" in result.report()
