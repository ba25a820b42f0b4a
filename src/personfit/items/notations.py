"""Rewrites the parameters of several programs as a, b, c, u and b1, b2, ...

Each step takes the columns that it explains. One that is left over, and would change the curves,
is refused.
"""

import numpy as np
import pandas as pd

from personfit.core.errors import DataError, listing
from personfit.items.columns import Columns

GRADED, ADJACENT = "graded", "adjacent"
FORM = "form of the steps"
"""The column that says GRADED or ADJACENT, where the notation does."""
_ROUNDING = 0.06  # Tables are printed with as few as one decimal.
_OWN_NOTATION = "Give each step's difficulty as b1, b2 and so on."


def rewrite(columns: Columns) -> bool:
    """Rewrite in place, and return whether the notation implies logistic slopes."""
    logistic = columns.has_header(r"a1|z1|dscrmn|(tau|axsi)cat1") or (
        columns.has_header("g|logitg") and columns.has_header("u|logitu")
    )
    from_mirt = "a1" in columns
    columns.table = columns.table.assign(**{FORM: ""})
    if columns.has_header("extrmt1"):
        columns.table[FORM] = GRADED
    elif columns.has_header("catgr1|taucat1"):
        columns.table[FORM] = ADJACENT
    if from_mirt:
        _require_logistic(columns)
    _from_tam(columns)
    _one_slope(columns)
    _from_intercepts(columns, from_mirt)
    _from_offsets(columns)
    _from_shared_steps(columns, from_mirt)
    _asymptotes(columns)
    if "latent_variance" in columns:
        sd = columns.take("latent_variance").clip(lower=0) ** 0.5
        columns.table["latent_sd"] = sd
    return logistic


def _agree(left: pd.DataFrame | pd.Series, right: pd.DataFrame | pd.Series) -> bool:
    """Whether they are equal wherever both are given, up to rounding."""
    gap = np.abs(left.to_numpy(float) - right.to_numpy(float))
    return not (gap > _ROUNDING + 0.02 * np.abs(right.to_numpy(float)).clip(max=5)).any()


def _set_steps(columns: Columns, steps: pd.DataFrame) -> None:
    for number, name in enumerate(steps.columns, 1):
        columns.table[f"b{number}"] = steps[name]


def _nominal(columns: Columns, *names: str) -> DataError:
    return DataError(
        f"The items have several slopes ({columns.quoted(*names)}), as in a nominal or a "
        "multidimensional model. The built-in models have one: name a plugin's `model`."
    )


def other_curves(cause: str, otherwise: str = "") -> DataError:
    return DataError(
        f"{cause}, whose curves no built-in model has. Fit another item type, or calibrate the "
        f"items here. {otherwise}".strip()
    )


def _require_logistic(columns: Columns) -> None:
    """Two of mirt's other item types show only in the parameters that they lack."""
    items, slope, d = columns.table.index, columns.get("a1"), columns.get("d")
    if (bare := columns.get("b").notna() & slope.isna() & columns.get("a").isna()).any():
        raise other_curves(
            f"With `b` and no slope, {listing(items[bare], 3)} are mirt's complementary log-log "
            "items",
            "If they are Rasch items, give them the slope 1.",
        )
    guessing = pd.concat([columns.get(name) for name in ("g", "c", "logit_c")], axis=1)
    if (bare := d.notna() & guessing.isna().all(axis=1)).any() and (d[bare] <= 0).all():
        raise other_curves(
            f"With no `g` and no `d` above 0, {listing(items[bare], 3)} look like mirt's ideal "
            "point items",
            "If they are logistic, give them a `g` of 0.",
        )


def _from_tam(columns: Columns) -> None:
    """In TAM's `item` table, the logit of category k is its loading times θ, less its AXsi."""
    if "axsi1" not in columns:
        if columns.has_header("xsi(item)?") and (columns.get("a", 1).fillna(1) != 1).any():
            raise DataError(
                f"Beside slopes, {columns.quoted('b')} could be intercepts or difficulties. "
                "Export TAM's `item` table instead."
            )
        return
    slope = columns.get("loading1", 1)
    sums, loadings = columns.take_all("axsi"), columns.take_all("loading")
    for category, name in enumerate(loadings.columns, 1):
        used = sums.get(f"axsi{category}", slope * np.nan).notna()
        if not _agree(loadings[name][used], category * slope[used]):
            raise _nominal(columns, *loadings.columns)
    columns.take("b")
    _set_steps(columns, (sums - sums.shift(axis=1).fillna(0)).div(slope, axis=0))
    columns.table["a"], columns.table[FORM] = slope, ADJACENT


def _one_slope(columns: Columns) -> None:
    others = [name for name in columns.numbered("a") if name != "a1"]
    others += [n for n in columns.table.columns if n.startswith("b.cat")]
    if doubtful := [name for name in others if columns.take(name).fillna(0).any()]:
        raise _nominal(columns, *doubtful)
    scores = columns.take_all("ak")
    if any((scores[name].dropna() != int(name[2:])).any() for name in scores.columns):
        raise _nominal(columns, *scores.columns)
    if "a1" in columns:
        slope = columns.take("a1")
        if not _agree(slope, columns.get("a")):
            raise _nominal(columns, "a", "a1")
        columns.table["a"] = slope.fillna(columns.get("a"))


