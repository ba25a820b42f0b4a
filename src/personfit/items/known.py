"""Matches supplied item parameters to the items in the data."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import DataError, Finding, Fix, ItemBank, Latent
from personfit.core.errors import listing
from personfit.core.irt.parameters import OTHER_COLUMNS
from personfit.core.names import select, shorthand
from personfit.core.tables import plain_name
from personfit.items.reading import in_our_notation, item_rows, partial_table
from personfit.items.table import SCALE_COLUMN, stated_latent, to_bank
from personfit.options.models import is_auto
from personfit.options.settings import Analysis, Modelling
from personfit.reading import align
from personfit.reading.dataset import Dataset
from personfit.reading.files import naming_file
from personfit.reading.numbers import is_error_column, loose_numbers, numbers

_ORDER = re.compile("entry|posi|order|seq")


@attrs.frozen(eq=False)
class KnownItems:
    """Supplied parameters, for the items of one data set."""

    bank: ItemBank
    latent: Latent | None
    answers: dict[str, tuple[Any, ...]]
    """For the items whose row says so: the answer behind each category."""
    scale_of: dict[str, str]
    """By item; empty where the table names no scales."""
    findings: tuple[Finding, ...]
    new: frozenset[str] = frozenset()
    """Those of the bank's items that were calibrated on these very responses."""
    slopes_unstated: bool = False
    """Whether the table would look the same if its model had slopes."""


def match_items(
    table: pd.DataFrame, dataset: Dataset, settings: Analysis
) -> tuple[Dataset, KnownItems]:
    """The parameters of the data's items. Items without names take those of the parameters."""
    with naming_file(settings.items):
        names, partial = dataset.responses.names, _unvouched(table, settings)
        table, faults = _parameters(table, dataset, settings)
        table = _indexed_by(table, names, least=1)
        by_name, findings = _by_name(table, names)
        unnamed = isinstance(table.index, pd.RangeIndex)
        if not by_name.index.isin(names).any():
            unnamed |= align.counts_rows(table.index)
            positional = unnamed or "entry" in table or not dataset.named
        else:  # Made-up names, item1 and so on, cannot pick items from a bank.
            positional = unnamed or (not dataset.named and len(table) != len(names))
        if positional:
            table = _by_position(table, len(names))
            if not (unnamed or dataset.named):
                dataset = dataset.renamed(names := tuple(table.index))
            table = table.set_axis(list(names))
            findings = [Finding("note", "The item parameters were matched by position.")]
        else:
            table = by_name
        wanted = _undropped(names, settings)
        further = list(table.index[~table.index.isin(names)])
        _require_parameters(names, [name for name in wanted if name not in table.index], further)
        if further:
            message = f"These items have parameters but no responses: {listing(further)}."
            findings.append(Finding("note", message))
        table = table[table.index.isin(wanted)]
        bank = to_bank(table, settings.model)
        if blank := tuple(name for name in table.index if name not in bank.names):
            message = f"Left out of the model, as they have no parameters: {listing(blank, 20)}."
            findings.append(Finding("warning", message, blank, exclude=True))
        scales = table[SCALE_COLUMN].dropna().map(str).to_dict() if SCALE_COLUMN in table else {}
        return dataset, KnownItems(
            bank=bank,
            latent=Latent(*settings.population) if settings.population else stated_latent(table),
            answers=_answers(table, bank),
            scale_of={str(item): scale for item, scale in scales.items() if scale},
            findings=(*findings, *faults, *_unread_columns(table, bank)),
            slopes_unstated=partial == "xsi",
        )


