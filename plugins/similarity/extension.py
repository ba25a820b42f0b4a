from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    Additions,
    Case,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    Fix,
    Ints,
    Outline,
    PairTest,
    Prepared,
    Results,
    Run,
    Section,
    SettingsError,
    View,
)
from personfit.plugins._layers import OPTION
from personfit.plugins.similarity import _views
from personfit.plugins.similarity._examinees import comparable, outside_rings
from personfit.plugins.similarity._search import MOST_LISTED, Pairing, Pairs, compare_pairs
from personfit.plugins.similarity.similarity import SIMILARITY
from personfit.plugins.similarity.weighted import Weighted


@attrs.frozen(eq=False)
class SimilarPairs(Extension):
    """Compares the answers of all pairs, or of those who share a value of the column `pairs`."""

    traits = ExtensionTraits(label="Similar pairs", order=60, tables=("pairs",))
    pairs: Any = False
    pair_test: PairTest = attrs.field(factory=Weighted)

    def columns(self) -> Iterable[object]:
        return [self.pairs]

    def applies(self, outline: Outline) -> bool:
        return bool(self.pairs)

    def additions(self, outline: Outline) -> Additions:
        if not outline.profile.right_answers:
            raise SettingsError(
                f"`pairs` is for exams, and these answers were taken as a {outline.profile.label}, "
                "on which like-minded people answer alike. If they are marks, use "
                f"{Fix(kind='exam')}.",
                Fix(kind="exam"),
            )
        tests = ["similarity"] if self.pairs else []
        return Additions(
            tests=tests, required=tests, reads=[OPTION], provides=[SIMILARITY], needs_model=True
        )

    def prepare(self, run: Run) -> Prepared:
        rooms = np.zeros(run.responses.n_persons, int)
        if isinstance(self.pairs, str):
            rooms = run.data.groups(self.pairs).numbers
        pairing = Pairing(rooms, _persons(run), run.alpha)
        pairing.require_feasible()
        rows, everyone = comparable(run)
        usual = outside_rings(run, rows)
        pairs = compare_pairs(self.pair_test, everyone, rows, usual, pairing)
        return Prepared({SIMILARITY: np.abs(np.log10(pairs.nearest))}, pairs)

    def conclude(self, results: Results) -> Contribution:
        run = results.run
        table = _table(pairs := run.prepared["pairs"], run)
        line = _views.summary_line(pairs, table)
        return Contribution(
            tables={"pairs": table},
            findings=list(self._cautions(run, len(table))),
            summary={"Pairs": line},
            methods=_views.methods_line(self.pair_test, pairs, table),
            notices=[Finding("warning", f"Similar pairs: {line}.")] if table["flag"].any() else [],
        )

    def sections(self, results: Results) -> Iterable[Section | View]:
        return _views.sections(results)

    def explain(self, results: Results, case: Case) -> Iterable[object]:
        return _views.likeness(results, case)

    def compare(self, results: Results, first: int, second: int) -> View | None:
        return _views.named_pair(results, self.pair_test, first, second)

    def _cautions(self, run: Run, n_listed: int) -> Iterator[Finding]:
        if isinstance(self.pairs, str) and (
            blank := (run.data.groups(self.pairs).numbers < 0).sum()
        ):
            yield Finding(
                "warning", f"Compared with nobody, as their {self.pairs!r} is blank: {blank:,}."
            )
        if n_listed == MOST_LISTED:
            yield Finding(
                "warning",
                f"Only the {MOST_LISTED:,} most similar pairs are listed. Clusters and persons' "
                "p-values use all. Look for rows that are in the file twice.",
            )


def _persons(run: Run) -> Ints:
    """A number for each id. A row whose id is blank, or missing as in a study, gets its own."""
    own = np.arange(run.responses.n_persons)
    if run.data is None:
        return own
    ids = run.data.ids().to_flat_index()
    numbers = ids.factorize()[0]
    return np.where((numbers < 0) | (ids == ""), len(own) + own, numbers)


def _table(pairs: Pairs, run: Run) -> pd.DataFrame:
    ids, (plain, schooled) = run.data.ids(), np.minimum(pairs.p_values * pairs.among, 1)
    clusters = np.where(plain <= run.alpha, pairs.clusters[pairs.persons[0]], np.nan)
    return pd.DataFrame(
        {
            "first": ids[pairs.persons[0]].to_flat_index(),
            "second": ids[pairs.persons[1]].to_flat_index(),
            **dict(zip(("items", "same", "same_wrong"), pairs.matches, strict=True)),
            "p_pair": pairs.p_values[0],
            "p_value": plain,
            "flag": plain <= run.alpha,
            "beyond_schooling": schooled <= run.alpha,
            "cluster": pd.array(clusters, "Int64"),
        }
    )
