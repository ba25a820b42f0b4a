"""Reads a table of item parameters into personfit's own notation."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from personfit.core import DataError, Fix, IRTModel, PersonFitError
from personfit.core.errors import listing
from personfit.core.tables import BLANKS, plain_name
from personfit.items.columns import Columns, under_our_names
from personfit.items.layouts import index_by_item, with_parameters_in_columns
from personfit.items.measures import from_winsteps, require_logits
from personfit.items.notations import ADJACENT, FORM, GRADED, rewrite
from personfit.options.models import is_auto, resolve_models
from personfit.reading.files import is_path, read_small_table

_FORMS = {"grm": GRADED, "gpcm": ADJACENT, "pcm": ADJACENT}
# Other programs' names. For 0/1 items, the parameters show the model.
_MODEL_NAMES = {
    "": "[lm][123](pl)?|[123]plm|[123]p|1pl|drm|dich(otomous)?",
    "grm": "gr|graded(response)?(model)?|m?grm|sgr",
    "gpcm": "gpc|gpcm(2|irt)|mgpcm?|generali[sz]edpartialcredit(model)?",
    "pcm": "pc|partialcredit(model)?|rsm",
}
_USUAL_COLUMNS = ({"a", "b", "c", "u"}, {"a", "b1"})
_PARTIAL = {
    "xsi": ("slopes and guessing", "rasch or pcm"),
    "item_irt": ("guessing and nominal slopes", "rasch, 2pl, pcm or gpcm"),
}
"""For each of TAM's partial tables: what it leaves out, and the models that it holds whole."""


def item_rows(given: Any) -> pd.DataFrame:
    """The table as it was given, but with the items in rows."""
    return with_parameters_in_columns(_as_frame(given))


def read_item_table(given: Any, scaling: float | None, model: Any) -> pd.DataFrame:
    return in_our_notation(item_rows(given), scaling, model)


def in_our_notation(rows: pd.DataFrame, scaling: float | None, model: Any) -> pd.DataFrame:
    """Columns a, b, c, b1, ... or a plugin's own, which may be text until `numbers` reads them.

    The index has the items' names, or is a RangeIndex. `scaling` is blank where it is unknown.
    """
    partial = partial_table(rows)
    table, rescaled = from_winsteps(rows)
    declared = _plugin_columns(table, model)
    columns = under_our_names(table, declared)
    index_by_item(columns)
    aside = columns.table[[name for name in declared if name in columns and name != "a"]]
    columns.table = columns.table.drop(columns=aside.columns)
    logistic = rewrite(columns)
    if unexplained := columns.unexplained():
        raise DataError(
            f"The column {columns.quoted(*unexplained)} would change the items' curves, but it is "
            "not clear how. Give slopes as `a`, difficulties as `b` or `b1`, `b2`, ... and "
            "guessing as `c`. From ltm, export a fit with IRT.param = TRUE."
        )
    if twice := [name for name in aside.columns if name in columns]:
        raise DataError(f"Two columns give {listing(twice)}. Remove one of them.")
    difficulties = [name for name in ("b", *columns.numbered("b")) if name in columns]
    if not difficulties and aside.columns.empty:
        raise DataError(f"There is no column of difficulties, `b`, among {listing(table.columns)}.")
    if partial:
        _require_whole(partial, columns, model)
    stated = _scaling(columns, logistic, scaling)
    if difficulties and stated.isna().all() and (columns.get("a").fillna(1) == 1).all():
        require_logits(pd.concat(map(columns.get, difficulties), axis=1).mean(axis=1), rescaled)
    models = _models(columns, stated, model)
    result = columns.table.drop(columns=FORM).assign(scaling=stated, model=models)
    result["answers"] = _text(result, "answers")
    result[list(aside.columns)] = aside
    return result


def _as_frame(given: Any) -> pd.DataFrame:
    if is_path(given):
        return read_small_table(Path(given), "items")
    if isinstance(given, pd.Series):
        return given.to_frame("b")
    try:
        table = pd.DataFrame(given)
    except (TypeError, ValueError):
        raise DataError("Item parameters are a DataFrame or a file.") from None
    if table.empty:
        raise DataError("The table of item parameters is empty.")
    return table


