from functools import partial
from itertools import product

import definitions
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import personfit as pf
from personfit.options.defaults import KARABATSOS

seeded = settings(derandomize=True, deadline=None, max_examples=12, database=None)
some_data = st.builds(
    pf.simulate,
    st.just(60),
    st.integers(6, 14),
    model=st.sampled_from(["rasch", "3pl", "grm", "2pl+gpcm"]),
    missing=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 1000),
)
ORDERED = ["cusum", "change_point", "change_point_position", "longest_run", "omnibus"]


def scored(responses, items, theta="map", **options):
    usual = {"statistics": "all", "primary": "lz_star", "check_scale": False, "keep": ["*"]}
    return pf.analyze(responses, items=items, ability=theta, **usual | options).persons


@pytest.mark.parametrize("model", ["rasch", "3pl"])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_every_statistic_follows_its_definition(model, missing):
    data = pf.simulate(70, 13, model=model, missing=missing, seed=3)
    x, theta = data.responses.to_numpy(float, na_value=np.nan), data.persons["theta"].to_numpy()
    ours = scored(data.responses, data.items, theta)
    for person in np.flatnonzero(ours["status"] == "ok"):
        expected = definitions.nonparametric(x, person)
        expected |= definitions.parametric(x, person, theta, data.items)
        if model == "rasch":
            seen = ~np.isnan(x[person])
            expected |= definitions.molenaar_hoijtink(
                x[person, seen], data.items["b"].to_numpy()[seen]
            )
            assert set(KARABATSOS) <= set(expected)
        for name, value in expected.items():
            assert ours[name].iloc[person] == pytest.approx(value, rel=1e-8, abs=1e-8), name


def test_preknowledge_follows_its_definition():
    data = pf.simulate(40, 16, model="2pl", generators="preknowledge", share=0.3, seed=4)
    named = np.arange(16) % 4 == 3
    statistic = {"name": "preknowledge", "items": list(data.items.index[named])}
    ours = scored(data.responses, data.items, statistics=statistic)
    a, b = data.items["a"].to_numpy(), data.items["b"].to_numpy()
    expected = [definitions.preknowledge(x, a, b, named) for x in data.responses.to_numpy()]
    assert_allclose(ours["preknowledge"], expected, atol=1e-4)


@pytest.mark.parametrize(("model", "items"), [("3pl", 9), ("grm", 5), ("2pl+gpcm", 7)])
def test_standardised_statistics_have_mean_0_and_variance_1(model, items):
    data = pf.simulate(1, items, model=model, categories=3, seed=5)
    patterns = np.array(list(product(*map(range, data.bank.n_categories))))
    by_category = np.array(next(data.bank.curves(np.array([0.4]))))[:, 0]
    chance = by_category[patterns, np.arange(items)].prod(axis=1)
    ours = scored(patterns, data.items, np.full(len(patterns), 0.4))
    assert chance.sum() == pytest.approx(1)
    for name in ("lz", "eci2z", "eci4z", "eci6z", "lz_star", "eci2z_star", "eci4z_star"):
        assert (chance @ ours[name], chance @ ours[name] ** 2) == pytest.approx((0, 1), abs=1e-9), (
            name
        )
    for square, z in (("u", "zu"), ("w", "zw")):
        assert chance @ ours[square] == pytest.approx(1)
        assert_allclose(
            ours[z], definitions.cube_root(ours[square], chance @ (ours[square] - 1) ** 2)
        )


def test_guttman_indices_for_ratings_span_the_possible_patterns():
    data = pf.simulate(300, 5, model="gpcm", categories=3, seed=6)
    patterns = np.array(list(product(range(3), repeat=5)))
    x = np.vstack([patterns, data.responses])
    ours = scored(x, data.items)[: len(patterns)]
    steps = (x[:, :, None] > np.arange(2)).reshape(len(x), -1)
    p = steps.mean(axis=0)
    assert len(set(p)) == len(p)
    errors = [
        sum(p[i] > p[j] and s[j] > s[i] for i, j in product(range(10), repeat=2))
        for s in steps[:243]
    ]
    frame = pd.DataFrame({"g": errors, "w": steps[:243] @ np.log(p / (1 - p))})
    by_total = frame.groupby(patterns.sum(axis=1))
    most, least = by_total.transform("max"), by_total.transform("min")
    assert_allclose(ours["g"], frame["g"])
    assert_allclose(ours["g_star"], frame["g"] / most["g"])
    assert_allclose(ours["u3"], (most["w"] - frame["w"]) / (most["w"] - least["w"]), atol=1e-9)


