"""What the robust calibration catches, beside the ordinary one and the true parameters.

Run `python benchmarks/robust.py`. It fails if a limit is passed.
"""

import sys
from itertools import product

import pandas as pd
from joblib import Parallel, delayed
from tables import show

import personfit as pf

FIVE = ("cheating", "creative", "lucky_guessing", "careless", "random")
OTHER_KINDS = {
    "rasch": ("preknowledge", "speeded", "straightlining"),
    "3pl": ("preknowledge", "speeded"),
    "grm": ("random", "straightlining", "extreme_responding"),
}


def outcome(model, kinds, share, lengths=(17, 33, 65), replications=2):
    """Percentages flagged, with each kind of aberrance in data sets of its own."""
    runs = []
    for seed, (kind, items, _) in enumerate(product(kinds, lengths, range(replications))):
        data = pf.simulate(
            1000, items, model=model, difficulties="even", generators=kind, share=share, seed=seed
        )
        fits = {
            "ordinary": {},
            "robust": {"robust": True},
            "true": {"items": data.items, "population": (0, 1)},
        }
        flags = {
            name: pf.analyze(data.responses, statistics=[], workers=1, **options).persons["flag"]
            for name, options in fits.items()
        }
        runs.append(pd.DataFrame(flags).assign(aberrant=data.persons["aberrant"]))
    rates = 100 * pd.concat(runs).groupby("aberrant").mean().reindex([True, False])
    caught, false = (rates.loc[aberrant] for aberrant in (True, False))
    return {**caught.add_prefix("caught, "), **false.drop("true").add_prefix("false, ")}


def within_limits(row, share):
    if share == 0:
        return bool(row["false, robust"] <= row["false, ordinary"])
    return bool(row["caught, robust"] >= 0.95 * row["caught, true"] and row["false, robust"] <= 5.5)


def main():
    cases = [
        (model, "the five", FIVE, share)
        for model, share in product(("rasch", "2pl", "3pl"), (0, 0.1, 0.25))
    ]
    cases += [(model, "the five, mixed", [FIVE], 0.25) for model in ("rasch", "2pl", "3pl")]
    cases += [(model, kind, [kind], 0.25) for model, kinds in OTHER_KINDS.items() for kind in kinds]
    rows = []
    runs = (delayed(outcome)(m, k, s, replications=2 if len(k) > 1 else 4) for m, _, k, s in cases)
    for (model, label, _, share), row in zip(cases, Parallel(-1)(runs), strict=True):
        named = {"model": model, "aberrance": label if share else "none", "share": f"{share:.0%}"}
        has_limits = label.startswith("the five") and share in (0, 0.25)
        rows.append({**named, **row, "passes": within_limits(row, share) if has_limits else ""})
    show(pd.DataFrame(rows), 1)
    return all(row["passes"] is not False for row in rows)


if __name__ == "__main__":
    sys.exit(not main())
