"""The answer key, wherever it stands, matched to the items and to each person's version."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import Bools, Chunk, DataError, Fix, Ints, Responses, SettingsError, listing
from personfit.core.names import in_series, likely_items, select
from personfit.core.tables import UNANSWERED, check_width, text, token
from personfit.reading.align import item_matches, locate
from personfit.reading.batches import Batch, ReadLog, index_labels
from personfit.reading.cells import CellScorer, distinct, in_version, tally, values_in
from personfit.reading.dataset import Dataset
from personfit.reading.exports import alike_columns, is_bookkeeping, is_version
from personfit.reading.key_tables import read_key

_KEY = r"((answer|scoring)?[ _]?key|solution|(correct|right)[ _]?(answer|option)s?)"
_KEY_ROW = (
    rf"^{_KEY}[:.]?(([ _(-]+(version |form )?\w|[ _(-]*\d+)\)?)?$"  # Also "Key B" and "key2".
)
_MOST_VERSIONS = 26  # From A to Z. Beyond that, each person had questions of their own.


@attrs.frozen(eq=False)
class AnswerKey:
    """The right options, and what tells each person's version."""

    options: pd.DataFrame
    """A row for each version. The columns are the items' names, or only count them."""
    signs: pd.DataFrame = attrs.field(factory=pd.DataFrame)
    """For each version, by position: what those columns of the responses hold for its persons."""
    columns: Sequence[int] = ()
    """The columns of the responses that hold the key itself."""
    in_rows: bool = False
    """Whether it stands in rows among the persons."""

    @property
    def versions(self) -> list[str]:
        return list(map(str, self.options.index)) if len(self.options) > 1 else []

    def items_among(self, table: pa.Table, names: list[str], free: list[int]) -> list[int]:
        """Those of the `free` columns that the key is for. A bank's key may hold further items."""
        series = in_series(names, free)
        named = np.array(free)[self._places_by_name([names[i] for i in free]) >= 0].tolist()
        if not named:
            fitting = [c for c in (series, free) if len(c) == self.options.shape[1]][:1] or [
                c for c in alike_columns(names, free).values() if len(c) == self.options.shape[1]
            ]
            return fitting[0] if len(fitting) == 1 else series or free
        stems = {names[index].rstrip("0123456789") for index in named if index in series}
        unkeyed = [
            names[index]
            for index in sorted({*free} - {*named})
            if names[index].rstrip("0123456789") in stems or _holds_options(table[index])
        ]
        if unkeyed:
            raise DataError(
                f"The key lacks {listing(unkeyed)}. Add that or, for a column that is no item, use "
                f"{Fix(carry=unkeyed)}."
            )
        if self.in_rows and (odd := self._remarks(table, names, named)):
            fix = Fix(carry=odd)
            raise DataError(
                f"The key's row has an entry under {listing(odd)} that is unlike the others. If "
                f"that is no item, use {fix}; otherwise name the items with `item_columns`.",
                fix,
            )
        return list(named)

    def scorer(self, scorer: CellScorer, items: list[str], valid: Sequence[str] = ()) -> CellScorer:
        """`scorer` with this key for `items`. `A|C` accepts either."""
        rows = self.options.iloc[:, self._places(items)].map(_spelt).to_numpy().tolist()
        right = {}
        for version, row in zip(self.options.index, rows, strict=True):
            if blank := [item for item, option in zip(items, row, strict=True) if not option]:
                raise DataError(
                    f"The key has no answer for {listing(blank)}. Add it, or use `item_columns`."
                )
            for item, option in zip(items, row, strict=True):
                right[item] = frozenset(map(token, option.split("|")))
                right[in_version(item, version)] = right[item]
        return scorer.keyed(right, self.versions, valid)

    def versions_in(self, table: pa.Table) -> Ints:
        """Each row's version; -1 where none fits, or several do."""
        fits = np.ones((len(self.options), len(table)), bool)
        for index, signs in self.signs.items():
            spellings, cells = distinct(table[index])
            given = np.array(list(map(_spelt, spellings)))
            fits &= ((given == np.array(signs, str)[:, None]) | (given == ""))[:, cells]
        return np.where(fits.sum(axis=0) == 1, fits.argmax(axis=0), -1)

    def refuse_keyless(self, rows: Bools, where: Callable[[int], str]) -> None:
        """`rows` have answers, but no version."""
        if rows.any():
            raise DataError(
                f"It is not clear which key is that of {where(int(rows.argmax()))}. There are keys "
                f"for {listing(self.versions or ['one version'])}. Mend that row, or add its key."
            )

    def _remarks(self, table: pa.Table, names: list[str], columns: list[int]) -> list[str]:
        """Columns apart from the numbered items, where a key's row has a name or a group."""
        cells = self.options.iloc[0, self._places_by_name([names[index] for index in columns])]
        keys = dict(zip(columns, cells.map(_spelt), strict=True))
        likely = likely_items(names, columns)
        kinds = {(len(keys[index]) > 1, keys[index].isdecimal()) for index in likely}
        return [
            names[index]
            for index, key in keys.items()
            if index not in likely
            # Some persons choose an item's key, and some do not.
            if (len(key) > 1, key.isdecimal()) not in kinds or not {key} < values_in(table[index])
        ]

    def _places_by_name(self, items: Sequence[str]) -> Ints:
        if isinstance(self.options.columns, pd.RangeIndex):
            return np.full(len(items), -1)
        return locate(items, list(map(str, self.options.columns)))

    def _places(self, items: Sequence[str]) -> Ints:
        """Each item's column: by name or, in a numbered key, by number, or else in order."""
        labels, places = list(map(str, self.options.columns)), self._places_by_name(items)
        numbered = [index for index, label in enumerate(labels) if token(label).isdecimal()]
        in_order = isinstance(self.options.columns, pd.RangeIndex)
        if places.min() >= 0:
            return places
        if not in_order and not self.columns and len(numbered) <= len(labels) / 2:
            raise DataError(
                f"The key lacks {listing(np.array(items)[places < 0], 4)}. Items match by name, "
                f"and it has {listing(labels, 4)}."
            )
        for _, places in () if in_order else item_matches(items, labels):
            if places.min() >= 0:
                return places
        order = sorted(numbered, key=lambda i: int(token(labels[i]))) or range(len(labels))
        if len(order) != len(items):
            raise DataError(
                f"The key has {len(order)} answers for {len(items)} items. Give a file, the id of "
                "the row that holds it, its columns, or one option for each item. If some columns "
                "are no items, name the items with `item_columns`."
            )
        return np.array(order)


