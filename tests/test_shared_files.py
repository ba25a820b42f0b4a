"""The shared files that were once misread: each ends at the result of its clean twin."""

import shlex

import pandas as pd
import pytest
from following import assert_same_persons, follow, mended, run
from numpy.testing import assert_array_equal

import personfit as pf

WORDS = {"Never": 1, "Rarely": 2, "Sometimes": 3, "Often": 4, "Always": 5}
# These twins have ranks, while `score` is in the exam's own marks.
PART_MARKS = ("half-points.csv", "quiz-scaled-marks.csv")
# Each command, and what the first answer to it must say.
CASES = {
    "answer-score-pairs.csv": "",
    "bracket-names.csv": "'lastpage'",
    "bracket-names.csv --item-columns G1[SQ*]": "'lastpage'",
    "control-file.txt": "",
    "control-key.txt": "",
    "control-key.txt --response-positions 6-17 --key BDCBBDCDAABD --omits wrong": "",
    "digit-options.csv": "--key",
    "first-row-blank.csv": "",
    "half-points.csv": "",
    "id-after-answers.txt": "",
    "id-joined.txt": "--response-positions 4-15",
    "id-joined.txt --carry item3": "--response-positions 4-15",
    "items-in-rows.csv": "rows and columns swapped",
    "json-lines.jsonlines": "",
    "long-numbered.csv": "",
    "long-waves.csv --by wave": "'wave'",
    "long-with-score.csv": "'response'",
    "mixed-tabs.txt": "",
    "pattern-counts.csv": "'Freq'",
    "quiz-average-row.csv": "Overall average",
    "quiz-scaled-marks.csv": "",
    "scanner-four-columns.csv": '--item-columns "Points*"',
    "score-out-of.csv": "",
    "score-out-of.csv --item-columns *[Score]": "",
    "short-absent-rows.csv --item-columns *pts* --id-column SID": "",
    "survey-one-header.csv": '--item-columns "Q1_*"',
    "three-header-rows.csv": "--item-columns",
    "total-row.csv": "'Total'",
    "two-digit-codes.csv": "2x is 2, 1x is 1, and 7x is 0",
    "worded-ratings.csv": "--recode",
    "zero-for-skip.csv": "--missing 0",
}


@pytest.fixture
def folder(shared):
    return shared / "cases" / "files"


@pytest.mark.parametrize("command", CASES)
def test_the_advice_ends_at_the_clean_twin(folder, tmp_path, command):
    name, *arguments = shlex.split(command)
    if name == "id-joined.txt":
        assert CASES[command] in run(folder / name, tmp_path / "out", arguments)[1]
        arguments = []
    key = "2432243411" if name.startswith("digit") else None
    persons, said = follow(folder / name, tmp_path / "out", arguments, key, WORDS)
    twin, _ = run((folder / name).with_suffix(".clean.csv"), tmp_path / "twin", [])
    assert CASES[command] in " ".join(said[0].split())
    if name in PART_MARKS:
        twin["score"] = pd.read_csv(folder / name, index_col=0).sum(axis=1).to_numpy()
    assert_same_persons(persons, twin)
    assert list(persons["id"]) == list(twin["id"])


def test_cases_without_a_twin(folder, tmp_path):
    persons, said = follow(folder / "code2-not-reached.csv", tmp_path / "a")
    assert "--missing 2" in said[0]
    assert (persons["answered"] < 40).sum() == 15
    _, message = run(folder / "error-cell.xlsx", tmp_path / "b", [])
    assert "Column 'q1' has '#DIV/0!' in data row 1" in message
    _, summary = run(folder / "two-versions.csv", tmp_path / "c", ["--by", "Key Version"])
    assert "item difficulties differ" in summary


EXPORTS = {
    "answer-and-key-columns": {},
    "game-log": {"times": "Answer Time (seconds)"},
    "imputed-ratings": {},
    "key-row-numbers": {"key": "key.csv"},
    "log-times": {"times": "log_RT_*"},
    "long-y-with-times": {"times": "RT"},
    "negative-times-differ": {"times": "times.csv"},
    "page-times-taken-for-items": {"item_columns": "QU*", "times": "TIME0*"},
    "right-is-ten": {},
}


@pytest.mark.parametrize("case", EXPORTS)
def test_the_fixes_for_an_export_end_at_its_twin(shared, monkeypatch, case):
    monkeypatch.chdir(shared / "cases" / "exports" / case)
    result, _ = mended("data.csv", **EXPORTS[case])
    twin = pd.read_csv("clean.csv", index_col=0)
    assert_array_equal(result.data.dataset.responses.dense(), twin.fillna(-1))


@pytest.mark.parametrize(
    ("name", "items", "message"),
    [
        ("T25.csv", "tamg-3PL-T_irt.items.csv", "no lower asymptote"),
        ("B.csv", "tam-2PL-B_xsi.items.csv", "leaves out any slopes"),
        ("P.csv", "tam-2PLnom-P_irt.items.csv", "nominal slopes"),
        ("B.csv", "ltm-raschF-B_coef.items.csv", "IRT.param"),
        ("P.csv", "mirt-seq-P_m2v.items.csv", "'sequential'"),
        ("code6_1000_50.csv", None, "used often by a few persons"),
        ("versions5pct.csv", None, "versions of the test pooled"),
    ],
)
def test_files_of_other_programs_that_must_stop(shared, monkeypatch, name, items, message):
    monkeypatch.chdir(shared / "cases" / "programs")
    with pytest.raises(pf.PersonFitError, match=message):
        pf.analyze(name, items=items, scaling=1, statistics="u3", primary="none")
