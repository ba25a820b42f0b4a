"""From a survey export to cleaned data, and the reasons that the pages give."""

import csv
import re
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import personfit
from scipy.special import expit

import personfit as pf
from personfit.core import Chart, Table

EXPORT = Path(__file__).parents[1] / "examples" / "simulated-questionnaire.csv"
BESIDE = {"attention_checks": {"pick_four": 4}, "duration": "seconds"}


@pytest.fixture(scope="module")
def raw():
    return pd.read_csv(EXPORT, index_col="id")


@pytest.fixture(scope="module")
def result():
    return pf.analyze(EXPORT, **BESIDE)


def test_the_default_rule_asks_a_weak_flag_for_a_second_sign(raw, result):
    persons = result.persons
    strong = (persons["q_value"] <= 0.05).to_numpy()
    second = persons["flag"].to_numpy() & (raw["pick_four"] != 4).to_numpy()
    assert (second & ~strong).any() and (persons["flag"] & ~second & ~strong).any()
    assert list(persons["exclude"]) == list(strong | second)
    assert list(persons["exclude_reason"].str.contains("strong evidence")) == list(strong)
    assert list(persons["exclude_reason"].str.contains("failed a check")) == list(second)
    kept = result.cleaned().astype(int).set_index("id")
    pd.testing.assert_frame_equal(kept, raw[~(strong | second)])
    assert f"{(strong | second).sum()} of 600" in result.summary()
    page = result.report()
    for heading in ("Attention checks", "Durations", "Exclusions", "Who is excluded"):
        assert heading in page