def find_key(
    batch: Batch, names: list[str], id_at: int | None, given: Any
) -> tuple[AnswerKey | None, Bools]:
    """The key of a wide table, and the rows among the persons that hold keys."""
    table, rows = batch.table, np.zeros(len(batch.table), bool)
    ids = index_labels(batch.frame) if id_at is None else text(table[id_at])
    asked = False
    if ids is not None:
        label = given.strip() if isinstance(given, str) else None
        if label and (rows := np.asarray(pc.equal(pc.utf8_lower(ids), label.lower()))).any():
            asked = True
        elif not (rows := _says_key(ids)).any() and id_at:
            ids, blank = text(table[0]), np.asarray(pc.equal(ids, ""))
            rows = _says_key(ids) & blank  # The label stands under the names, before an empty id.
    persons = table.filter(~rows) if rows.any() else table
    if columns := [] if asked else key_columns(names, given):
        return _from_columns(persons, names, columns), rows
    if given is not None and not asked:
        return with_versions(read_key(given), persons, names), rows
    if not rows.any():
        return None, rows
    numbers, labels = np.flatnonzero(rows).tolist(), ids.filter(rows).to_pylist()  # type: ignore[union-attr]
    options = pd.DataFrame(list(map(batch.cells, numbers)), labels, names).map(_unless_label)
    kept = [i != id_at and not is_bookkeeping(name) for i, name in enumerate(names)]
    options = options.loc[:, kept & (options != "").any().to_numpy()]
    first = list(map(token, options.iloc[0]))
    if not asked and "0" in first and np.isin(first, ["0", "1"]).mean() > 0.8:
        raise DataError(
            f"Row {batch.rows[numbers[0]]} has the id {labels[0]!r}, but looks like a person's "
            f"scores. If it is the answer key, use {Fix(key=labels[0])}; otherwise change that id."
        )
    place = f" in row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, batch.rows[rows]))}"
    return attrs.evolve(with_versions(options, persons, names, place), in_rows=True), rows


def key_columns(names: list[str], given: Any) -> list[int]:
    """The columns that `given` names, if it is neither a file nor the options themselves."""
    if not isinstance(given, str) or os.path.exists(given):
        return []
    try:
        return select(names, [given])
    except SettingsError:
        if "*" in given and "," not in given:
            raise
        return []