def _text(table: pd.DataFrame, column: str) -> "pd.Series[str]":
    if column not in table:
        return pd.Series("", table.index)
    cells = table[column].astype("string").fillna("").str.strip()
    return cells.mask(cells.str.lower().isin(BLANKS), "").astype(object)


def _model_name(label: str) -> str:
    """An installed model, or else the built-in one that another program calls so."""
    try:
        resolve_models(label)
    except PersonFitError as error:
        for ours, theirs in _MODEL_NAMES.items():
            if re.fullmatch(theirs, plain_name(label)):
                return ours
        raise DataError(
            f"The column 'model' has {label!r}. {error} Mend the column, or give `model`."
        ) from None
    return label.casefold()


def _plugin_columns(table: pd.DataFrame, model: Any) -> list[str]:
    """The columns of the named models that have a notation of their own."""
    named = [model]
    if is_auto(model):
        headers = (name for name in table.columns if plain_name(name) == "model")
        labels = {label for name in headers for label in _text(table, name) if label}
        named = [name for name in map(_model_name, sorted(labels)) if name]
    plugins: list[IRTModel] = [
        pair[1] for models in map(resolve_models, named) for pair in models[:2] if pair
    ]
    columns: list[str] = []
    for declared in (plugin.traits.parameters for plugin in plugins):
        narrowest = {column for parameter in declared for column in parameter.columns(2)}
        if not any(narrowest <= usual for usual in _USUAL_COLUMNS):
            columns += [
                column for parameter in declared for column in parameter.columns(table.shape[1] + 1)
            ]
    return list(dict.fromkeys(columns))


def partial_table(rows: pd.DataFrame) -> str | None:
    """The name of one of two tables of TAM that look alike for all models."""
    headers = set(map(plain_name, [*rows.columns, *rows.index.names]))
    if "xsi" in headers:
        return "xsi"
    guessing = headers & {"c", "g", "guess", "guessing"}
    return "item_irt" if {"item", "alpha", "beta"} <= headers and not guessing else None


def _require_whole(name: str, columns: Columns, model: Any) -> None:
    """A partial table must hold the model that is named. Nothing would show nominal slopes."""
    lacking = {"probability"} if "a" in columns else {"probability", "slope"}
    labels = _text(columns.table, "model").unique()
    named = [_model_name(label) for label in labels if label] if is_auto(model) else [model]
    kinds = {p.kind for each in named for p in resolve_models(each).binary[1].traits.parameters}
    if kinds & lacking or (not named and name == "item_irt" and columns.numbered("b")):
        lost, holds = _PARTIAL[name]
        raise DataError(
            f"These are the columns of TAM's table `{name}`, which leaves out any {lost}. Export "
            f"its table `item` instead. Or, if the model was {holds}, say which with `model`."
        )


def _scaling(columns: Columns, logistic: bool, asked: float | None) -> "pd.Series[float]":
    stated = columns.get("scaling", 1.0 if logistic else np.nan)
    if (stated <= 0).any():
        raise DataError(f"The column {columns.quoted('scaling')} must be above 0.")
    if asked is not None and (abs(stated - asked) > 0.01).any():
        raise DataError(
            f"The parameters have the scaling {stated.max():g}, but `scaling` says {asked:g}. "
            "Leave the option out.",
            Fix(scaling=None),
        )
    return stated.fillna(np.nan if asked is None else asked)


def _models(columns: Columns, scaling: "pd.Series[float]", model: Any) -> "pd.Series[str]":
    """Each item's model, where the table or its notation names one."""
    forms = columns.table[FORM].where(columns.get("b2").notna(), "")
    if not is_auto(model):
        ordered = resolve_models(model).ordered
        form = _FORMS.get(ordered[0]) if ordered else None
        if ordered and form and (others := set(forms) - {form, ""}):
            raise DataError(
                f"The columns hold the steps of a model for {others.pop()} categories, which "
                f"{ordered[0]} is not. Leave out `model`.",
                Fix(model=None),
            )
        return pd.Series("", forms.index)
    labels = _text(columns.table, "model")
    labels = labels.map({label: label and _model_name(label) for label in set(labels)})
    rasch = (columns.get("a").fillna(1) * scaling.fillna(1) == 1).all()
    implied = forms.map({GRADED: "grm", ADJACENT: "pcm" if rasch else "gpcm", "": ""})
    return labels.where(labels != "", implied)
