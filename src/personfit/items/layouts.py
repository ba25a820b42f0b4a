"""Brings a table of item parameters to one row for each item, indexed by the items' names."""

import re
from collections.abc import Sequence

import pandas as pd

from personfit.core.errors import DataError, listing
from personfit.core.tables import BLANKS, plain_name
from personfit.items.columns import Columns
from personfit.items.notations import other_curves
from personfit.reading.numbers import loose_numbers, numbers

_NAME_COLUMNS = (
    "item",
    "item(id|code|name|label)|question",
    "name",
    "id",
    "label",
    "|rownames?|unnamed0|indexlevel0",
)
_GROUP = {"mean1": "latent_mean", "cov11": "latent_variance"}
_ITEM_AND_PARAMETER = re.compile(r"(.+?)\.((?:ak?|[b-dgu])\d*|logit.[gu].|MEAN_\d+|COV_\d+)")
# mirt's other classes of item, such as ideal and sequential, use the same names for other curves.
_MIRT_CLASSES = {"dich", "graded", "gpcm", "gpcmirt", "rsm", "nominal", "grouppars"}


def with_parameters_in_columns(table: pd.DataFrame) -> pd.DataFrame:
    """From mirt's other layouts: a row for each parameter, or everything in one row or column."""
    headers = [str(name).strip() for name in table.columns]
    plain = [plain_name(name) for name in headers]
    parameter = next((name for name in ("parameter", "param", "name") if name in plain), "")
    value = next((name for name in ("value", "estimate", "est") if name in plain), "")
    if parameter and value and "item" in plain:
        items, names, values = (table.iloc[:, plain.index(c)] for c in ("item", parameter, value))
        if items.duplicated().any():
            classes = list(table.iloc[:, plain.index("class")]) if "class" in plain else []
            if others := sorted(
                {kind for kind in classes if plain_name(kind) not in _MIRT_CLASSES}
            ):
                raise other_curves(f"These are mirt items of the class {listing(others)}")
            return _spread(list(zip(items, names, values, strict=True)))
    if "par" in plain[:2]:
        labels = table.iloc[:, 0] if plain[0] != "par" else table.index
        headers, table = list(map(str, labels)), table.iloc[:, [plain.index("par")]].T
    matches = [_ITEM_AND_PARAMETER.fullmatch(name) for name in headers]
    if "GroupPars.MEAN_1" in headers:
        unknown = (name for name, match in zip(headers, matches, strict=True) if not match)
        # A first column may hold the rows' names. An item's only parameter, b, has no prefix.
        if strange := [name for name in unknown if name == "b" or "." in name]:
            raise other_curves(f"{listing(strange, 3)} must be of a special mirt item type")
    if len(table) and all(matches[1:]) and len({match[1] for match in matches if match}) > 2:
        # Any further rows are standard errors or confidence limits.
        return _spread([(m[1], m[2], table.iloc[0, i]) for i, m in enumerate(matches) if m])
    # R gives the prefix only to a matrix with several columns.
    if plain[-3:-1] == ["b", "means"]:
        raise other_curves("In mirt, `b` without a slope is a complementary log-log item")
    if "means" in plain[:-1] and any(name.startswith("items.") for name in headers):
        index = plain.index("means")
        return table.set_axis([*headers[:index], *_GROUP.values(), *headers[index + 2 :]], axis=1)
    if loose_numbers(pd.Series(headers, dtype=object)).notna().mean() >= 0.5:
        raise DataError("The columns have no names. Add a header row, such as item,a,b,c.")
    return table


def _spread(cells: Sequence[tuple[object, object, object]]) -> pd.DataFrame:
    """A row for each item, from (item, parameter, value)."""
    rows: dict[str, dict[str, object]] = {}
    group = {}
    for item, parameter, value in cells:
        row = rows.setdefault(str(item), {})
        if str(parameter) in row:
            raise DataError(f"The item {item!r} has two values of {parameter!r}. Keep one group.")
        row[str(parameter)] = value
    for item, row in list(rows.items()):
        if "MEAN_1" in row:
            group = {_GROUP.get(plain_name(k), k): v for k, v in rows.pop(item).items()}
    return pd.DataFrame(list(rows.values()), list(rows)).assign(**group)  # type: ignore[arg-type]


def index_by_item(columns: Columns) -> None:
    """The index becomes the items' names, or a RangeIndex where there are none."""
    table = columns.table
    named = (c for p in _NAME_COLUMNS for c in table.columns if re.fullmatch(p, _ascii(c)))
    if (column := next(named, None)) is not None:
        table = table.set_index(column)
    elif isinstance(table.index, pd.RangeIndex):
        first = table.iloc[:, 0]
        is_text = loose_numbers(first).isna() & ~first.map(str).str.lower().isin(BLANKS)
        if not (len(table) and is_text.all()) or table.columns[0] == "model":
            return
        table = table.set_index(table.columns[0])
    names = table.index.map(str).str.strip()
    if "entry" in table and (names.has_duplicates or (names == "").any()):
        columns.table = table.reset_index(drop=True)
        return
    columns.table = table.set_axis(names)
    _join_step_rows(columns)
    if (names := columns.table.index).has_duplicates:
        raise DataError(f"The item {listing(names[names.duplicated()].unique())} has two rows.")


def _ascii(header: str) -> str:
    """A header's plain name. One in another alphabet is not a blank one."""
    return plain_name(header) if header.isascii() else header


def _join_step_rows(columns: Columns) -> None:
    """From a row for each step: q1_Cat1 and q1_Cat2 as in TAM, or q1 twice beside `step`."""
    table = columns.table
    counter = next((name for name in ("step", "category", "cat") if name in table), None)
    if "b" not in table:
        return
    if counter and table.index.has_duplicates:
        items, steps = table.index, numbers(table, counter).fillna(1).to_numpy()
        table = table.drop(columns=counter)
    elif plain_name(columns.header("b")) == "xsi":
        if (shared := table.index[table.index.str.fullmatch(r"(?i)(.*step|cat)\d+")]).size:
            raise DataError(
                f"The rows {listing(shared, 3)} are steps beside locations, and the last step is "
                "not among them. Export TAM's `item` table instead."
            )
        parts = pd.Series(table.index).str.extract(r"(?i)^(.*?)(?:_cat(\d+))?$")
        if parts[1].isna().all():
            return
        items, steps = pd.Index(parts[0]), parts[1].astype(float).fillna(1).to_numpy()
    else:
        return
    cells = pd.MultiIndex.from_arrays([items, steps])
    if cells.has_duplicates:
        raise DataError(f"The item {listing(items[cells.duplicated()])} has a step twice.")
    by_step = columns.get("b").set_axis(cells).unstack().reindex(items.unique())
    by_step = by_step.rename(columns=lambda step: f"b{int(step)}")
    if "b0" in by_step and by_step.pop("b0").fillna(0).any():
        raise DataError("A step 0 has a difficulty. Number the steps from 1.")
    rest = table.set_axis(items).drop(columns="b")
    varying = rest.columns[(rest.map(str).groupby(level=0).nunique() > 1).any()]
    if doubtful := [name for name in varying if name in ("a", "c", *columns.unexplained())]:
        raise DataError(f"The column {columns.quoted(*doubtful)} differs between an item's steps.")
    columns.table = rest[~items.duplicated()].drop(columns=varying).join(by_step)
