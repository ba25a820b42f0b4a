"""The verdicts of both methods of comparison, in the design of Seo and Hao (2016).

Run `python benchmarks/comparison.py`. It fails if a limit is passed.
"""

import sys

import pandas as pd
from joblib import Parallel, delayed
from tables import show

import personfit as pf

# The group sizes, the ability gap, the share of careless examinees in the second group.
CASES = [((8000, 8000), 1, 0), ((8000, 300), 1, 0), ((6000, 6000), 1, 0.05)]


def two_forms(sizes, gap, careless, seed, items=52, common=7):
    """3PL forms with a few items in common."""
    bank = pf.simulate(1, 2 * items - common, model="3pl", seed=seed).items
    second = {"mean": -gap, "generators": "careless", "share": careless}
    return {
        "standard": pf.simulate(sizes[0], bank[:items], seed=2 * seed).responses,
        "accommodated": pf.simulate(sizes[1], bank[-items:], seed=2 * seed + 1, **second).responses,
    }


def verdicts(case, seed):
    forms = two_forms(*case, seed)
    return {
        m: pf.compare(forms, method=m, seed=seed, workers=1).verdict
        for m in ("adjusted", "seo-hao")
    }


def main(runs=100):
    rows = []
    for case in CASES:
        found = pd.DataFrame(Parallel(-1)(delayed(verdicts)(case, seed) for seed in range(runs)))
        sizes, gap, careless = case
        different = (found["adjusted"] == "different").mean()
        for method, column in found.items():
            counts = column.value_counts().reindex(
                ["different", "inconclusive", "comparable"], fill_value=0
            )
            passes = (
                (different >= 0.95 if careless else different <= 0.08)
                if method == "adjusted"
                else ""
            )
            groups = " and ".join(f"{size:,}" for size in sizes)
            rows.append(
                {
                    "groups": groups,
                    "gap, SD": gap,
                    "careless": f"{careless:.0%}",
                    "method": method,
                    **counts,
                    "passes": passes,
                }
            )
    show(pd.DataFrame(rows))
    return all(row["passes"] for row in rows if row["method"] == "adjusted")


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