def _from_intercepts(columns: Columns, from_mirt: bool) -> None:
    slope = columns.get("a").fillna(1)  # A blank slope among others is refused later.
    if "d" in columns:
        d, b = columns.take("d"), columns.get("b")
        if "b" not in columns or _agree(d, -slope * b):
            columns.table["b"] = b.fillna(-d / slope)
            columns.headers.setdefault("b", columns.header("d"))
        elif "u" not in columns and d.dropna().between(0.5, 1).all():
            columns.table["u"] = d
        else:
            raise DataError(
                f"Column {columns.quoted('d')} is neither -a·b nor an upper asymptote. Remove it."
            )
    for name in (*columns.numbered("c"), *columns.numbered("d")):
        step = f"b{name[1:]}"
        if step in columns and _agree(columns.get(name), -slope * columns.get(step)):
            columns.take(name)
    if from_mirt and "d1" in columns and "b1" not in columns:
        if (columns.get("b").notna() & columns.get("d1").notna()).any():
            return  # Then they are offsets from b.
        # mirt's partial-credit intercepts are cumulative, and start with d0.
        first, intercepts = columns.take("d0"), columns.take_all("d")
        before = intercepts.shift(axis=1).assign(d1=first).mul(first.notna(), axis=0).fillna(0)
        _set_steps(columns, (before - intercepts).div(slope, axis=0))
        columns.table[FORM] = np.where(first.notna(), ADJACENT, GRADED)


def _from_offsets(columns: Columns) -> None:
    """Steps around a location: b + tau as Andrich writes them, and b − d as Muraki does."""
    if "b" not in columns:
        return
    location = columns.get("b")
    for stem, sign in (("tau", 1), ("d", -1)):
        if not columns.numbered(stem) or "b1" in columns:
            continue
        offsets = columns.take_all(stem)
        if offsets.shape[1] > 2 and not offsets.iloc[:, 0].fillna(0).any():
            offsets = offsets.iloc[:, 1:]  # Muraki gives the lowest category an offset of 0.
        steps = (sign * offsets).add(location, axis=0)
        rises = steps.diff(axis=1).sum(axis=1, min_count=1).dropna()
        reading = f"{columns.quoted('b')} {'+' if sign > 0 else '−'} {columns.quoted(*offsets)}"
        if len(rises) > 2 and (rises < 0).all() and not columns.has_header("taucat1"):
            raise DataError(f"Read as {reading}, every item's steps run backward. {_OWN_NOTATION}")
        _set_steps(columns, steps)
        columns.table["b"] = location.where(steps.isna().all(axis=1))
        columns.table.attrs["steps"] = reading
        return
    if not (names := columns.numbered("b")):
        return
    steps = pd.DataFrame({name: columns.get(name) for name in names})
    mean = steps.mean(axis=1).where(location.notna())
    if not _agree(mean, location):
        if not _agree(mean, 0 * location):
            raise DataError(
                f"The column {columns.quoted('b')} is not the mean of {columns.quoted(*names)}, "
                f"nor are those offsets that sum to 0. {_OWN_NOTATION} Leave the location out."
            )
        columns.table[names] = steps.add(location.fillna(0), axis=0)
    columns.table["b"] = location.where(mean.isna())


def _from_shared_steps(columns: Columns, from_mirt: bool) -> None:
    """In mirt's rating scale model, all items have the same steps, and `c` is their easiness."""
    rating = columns.get("b2").notna()
    if not (shift := columns.get("c").where(rating).fillna(0)).any():
        return
    steps = pd.DataFrame({name: columns.get(name) for name in columns.numbered("b")})
    rated = steps[rating]
    # Its graded rating scale model has the same columns, with intercepts that fall.
    rising = (rated.diff(axis=1) > 0).any(axis=1).all()
    shared = (rated.nunique() <= 1).all() and (columns.get("a")[rating] == 1).all()
    if not (from_mirt and shared and rising):
        raise DataError(
            f"The column {columns.quoted('c')} is not 0 for rating items, which have no guessing. "
            f"If it shifts the steps, as in mirt's grsm, work it into them. {_OWN_NOTATION}"
        )
    _set_steps(columns, steps.sub(shift, axis=0))
    columns.table["c"] = columns.get("c").mask(rating)
    columns.table[FORM] = ADJACENT


def _asymptotes(columns: Columns) -> None:
    if "g" in columns or "logit_c" in columns:
        # flexMIRT and IRTPRO call the intercept c, and the lower asymptote g.
        c, slope = columns.get("c"), columns.get("a", 1)
        if "b" in columns and c.notna().any() and _agree(c, -slope * columns.get("b")):
            columns.take("c")
    for theirs, ours in (("g", "c"), ("logit_c", "c"), ("logit_u", "u")):
        if theirs not in columns:
            continue
        values = columns.take(theirs)
        if theirs.startswith("logit"):  # mirt writes ±999 for an asymptote of 0 or 1.
            values = (1 + np.tanh(values / 2)) / 2
        if ((values - columns.get(ours)).abs() > 0.01).any():
            raise DataError(
                f"The columns {columns.quoted(ours, theirs)} give different asymptotes. Keep one, "
                "and call an intercept `d`."
            )
        columns.table[ours] = columns.get(ours).fillna(values)
