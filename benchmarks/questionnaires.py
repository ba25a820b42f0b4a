"""The default flag on questionnaires: real ones, honest simulated ones, and injected carelessness.

Run `python benchmarks/questionnaires.py`. The real ones need `PERSONFIT_SHARED`. It fails if a
limit is passed. No label enters any fit.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from limits import Limits
from scipy import special
from scipy.stats import mannwhitneyu
from tables import show

import personfit as pf

SIGNS = {"carelessness": 1, "lz_star": -1, "longest_run": 1, "irv": -1, "mahalanobis": 1}
SIGNS |= {"even_odd": -1, "synonyms": -1, "person_total": -1}
LABELLED = ("bruhlmann", "zorowitz", "sips", "roman", "bots", "personas")
MOST_FLAGGED = {"bruhlmann": 16, "zorowitz": 6}
SEEDS = range(5)
# Scales, items in each, how far the items lean to one end, and whether half of them are reversed.
SKEWED = [(3, 8, -1.2, True), (3, 8, -1.2, False), (3, 8, 1.5, False), (1, 14, -1.2, False)]
SKEWED += [(10, 6, -1.2, True), (27, 4, -1.2, False)]
LEAST_CAUGHT = {"uniform": 80, "runs": 95, "one answer": 100, "random from halfway": 40}
LEAST_CAUGHT |= {"random now and then": 40}


def read(folder, name):
    (path,) = Path(folder, "reference", "questionnaires").glob(f"{name}.csv*")
    return pd.read_csv(path, index_col="id")


def published_key(folder, name):
    return json.loads(Path(folder, "reference", "questionnaires", "scales.json").read_text())[name]


def labelled(folder, name, **options):
    """ROC areas, in which a blank value counts as the worst, and the percentages flagged."""
    data = read(folder, name)
    careless = data.pop("careless") == 1
    if name == "roman":
        options["positions"] = read(folder, "roman-positions")
    persons = pf.analyze(data.drop(columns="survey_rt", errors="ignore"), **options).persons

    def area(misfit):
        misfit = misfit.fillna(np.inf)
        pairs = careless.sum() * (~careless).sum()
        return mannwhitneyu(misfit[careless], misfit[~careless]).statistic / pairs

    return {
        "p_value": area(-persons["p_value"]),
        **{label: area(sign * persons[label]) for label, sign in SIGNS.items()},
        "careless flagged, %": 100 * persons["flag"][careless].mean(),
        "others flagged, %": 100 * persons["flag"][~careless].mean(),
        "careless at q ≤ .05": (persons["q_value"][careless] <= 0.05).sum(),
    }


def skewed_ratings(scales, length, lean, reversed_half, styles, persons, seed):
    """Attentive answers that crowd at one end, with the true traits and styles."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal(np.zeros(scales), (1 + np.eye(scales)) / 2, persons)
    style = rng.normal(0, styles, persons)
    thresholds = np.array([-1.5, -0.5, 0.5, 1.5]) * np.exp(style)[:, None, None]
    thresholds = thresholds + lean + rng.normal(0, 0.3, (scales * length, 1))
    at_least = special.expit(1.8 * (traits.repeat(length, axis=1)[..., None] - thresholds))
    answers = 1 + (rng.random((persons, scales * length, 1)) < at_least).sum(axis=2)
    if reversed_half:
        answers[:, 1::2] = 6 - answers[:, 1::2]
    return pd.DataFrame(answers).add_prefix("item"), traits, style


