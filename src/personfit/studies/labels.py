"""Who is known to be aberrant, from a column of the user's file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from personfit.core import DataError, Finding, Fix, Ints, listing
from personfit.core.tables import BLANKS, UNANSWERED, folded
from personfit.reading.dataset import Dataset
from personfit.reading.groups import read_groups

_HONEST = ("0", "false", "f", "no", "n", "none", "normal", "honest", "ok", "attentive", "cleared")
_ABERRANT = ("1", "true", "t", "yes", "y", "x")
_UNKNOWN = (*UNANSWERED, "?", "unknown", "unsure", "unclear", "pending", "missing")
_BLANK = "blank"
_MOST_KINDS, _FEWEST_PERSONS = 20, 10


def read_labels(
    column: str, honest: Sequence[str], missing: Sequence[str], dataset: Dataset
) -> tuple["pd.Series[Any]", list[Finding]]:
    """Each row's kind, of which the first is `honest`. It is blank where the truth is unknown.

    The findings say how each label was taken, since a misread one would spoil every area.
    """
    numbers, names = read_groups(column, dataset)
    meant = {_plain(each) for each in honest or _HONEST}
    found = f"The column {column!r} has " + (
        f"the labels {listing(names)}" if names else "no label"
    )
    if absent := [each for each in honest if _plain(each) not in {_BLANK, *map(_plain, names)}]:
        raise DataError(f"{found}, but not {listing(absent)}, which `honest` names.")
    # A code for no answer, such as 0 among ratings, may still be a label with a plain meaning.
    unknown = {*_UNKNOWN, *map(_plain, missing)} - {*meant, *_HONEST, *_ABERRANT}
    aberrant = [name for name in names if _plain(name) not in meant | unknown]
    yes = [name for name in aberrant if _plain(name) in _ABERRANT]
    if any(_plain(name).isdigit() for name in aberrant if name not in yes):
        yes = [name for name in yes if _plain(name) != "1"]  # Then 1 is a kind, like 2.
    kind_of = {name: yes[0] if name in yes else name for name in aberrant}
    kinds = list(dict.fromkeys(kind_of.values()))
    codes = [
        kinds.index(kind_of[name]) + 1 if name in kind_of else -int(_plain(name) in unknown)
        for name in names
    ]
    codes.append(0 if _BLANK in meant else -1)
    own = np.array(codes)[numbers]
    if not kinds:
        raise DataError(f"{found}, so nobody is known to be aberrant.")
    if not (own == 0).any():
        raise DataError(
            f"{found}. Say which of them mean honest with `honest`, or use "
            f"{Fix(honest=[_BLANK])} if honest persons have no label."
        )
    if len(kinds) > _MOST_KINDS:
        raise DataError(f"{found}. That is too many kinds of aberrance: is it the right column?")
    sizes = np.bincount(numbers % len(codes), minlength=len(codes))
    findings = _as_taken([*map(repr, names), _BLANK], np.sign(codes), sizes)
    if (own > 0).sum() > (own == 0).sum():
        message = (
            "Most labelled persons count as aberrant. If that is wrong, name the labels that mean "
            f"honest with `honest`, which also takes {_BLANK}."
        )
        findings.append(Finding("warning", message, urgent=True))
    counts = zip(["honest", *kinds], np.bincount(own[own >= 0]), strict=True)
    if few := [kind for kind, count in counts if count < _FEWEST_PERSONS]:
        message = (
            f"Under {_FEWEST_PERSONS} persons count as {listing(few)}. Areas that rest on them are "
            "less sure than their intervals say."
        )
        findings.append(Finding("warning", message))
    return pd.Series(pd.Categorical.from_codes(own, pd.Index(["", *kinds]))), findings


def _as_taken(labels: Sequence[str], sides: Ints, sizes: Ints) -> list[Finding]:
    parts = [
        f"{word}: " + ", ".join(f"{labels[at]} ({sizes[at]:,})" for at in own)
        for side, word in ((1, "Aberrant"), (0, "Honest"), (-1, "Unknown"))
        if len(own := np.flatnonzero((sides == side) & (sizes > 0)).tolist())
    ]
    return [Finding("note", f"The labels were taken as follows. {'. '.join(parts)}.")]


def _plain(label: str) -> str:
    """A column with blanks often holds 0 as 0.0."""
    plain = folded(label)
    return _BLANK if plain in BLANKS else plain.removesuffix(".0").removesuffix(",0")