def match_anchors(dataset: Dataset, settings: Modelling) -> KnownItems | None:
    """The anchors among the items, by name alone. One with a blank difficulty is free."""
    if settings.anchors is None:
        return None
    with naming_file(settings.anchors):
        names = dataset.responses.names
        table, faults = _parameters(item_rows(settings.anchors), dataset, settings)
        table = _indexed_by(table, names, least=1 / len(names))
        if isinstance(table.index, pd.RangeIndex):
            raise DataError("Anchors match by name, so their table needs a column 'item'.")
        table, findings = _by_name(table, names)
        kept = _undropped(names, settings)
        if not table.index.isin(kept).any():
            raise DataError(
                f"No anchor is among the items. The anchors are {listing(table.index, 4)}, and the "
                f"items {listing(kept, 4)}. They match by name."
            )
        further, table = table.index[~table.index.isin(names)], table[table.index.isin(kept)]
        bank = to_bank(table, settings.model)
        free = [name for name in kept if name not in bank.names]
        message = f"Anchors, which keep their parameters: {len(bank):,} of {len(kept):,} items."
        if free:
            message += f" Calibrated against them: {listing(free)}."
        if len(further):
            message += f" Only in the anchors' table: {listing(further)}."
        findings += [Finding("note", message), *faults, *_unread_columns(table, bank)]
        answers = _answers(table, bank)
        return KnownItems(bank, latent=None, answers=answers, scale_of={}, findings=tuple(findings))


def load_table(settings: Analysis) -> pd.DataFrame:
    with naming_file(settings.items):
        return item_rows(settings.items)


def _undropped(names: Sequence[str], settings: Modelling) -> list[str]:
    dropped = set(select(names, settings.drop, "item"))
    return [name for index, name in enumerate(names) if index not in dropped]


def _parameters(
    rows: pd.DataFrame, dataset: Dataset, settings: Modelling
) -> tuple[pd.DataFrame, list[Finding]]:
    """The table in our notation. A fault among a bank's other items is only a warning.

    The whole table comes first, as more rows show its notation and its scale more surely.
    """
    doubts = []
    if name := _unvouched(rows, settings):
        message = (
            f"If this is TAM's table `{name}`, it leaves out any guessing, and some slopes. If its "
            "model had those, export the table `item` instead. If not, name it with `model`."
        )
        doubts.append(Finding("warning", message))
    try:
        return in_our_notation(rows.copy(), settings.scaling, settings.model), doubts
    except DataError as error:
        tested = _rows_about(rows, _undropped(dataset.responses.names, settings))
        if not dataset.named or len(tested) in (0, len(rows)):
            raise
        message = f"Only this test's rows of the parameters were read. Among the others: {error}"
    doubts.append(Finding("warning", message))
    return in_our_notation(tested, settings.scaling, settings.model), doubts


def _unvouched(rows: pd.DataFrame, settings: Modelling) -> str | None:
    """The name of a partial table whose model nobody has stated."""
    stated = not is_auto(settings.model) or "model" in map(plain_name, rows.columns)
    return None if stated else partial_table(rows)