def by_tenth(*shape, persons=3000, seeds=SEEDS, alpha=0.05):
    """The percentages flagged: in all, and in the worst tenth of a trait and of the styles.

    The mean of a person's traits counts as one more. Each tenth is averaged over the seeds.
    """
    runs = []
    for seed in seeds:
        answers, traits, style = skewed_ratings(*shape, persons, seed)
        result = pf.analyze(answers, statistics=[], alpha=alpha, seed=seed, workers=1)
        flag = result.persons["flag"].to_numpy()
        order = np.argsort(np.column_stack([traits, traits.mean(axis=1), style]), axis=0)
        runs.append(100 * flag[order].reshape(10, persons // 10, -1).mean(axis=1))
    tenths = np.mean(runs, axis=0)
    return {
        "flagged": tenths.mean(),
        "worst tenth of a trait": tenths[:, :-1].max(),
        "worst tenth of styles": tenths[:, -1].max() if shape[-1] else np.nan,
    }


def honest(scales, length, styles, persons, samples):
    """Multiples of nominal at .05: overall, and in the tenth with the most extreme style."""
    runs, found = [], []
    for seed in range(samples):
        shape = {"scales": scales, "styles": styles, "reversed_share": 0.25 * (seed % 2)}
        data = pf.simulate(persons, scales * length, model="grm", seed=seed, **shape)
        result = pf.analyze(data.responses + 1, statistics="lz_star", p_values="lz_star", workers=1)
        flags = result.persons[["p_value", "p_lz_star"]].le(0.05)
        runs.append(flags.assign(style=data.persons.get("style", np.nan)))
        found.append(len(result.scales))
    flags = pd.concat(runs).set_axis(["carelessness", "lz*", "style"], axis=1)
    style = flags.pop("style")
    tenths = flags[style < style.quantile(0.1)].mean(), flags[style > style.quantile(0.9)].mean()
    worst = np.maximum(*tenths).add_suffix(", worst tenth")
    return {**flags.mean() / 0.05, **worst / 0.05, "scales found": np.mean(found)}


def injected(folder, kind, seed):
    """The percentages of those injected who are caught at 5% of the others, and by the flag."""
    data, rng = read(folder, "bfi").astype(float), np.random.default_rng(seed)
    chosen = rng.permutation(len(data)) < len(data) // 10
    made = rng.integers(1, 7, (chosen.sum(), data.shape[1]))
    if kind == "runs":
        runs = np.cumsum(rng.random(made.shape) < 0.2, axis=1)
        made = np.take_along_axis(made, np.minimum(runs, made.shape[1] - 1), axis=1)
    elif kind == "one answer":
        made[:] = made[:, :1]
    elif kind == "random from halfway":
        made = np.where(np.arange(data.shape[1]) < data.shape[1] // 2, data[chosen], made)
    elif kind == "random now and then":
        made = np.where(rng.random(made.shape) < 0.5, data[chosen], made)
    data[chosen] = made
    persons = pf.analyze(data, statistics=[], workers=1).persons
    value, named = persons["carelessness"], persons["pattern"][chosen]
    return {
        "caught at 5%": 100 * (value[chosen] > value[~chosen].quantile(0.95)).mean(),
        "flagged": 100 * persons["flag"][chosen].mean(),
        "others flagged": 100 * persons["flag"][~chosen].mean(),
        "commonest pattern": named[named != ""].mode()[0],
    }


def placed_rightly(found, key):
    """The share of items that are with most of their true scale, and have its direction."""
    place = {item.lstrip("-"): (scale, item[0] == "-") for scale in found for item in found[scale]}
    right, taken = 0, set()
    for items in key.values():
        own = pd.Series(
            [(place[i.lstrip("-")][0], place[i.lstrip("-")][1] ^ (i[0] == "-")) for i in items]
        )
        (scale, _), count = next(iter(own.value_counts().items()))
        right += count * (scale not in taken)
        taken.add(scale)
    return right / len(place)


def real_tables(limits, folder):
    cases = [(name, seed) for name in LABELLED for seed in SEEDS]
    runs = Parallel(-1)(delayed(labelled)(folder, name, seed=seed) for name, seed in cases)
    table = pd.DataFrame(runs, [name for name, _ in cases]).groupby(level=0, sort=False).mean().T
    show(table.assign(mean=table.mean(axis=1)).rename_axis("index"))
    limits.at_least("labelled sets: mean ROC area", table.loc["p_value"].mean(), 0.78)
    limits.at_least("bots: found at q ≤ .05", table.at["careless at q ≤ .05", "bots"], 1)
    for name, most in MOST_FLAGGED.items():
        limits.at_least(f"{name}: ROC area", table.at["carelessness", name], 0.78)
        limits.at_most(f"{name}: others flagged", table.at["others flagged, %", name], most)
    runs = Parallel(-1)(delayed(injected)(folder, kind, 0) for kind in LEAST_CAUGHT)
    caught = pd.DataFrame(runs, pd.Index(list(LEAST_CAUGHT), name="injected"))
    show(caught, 1)
    found = pf.analyze(read(folder, "bfi"), primary="none").scales
    placed = placed_rightly(found, published_key(folder, "bfi"))
    print(f"bfi: {placed:.0%} of the items are placed rightly.")
    limits.at_least("bfi: items placed rightly", placed, 0.9)
    for kind, least in LEAST_CAUGHT.items():
        limits.at_least(f"{kind}: caught", caught.at[kind, "caught at 5%"], least)


def honest_table(limits):
    shapes = [
        (1, 10, 1000),
        (1, 30, 1000),
        (3, 8, 200),
        (5, 5, 1000),
        (10, 10, 1000),
        (27, 5, 2000),
    ]
    cases = [(scales, length, styles, n) for scales, length, n in shapes for styles in (0, 0.4)]
    runs = Parallel(-1)(delayed(honest)(*case, min(8000 // case[3], 20)) for case in cases)
    index = pd.MultiIndex.from_tuples(cases, names=["scales", "items each", "styles", "persons"])
    show(table := pd.DataFrame(runs, index))
    limits.at_most("attentive: flagged", table["carelessness"].max(), 1.15)
    limits.at_most("attentive: worst tenth", table["carelessness, worst tenth"].max(), 2)


def skewed_table(limits):
    cases = [(*shape, styles) for shape in SKEWED for styles in (0, 0.4)]
    runs = Parallel(-1)(delayed(by_tenth)(*case) for case in cases)
    names = ["scales", "items each", "lean", "half reversed", "styles"]
    show(table := pd.DataFrame(runs, pd.MultiIndex.from_tuples(cases, names=names)), 1)
    for name in ("worst tenth of a trait", "worst tenth of styles"):
        limits.at_most(f"skewed scales: {name}", table[name].max(), 7)
    # This level lies beyond the simulated values, where the tail is extrapolated.
    far = [by_tenth(*shape, 0.4, persons=60_000, alpha=0.001) for shape in (SKEWED[0], SKEWED[3])]
    worst = pd.DataFrame(far).max().max()
    print(f"At .001, the worst tenth has {worst:.3f}% flagged.")
    limits.at_most("skewed scales: worst tenth at .001", worst, 0.2)


if __name__ == "__main__":
    limits = Limits()
    if shared := os.environ.get("PERSONFIT_SHARED"):
        real_tables(limits, shared)
    skewed_table(limits)
    honest_table(limits)
    limits.finish()
