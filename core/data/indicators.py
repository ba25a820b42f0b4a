"""Answers as a matrix of 0s and 1s, so that sums over answers are matrix products."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from personfit.core.arrays import MISSING, Bools, Codes, Floats, Ints
from personfit.core.data.packed import Chunk, PackedRows

# Below this share of answered items a sparse product beats a dense one.
_SPARSE_BELOW = 0.2
_STRIP_CELLS, _FEWEST_ROWS = 500_000, 256


class Indicators(NamedTuple):
    """Tables have the shape (categories, items, nodes)."""

    matrix: Any
    shape: tuple[int, int]
    """The tables' categories and items."""
    form: Ints | None
    """The items, if all answered the same. The lowest category then follows by difference, from a
    last column of 1s."""

    @classmethod
    def of(
        cls, packed: PackedRows, n_categories: int, n_items: int, dtype: type = float
    ) -> "Indicators":
        width, shape = packed.codes.shape[1], (n_categories, n_items)
        if packed.shared:
            return cls(
                _dense(packed.codes, n_categories, dtype, lowest=1), shape, packed.columns[0]
            )
        if 2 * width >= _SPARSE_BELOW * n_categories * n_items or 2 * width > n_items:
            return cls(_dense(packed.filled(n_items), n_categories, dtype, lowest=0), shape, None)
        cells = packed.codes.astype(np.intp) * n_items + packed.columns
        return cls(marked(cells, n_categories * n_items, dtype), shape, None)

    @classmethod
    def of_codes(cls, codes: Codes, n_categories: int, dtype: type, whole: bool) -> "Indicators":
        """From (persons, items) codes, which are `whole` if none is missing."""
        n_items = codes.shape[1]
        matrix = _dense(codes, n_categories, dtype, lowest=whole)
        return cls(matrix, (n_categories, n_items), np.arange(n_items) if whole else None)

    @classmethod
    def strips(
        cls, chunk: Chunk, n_categories: int, n_items: int, dtype: type
    ) -> Iterator[tuple[Ints | slice, "Indicators"]]:
        """With their rows. The size of blocks changes neither them nor their rounding."""
        shape = n_categories, n_items
        if 2 * sum(packed.codes.size for packed in chunk.packs) <= chunk.n_rows * n_items:
            yield from ((packed.rows, cls.of(packed, *shape)) for packed in chunk.packs)
            return
        codes = chunk.dense(n_items)
        whole = bool(codes.min() > MISSING)
        height = max(_STRIP_CELLS // (n_categories * n_items), _FEWEST_ROWS)
        for first in range(0, len(codes), height):
            rows = slice(first, first + height)
            yield rows, cls.of_codes(codes[rows], n_categories, dtype, whole)

    def flattened(self, table: Floats) -> Floats:
        """A table with one row for each column of the matrix."""
        if self.form is None:
            return table.reshape(-1, table.shape[-1])
        own = table[:, self.form]
        return np.vstack([*(own[1:] - own[0]), own[0].sum(axis=0)])

    def person_sums(self, table: Floats) -> Floats:
        """(persons, nodes): the sum of the table's entries for the categories chosen."""
        sums: Floats = self.matrix @ self.flattened(table)
        return sums

    def by_node(self, flattened: Floats) -> Floats:
        """The same as (nodes, persons), which suits sums and maxima over the nodes."""
        return np.ascontiguousarray(flattened.T @ self.matrix.T)

    def over_stretches(
        self, packed: PackedRows, stretches: Iterable[slice], tables: Iterable[Floats]
    ) -> Iterator[Floats]:
        """As `by_node`, for each table over its stretch of these persons' cells."""
        pairs = zip(stretches, tables, strict=True)
        if not isinstance(self.matrix, np.ndarray) or self.form is not None:
            for stretch, table in pairs:
                part = Indicators.of(packed.take(cells=stretch), *self.shape, self.matrix.dtype)
                yield part.by_node(part.flattened(table))
            return
        steps = packed.dense(
            np.arange(packed.codes.shape[1], dtype=np.int16), self.shape[1], MISSING
        )
        marks = self.matrix.reshape(len(packed), *self.shape)
        first, last = packed.columns.min(axis=0), packed.columns.max(axis=0)
        for stretch, table in pairs:
            items = slice(
                first[stretch].min(initial=self.shape[1]), last[stretch].max(initial=0) + 1
            )
            inside = (steps[:, items] >= stretch.start) & (steps[:, items] < stretch.stop)
            part = (marks[..., items] * inside[:, None].astype(marks.dtype)).reshape(
                len(packed), -1
            )
            yield table[:, items].reshape(-1, table.shape[2]).T @ part.T

    def category_sums(self, weights: Floats) -> Floats:
        """A table: the sum of (persons, nodes) `weights` over those who chose each category."""
        return self.as_table(self.matrix.T @ weights)

    def as_table(self, sums: Floats) -> Floats:
        """From sums for each column of the matrix."""
        if self.form is None:
            return sums.reshape(*self.shape, -1)
        table = np.zeros((*self.shape, sums.shape[1]))
        table[1:, self.form] = higher = sums[:-1].reshape(-1, len(self.form), sums.shape[1])
        table[0, self.form] = sums[-1] - higher.sum(axis=0)
        return table


def marked(places: Ints, n_columns: int, dtype: type, kept: Bools | None = None) -> Any:
    """A sparse matrix with a row for each person, and a 1 at each of their `kept` places."""
    from scipy.sparse import csr_array

    if kept is None or kept.all():
        columns, lengths = places.ravel(), np.full(len(places), places.shape[1])
    else:
        kept = np.broadcast_to(kept, places.shape)
        columns, lengths = places[kept], np.count_nonzero(kept, axis=1)
    starts = np.append(0, np.cumsum(lengths)).astype(np.promote_types(columns.dtype, np.int32))
    parts: Any = np.ones(len(columns), dtype), columns, starts
    return csr_array(parts, shape=(len(places), n_columns))


def _dense(codes: Codes, n_categories: int, dtype: type, lowest: int) -> Floats:
    count, width = codes.shape
    marks = np.ones((count, (n_categories - lowest) * width + lowest), bool)
    for place, category in enumerate(range(lowest, n_categories)):
        marks[:, place * width : (place + 1) * width] = codes == category
    return marks.view(np.int8).astype(dtype)