def _rows_about(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The rows that name these items, and any rows of steps, which may belong to any item."""
    numbered, wanted = isinstance(rows.index, pd.RangeIndex), set(map(align.plain_item, names))
    columns = [column for _, column in (rows if numbered else rows.reset_index()).items()]
    spelt = (column.map(str).map(align.plain_item) for column in columns)
    keys = max(spelt, key=lambda column: len(wanted & {*column}))
    if not (named := keys.isin(wanted)).any():
        return rows[:0]
    kept = rows[(named | keys.str.contains(r"(?:step|cat) \d+$")).to_numpy()]
    return kept.reset_index(drop=True) if numbered else kept.copy()


def _indexed_by(table: pd.DataFrame, names: Sequence[str], least: float) -> pd.DataFrame:
    """Indexed by whichever column holds the share `least` of the data's item names."""
    labelled = not isinstance(table.index, pd.RangeIndex)
    if labelled and np.mean(align.locate(names, list(map(str, table.index))) >= 0) >= least:
        return table
    cells = {c: list(table[c].map(str).str.strip()) for c in table.columns if not _is_parameter(c)}
    unique = {column: labels for column, labels in cells.items() if len({*labels}) == len(labels)}
    column = align.column_holding(unique, names, align.plain_item, least)
    return table if column is None else table.drop(columns=column).set_axis(cells[column])


def _is_parameter(column: str) -> bool:
    return column in OTHER_COLUMNS or bool(re.fullmatch(r"[a-cu]|b\d+", column))


def _unread_columns(table: pd.DataFrame, bank: ItemBank) -> list[Finding]:
    """Columns of fractions, which could be parameters under another name."""
    read = {column for family in bank.families for column in family.values}
    unread = [
        column
        for column in table.columns
        if not (column in read or _is_parameter(column) or is_error_column(column))
        and column != "m"  # TAM's mean score.
        and (loose_numbers(table[column]).fillna(0) % 1 != 0).any()
    ]
    message = (
        f"These columns of the item parameters were not used: {listing(unread)}. "
        "Slopes are `a`, and asymptotes `c`."
    )
    return [Finding("warning", message)] if unread else []


def _by_name(table: pd.DataFrame, names: Sequence[str]) -> tuple[pd.DataFrame, list[Finding]]:
    """The table under the data's spelling of each name that only one item could mean."""
    theirs = [str(name) for name in table.index]
    respelt = align.respellings(theirs, names)
    notes = [
        Finding("note", f"Item names were matched loosely, such as {old!r} to {new!r}.")
        for old, new in respelt.items()
        if old.casefold() != new.casefold()
    ]
    return table.set_axis([respelt.get(name, name) for name in theirs]), notes[:1]


def _by_position(table: pd.DataFrame, n_items: int) -> pd.DataFrame:
    if len(table) != n_items:
        raise DataError(
            f"There are parameters for {len(table)} items but responses to {n_items}, and no "
            "names to match them by."
        )
    for column in ("entry", "position"):
        if column in table:
            stated = numbers(table, column).to_numpy()
            first = 1 if column == "entry" else stated.min()
            if not np.array_equal(np.sort(stated), first + np.arange(n_items)):
                raise DataError(f"The numbers in {column!r} do not count {n_items} items.")
            return table.iloc[np.argsort(stated)]
    # The rows may have been sorted by something else, which such a column would show.
    for column, cells in [("item names", table.index), *((c, table[c]) for c in table.columns)]:
        numbered = [align.numbers_in(align.plain_id(str(cell))) for cell in cells]
        if _is_parameter(column) or {*map(len, numbered)} != {1}:
            continue
        steps = np.diff(sorted(places := [number for (number,) in numbered]))
        counts = (steps == 1).all() or (steps.all() and _ORDER.search(column))
        if counts and places != sorted(places):
            raise DataError(
                f"Items can only match by position here, but the numbers in {column!r} are out of "
                "order. Add a column 'position' with each item's place in the responses, or give "
                "that name to the column that has it."
            )
    return table


def _require_parameters(names: Sequence[str], lacking: list[str], further: list[str]) -> None:
    if not lacking:
        return
    message = f"Items match by name. Only in the responses: {listing(lacking)}."
    if further:
        raise DataError(
            f"{message} Only in the parameters: {listing(further)}. Rename them, or `drop` the "
            "items that have no parameters."
        )
    fix = Fix(drop=shorthand(names, list(map(names.index, lacking))))
    raise DataError(f"{message} Add their parameters, or leave them out with {fix}.", fix)


def _answers(table: pd.DataFrame, bank: ItemBank) -> dict[str, tuple[Any, ...]]:
    answers: dict[str, tuple[Any, ...]] = {}
    ordered = all(family.model.traits.ordered for family in bank.families)
    for name, count in zip(bank.names, bank.n_categories, strict=True):
        if not ordered:
            answers[name] = _labels(str(table.at[name, "answers"]), name, count)
        elif parts := str(table.at[name, "answers"]).split():
            valid = all(
                part.replace(".", "", 1).isdecimal() and float(part) < 128 for part in parts
            )
            if not valid or len(set(parts)) != count or len(parts) != count:
                raise DataError(f"`answers` must list {count} different scores for {name!r}.")
            answers[name] = tuple(map(float, parts))
    return answers


def _labels(listed: str, item: str, count: int) -> tuple[str, ...]:
    """An unordered item's options. One with a space in it stands in quotation marks."""
    with suppress(ValueError):
        if len(labels := shlex.split(listed)) == len(set(labels)) == count:
            return tuple(labels)
    raise DataError(f"`answers` must list {count} different options for {item!r}, such as B D A C.")
