"""The search for leaks: on a grid of simulated ones, in the licensure exam, and on honest data.

Run `python benchmarks/leaks.py`, or name some of grid, planted and honest. The second needs
`PERSONFIT_SHARED`. It fails if a limit is passed.
"""

import sys
from itertools import product

import cheating
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from limits import Limits
from tables import show

import personfit as pf
from personfit.plugins.generators.preknowledge import Preknowledge

SEEDS = range(100, 105)
QUICK = {"statistics": [], "workers": 1}
HONEST = (
    *(
        "the model",
        "passages",
        "strong passages",
        "two dimensions",
        "unrelated halves",
        "two schools",
    ),
    *("a taught topic", "skew", "hurried at the end", "miskeyed items", "easy items apart"),
)


def leaked_exam(share, n_known, timed, seed, persons=2000, items=60):
    """The first persons are weaker, mend 85% of their errors on some items, and are quicker."""
    rng, count = np.random.default_rng([seed, n_known, round(100 * share)]), round(share * persons)
    data = pf.simulate(persons, items, model="3pl", timed=True, seed=seed)
    scores, times = data.responses.copy(), data.times.copy()
    known = np.isin(np.arange(items), rng.permutation(items)[:n_known])
    weaker = pf.simulate(count, data.items, mean=-0.5, spread=0.8, seed=seed + 1000).responses
    scores.iloc[:count] = np.where(known & (rng.random(weaker.shape) < 0.85), 1, weaker).astype(
        "i1"
    )
    times.iloc[:count] = times.iloc[:count] * np.where(known, 0.6, 1).astype(times.dtypes.iloc[0])
    given = {"responses": scores, "times": times} if timed else {"responses": scores}
    return given, count, list(scores.columns[known])


def outcome(result, count, known):
    p_value, named = result.persons["p_value"], result.suspect_items.index.isin(known)
    return {
        "caught": 100 * p_value.iloc[:count].le(0.01).mean(),
        "others flagged": 100 * p_value.iloc[count:].le(0.05).mean(),
        "items named": named.sum(),
    }


def grid_once(timed, n_known, share, seed):
    given, count, known = leaked_exam(share, n_known, timed, seed)
    return outcome(pf.analyze(**given, **QUICK), count, known)


def over_seeds(once, cases, names):
    runs = Parallel(-1)(delayed(once)(*case, seed) for case in cases for seed in SEEDS)
    index = pd.MultiIndex.from_tuples(cases, names=names).repeat(len(SEEDS))
    by_case = pd.DataFrame(runs, index).groupby(names, sort=False)
    return by_case.mean().assign(**{"worst seed": by_case["caught"].min()})


def check_power(limits, name, row, limit):
    limits.at_least(name, row["caught"], limit)
    if row["caught"] >= limit:
        limits.at_least(f"{name}: worst seed", row["worst seed"], limit / 2)


def grid(limits):
    cases = list(product((False, True), (9, 18), (0.02, 0.05, 0.1, 0.2, 0.35)))
    table = over_seeds(grid_once, cases, ["times", "items", "share"])
    for column in ("caught", "worst seed", "others flagged"):
        print(column)
        show(table[column].unstack().rename(columns="{:.0%}".format), 1)
    for (timed, n_known, share), row in table.iterrows():
        name = f"{n_known} items known to {share:.0%}"
        if timed:
            check_power(limits, f"{name}, with times", row, 75)
        elif n_known == 18 and share >= 0.05:
            check_power(limits, name, row, 65)
    limits.at_most("grid: others flagged", table["others flagged"].mean(), 5.5)


def planted_once(persons, n_known, timed, seed):
    known = np.random.default_rng([seed, 1]).permutation(170)[:n_known] + 1
    generator = Preknowledge(items=tuple(f"item{k}" for k in known), chance=0.8)
    options, key, times, _ = cheating.planted(generator, persons, seed)
    result = pf.analyze(options, key=key, times=times if timed else None, **QUICK)
    return outcome(result, persons, [f"i{k}" for k in known])


