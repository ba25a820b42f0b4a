"""The sittings in their order, from a column of dates or of labels."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from personfit.core import Bools, Data, DataError, Finding, Ints, listing

_DATE_FORMATS = (
    *("ISO8601", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%m/%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
    *("%b-%y", "%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"),
)
# Where candidates sit on any day, a day has too few of them for a trend.
_MOST_DATES = 24
_MONTHS = (
    *("jan(uary)?", "feb(ruary)?", "mar(ch)?", "apr(il)?", "may", "june?", "july?", "aug(ust)?"),
    *("sep(t|tember)?", "oct(ober)?", "nov(ember)?", "dec(ember)?"),
)


class Sittings(NamedTuple):
    """Each person's sitting."""

    numbers: Ints
    """For each row, from 0 for the earliest; −1 for a person with no sitting or no answers."""
    names: list[str]
    dates: pd.DatetimeIndex | None = None
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, data: Data, column: str) -> "Sittings":
        """Dates and numbers stand in their own order, and other labels as they first appear."""
        answering, (labels, spelt) = ~np.isnan(data.totals()), data.groups(column)
        labels = np.where(answering, labels, -1)
        order = pd.unique(labels[labels >= 0])
        if not len(order):
            raise DataError(f"The column {column!r} is blank, so nobody has a sitting.")
        names = [spelt[label] for label in order]
        values = data.numbers(pd.Series(names)).to_numpy(float)
        dates = _dates(names, column) if np.isnan(values).any() else None
        keys = values if dates is None else dates.to_numpy()
        guessed = dates is None and bool(np.isnan(values).any())
        if not guessed:  # Two spellings of one date are one sitting.
            _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
            names, dates = [names[at] for at in firsts], None if dates is None else dates[firsts]
        number_of = np.full(len(spelt) + 1, -1)
        number_of[order] = np.arange(len(order)) if guessed else places
        numbers = number_of[labels]
        return cls(numbers, names, dates, tuple(_doubts(numbers, names, answering, guessed)))

    def as_periods(self) -> "Sittings":
        """Many dates are pooled by month."""
        if self.dates is None or len(self.dates) <= _MOST_DATES:
            return self
        month, names = pd.factorize(self.dates.strftime("%Y-%m"))
        return Sittings(np.append(month, -1)[self.numbers], list(names))


def _dates(names: list[str], column: str) -> pd.DatetimeIndex | None:
    readings = (pd.to_datetime(names, format=f, errors="coerce", utc=True) for f in _DATE_FORMATS)
    if not (readings_of_most := [each for each in readings if np.mean(each.notna()) > 0.5]):
        return None
    whole = [each.tz_localize(None) for each in readings_of_most if each.notna().all()]
    if not whole:
        nearest = max(readings_of_most, key=lambda each: np.sum(each.notna()))
        raise DataError(
            f"The column {column!r} holds dates, but {listing(np.array(names)[nearest.isna()], 4)} "
            "is none, or is written otherwise. Write all of them as 2026-03-14."
        )
    if any((each.argsort() != whole[0].argsort()).any() for each in whole):
        raise DataError(
            f"In the column {column!r}, dates such as {names[0]!r} could start with the day or "
            "with the month, and their order depends on that. Write them as 2026-03-14."
        )
    return whole[0]


def _doubts(numbers: Ints, names: list[str], answering: Bools, guessed: bool) -> Iterator[Finding]:
    if blank := int((answering & (numbers < 0)).sum()):
        yield Finding(
            "warning", f"In no trend and no retake, as their sitting is blank: {blank:,}."
        )
    if guessed and (np.diff(numbers[numbers >= 0]) < 0).any():
        yield Finding(
            "warning",
            f"The rows are not sorted by sitting, so this order is a guess: {listing(names, 12)}. "
            "If it is wrong, so are the gains and trends. Sort the rows, or give dates or numbers.",
            urgent=True,
        )
    elif guessed and _only_alphabetical(names):
        yield Finding(
            "warning",
            f"The sittings are taken in the order of the alphabet: {listing(names, 12)}. If that "
            "is wrong, so are the gains and trends. List the files, or sort the rows, by time.",
            urgent=True,
        )


def _only_alphabetical(names: list[str]) -> bool:
    """Whether they are sorted as a shell sorts files, against the months or numbers in them."""
    spelt = plain = [name.casefold() for name in names]
    for number, month in enumerate(_MONTHS, 1):
        plain = [re.sub(rf"(?<![a-z]){month}(?![a-z])", f"#{number}#", name) for name in plain]
    if len({re.sub(r"\d+", "0", name) for name in plain}) > 1:
        return False
    numbers = (map(int, re.findall(r"\d+", name)) for name in plain)
    times = [sorted(own, key=lambda number: number < 1000) for own in numbers]  # The year first.
    return spelt == sorted(spelt) and times != sorted(times)
