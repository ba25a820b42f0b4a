import re
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import optimize, stats

import personfit as pf
from personfit.core import Plot, Section, hookimpl, shown_p
from personfit.registry import registry

HOSTILE = "<img src=x onerror=alert(1)></script>$x^$"


@pytest.fixture(scope="module")
def result(exam):
    worst = pf.analyze(exam.responses).persons["p_value"].idxmin()
    responses = exam.responses.rename(index={worst: HOSTILE}, columns={"item1": HOSTILE})
    return pf.analyze(responses.assign(site=[HOSTILE, "North"] * 200), by="site")


@pytest.fixture(scope="module")
def compared(exam):
    return pf.compare(exam.responses, [HOSTILE, "_b"] * 200)


@pytest.fixture(scope="module")
def study():
    return pf.study({"name": HOSTILE, "generators": ["cheating", "random"], "persons": 200})


def test_any_id_gets_a_case_view(result):
    best = result.persons["p_value"].idxmax()
    assert f"<h2>Id {best}</h2>" not in result.report()
    assert f"<h2>Id {best}</h2>" in result.report(cases=[best])
    with pytest.raises(pf.PersonFitError, match="no person with the id 'nobody'"):
        result.case("nobody")


def test_a_worked_case():
    items = pd.DataFrame({"b": np.linspace(-3, 3, 20)})
    case = pf.analyze([[1] * 7 + [0] * 11 + [1, 1]], items=items).case(0)
    chance = 1 / (1 + np.exp(items["b"].to_numpy() - case.theta))
    assert list(case.surprising.index) == ["item20", "item19"]
    assert case.surprising["probability"].to_numpy() == pytest.approx(chance[[19, 18]])

    def estimating(theta):
        """Residuals beyond ±2 count (2/z)², centred for each item, at the usual information."""
        p = 1 / (1 + np.exp(items["b"].to_numpy() - theta))
        right, wrong = (1 - p) * np.minimum(1, 4 * p / (1 - p)), -p * np.minimum(1, 4 * (1 - p) / p)
        terms = np.where(case.answers["answer"], right, wrong) - p * right - (1 - p) * wrong
        return terms.sum() * (p @ (1 - p)) / (p * (1 - p) @ (right - wrong)) - theta

    assert case.theta_downweighted == pytest.approx(optimize.brentq(estimating, -3, 3), abs=2e-3)
    assert case.response_function["observed"].tolist() == [1, 0.4, 0, 0.4]
    assert (
        case.response_function["high"].iloc[-1] == stats.poisson_binom.ppf(0.975, chance[15:]) / 5
    )


def drawn(plot, *subject):
    ax = Figure().subplots()
    assert plot(*subject, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def line(ax, label):
    """The points of a line, or of error bars."""
    handle = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))[label]
    return np.array((handle[0] if isinstance(handle, tuple) else handle).get_data(), float)


def assert_histogram_of(values, stairs):
    shares, edges, _ = stairs.get_data()
    assert_allclose(
        shares, np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / len(values)
    )


def test_plots_of_an_analysis_show_its_numbers(result):
    tested = result.persons.query("status == 'ok'")
    ax = drawn(pf.plots.null_distribution, result)
    steps, null = line(ax, "If everyone fitted the model")
    edges, outline = np.unique(steps), ax.collections[0].get_paths()[0]
    values = tested[result.primary[0]].astype("float32").astype(float).clip(edges[0], edges[-1])
    shares, middles = np.histogram(values, edges)[0] / len(values), (edges[1:] + edges[:-1]) / 2
    assert outline.contains_points(np.c_[middles, shares - 1e-6])[shares > 0].all()
    assert not outline.contains_points(np.c_[middles, shares + 1e-6]).any()
    assert null[::2].sum() == pytest.approx(1)
    ax = drawn(pf.plots.flag_rate_by_ability, result)
    theta = tested["theta"]
    bands = tested.groupby(np.searchsorted(theta.quantile([1 / 3, 2 / 3]), theta))
    assert_allclose(line(ax, "Observed"), bands[["theta", "flag"]].mean().T)
    assert_allclose(line(ax, "Chance")[1], result.chance_rate)
    ax = drawn(pf.plots.site_rates, result)
    rates = tested.groupby("site")["flag"].mean()[result.sites.index]
    assert_allclose(line(ax, "No review"), [rates, ax.get_yticks()])
    size = (tested["site"] == "North").sum()
    assert f"North (n\xa0=\xa0{size})" in [label.get_text() for label in ax.get_yticklabels()]


