import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import personfit as pf
from personfit.plugins.calibrators import _marginal

MODELS = ["rasch", "2pl", "3pl", "pcm", "gpcm", "grm", "3pl+grm"]


@pytest.mark.parametrize("model", MODELS)
def test_auto_finds_the_model_and_recovers_its_parameters(model):
    data = pf.simulate(6000, 24, model=model, missing=0.1, seed=1)
    fit = pf.calibrate(data.responses)
    assert (fit.model, fit.converged) == (model, True)
    errors = (fit.items.filter(regex=r"^[abc]\d?$") - data.items.filter(regex=r"^[abc]\d?$")).abs()
    assert (errors.mean() < (0.15 if "3pl" in model else 0.07)).all()


def test_guessing_is_dropped_only_where_the_sample_rules_it_out():
    def times_kept(model, persons):
        samples = (pf.simulate(persons, 20, model=model, seed=seed).responses for seed in range(20))
        return sum(pf.calibrate(sample).items["model"].iloc[0] == "3pl" for sample in samples)

    assert times_kept("3pl", 300) >= 19
    assert times_kept("rasch", 2000) <= 2


def test_guessing_is_kept_where_bic_alone_would_lose_it():
    result = pf.analyze(pf.simulate(1500, 40, model="3pl", seed=2).responses)
    assert (result.model, result.models["bic"].idxmin()) == ("3pl", "2pl")
    assert "guessing is not ruled out" in result.summary()


@pytest.mark.parametrize("calibrator", ["cml", "jml"])
def test_rasch_calibrators_recover_difficulties(calibrator):
    data = pf.simulate(3000, 40, missing=0.2, seed=3)
    b = pf.calibrate(data.responses, calibrator=calibrator).items["b"]
    assert (b - data.items["b"]).abs().mean() < 0.06
    with pytest.raises(pf.PersonFitError, match="only the Rasch model"):
        pf.calibrate(data.responses, calibrator=calibrator, model="2pl")


def posterior_of(x, counts=1):
    """The 3PL's log posterior under the default priors, as a function of all a, b and c."""
    nodes = np.linspace(-7, 7, 141)[:, None]

    def posterior(point):
        a, b, c = point.reshape(3, -1)
        p = c + (1 - c) * special.expit(a * (nodes - b))
        joint = x @ np.log(p).T + (1 - x) @ np.log(1 - p).T + special.log_softmax(-(nodes.T**2) / 2)
        prior = (
            stats.lognorm.logpdf(a, 0.5)
            + stats.norm.logpdf(a * b, 0, 2)
            + stats.beta.logpdf(c, 5, 17)
        )
        return (counts * special.logsumexp(joint, axis=1)).sum() + prior.sum()

    return posterior


def gap_to_the_mode(x, fit):
    """The log posterior that SciPy's optimiser can still gain from the fitted 3PL."""
    posterior, n_items = posterior_of(*np.unique(x, axis=0, return_counts=True)), x.shape[1]
    point = fit.items[["a", "b", "c"]].to_numpy().T.ravel()
    bounds = [(0.01, None)] * n_items + [(None, None)] * n_items + [(1e-6, 0.9)] * n_items
    best = optimize.minimize(lambda at: -posterior(at), point, bounds=bounds)
    return -best.fun - posterior(point)


def test_the_fit_is_a_mode_of_an_independently_written_posterior():
    x = pf.simulate(800, 8, model="3pl", seed=4).responses.to_numpy()
    fit, posterior = pf.calibrate(x, model="3pl"), posterior_of(x)
    point = fit.items[["a", "b", "c"]].to_numpy().T.ravel()
    assert posterior(point) == pytest.approx(fit.loglik + fit.log_prior, abs=1e-3)
    assert_allclose(optimize.approx_fprime(point, posterior, 1e-7), 0, atol=0.01)


def test_each_group_has_its_own_distribution():
    first = pf.simulate(4000, 25, model="2pl", seed=5)
    second = pf.simulate(3000, first.items, mean=-1, spread=1.4, seed=6)
    both = pd.concat([first.responses, second.responses], ignore_index=True)
    fit = pf.calibrate(both, ["one"] * 4000 + ["two"] * 3000, model="2pl")
    assert_allclose(fit.groups[["mean", "sd"]], [[0, 1], [-1, 1.4]], atol=0.08)


def test_priors_can_be_changed(exam):
    items = pf.calibrate(exam.responses, model="3pl", priors={"c": {"beta": [3000, 7000]}}).items
    assert_allclose(items["c"], 0.3, atol=0.01)


