"""False flags on data that follow the model, with default settings and estimated parameters.

Run `python benchmarks/false_flags.py`. It fails if a limit is passed.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tables import show

import personfit as pf

MODELS = ("rasch", "2pl", "3pl", "grm", "3pl+gpcm")
BANDS = [-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf]


def false_flags(model, items, missing, persons, replications, **options):
    """Rates among the persons tested, as multiples of nominal."""
    runs = []
    for seed in range(replications):
        data = pf.simulate(persons, items, model=model, missing=missing, seed=seed)
        found = pf.analyze(data.responses, statistics=[], **options).persons
        runs.append(found.assign(true=data.persons["theta"])[found["status"] == "ok"])
    tested = pd.concat(runs, ignore_index=True)
    rates = {f"α = {a}": (tested["p_value"] <= a).mean() / a for a in (0.05, 0.01, 0.001)}
    bands = [
        tested["flag"].groupby(pd.cut(tested[ability], BANDS), observed=True).mean().max()
        for ability in ("true", "theta")
    ]
    return {**rates, "worst band": max(bands) / 0.05}


def within_limits(rates, items):
    at_05, at_01, at_001, band = rates.values()
    floor = 0.6 if items < 30 else 0.7
    return floor <= at_05 <= 1.1 and at_01 <= 1.1 and at_001 <= 1.25 and band <= 1.25


def table(cases):
    """100,000 persons for each case."""
    runs = (delayed(false_flags)(m, j, gaps, n, 100_000 // n, workers=1) for m, j, gaps, n in cases)
    rows = [
        {
            "model": m,
            "persons": n,
            "items": j,
            "missing": f"{gaps:.0%}",
            **rates,
            "passes": within_limits(rates, j),
        }
        for (m, j, gaps, n), rates in zip(cases, Parallel(-1)(runs), strict=True)
    ]
    show(pd.DataFrame(rows))
    return all(row["passes"] for row in rows)


def main():
    passes = table(list(product(MODELS, (20, 40, 100), (0, 0.1), [5000])))
    print("Small samples, where the data may not tell the models apart:\n")
    table(list(product(("2pl", "3pl"), (20, 40), [0], (200, 300, 1000))))
    return passes


if __name__ == "__main__":
    sys.exit(not main())
