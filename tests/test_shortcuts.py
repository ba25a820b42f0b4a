"""The quick ways to read, adjust and write give what the plain ways give."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from personfit.core import marked, q_values
from personfit.registry import registry


@pytest.mark.parametrize("count", [1, 2, 50, 200_000])
def test_q_values_with_ties_blanks_and_neighbouring_numbers(count):
    rng = np.random.default_rng(count)
    p = rng.random(count) ** 3
    p[1::3] = np.round(p[1::3], 2)
    p[2::7] = np.nextafter(p[1::7][: len(p[2::7])], 0.5)
    p[5::11] = np.nan
    expected = np.full(count, np.nan)
    expected[~np.isnan(p)] = false_discovery_control(p[~np.isnan(p)])
    np.testing.assert_allclose(q_values(p), expected, rtol=1e-14)


def test_q_values_of_nobody():
    assert np.isnan(q_values(np.full(3, np.nan))).all()
    assert q_values(np.zeros(0)).shape == (0,)


@pytest.mark.parametrize(
    "cells", [["1", "0"], ["", "B", " ", "0"], ["1", "", "10"], ["é", "1"], [""]]
)
def test_cells_of_a_csv_file_keep_their_spelling(cells, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(cells, (300_000, 2)), columns=["q1", "q2"])
    frame.rename_axis("id").to_csv(tmp_path / "x.csv")
    tables = list(registry.create("formats", "csv").read(tmp_path / "x.csv"))
    assert len(tables) > 1
    assert [cell for table in tables for cell in table["q2"].to_pylist()] == frame["q2"].tolist()


def test_joined_csv_parts_have_one_header_though_it_has_a_line_break(tmp_path):
    frame = pd.DataFrame({'a "b"\nc': ["x\ny", "z", "w"], "n": [1, 2, 3]})
    plugin, parts = registry.create("formats", "csv"), [tmp_path / "1", tmp_path / "2"]
    plugin.write([frame[:1]], parts[0])
    plugin.write([frame[1:]], parts[1])
    plugin.join(parts, tmp_path / "all.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "all.csv"), frame)


def test_each_kind_of_cell_in_a_workbook(tmp_path):
    columns = {
        "=number": [1.5, np.nan, -np.inf],
        "whole": pd.array([1, None, 3], "Int64"),
        "passed": pd.array([True, None, False], "boolean"),
        "text": pd.array(["=1+1", "", None], "string"),
        "site": pd.Categorical(["a", None, "007"]),
        "mixed": [np.float32(2), pd.NaT, pd.Timestamp("2020-01-02")],
    }
    registry.create("formats", "excel").write([pd.DataFrame(columns)], tmp_path / "x.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "x.xlsx").active
    assert list(sheet.values) == [
        tuple(columns),
        (1.5, 1, True, "=1+1", "a", 2),
        (None,) * 6,
        ("-inf", 3, False, None, "007", "2020-01-02 00:00:00"),
    ]
    assert {sheet[at].data_type for at in ("A1", "D2")} == {"s"}


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        (None, [[1, 0, 0, 1], [0, 1, 1, 0]]),
        ([[True, False]], [[1, 0, 0, 0], [0, 1, 0, 0]]),
        ([[False, False], [True, True]], [[0, 0, 0, 0], [0, 1, 1, 0]]),
    ],
)
def test_marked_places(kept, expected):
    kept = None if kept is None else np.array(kept)
    assert marked(np.array([[0, 3], [1, 2]]), 4, float, kept).toarray().tolist() == expected