def with_versions(
    options: pd.DataFrame, table: pa.Table, names: list[str], place: str = ""
) -> AnswerKey:
    """With several keys, find the column of `table` that says whose key each one is."""
    headers = list(map(str, options.columns))
    if len(options.drop_duplicates()) == 1:
        for name in filter(is_version, {*headers} & {*names}):
            theirs = set(map(_version_sign, tally(table[names.index(name)])))
            if len(theirs) > 1 and (label := _version_sign(options[name].iloc[0])) in theirs:
                raise DataError(
                    f"The key{place} is for {label.upper()!r} in {name!r}, but the persons have "
                    f"{listing(sorted(map(str.upper, theirs)))}. Give a key for each, or empty "
                    "that cell if one key holds for all."
                )
        return AnswerKey(options[:1])
    sought = {*range(len(names))} - {*in_series(names, range(len(names)))}
    apart = [i for i, name in enumerate(headers) if name not in names and not name.isdecimal()]
    matches = []
    for index in sorted(sought):
        # The versions' labels stand under the same header, in the index, or in a further column.
        same = [i for i, name in enumerate(headers) if name.casefold() == names[index].casefold()]
        for labels in [options.iloc[:, i] for i in same + apart] + [options.index]:
            signs = [_version_sign(label) for label in labels]
            cells = {_version_sign(cell): _spelt(cell) for cell in tally(table[index])}
            known = cells.keys() & signs
            fits = len(known) == len(cells) or is_version(names[index])
            if known and fits and len({*signs} - {""}) == len(signs):
                spelt = pd.DataFrame({index: [cells.get(sign, sign) for sign in signs]})
                matches.append(AnswerKey(options.set_axis([s.upper() for s in signs]), spelt))
                break
    matches = [key for key in matches if is_version(names[int(key.signs.columns[0])])] or matches
    if len(matches) != 1:
        raise DataError(
            f"There are {len(options)} keys{place}, and it is not clear whose each one is. Give "
            "the persons and the keys a column 'version', with the same labels for both. If one "
            "column of a table holds the only key, call it 'key'."
        )
    return matches[0]


def _from_columns(table: pa.Table, names: list[str], columns: list[int]) -> AnswerKey:
    """Each row holds its person's key. Those who have the same key took the same version."""
    cells = pd.DataFrame({index: text(table[index]).to_pandas() for index in columns})
    signs = cells.drop_duplicates().map(_spelt).replace("", None)
    one_key = (signs.nunique() <= 1).all()
    signs = signs.bfill()[:1] if one_key else signs.dropna().drop_duplicates()
    if not 0 < len(signs) <= min(_MOST_VERSIONS, max(len(table) / 2, 1)):
        raise DataError(
            "The keys differ from person to person, so a column may not hold one item throughout. "
            "Give a long file, with a row for each answer and the name of its item."
        )
    # A version is named by the start of its key, which is the same in every file.
    keys = ["".join(row).upper() for row in signs.fillna("").to_numpy()]
    length = next(
        (n for n in range(4, len(keys[0])) if len({k[:n] for k in keys}) == len(keys)), None
    )
    signs = signs.fillna("").set_axis([key[:length] for key in keys])
    return AnswerKey(signs.set_axis([names[i] for i in columns], axis=1), signs, columns)


def with_versions_apart(dataset: Dataset, versions: Ints, log: ReadLog) -> Dataset:
    """Give each version items of its own: nothing says that a column holds the same one in all."""
    assert dataset.scorer is not None
    responses, labels = dataset.responses, dataset.scorer.versions
    used = np.unique(versions[versions >= 0])
    check_width(len(used) * responses.n_items, "items")
    offsets = np.searchsorted(used, versions) * responses.n_items

    def apart(chunk: Chunk, shifts: Ints) -> Chunk:
        cells = chunk.cells()
        cells = cells._replace(columns=cells.columns + shifts[cells.rows])
        cells = cells.take(np.lexsort((cells.columns, cells.rows)))
        return Chunk.from_cells(chunk.n_rows, cells, chunk.start, responses.block_cells)

    names = [in_version(item, labels[version]) for version in used for item in responses.names]
    log.note(
        f"Each version is scored by its own key, and has items of its own, such as {names[0]!r}, "
        "since its questions may stand in another order."
    )
    chunks = responses.chunks.derived(apart, responses.by_chunk(offsets))
    return attrs.evolve(
        dataset, responses=Responses.from_chunks(names, chunks, responses.block_cells)
    )


def _says_key(labels: pa.Array) -> Bools:
    return np.asarray(pc.match_substring_regex(labels, _KEY_ROW, ignore_case=True))


def _unless_label(cell: str) -> str:
    return "" if re.match(_KEY_ROW, token(cell)) or not _spelt(cell) else cell


def _spelt(option: object) -> str:
    """An option as a token, which is empty for a blank."""
    return "" if option is None or token(option) in UNANSWERED else token(option)


def _version_sign(label: object) -> str:
    """What is left of "Key B", "Version B" or "b"."""
    return token(re.sub(rf"^({_KEY}|version|form)[\W_]*|\)$", "", _spelt(label)))


def _holds_options(column: pa.ChunkedArray) -> bool:
    values = values_in(column)
    return bool(values) and all(value in "abcde123456789" for value in values)
