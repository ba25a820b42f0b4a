"""Columns of numbers, as people type them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from personfit.core import DataError
from personfit.core.tables import BLANKS


def numbers(table: pd.DataFrame, column: str) -> "pd.Series[float]":
    """A column as numbers, blank where the cell is."""
    if pd.api.types.is_numeric_dtype(table[column]):
        values = table[column].astype(float)
        bad = np.isinf(values)
    else:
        spelt = table[column].astype("string").fillna("").str.strip().str.lower()
        values = loose_numbers(spelt)
        bad = ~np.isfinite(values) & ~spelt.isin(BLANKS)
    if bad.any():
        row = int(np.argmax(bad))
        raise DataError(
            f"{str(table[column].iloc[row])!r}, in column {column!r} for "
            f"{str(table.index[row])!r}, is not a finite number."
        )
    return values


def number(spelt: str) -> float:
    try:
        return float(spelt)
    except ValueError:
        return np.nan


def loose_numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    """A column as numbers, blank where the cell is anything else."""
    spelt = column.astype("string").fillna("").str.strip()
    return spelt.str.replace(",", ".").str.replace("−", "-").map(number).astype(float)


def is_error_column(header: str) -> bool:
    """Whether the header is that of standard errors or confidence limits."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", re.sub(r"(?i)\bs\.e\b", "se", header))
    return any(re.fullmatch("se|sem|sd|psd|ci|std|.*err(or)?", word.lower()) for word in words)
