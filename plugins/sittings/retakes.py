from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    FEWEST_FOR_A_NULL,
    Additions,
    Block,
    Bools,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    Floats,
    Ints,
    Outline,
    Prepared,
    Results,
    Run,
)
from personfit.plugins.sittings.gain import LAYERS
from personfit.plugins.sittings.order import Sittings
from personfit.plugins.sittings.usual_gain import Retakes, UsualGain

# The reader's names for persons without an id, which say nothing of who they are.
_NO_ID = r"|nan|None|<NA>|row \d+"
_WHOLE_NUMBER = r"^0*(\d+)(?:\.0*)?$"


class Retakers(NamedTuple):
    """Those whose id was tested at an earlier sitting."""

    sittings: Sittings
    rows: Ints
    previous: Ints
    """The row of each one's latest earlier sitting."""
    retakes: Retakes
    unit: float
    """The SD of ability."""


@attrs.frozen
class RetakeGains(Extension):
    """With `sitting`, an id may recur, and on an exam its gain joins the default flag."""

    traits = ExtensionTraits(label="Retakes", order=35)
    sitting: str | None = None

    def columns(self) -> Iterable[object]:
        return [self.sitting]

    def applies(self, outline: Outline) -> bool:
        return self.sitting is not None and outline.profile.right_answers

    def additions(self, outline: Outline) -> Additions:
        tests = ["gain"] if self.applies(outline) else []
        return Additions(tests=tests, required=tests, provides=LAYERS)

    def fit(self, run: Run) -> UsualGain | None:
        """With few retakers, later batches do better to go by their own."""
        if self.sitting is None or not run.context.in_sample:
            return None
        retakes = _retakers(run, self.sitting).retakes
        return UsualGain.of(retakes) if len(retakes.before) >= FEWEST_FOR_A_NULL else None

    def carried_over(
        self, earlier: UsualGain, fresh: UsualGain | None, places: Ints, n_items: int
    ) -> UsualGain:
        return fresh if fresh and fresh.persons > earlier.persons else earlier

    def prepare(self, run: Run) -> Prepared:
        values = np.full((len(LAYERS), run.responses.n_persons), np.nan)
        if self.sitting is None:
            return Prepared(dict(zip(LAYERS, values, strict=True)))
        found = _retakers(run, self.sitting)
        retakes = found.retakes
        usual = run.context.extensions.get("retakes") or UsualGain.of(retakes)
        gains = np.array([retakes.after - retakes.before, *usual.predict(retakes)])
        values[:, found.rows] = [*(found.unit * gains), usual.deviates(retakes)]
        return Prepared(dict(zip(LAYERS, values, strict=True)), (found, usual))

    def conclude(self, results: Results) -> Contribution:
        run = results.run
        if self.sitting is None:
            asked = any("retakes" in each.traits.needs for each in run.statistics.values())
            line = "`gain` is blank, as it needs `sitting` or a file for each sitting."
            return Contribution(findings=[Finding("warning", line)] if asked else [])
        found, usual = run.prepared["retakes"]
        numbers, scores = (
            np.full(run.responses.n_persons, -1),
            np.full(run.responses.n_persons, np.nan),
        )
        totals = run.data.totals()
        numbers[found.rows] = found.sittings.numbers[found.previous]
        scores[found.rows] = totals[found.previous]
        line = "none, as no id recurs"
        if len(found.rows):
            middle = np.median((totals - scores)[found.rows])
            line = f"{len(found.rows):,}, with a median gain of {middle:+zg} in the score"
        return Contribution(
            columns={
                "previous_sitting": pd.Index([*found.sittings.names, ""]).take(numbers).array,
                "previous_score": scores,
            },
            summary={"Retakes": line},
            methods=f"The gains of {len(found.rows):,} retakers were compared with the usual gain "
            "of those who started as low.",
            findings=list(_cautions(found, usual)),
        )


def _cautions(found: Retakers, usual: UsualGain) -> Iterator[Finding]:
    if len(found.rows) and usual.persons < FEWEST_FOR_A_NULL:
        yield Finding(
            "note",
            "So few retakers show little of the usual gain, so `gain` rests partly on assumed "
            "values. Analyse more sittings together.",
        )


def _retakers(run: Run, column: str) -> Retakers:
    sittings, context = Sittings.of(run.data, column), run.context
    ids = run.data.ids().to_flat_index().astype(str)
    long_enough = run.each(_n_answers) >= run.min_items
    rows = np.flatnonzero((sittings.numbers >= 0) & long_enough & ~ids.str.fullmatch(_NO_ID))
    taken = pd.DataFrame({"id": ids[rows], "sitting": sittings.numbers[rows]}, rows)
    taken["id"] = _alike(taken)
    # Two rows with one id in one sitting may be two persons, so neither is compared.
    taken = taken.drop_duplicates(keep=False).sort_values(["id", "sitting"])
    again = np.flatnonzero(taken["id"].duplicated())
    later, earlier = taken.index.to_numpy()[again], taken.index.to_numpy()[again - 1]
    wanted = np.zeros(run.responses.n_persons, bool)
    wanted[later] = wanted[earlier] = True
    abilities = np.full((2, len(wanted)), np.nan)
    for own, values in run.map(partial(_abilities, wanted)) if len(later) else ():
        abilities[:, own] = values
    (before, error_before), (after, error_after) = abilities[:, earlier], abilities[:, later]
    unit = float(np.mean([latent.sd for latent in context.scales.latents]))
    return Retakers(
        sittings, later, earlier, Retakes(before, after, error_before, error_after), unit
    )


def _alike(taken: pd.DataFrame) -> "pd.Series[str]":
    """007 and 7.0 are 7, and C7 is c7, unless one sitting has both and so shows two persons."""
    plain = taken["id"].str.strip().str.lower().str.replace(_WHOLE_NUMBER, r"\1", regex=True)
    spellings = taken.assign(plain=plain).drop_duplicates()
    apart = spellings["plain"][spellings.duplicated(["sitting", "plain"])]
    return taken["id"].where(plain.isin(apart), plain)


def _n_answers(block: Block) -> Floats:
    return np.full(block.n_persons, float(block.n_items))


def _abilities(wanted: Bools, block: Block) -> tuple[Ints, Floats]:
    """Standardised MAP abilities and their error variances, as means over any scales."""
    if not (own := wanted[block.persons]).any():
        return block.persons[own], np.zeros((2, 0))
    theta, se = block.context.model.abilities(block.packed.take(own), None)
    means, sds = np.transpose([attrs.astuple(each) for each in block.context.scales.latents])
    standard, variance = np.nan_to_num((theta - means) / sds), np.nan_to_num((se / sds) ** 2, nan=1)
    return block.persons[own], np.array([standard.mean(axis=1), variance.mean(axis=1) / len(sds)])