def test_a_stated_rule_replaces_the_default(raw, result):
    data = raw.astype(float)
    data.iloc[0, 5:40], data.iloc[1], data.iloc[2, -1] = np.nan, np.nan, np.nan
    rules = ["duration<150 or answered < 20", "longest_run >= 12 AND failed_checks != 0"]
    stated = pf.analyze(data, baseline=result, exclude=rules, **BESIDE)
    runs = [max(len([*run]) for _, run in groupby(row)) for row in data.to_numpy()[:, :40]]
    failed = data["pick_four"].notna() & (data["pick_four"] != 4)
    expected = (data["seconds"] < 150) | (failed & (np.array(runs) >= 12))
    expected.iloc[:2] = True
    assert list(stated.persons["exclude"]) == list(expected)
    assert stated.persons["exclude_reason"].iloc[1] == "answered < 20"
    pd.testing.assert_frame_equal(stated.cleaned(), data[~expected])
    assert len(pf.analyze(data, baseline=result, exclude="none", **BESIDE).cleaned()) == 600


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("duration", "cannot read 'duration'"),
        ("flag & irv < 1", "cannot read"),
        ("seconds < 100", "names 'seconds', which this run lacks. It has flag, .* duration"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_refused(result, rule, message):
    with pytest.raises(pf.PersonFitError, match=message):
        pf.analyze(EXPORT, baseline=result, exclude=rule, **BESIDE)


def test_an_exam_excludes_nobody_without_a_rule(exam):
    options = {"items": exam.items, "primary": "lz_star", "statistics": []}
    with pytest.raises(pf.PersonFitError, match="taken as an exam") as caught:
        pf.analyze(exam.responses, clean=True, **options)
    with pytest.raises(pf.PersonFitError, match="Nobody is excluded from an exam"):
        pf.analyze(exam.responses, **options).cleaned()
    ruled = pf.analyze(exam.responses, **caught.value.fix.applied_to(options))
    assert len(ruled.cleaned()) == len(exam.responses) - ruled.n_surely_flagged


def test_a_check_that_was_not_shown_is_not_failed(raw, result):
    shown = np.arange(600) % 2 == 0
    data = raw.assign(pick_four=raw["pick_four"].where(shown), skip=["", "NA", "3"] * 200)
    checks = {"pick_four": 4, "skip": ""}
    persons = pf.analyze(data, baseline=result, attention_checks=checks, duration="seconds").persons
    failed = 1 * (shown & (raw["pick_four"] != 4)) + (data["skip"] == "3")
    assert list(persons["failed_checks"]) == list(failed)
    assert list(persons["blank_checks"]) == list(1 * ~shown)


def test_one_command_cleans_an_export_with_further_header_rows(tmp_path):
    header, *rows = csv.reader(EXPORT.read_text().splitlines())
    further = [[f"About {name}" for name in header], [f'{{"ImportId":"{n}"}}' for n in header]]
    with (tmp_path / "export.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *further, *rows])
    options = "--attention-checks", "pick_four=4", "--duration", "seconds", "--no-report"
    done = personfit(
        "analyze", tmp_path / "export.csv", *options, "--clean", "--out", tmp_path / "out"
    )
    assert done.returncode == 0, done.stderr
    excluded = pd.read_csv(tmp_path / "out" / "persons.csv")["exclude"]
    kept = [row for row, left_out in zip(rows, excluded, strict=True) if not left_out]
    assert 500 < len(kept) < 590
    cleaned = list(csv.reader((tmp_path / "out" / "cleaned.csv").read_text().splitlines()))
    assert cleaned == [header, *further, *kept]


def test_one_command_cleans_several_exports(raw, tmp_path):
    """The second has the same ids, and its columns in another order and letter case."""
    header, *rows = csv.reader(EXPORT.read_text().splitlines())
    further = [[f"About {name}" for name in header], [f'{{"ImportId":"{n}"}}' for n in header]]
    may, june = rows[:250], [[str(number), *row[1:]] for number, row in enumerate(rows[250:], 1)]
    turned = [[row[0], *row[:0:-1]] for row in ([*map(str.upper, header)], *further, *june)]
    for name, lines in {"may": [header, *further, *may], "june": turned}.items():
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    options = "--attention-checks", "pick_four=4", "--duration", "seconds", "--no-report"
    options += "--exclude", "duration < 200", "--clean", "--out", tmp_path / "out"
    done = personfit("analyze", tmp_path / "may.csv", tmp_path / "june.csv", *options)
    assert done.returncode == 0, done.stderr
    both = [*(["may", *row] for row in may), *(["june", *row] for row in june)]
    kept = [row for row, quick in zip(both, raw["seconds"] < 200, strict=True) if not quick]
    assert 300 < len(kept) < 590
    cleaned = list(csv.reader((tmp_path / "out" / "cleaned.csv").read_text().splitlines()))
    assert cleaned == [["sitting", *header], *(["may", *row] for row in further), *kept]


def test_several_tables_come_back_as_one(raw, result):
    rule = {"baseline": result, "exclude": "duration < 200", **BESIDE}
    waves = {"one": raw[:40], "two": raw[20:90].drop(columns="calm2")}
    expected = pd.concat(waves, names=["sitting"]).swaplevel().query("seconds >= 200")
    pd.testing.assert_frame_equal(pf.analyze(waves, **rule).cleaned(), expected)
    dated = [raw[:40].assign(wave=1), raw[20:90].assign(wave=2)]
    cleaned = pf.analyze(dated, sitting="wave", **rule).cleaned()
    pd.testing.assert_frame_equal(cleaned, pd.concat(dated).query("seconds >= 200"))


def test_a_file_and_a_table_keep_their_ids(raw, result, tmp_path):
    raw[:40].to_csv(tmp_path / "first.csv")
    both = pf.analyze(
        [tmp_path / "first.csv", raw[40:90]], baseline=result, exclude="none", **BESIDE
    )
    pd.testing.assert_frame_equal(both.cleaned().astype(int).set_index("id"), raw[:90])


def test_several_long_tables_lose_all_rows_of_the_excluded(exam):
    long = exam.responses[:60].rename_axis(index="id", columns="item").stack().rename("resp")
    long = long.reset_index().sample(frac=0.8, random_state=0)
    early = long["id"].isin(exam.responses.index[:25])
    least = int(long["id"].value_counts().median())
    options = {"items": exam.items, "primary": "lz_star", "exclude": f"answered < {least}"}
    cleaned = pf.analyze([long[early], long[~early]], **options).cleaned()
    both = pd.concat([long[early], long[~early]])
    expected = both[both.groupby("id")["resp"].transform("size") >= least]
    assert cleaned.to_numpy().tolist() == expected.to_numpy().tolist()


def predicted_from(answers, means, scales):
    """For a table of answers: each item's mean, moved by the person's other items of its scale."""
    predicted = {}
    for key in scales.values():
        sign = pd.Series({item.lstrip("-"): -1 if item[0] == "-" else 1 for item in key})
        off = (answers[sign.index] - means[sign.index]) * sign
        for item in sign.index:
            predicted[item] = means[item] + sign[item] * off.drop(columns=item).mean(axis=1)
    return pd.DataFrame(predicted)[answers.columns].clip(1, 5)


def signs_from(answers, means, scales, turn):
    """Every sign that a case can show, with a row for each row of `answers`."""
    predicted = predicted_from(answers, means, scales)
    far, rows = (answers - predicted).abs() > 4 / 3, answers.to_numpy()
    uses = np.sort([np.bincount(row, minlength=6) for row in rows])
    agreement = "Correlation with the predicted answers"
    signs = {
        "Longest run of one answer": [max(len([*run]) for _, run in groupby(row)) for row in rows],
        "Answers that repeat the one before": (answers.diff(axis=1) == 0).sum(axis=1),
        "Uses of the commonest answer": uses[:, -1],
        "Uses of the two commonest answers": uses[:, -2:].sum(axis=1),
        "Standard deviation of the answers": answers.std(axis=1),
        agreement: answers.corrwith(predicted, axis=1),
        "Correlation with the items' means": answers.corrwith(means, axis=1),
        "Answers far from the predicted ones": far.sum(axis=1),
        "Answers far from the predicted ones, from the turn on": far.iloc[:, turn:].sum(axis=1),
        f"{agreement}, before the turn": answers.iloc[:, :turn].corrwith(predicted, axis=1),
        f"{agreement}, from the turn on": answers.iloc[:, turn:].corrwith(predicted, axis=1),
    }
    return pd.DataFrame(signs, answers.index)


def attentive_peers(model, own, count):
    """From the manual's formula and the fitted parameters, at the posterior means of the traits."""

    def at_least(theta, style):
        middle = model.intercepts.mean(axis=0)
        steps = middle + np.exp(style) * (model.intercepts - middle)
        return expit(model.slopes * theta + steps)

    codes = np.where(model.given.answers[:, 0] == 1, own - 1, 5 - own)
    nodes, styles = np.linspace(-4, 4, 41), np.linspace(-1.2, 1.2, 13)
    above = at_least(nodes[:, None, None, None], styles[:, None, None])
    chances = -np.diff(above, axis=2, prepend=1, append=0)[:, :, codes, np.arange(40)]
    joint = chances.reshape(41, 13, 5, 8).prod(axis=3) * np.exp(-(nodes**2) / 2)[:, None, None]
    by_style = joint.sum(axis=0).prod(axis=1) * np.exp(-((styles / model.style_sd) ** 2) / 2)
    traits = np.average(np.tensordot(nodes, joint, 1) / joint.sum(axis=0), 0, by_style)
    rng = np.random.default_rng(1)
    reached = at_least(traits.repeat(8), rng.normal(0, model.style_sd, (count, 1, 1)))
    drawn = (rng.random((count, 1, 40)) < reached).sum(axis=1)
    return np.where(model.given.answers[:, 0] == 1, 1 + drawn, 5 - drawn)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # A constant row has no correlation.
@pytest.mark.parametrize(
    "pattern",
    ["too consistent", "runs", "random", "random from some point", "random now and then"],
)
def test_each_number_of_an_explanation_follows_from_the_raw_file(raw, result, pattern):
    answers = raw.drop(columns=["pick_four", "seconds"])
    person = result.persons.query("pattern == @pattern")["p_value"].idxmin()
    own, parts = answers.loc[int(person)], result.case(person).explanation
    words, (signs, *listed) = parts[0], [p.frame for p in parts if isinstance(p, Table)]
    numbers = [int(number) for number in re.findall(r"\b\d+\b", words)]
    predicted = predicted_from(answers, answers.mean(), result.scales).loc[int(person)]
    runs = [[*run] for _, run in groupby(range(40), own.to_numpy().__getitem__)]
    turn, marked = 20, (own - predicted).abs().to_numpy() > 4 / 3
    if pattern == "too consistent":
        marked = (own == own.mode()[0]).to_numpy()
        assert numbers == [marked.sum(), 40, own.mode()[0]]
    elif pattern == "runs":
        run = max(runs, key=len)
        marked = np.isin(range(40), [cell for run in runs if len(run) >= 4 for cell in run])
        assert numbers[:4] == [own.iloc[run[0]], len(run), run[0] + 1, run[-1] + 1]
        assert numbers[4:5] == ([marked.sum()] if marked.sum() > len(run) else [])
        assert f"from {own.index[run[0]]} (" in words and f"to {own.index[run[-1]]} (" in words
    elif pattern == "random from some point":
        turn = own.index.get_loc(re.search(r"about (\w+)", words)[1])
        marked = np.arange(40) >= turn
        assert numbers == [turn + 1, turn, 40 - turn]
    else:
        assert numbers == []
        far = pd.DataFrame(listed[0]).set_index("item")
        assert list(far.index) == list(own.index[marked])
        assert list(far["place"] - 1) == list(np.flatnonzero(marked))
        np.testing.assert_allclose(far[["answer", "predicted"]].T, [own[marked], predicted[marked]])

    (strip,) = (p.split(": ")[1] for p in parts if isinstance(p, str) and "brackets" in p)
    assert re.findall(r"\d", strip) == list(own.astype(str))
    assert " ".join(re.findall(r"\[(.*?)\]", strip)).split() == list(own[marked].astype(str))
    (chart,) = (part for part in parts if isinstance(part, Chart))
    assert list(chart.shapes[-1].x - 1) == list(np.flatnonzero(marked))

    peers = attentive_peers(result.context.attentive, own.to_numpy(), 1000)
    everybody = pd.DataFrame([own.to_numpy(), *peers], columns=own.index)
    expected = signs_from(everybody, answers.mean(), result.scales, turn)
    for label, here, median, usual in zip(*signs.values(), strict=True):
        assert float(here) == pytest.approx(expected.at[0, label], abs=0.0051)
        low, high = usual.split(" to ")
        for shown, share in ((low, 0.05), (median, 0.5), (high, 0.95)):
            # Both sets of peers are simulated, so the share below differs a little.
            values = expected[label][1:].dropna().round(2)
            error = 4 * np.sqrt(share * (1 - share) * (1 / 400 + 1 / 1000))
            assert (values < float(shown)).mean() - error <= share
            assert share <= (values <= float(shown)).mean() + error
    seconds = raw["seconds"]
    assert f"time is {seconds[int(person)]}, against a median of {seconds.median():g}" in str(parts)


def test_a_long_run_among_attentive_answers_is_named_and_placed(result):
    case = result.case(431)
    assert case.pattern == "runs"
    assert "3 is given 20 times in a row, from calm5 (place 5) to tidy8 (place 24)" in repr(case)


def test_the_turn_is_found_in_the_order_in_which_the_items_were_met():
    answers = pf.simulate(600, 80, model="grm", scales=4, seed=8).responses.to_numpy() + 1
    rng = np.random.default_rng(8)
    positions = rng.permuted(np.tile(np.arange(1, 81), (600, 1)), axis=1)
    answers[:20] = np.where(positions[:20] > 40, rng.integers(1, 6, (20, 80)), answers[:20])
    result = pf.analyze(answers, positions=positions, statistics=[])
    turned = result.persons[:20].query("pattern == 'random from some point'").index
    places = [
        int(re.search(r"place (\d+)", result.case(each).explanation[0])[1]) for each in turned
    ]
    assert len(places) >= 5 and abs(np.median(places) - 41) <= 5