def test_the_highest_of_several_modes_is_found():
    data = pf.simulate(300, 12, model="3pl", generators="random", share=0.5, seed=7)
    items = data.items.assign(a=3 * data.items["a"])
    theta = pf.analyze(data.responses, items=items, check_scale=False).persons["theta"]
    grid = np.linspace(-5, 5, 10001)
    a, b, c = (items[name].to_numpy() for name in "abc")
    p, x = c + (1 - c) * special.expit(a * (grid[:, None] - b)), data.responses.to_numpy()
    heights = x @ np.log(p).T + (1 - x) @ np.log(np.maximum(1 - p, 1e-300)).T - grid**2 / 2
    assert_allclose(theta, grid[heights.argmax(axis=1)], atol=1e-3)


def test_infinite_ml_blanks_model_statistics_but_the_flag_still_works():
    items = pd.DataFrame({"a": 1.5, "b": np.linspace(-2, 2, 12), "c": 0.25})
    persons = pf.analyze([[0] * 11 + [1]], items=items, scaling=1, ability="ml").persons.iloc[0]
    assert persons["theta"] == -np.inf
    assert np.isnan(persons["lz_star"])
    assert "no finite ability" in persons["note"]
    assert persons["status"] == "ok"
    assert 0 < persons["p_value"] <= 1


@pytest.mark.parametrize("model", ["auto", "grm"])
def test_calibration_ignores_row_and_column_order(survey, model):
    shuffled = survey.responses.iloc[::-1, ::-1]
    options = {"model": model, "order": list(survey.responses)}
    plain, other = (pf.analyze(x, **options).persons for x in (survey.responses, shuffled))
    pd.testing.assert_frame_equal(other.iloc[::-1], plain, atol=1e-7)


def test_a_long_test_gets_the_likelihood_of_plain_quadrature():
    data = pf.simulate(300, 400, model="2pl", seed=3)
    fit, nodes = pf.calibrate(data.responses, model="2pl"), np.linspace(-7, 7, 701)
    logits = fit.items["a"].to_numpy() * (nodes[:, None] - fit.items["b"].to_numpy())
    logs = data.responses.to_numpy() @ logits.T - np.logaddexp(0, logits).sum(axis=1)
    logs += -(nodes**2) / 2 - np.logaddexp.reduce(-(nodes**2) / 2)
    assert fit.loglik == pytest.approx(np.logaddexp.reduce(logs, axis=1).sum(), abs=0.01)


def test_very_many_persons_on_items_that_misfit_reach_the_mode():
    rng, n = np.random.default_rng(5), 20_000
    theta, ceilings = rng.standard_normal((n, 1)), np.tile([1.0, 0.8], 5)
    chances = ceilings * special.expit(np.linspace(0.4, 2, 10) * (theta - np.linspace(-2, 1, 10)))
    x = (rng.random(chances.shape) < chances).astype(int)
    fit = pf.calibrate(x, model="3pl", robust=False)
    assert fit.converged
    assert gap_to_the_mode(x, fit) < 0.05


@pytest.fixture
def passes(monkeypatch):
    """A list that gains an entry at each pass over more persons than the sample."""
    made, evaluate = [], _marginal._evaluate

    def counted(responses, *rest):
        if not responses.small:
            made.append(responses.n_persons)
            assert len(made) < 200, "The climb goes round in circles."
        return evaluate(responses, *rest)

    monkeypatch.setattr(_marginal, "_evaluate", counted)
    return made


def test_a_hundred_times_the_persons_need_at_most_twice_the_passes(passes):
    x = pf.simulate(2_000_000, 10, model="3pl", seed=3).responses.to_numpy().astype("int8")
    x[::25] = np.random.default_rng(1).integers(0, 2, x[::25].shape, "int8")
    for persons in (x[:20_000], x):
        assert pf.calibrate(persons, model="3pl", robust=True).converged
    assert passes.count(2_000_000) <= 2 * passes.count(20_000)


def test_a_climb_that_single_precision_cannot_finish_reaches_the_mode(monkeypatch, passes):
    # Millions of persons on a long test bring rounding above the tolerance. So do coarser steps.
    monkeypatch.setattr(_marginal, "_EXACT_ROWS", 2**16)
    x = pf.simulate(20_000, 8, model="3pl", seed=4).responses.to_numpy()
    fit = pf.calibrate(x, model="3pl", robust=False)
    assert fit.converged
    assert gap_to_the_mode(x, fit) < 0.05
