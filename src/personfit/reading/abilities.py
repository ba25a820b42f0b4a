"""Known abilities, matched to the persons."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from personfit.core import DataError, Floats, listing
from personfit.core.tables import plain_name
from personfit.reading import align
from personfit.reading.dataset import Dataset
from personfit.reading.files import is_path, naming_file, read_small_table
from personfit.reading.numbers import is_error_column, numbers

_ABILITY = r"(theta|ability|measure|eap|map|mle?|wle)(est|hat|estimate)?((dim)?\d+)?|[fz]\d+"


def read_abilities(given: Any, dataset: Dataset) -> Floats:
    """One for each row. A Series or a file matches by id, an array by position."""
    with naming_file(given):
        if is_path(given):
            given = read_small_table(Path(given), "abilities")
        if isinstance(given, pd.DataFrame):
            given = _from_table(given, dataset.id_labels())
        if isinstance(given, dict):
            given = pd.Series(given)
        try:
            theta = np.asarray(given, dtype=float)
        except (TypeError, ValueError):
            raise DataError("Known abilities must be numbers.") from None
        if isinstance(given, pd.Series):
            theta = theta[align.rows_by_id(dataset.ids(), given.index, "abilities")]
        elif theta.shape != (dataset.responses.n_persons,):
            raise DataError(
                f"There are {dataset.responses.n_persons:,} persons but {theta.size:,} abilities. "
                "Give one for each person."
            )
        if np.isnan(theta).all():
            raise DataError("The column of abilities is blank. Fill it, or leave out `ability`.")
        return theta


def _from_table(table: pd.DataFrame, ids: list[str]) -> "pd.Series[float] | Floats":
    """Indexed by id, or an array where the table has no ids."""
    table = table.rename(columns=str)
    if (twice := table.columns[table.columns.duplicated()]).size:
        raise DataError(f"The column {listing(twice)} appears twice.")
    by_position = isinstance(table.index, pd.RangeIndex)
    if (id_column := _id_column(table, ids)) is not None:
        labels = list(table.pop(id_column).map(str))
        table = table.set_axis(labels)
        numbered = not id_column and align.counts_rows(labels)
        by_position = numbered and align.locate(ids, labels, align.plain_id).max() < 0
    column = _ability_column(table)
    spelt = table[column].map(str).str.lower()
    infinite = spelt.map({"inf": np.inf, "-inf": -np.inf}).astype(float)
    finite = numbers(table[column].mask(infinite.notna()).to_frame(), column)
    theta = finite.mask(infinite.notna(), infinite)
    return theta.to_numpy() if by_position else theta


def _id_column(table: pd.DataFrame, ids: list[str]) -> str | None:
    if named := _named(table, "id"):
        return named[0]
    if table.shape[1] == 1 or not isinstance(table.index, pd.RangeIndex):
        return None
    others = [name for name in table.columns if name not in _named(table, _ABILITY)]
    cells = {name: list(table[name].map(str)) for name in others if not is_error_column(name)}
    if (holding := align.column_holding(cells, ids, align.plain_id, least=1)) is not None:
        return holding
    if (index := align.named_id(others)) is not None:
        return others[index]
    return next(
        (name for name in cells if name.lower() in ("name", table.columns[0].lower())), None
    )


def _ability_column(table: pd.DataFrame) -> str:
    estimates = [name for name in table.columns if not is_error_column(name)]
    named = _named(table, "theta") or _named(table, "ability") or _named(table, _ABILITY)
    if table.columns.empty:
        raise DataError("It has no column of abilities. Add one called 'theta'.")
    if len(candidates := named or estimates) != 1:
        raise DataError(
            f"It is not clear which of {listing(candidates or table.columns)} is the ability. Call "
            "that column 'theta', and the column of ids 'id'."
        )
    return candidates[0]


def _named(table: pd.DataFrame, pattern: str) -> list[str]:
    return [name for name in table.columns if re.fullmatch(pattern, plain_name(name))]