@pytest.mark.parametrize("sizes", [(4, 4, 4, 4, 4), (2, 4, 3, 2, 4, 3)])
def test_guttman_limits_hold_with_omissions_and_mixed_formats(sizes):
    rng = np.random.default_rng(3)
    x = np.column_stack([rng.choice(k, 400, p=rng.dirichlet([4] * k)) for k in sizes])
    x[:8], x[8:16] = np.subtract(sizes, 1), 0
    given = pd.DataFrame(x).mask(rng.random(x.shape) < 0.2).add_prefix("q")
    quick = {"primary": "none", "kind": "exam", "keep": "*", "min_items": 2}
    ours = pf.analyze(given, statistics=["u3", "g_star"], **quick).persons
    steps = [(item, step) for item, size in enumerate(sizes) for step in range(1, size)]
    p = np.array([given.iloc[:, item].dropna().ge(step).mean() for item, step in steps])
    item, step = np.transpose(steps)
    assert len(set(p)) == len(p)
    for row, own in enumerate(given.to_numpy()[:80]):
        choices = [[-1] if np.isnan(a) else range(k) for a, k in zip(own, sizes, strict=True)]
        own = np.nan_to_num(own, nan=-1)
        alike = np.array([own, *(each for each in product(*choices) if sum(each) == own.sum())])
        passed, failed = alike[:, item] >= step, (alike[:, item] < step) & (own[item] >= 0)
        w = passed @ np.log(p / (1 - p))
        g = (failed[:, :, None] & passed[:, None] & (p[:, None] > p)).sum(axis=(1, 2))
        if np.ptp(w):
            assert ours["u3"].iloc[row] == pytest.approx((w.max() - w[0]) / np.ptp(w))
            assert ours["g_star"].iloc[row] == pytest.approx(g[0] / g.max())
        else:
            assert ours[["u3", "g_star"]].iloc[row].isna().all()


def test_forms_for_ratings_reduce_to_those_for_0_1_items():
    data = pf.simulate(80, 12, model="2pl", seed=7)
    extra = pd.DataFrame(
        {"a": 1.0, "b1": -1.0, "b2": 1.0, "model": "grm", "scaling": 1.0}, ["extra"]
    )
    mixed = scored(
        data.responses.assign(extra=np.nan),
        pd.concat([data.items, extra]),
        lowest=0,
        subsets=[["item1:item6"], ["item7:item12"]],
    )
    plain = scored(data.responses, data.items, subsets=[["item1:item6"], ["item7:item12"]])
    # The omnibus's alternatives are about the whole test: its last third, or its hardest items.
    shared = mixed.select_dtypes(float).columns.drop("omnibus")
    assert {"g", "g_star", "u3", "u", "zu", "w", "zw", "l", "lz", "lz_star", "p_value"} <= set(
        shared
    )
    assert_allclose(mixed[shared], plain[shared], atol=1e-6)


@seeded
@given(some_data, st.integers(20, 400))
def test_row_order_column_order_and_block_size_change_nothing(data, block_cells):
    plain = scored(data.responses, data.items)
    shuffled = data.responses.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    other = scored(shuffled, data.items, block_cells=block_cells)
    assert list(other.index) == list(shuffled.index)
    same = partial(pd.testing.assert_frame_equal, atol=1e-7, check_index_type=False)
    # The null allows for passages, which are neighbouring items, so the verdict reads the order.
    reads_order = [*ORDERED, *plain.loc[:, "flag":"q_value"]]
    same(other.loc[plain.index].drop(columns=reads_order), plain.drop(columns=reads_order))
    in_order = scored(shuffled, data.items, block_cells=block_cells, order=data.responses.columns)
    same(in_order.loc[plain.index], plain)


@seeded
@given(some_data)
def test_a_missing_response_is_a_deleted_item(data):
    """Nobody answers the last item, so the other items' summaries are the same without it."""
    last, halves = data.items.index[-1], [["item1:item3"], ["item4:item5"]]
    options = {"subsets": halves, "population": (0, 1), "lowest": 0}
    gone = scored(data.responses.drop(columns=last), data.items.drop(last), **options)
    blank = scored(data.responses.assign(**{last: np.nan}), data.items, **options)
    shared = gone.select_dtypes(float).columns.intersection(blank.columns).drop("omnibus")
    assert_allclose(blank[shared], gone[shared], atol=1e-6)


def test_m_p_does_not_overflow_on_500_items():
    data = pf.simulate(400, 500, seed=8)
    p = scored(data.responses, data.items, statistics="m_p")["m_p"]
    assert p.notna().all()
    assert p.mean() == pytest.approx(0.5, abs=0.05)


def test_change_point_gives_the_position_in_the_order_given():
    items = pd.DataFrame({"b": 0.0}, [f"q{n}" for n in range(20)])
    answers = pd.DataFrame([[1] * 12 + [0] * 8], columns=items.index)
    shuffled = answers.sample(frac=1, axis=1, random_state=0)
    (person,) = scored(shuffled, items, order=list(items.index)).itertuples()
    assert (person.change_point_position, person.longest_run) == (12, 12)
    assert person.change_point == pytest.approx(20, rel=0.05)


def test_statistics_that_do_not_apply_say_so(exam, survey):
    result = pf.analyze(exam.responses, model="2pl", statistics="karabatsos")
    assert len(set(KARABATSOS) & set(result.persons)) == 34
    assert "needs the Rasch model" in result.summary()
    with pytest.raises(pf.PersonFitError, match="'m' needs the Rasch model"):
        pf.analyze(exam.responses, model="2pl", statistics="m")
    with pytest.raises(pf.PersonFitError, match="'ht' applies only to 0/1 items"):
        pf.analyze(survey.responses, statistics="ht")
    with pytest.raises(pf.PersonFitError, match="not EAP"):
        pf.analyze(exam.responses, statistics="lz_star", ability="eap")
