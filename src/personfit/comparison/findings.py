"""What the checks of a comparison found, in words."""

from collections.abc import Iterator
from statistics import NormalDist

import pandas as pd

from personfit.comparison.dtf import FEWEST_ITEMS
from personfit.comparison.mantel_haenszel import large_by_chance
from personfit.core import Finding, Groups, listing, q_values

MOST_ITEMS_FOR_DETECT = 250
_ONE_DIMENSION, _SEVERAL_DIMENSIONS = 0.2, 0.4
_LEVEL = 0.05
_MOST_NAMED = 8


def on_dif(dif: pd.DataFrame, dtf: pd.DataFrame) -> Iterator[Finding]:
    large = dif[dif["ets_class"] == "C"].sort_values("delta", key=abs, ascending=False)
    if items := tuple(large.index.unique()):
        counts = large["focal"].value_counts()
        whose = ", ".join(f"{count} for {name!r}" for name, count in counts[:_MOST_NAMED].items())
        if len(counts) > _MOST_NAMED:
            whose += f", and some for {len(counts) - _MOST_NAMED} more groups"
        named = f"They are {listing(items)}." if len(items) > 1 else f"It is {listing(items)}."
        if len(items) > _MOST_NAMED:
            named = f"The largest are {listing(items[:5])}, and the DIF table has them all."
        whose = f": {whose}" if len(counts) > 1 else f", for {listing(counts.index)}"
        message = f"Large DIF in {len(items)} of {dif.index.nunique()} common items{whose}."
        if (chance := large_by_chance(dif)) >= _LEVEL * len(large):
            message += f" In groups this small, chance alone would give about {chance:.1f}."
        yield Finding("warning", f"{message} {named}", items, urgent=True)
    if len(blank := dtf.index[dtf["dtf"].isna()].unique()):
        yield Finding(
            "note",
            f"No DTF for {listing(blank)}: it needs {FEWEST_ITEMS} common items, and enough "
            "persons to calibrate each of the two groups alone.",
        )


def on_checks(groups: Groups, detect: pd.DataFrame, item_fit: pd.DataFrame) -> Iterator[Finding]:
    if count := int((groups.numbers < 0).sum()):
        yield Finding(
            "warning",
            f"Persons with no group are in no rate: {count:,}, first in data row "
            f"{int(groups.numbers.argmin()) + 1}.",
        )
    error = -NormalDist().inv_cdf(_LEVEL / len(detect)) * detect["detect_se"]
    beyond_chance = detect["detect"] - detect["simulated_detect"] - error > _ONE_DIMENSION
    if len(several := detect.index[beyond_chance & (detect["detect"] > _SEVERAL_DIMENSIONS)]):
        yield Finding("warning", f"DETECT suggests more than one dimension for {listing(several)}.")
    if len(unchecked := detect.index[detect["detect"].isna()]):
        yield Finding(
            "note",
            f"No DETECT for {listing(unchecked)}: it needs about 100 persons with the same items, "
            f"and {MOST_ITEMS_FOR_DETECT} items at most.",
        )
    if len(poor := item_fit.index[q_values(item_fit["p_value"].to_numpy()) <= _LEVEL]):
        yield Finding(
            "note",
            f"S-X² finds misfit in {listing(poor)}. In large samples it finds slight misfit too.",
        )
