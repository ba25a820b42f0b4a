"""The table of persons, put together for any rows, wherever their chunks are kept."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
import pandas as pd

from personfit.analysis.flagging import Ground, flags_by_test
from personfit.core import Chunk, Floats, Ints, Spool
from personfit.core.data.packed import CHUNK_ROWS
from personfit.engine.scorer import Columns
from personfit.engine.statuses import STATUSES
from personfit.engine.verdicts import Decided, Rule, TestTable
from personfit.parallel.cluster import RemoteSpool
from personfit.reading.dataset import beside_labels

T = TypeVar("T")
_ROWS_IN_A_BATCH = 4 * CHUNK_ROWS
_VERDICT = ("flag", "strength", "flagged_by", "pattern", "p_value", "q_value")
"""These columns stand next to the id, where the reader of a wide sheet sees them."""


class _Piece(NamedTuple):
    """Some rows of one chunk."""

    labels: pd.DataFrame
    totals: Ints
    columns: Columns
    tests: TestTable


@attrs.frozen(eq=False)
class PersonLayout:
    """What all rows share. It holds nothing for each person, and so can go to a worker."""

    columns: Sequence[str]
    rule: Rule
    patterns: Mapping[str, Sequence[str]]
    """For each primary test: the words for no pattern, and then its patterns."""
    p_without: str
    lacks_sample: bool
    has_model: bool

    def frame(self, pieces: Sequence[_Piece], beside: Mapping[str, Any]) -> pd.DataFrame:
        labels = pd.concat([piece.labels for piece in pieces])
        score, answered = np.concatenate([piece.totals for piece in pieces], axis=1)
        verdicts = self.rule(TestTable.joined(piece.tests for piece in pieces))
        table, done = np.empty((len(self.columns), len(labels))), 0
        for piece in pieces:
            rows = slice(done, done := done + len(piece.labels))
            for row, name in zip(table, self.columns, strict=True):
                row[rows] = piece.columns.get(name, np.nan)
        values: dict[str, Any] = {"score": score, "answered": answered.astype(int)}
        values |= dict(zip(self.columns, table, strict=True))
        values |= {key: getattr(verdicts, key) for key in ("p_value", "q_value", "flag")}
        if verdicts.p_without is not None:
            values[self.p_without] = verdicts.p_without
        values |= {name: column.copy() for name, column in beside.items()}
        driver = np.where(verdicts.flag, verdicts.driver + 1, 0)
        values["flagged_by"] = pd.Index(["", *self.patterns]).take(driver).array
        strong = verdicts.flag & (verdicts.q_value <= self.rule.alpha)
        values["strength"] = pd.Index(["", "weak", "strong"]).take(1 * verdicts.flag + strong).array
        values["pattern"] = self._patterns(verdicts)
        values["status"] = pd.Index(STATUSES).take(verdicts.status).array
        values["note"] = self._notes(values["theta"], answered)
        frame = beside_labels(labels, values)
        # Selecting the columns in this order would copy them all.
        ordered = {name: frame[name].array for name in dict.fromkeys([*_VERDICT, *frame])}
        return pd.DataFrame(ordered, frame.index, copy=False)

    def grounds(self, pieces: Sequence[_Piece]) -> list[list[Ground]]:
        """For each person, the tests that flag them, from the smallest p-value up."""
        tests = TestTable.joined(piece.tests for piece in pieces)
        flags, names = flags_by_test(self.rule, self.rule(tests)), list(self.patterns.items())
        grounds: list[list[Ground]] = [[] for _ in tests.status]
        for test, person in np.argwhere(flags)[np.argsort(tests.p_value[flags], kind="stable")]:
            label, patterns = names[test]
            pattern = patterns[tests.pattern[test, person]]
            grounds[person].append(Ground(label, float(tests.p_value[test, person]), pattern))
        return grounds

    def _patterns(self, verdicts: Decided) -> Any:
        """For the flagged, from the test that drove the flag."""
        labels, numbers = [""], np.zeros(len(verdicts.flag), int)
        for test, patterns in enumerate(self.patterns.values()):
            driven = verdicts.flag & (verdicts.driver == test)
            numbers[driven] = len(labels) + verdicts.tests.pattern[test, driven].astype(int)
            labels += patterns
        return pd.Index(labels).take(numbers).array

    def _notes(self, theta: Floats, answered: Ints) -> Any:
        always = ["statistics that need a sample are blank"] if self.lacks_sample else []
        no_ability = "no finite ability, so model-based statistics are blank"
        notes = pd.Index(["; ".join(always), "; ".join([no_ability, *always])])
        return notes.take((~np.isfinite(theta) & (answered > 0) & self.has_model).astype(int)).array


@attrs.frozen(eq=False)
class PersonTable:
    """Calling it gives the rows in batches."""

    layout: PersonLayout
    totals: Callable[[Chunk], Ints]
    columns: Spool[Columns]
    more: tuple[Spool[TestTable], Spool[pd.DataFrame], Spool[Chunk]]
    beside: Mapping[str, Any]

    def __call__(self) -> Iterator[pd.DataFrame]:
        pieces, start = self._pieces(), 0
        while batch := list(islice(pieces, _ROWS_IN_A_BATCH // CHUNK_ROWS)):
            yield self.layout.frame(batch, self._beside(slice(start, start + _ROWS_IN_A_BATCH)))
            start += _ROWS_IN_A_BATCH

    def whole(self) -> pd.DataFrame:
        return self.layout.frame(list(self._pieces()), self.beside)

    def at(self, rows: Sequence[int]) -> pd.DataFrame:
        wanted, order = np.unique(np.array(rows, int), return_inverse=True)
        return self.layout.frame(self._pieces_at(wanted), self._beside(wanted)).iloc[order]

    def grounds_at(self, rows: Sequence[int]) -> list[list[Ground]]:
        """For each of these persons, the tests that flag them."""
        wanted, order = np.unique(np.array(rows, int), return_inverse=True)
        grounds = self.layout.grounds(self._pieces_at(wanted))
        return [grounds[place] for place in order]

    def by_workers(self, work: Callable[[int, Iterator[pd.DataFrame]], T]) -> Iterator[T] | None:
        """`work(number, frames)` for each stretch of rows, if a cluster holds them."""
        if not (isinstance(self.columns, RemoteSpool) and self.columns.remote):
            return None
        layout, totals, numbers = self.layout, self.totals, range(len(self.columns))

        def stretch(*lists: list[Any]) -> T:
            frames = (
                layout.frame([_piece(totals, columns, tests, labels, chunk)], beside)
                for columns, tests, labels, chunk, beside in zip(*lists[:-1], strict=True)
            )
            return work(lists[-1][0], frames)

        beside = (self._beside(slice(n * CHUNK_ROWS, (n + 1) * CHUNK_ROWS)) for n in numbers)
        return self.columns.map_runs(stretch, *self.more, beside, numbers)

    def _pieces(self) -> Iterator[_Piece]:
        return self.columns.map(partial(_piece, self.totals), *self.more)

    def _pieces_at(self, rows: Ints) -> list[_Piece]:
        """The rows must be distinct and in order."""
        numbers, firsts = np.unique(rows // CHUNK_ROWS, return_index=True)
        places = np.split(rows % CHUNK_ROWS, firsts[1:])
        work = partial(_piece, self.totals)
        return list(self.columns.map(work, *self.more, places, at=numbers.tolist()))

    def _beside(self, rows: Ints | slice) -> dict[str, Any]:
        return {name: column[rows] for name, column in self.beside.items()}


def _piece(
    totals: Callable[[Chunk], Ints],
    columns: Columns,
    tests: TestTable,
    labels: pd.DataFrame,
    chunk: Chunk,
    rows: Ints | None = None,
) -> _Piece:
    if rows is None:
        return _Piece(labels, totals(chunk), columns, tests)
    taken = {name: values[rows] for name, values in columns.items()}
    return _Piece(labels.iloc[rows], totals(chunk)[:, rows], taken, tests.take(rows))