def test_plots_of_a_case_show_its_answers():
    items, answers = pd.DataFrame({"b": np.linspace(-3, 3, 20)}), [1] * 7 + [0] * 11 + [1, 1]
    case = pf.analyze([answers], items=items).case(0)
    chance = 1 / (1 + np.exp(items["b"].to_numpy() - case.theta))
    ax = drawn(pf.plots.person_response_function, case)
    assert_allclose(line(ax, "Observed")[1], [1, 0.4, 0, 0.4])
    assert_allclose(line(ax, "Expected")[1], chance.reshape(4, 5).mean(axis=1))
    bars = [
        (bar.get_center()[0], bar.get_height()) for bar in drawn(pf.plots.residuals, case).patches
    ]
    assert_allclose(bars, list(enumerate((answers - chance) / np.sqrt(chance * (1 - chance)), 1)))


def test_plots_of_a_comparison_show_its_numbers(compared):
    own = compared.persons.query("group == '_b' and status == 'ok'")
    cutoff = compared.groups.at["_b", "cutoff"]
    ax = drawn(pf.plots.fit_distribution, compared, "_b")
    assert_histogram_of(own["lz_star"], ax.patches[0])
    assert_allclose(line(ax, f"Cutoff {cutoff:.2f}")[0], cutoff)
    points = line(drawn(pf.plots.fit_against_ability, compared, "_b"), "Observed")
    assert set(zip(*points, strict=True)) == set(zip(own["theta"], own["lz_star"], strict=True))
    bands = own.groupby(np.floor(own["theta"].clip(-3, 2)))["misfit"].agg(["mean", "size"])
    rates = line(drawn(pf.plots.misfit_by_band, compared), " _b")[1]
    assert_allclose(rates, bands.query("size >= 20")["mean"])


def test_plots_of_a_study_show_its_numbers(study):
    ax = drawn(pf.plots.roc_areas, study)
    assert [label.get_text() for label in ax.get_yticklabels()] == study.ranking
    assert_allclose(line(ax, "Pooled")[0], study.overview["auc"])
    false_alarm, power = line(drawn(pf.plots.roc_curves, study, ["u3"]), "u3")
    assert -np.trapezoid(power, false_alarm) == pytest.approx(
        study.overview.at["u3", "auc"], abs=0.01
    )
    assert_allclose(drawn(pf.plots.correlations, study).images[0].get_array(), study.values.corr())


def test_notebook_views_escape_text(result, compared, study):
    for shown in (result, compared, study):
        assert "<table" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()


def test_plugins_add_sections_and_a_failing_one_costs_nothing(result):
    class Added:
        @staticmethod
        @hookimpl
        def personfit_report_sections(result):
            yield Section(
                "Scores", ["<i>", result.items[:1], Plot(lambda ax: ax.plot([1]), "Mine")]
            )

    class Failing:
        @staticmethod
        @hookimpl
        def personfit_report_sections(result):
            raise KeyError("oops")

    entries = [pf.register("sections", plugin.__name__, plugin) for plugin in (Added, Failing)]
    try:
        html = result.report()
    finally:
        for entry in entries:
            registry.unregister(entry)
    assert all(
        part in html for part in ("<h2>Scores</h2>", "&lt;i&gt;", "<figcaption>Mine", "oops")
    )


@pytest.mark.parametrize(
    "options", [{"primary": "none"}, {"primary": "u3", "cutoff": "fixed"}, {"statistics": []}]
)
def test_reports_of_unusual_runs(exam, options):
    assert "<h2>The model</h2>" in pf.analyze(exam.responses, **options).report()


