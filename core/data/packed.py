"""Responses packed so that no missing cell is left.

Persons who answered the same number of items share a `PackedRows`, and each row lists only the
items that its person answered. A missing response is thus an item that is not on the test,
for every statistic, and time and memory follow the answered cells.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar, cast

import attrs
import numpy as np
from numpy.typing import NDArray

from personfit.core.arrays import MISSING, Bools, Codes, Floats, Ints, in_each_row, rows_of
from personfit.core.cache import read_only

S = TypeVar("S", bound=np.generic)
CHUNK_ROWS = 8192
# Large enough to outweigh NumPy's call overhead. A much larger block's arrays go back to the
# system when it is done, and the next block must fault their pages in again.
BLOCK_CELLS = 170_000
POSITION, GROUP = "position", "group"
"""The layers that every block can give: the order of a person's answers, and their background."""
Layers: TypeAlias = Mapping[str, Floats]
"""Further values for each answer, such as its time, by name and laid out like the codes."""


@attrs.frozen(eq=False)
class PackedRows:
    """Persons with equally many answers."""

    rows: Ints
    """Each person's position in the chunk, ascending."""
    columns: Ints
    """The item behind each cell; one row if all answered the same items."""
    codes: Codes
    """The category chosen in each cell, from 0."""
    layers: Layers = attrs.field(factory=dict)

    @classmethod
    def complete(cls, codes: Codes) -> Self:
        """Persons who answered every item."""
        return cls(np.arange(len(codes)), np.arange(codes.shape[1])[None], codes)

    @classmethod
    def stacked(cls, parts: Sequence["PackedRows"]) -> Self:
        """Parts of one width, one below the other."""
        columns = parts[0].columns[:1]
        if not all((part.columns == columns).all() for part in parts):
            columns = np.concatenate([np.broadcast_to(p.columns, p.codes.shape) for p in parts])
        return cls(
            np.concatenate([part.rows for part in parts]),
            columns,
            np.concatenate([part.codes for part in parts]),
            {k: np.concatenate([part.layers[k] for part in parts]) for k in parts[0].layers},
        )

    @property
    def shared(self) -> bool:
        return len(self.columns) == 1

    @property
    def places(self) -> Ints | slice:
        """`rows`, as a slice where they are consecutive, which indexes faster."""
        first, last = self.rows[[0, -1]].tolist()
        return slice(first, last + 1) if last - first + 1 == len(self.rows) else self.rows

    def __len__(self) -> int:
        return len(self.codes)

    def take(
        self, rows: Ints | Bools | slice = slice(None), cells: Ints | slice | None = None
    ) -> "PackedRows":
        """The one way to cut or reorder, so that layers stay with their answers.

        `cells` has one row for all the persons taken, or one for each.
        """

        def across(values: Any) -> Any:
            if cells is None:
                return values
            if isinstance(cells, slice):
                return values[:, cells]
            return in_each_row(values, cells)

        layers = {name: across(values[rows]) for name, values in self.layers.items()}
        columns, codes = across(rows_of(self.columns, rows)), across(self.codes[rows])
        return PackedRows(self.rows[rows], columns, codes, layers)

    def looked_up(self, table: NDArray[S]) -> NDArray[S]:
        """Each cell's entry in a table of (items, categories)."""
        return table.take(self.columns * np.intp(table.shape[1]) + self.codes)

    def cut_from(self, matrix: Floats) -> Floats:
        """These cells of a (rows of the chunk, items) matrix, or of one value for each row."""
        if matrix.ndim == 1:
            return np.broadcast_to(matrix[self.rows, None], self.codes.shape)
        return self.cells_of(matrix[self.places])

    def cells_of(self, matrix: NDArray[S]) -> NDArray[S]:
        """These cells of a (persons, items) matrix."""
        return in_each_row(matrix, self.columns)

    def dense(self, values: NDArray[S], n_items: int, fill: float = 0) -> NDArray[S]:
        """The reverse: (persons, items), with `fill` for the unanswered."""
        if self.shared and np.array_equal(self.columns[0], np.arange(n_items)):
            return np.broadcast_to(values, self.codes.shape)
        matrix = np.full((len(self), n_items), fill, values.dtype)
        if self.shared:
            matrix[:, self.columns[0]] = values
        else:
            matrix.ravel()[self.columns + n_items * np.arange(len(self))[:, None]] = values
        return matrix

    def filled(self, n_items: int) -> Codes:
        """The codes as (persons, items), with `MISSING` for the unanswered."""
        return self.dense(self.codes, n_items, MISSING)

    def sorted_by(self, keys: Floats | Ints) -> "PackedRows":
        """With each person's cells in order of `keys`."""
        return self.take(cells=cell_order(keys))

    def in_own_order(self) -> "PackedRows":
        """With each person's cells in the order in which that person met them."""
        return self.sorted_by(self.layers[POSITION]) if POSITION in self.layers else self

    def split(self, block_cells: int = BLOCK_CELLS) -> Iterator["PackedRows"]:
        """Equal parts of about `block_cells` cells at most."""
        n_blocks = -(-self.codes.size // block_cells)
        height = -(-len(self) // n_blocks)
        return (self.take(slice(first, first + height)) for first in range(0, len(self), height))

    def item_sums(self, values: Floats, n_items: int) -> Floats:
        """Each item's sum of `values` over the persons who answered it."""
        if self.shared:
            sums = np.full(len(values), len(self) / len(values)) @ values
            cells = np.broadcast_to(sums, self.columns.shape[1])
        else:
            cells = np.broadcast_to(values, self.codes.shape).ravel()
        return np.bincount(self.columns.ravel(), cells, n_items).astype(float, copy=False)

    def category_counts(self, n_items: int, n_categories: int) -> Ints:
        """How many persons chose each category of each item."""
        if self.shared and n_categories == 2:
            counts = np.zeros((n_items, 2), np.int64)
            right = self.codes.sum(axis=0, dtype=np.int32)
            counts[self.columns[0]] = np.column_stack([len(self) - right, right])
            return counts
        cells = self.columns.astype(np.intp) * n_categories + self.codes
        return np.bincount(cells.ravel(), minlength=n_items * n_categories).reshape(n_items, -1)


def by_width(parts: Iterable[PackedRows]) -> list[PackedRows]:
    """Those of equal width stacked, the narrowest first."""
    alike = defaultdict(list)
    for part in parts:
        alike[part.codes.shape[1]].append(part)
    return [PackedRows.stacked(alike[width]) for width in sorted(alike)]


def _shared_if_alike(columns: Ints) -> Ints:
    return columns[:1].copy() if (columns == columns[0]).all() else columns


def cell_order(keys: Floats | Ints) -> Ints:
    """The order that sorts each row of `keys`; one row where it is the same for all."""
    bits = keys.shape[1].bit_length()
    if keys.dtype.kind == "i" and np.abs(keys).max(initial=0) < 2 ** (31 - bits):
        # Sorting numbers that carry their own place is several times as fast as `argsort`.
        carrying = (keys.astype(np.int32) << bits) + np.arange(keys.shape[1], dtype=np.int32)
        order: Ints = (np.sort(carrying) & (2**bits - 1)).astype(np.intp)
    else:
        order = np.argsort(keys, axis=1, kind="stable")
    return order[:1] if (order == order[:1]).all() else order


class Cells(NamedTuple):
    """Answers as parallel lists."""

    rows: Ints
    columns: Ints
    codes: Codes
    layers: Layers

    def take(self, kept: Ints | slice) -> "Cells":
        layers = {name: values[kept] for name, values in self.layers.items()}
        return Cells(self.rows[kept], self.columns[kept], self.codes[kept], layers)


@attrs.frozen(eq=False, slots=False)
class Chunk:
    """Consecutive rows of the input: the unit of work for threads, disk and Dask."""

    start: int
    n_rows: int
    packs: tuple[PackedRows, ...]
    """Rows with no answers are in none of them."""
    groups: Ints | None = None
    """Each row's group, numbered from 0."""

    @classmethod
    def pack(cls, codes: Codes, start: int = 0, block_cells: int = BLOCK_CELLS) -> Self:
        """From a matrix with `MISSING` in the unanswered cells."""
        if codes.size and codes.min() > MISSING:
            whole = PackedRows.complete(np.ascontiguousarray(codes))
            return cls(start, len(codes), tuple(whole.split(block_cells)))
        answered, packs = np.count_nonzero(codes > MISSING, axis=1), list[PackedRows]()
        for width in np.unique(answered[answered > 0]):
            own = codes[members := np.flatnonzero(answered == width)]
            given = own > MISSING
            items = np.broadcast_to(np.arange(codes.shape[1], dtype=np.int16), own.shape)[given]
            parts = _shared_if_alike(items.reshape(-1, width)), own[given].reshape(-1, width)
            packs += PackedRows(members, *parts).split(block_cells)
        return cls(start, len(codes), tuple(packs))

    @classmethod
    def from_cells(
        cls, n_rows: int, cells: Cells, start: int = 0, block_cells: int = BLOCK_CELLS
    ) -> Self:
        """From the answered cells, sorted by row and then by column."""
        answered = np.bincount(cells.rows, minlength=n_rows)
        first_cell = np.cumsum(answered) - answered
        packs = list[PackedRows]()
        for width in np.unique(answered[answered > 0]):
            members = np.flatnonzero(answered == width)
            _, columns, codes, layers = cells.take(first_cell[members, None] + np.arange(width))
            items = _shared_if_alike(columns.astype(np.int16))
            packs += PackedRows(members, items, codes, layers).split(block_cells)
        return cls(start, n_rows, tuple(packs))

    def cells(self) -> Cells:
        """The answered cells, in no particular order."""
        parts = [np.broadcast_arrays(s.rows[:, None], s.columns, s.codes) for s in self.packs]
        rows, columns, codes = (
            np.concatenate([np.empty(0, dtype), *(part[i].ravel() for part in parts)])
            for i, dtype in enumerate((np.intp, np.intp, np.int8))
        )
        names = self.packs[0].layers if self.packs else ()
        layers = {k: np.concatenate([s.layers[k].ravel() for s in self.packs]) for k in names}
        return Cells(rows, columns, codes, layers)

    def with_layers(self, matrices: Layers) -> "Chunk":
        """With further layers, each given as (rows, items), or as one value for each row."""

        def extended(packed: PackedRows) -> PackedRows:
            added = {k: packed.cut_from(v) for k, v in matrices.items()}
            return attrs.evolve(packed, layers={**packed.layers, **added})

        return attrs.evolve(self, packs=tuple(map(extended, self.packs)))

    def dense(self, n_items: int) -> Codes:
        """The matrix of codes, with `MISSING` in the unanswered cells."""
        if (kept := self.__dict__.get("_dense")) is not None and kept.shape[1] == n_items:
            return cast(Codes, kept)
        codes = np.full((self.n_rows, n_items), MISSING, np.int8)
        for packed in self.packs:
            codes[packed.places] = packed.filled(n_items)
        # Calibration asks again and again, and it is no larger than the packed rows' own columns.
        if 2 * sum(packed.columns.size for packed in self.packs) > codes.size:
            self.__dict__["_dense"] = read_only(codes)
        return codes

    def per_row(self, compute: Callable[[PackedRows], Floats], fill: float = np.nan) -> Floats:
        """One value for each row, from a function of packed rows."""
        values = np.full(self.n_rows, fill)
        for packed in self.packs:
            values[packed.rows] = compute(packed)
        return values