def planted(limits):
    cases = [(persons, 50, True) for persons in (8, 33, 115, 327, 573)]
    cases += [(24, 17, True), (24, 50, False), (115, 50, False)]
    show(table := over_seeds(planted_once, cases, ["persons", "items", "times"]), 1)
    for (persons, n_known, timed), row in table.iterrows():
        name = f"{n_known} items leak to {persons}" + ("" if timed else ", no times")
        check_power(limits, name, row, 90 if timed else 50)
        limits.at_most(f"{name}: others flagged", row["others flagged"], 6.5)
    options, key, times, _ = cheating.licensure()
    found = pf.analyze(options, key=key, times=times, **QUICK).context.set_aside
    limits.at_most("classes with nothing planted", len(found), 0)


def honest_exam(kind, timed, seed, persons=2000, items=60):
    """Honest persons, whose answers and times both follow something that the models lack."""
    rng, place = np.random.default_rng(seed), np.arange(items)
    theta, speed = rng.normal(size=(persons, 1)), rng.normal(0, 0.2, (persons, 1))
    if kind == "skew":
        theta = (3 - rng.gamma(3, size=(persons, 1))) / np.sqrt(3)
    school = rng.random((persons, 1)) < 0.3
    ease = {
        "passages": rng.normal(0, 0.7, (persons, items // 6))[:, place // 6],
        "strong passages": rng.normal(0, 1.4, (persons, items // 10))[:, place // 10],
        "two dimensions": rng.normal(0, 0.5, (persons, 1)) * np.where(place % 2, 1, -1),
        "two schools": 0.7 * school * rng.normal(size=items),
        "a taught topic": 1.0 * school * (place % 5 == 0),
        "unrelated halves": (rng.normal(size=(persons, 1)) - theta) * (place >= items / 2),
    }.get(kind, 0)
    hurry = 0
    if kind == "hurried at the end":
        hurry = rng.exponential(0.3, (persons, 1)) * (place >= 0.8 * items)
    slopes, difficulty = rng.lognormal(0, 0.25, items), rng.normal(size=items)
    if kind == "easy items apart":
        ease = (rng.normal(size=(persons, 1)) - theta) * (
            difficulty < np.quantile(difficulty, 1 / 3)
        )
    logits = slopes * (theta + ease - hurry - difficulty)
    scores = (rng.logistic(size=logits.shape) < logits).astype(int)
    if kind == "miskeyed items":
        scores[:, :3] = 1 - scores[:, :3]
    noise = rng.lognormal(-0.8, 0.15, (persons, 1)) * rng.standard_t(8, logits.shape)
    times = np.exp(rng.normal(4, 0.3, items) - speed - 0.15 * ease - hurry + noise)
    return {"responses": scores, "times": times} if timed else {"responses": scores}


def honest_once(kind, timed, seed):
    result = pf.analyze(**honest_exam(kind, timed, seed), **QUICK)
    return {
        "flagged": 100 * result.persons["flag"].mean(),
        "any class": 100 * ("leaks" in result.context.set_aside),
        "any item": 100 * bool(len(result.suspect_items)),
    }


def honest(limits, samples=range(100, 110)):
    cases = list(product(HONEST, (False, True)))
    runs = Parallel(-1)(delayed(honest_once)(*case, seed) for case in cases for seed in samples)
    index = pd.MultiIndex.from_tuples(cases, names=["data", "times"]).repeat(len(samples))
    table = pd.DataFrame(runs, index).groupby("data", sort=False).mean()
    show(table, 1)
    limits.at_most("honest: any class", table["any class"].mean(), 2)
    for kind, row in table.iterrows():
        limits.at_most(f"honest, {kind}: flagged", row["flagged"], 6)


if __name__ == "__main__":
    parts, limits = {each.__name__: each for each in (grid, planted, honest)}, Limits()
    for name in sys.argv[1:] or parts:
        parts[name](limits)
    limits.finish()