def test_figures_ignore_the_users_matplotlib_settings(compared):
    settings = {"text.usetex": True, "font.size": 30, "axes.facecolor": "black"}
    with matplotlib.rc_context(settings):
        page = compared.report()
        assert matplotlib.rcParams["text.usetex"]
    assert "<img" in page and page == compared.report()


def test_the_report_draws_each_sites_rate_on_its_axis(result):
    figure = re.search('<figure class="rates">.*?</figure>', result.report(), re.DOTALL)[0]
    top = float(re.search(r'x="100.0%"[^>]*>([\d.]+)%', figure)[1]) / 100
    drawn = np.array(re.findall(r'cx="([\d.]+)%', figure), float) / 100 * top
    rates = result.persons.query("status == 'ok'").groupby("site")["flag"].mean()
    assert_allclose(drawn, rates[result.sites.index], atol=top / 1000)


def test_figures_hold_non_latin_names_as_text(exam):
    names = ["北京四中", "Гимназия", "مدرسة", "विद्यालय"]
    responses = exam.responses.assign(site=names * 100)
    page = pf.analyze(responses, by="site", primary="lz_star", robust=False).report()
    figure = re.search('<figure class="rates">.*?</figure>', page, re.DOTALL)[0]
    assert all(f"<span>{name} (n" in figure for name in names)


def test_a_plot_finds_a_font_for_letters_that_its_own_lacks(exam):
    """Of matplotlib's own fonts, the default one lacks this letter and STIX has it."""
    responses = exam.responses.assign(site=["\u24b6", "B"] * 200)
    result = pf.analyze(responses, by="site", primary="lz_star", robust=False)
    with warnings.catch_warnings(action="error"):
        drawn(pf.plots.site_rates, result)


def test_a_plot_keeps_its_own_font_for_letters_that_it_has(exam):
    responses = exam.responses.assign(site=["Zürich", "Genève"] * 200)
    ax = pf.plots.site_rates(pf.analyze(responses, by="site", primary="lz_star", robust=False))
    names = [text for text in ax.findobj(Text) if "Zürich" in text.get_text()]
    assert {len(text.get_fontfamily()) for text in names} == {1}


@pytest.mark.parametrize(
    ("value", "level", "shown"),
    [
        (0.0504, 0.05, "0.0504"),
        (0.0500003, 0.05, "0.0500003"),
        (0.0496, 0.05, "0.050"),
        (0.01249, 0.0125, "0.012"),
        (0.01251, 0.0125, "0.013"),
        (0.01269, 0.0127, "0.0127"),
        (0.00012, 0.05, "0.00012"),
        (3e-9, 0.05, "< 0.0001"),
        (3e-5, 1e-5, "3.0e-05"),
    ],
)
def test_a_p_value_is_shown_on_its_own_side_of_the_level(value, level, shown):
    assert shown_p(value, level) == shown


def test_a_flag_with_no_surprising_answer_is_explained():
    items = pd.DataFrame({"b": np.linspace(-1, 1, 40)})
    case = pf.analyze([[0] * 20 + [1] * 20], items=items, primary="lz_star").case(0)
    assert case.flag
    assert case.surprising.empty
    assert "The flag rests on the answers taken together" in case.describe()


def test_a_flag_on_times_is_not_blamed_on_the_answers():
    data = pf.simulate(300, 20, seed=1)
    times = data.responses * 0 + np.random.default_rng(0).lognormal(4, 0.4, (300, 20))
    times.iloc[0] /= 5
    case = pf.analyze(data.responses, times=times, primary="speed", robust=False).case(
        times.index[0]
    )
    assert case.flag
    assert "“unusually quick”. The 20 timed answers took" in str(case)


def test_a_case_shows_every_surprising_answer_as_right_or_wrong():
    items = pd.DataFrame({"b": [-3.0] * 15 + [3.0] * 15})
    page = pf.analyze([[1] * 15 + [2] * 15], items=items, primary="lz_star").case_report(0)
    assert (page.count("<td>wrong</td>"), page.count("<td>right</td>")) == (15, 15)


def test_a_very_long_test_keeps_the_report_small():
    data = pf.simulate(150, 3000, seed=1)
    assert len(pf.analyze(data.responses, items=data.items, primary="lz_star").report()) < 5e6
