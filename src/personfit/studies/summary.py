"""What a study found, in words."""

from typing import Any

import pandas as pd

from personfit.studies.data import StudyData

ROC_AREA = (
    "A ROC area (auc) is the chance that a statistic ranks an aberrant person as more unusual than "
    "an honest one: 0.5 is a coin toss, and 1 is perfect."
)
_MOST_NAMED = 3
_LEVELS = {"share": "{:.0%} aberrant", "length": "{} items", "persons": "{:,} persons"}


def title(study: StudyData, statistic: str) -> str:
    return _with_name(study.traits[statistic].label, statistic)


def level_title(study: StudyData, factor: str, level: Any) -> str:
    if factor != "generator":
        return _LEVELS.get(factor, "{}").format(level)
    if study.design.labels is not None:
        return f"Labelled {level!r}"
    (named,) = (each for each in study.design.generators if each.label == level)
    return _with_name(named.create("generators").traits.label, level)


def _with_name(label: str, name: str) -> str:
    """The name is what the user types, and it tells two uses of one plugin apart."""
    return (
        label
        if f"{label.casefold()} ".startswith(name.replace("_", " ") + " ")
        else f"{label} [{name}]"
    )


def headline(study: StudyData) -> str:
    pooled, within = (study.overview[column] for column in ("auc", "auc_within"))
    first, second = (title(study, str(each.idxmax())) for each in (pooled, within))
    if len(study.data_sets) == 1:
        return f"{first} has the largest ROC area ({pooled.max():.3f})."
    second = "also" if second == first else second
    return (
        f"{first} has the largest pooled ROC area ({pooled.max():.3f}), and "
        f"{second} the largest within data sets ({within.max():.3f})."
    )


def size_line(study: StudyData) -> str:
    sets, first = len(study.data_sets), study.data_sets.iloc[0]
    if study.settings.source is None:
        return (
            f"{sets:,} simulated data sets, with {len(study.values):,} persons "
            "whose score is not extreme."
        )
    if study.design.labels is None:
        return (
            f"Aberrance was planted in {sets:,} {'copy' if sets == 1 else 'copies'} of your "
            f"{first['persons']:,} persons and {first['length']} items. Everybody else counts as "
            "honest, and extreme scores are left out."
        )
    aberrant = study.values.loc[0].index.get_level_values("aberrant").to_numpy(bool)
    return (
        f"By the column {study.design.labels!r}, {aberrant.sum():,} "
        f"{'person is' if aberrant.sum() == 1 else 'persons are'} aberrant and "
        f"{(~aberrant).sum():,} honest, on {first['length']} items. Extreme scores and persons "
        "whose truth is unknown are left out."
    )


def best(study: StudyData, factor: str) -> dict[str, str]:
    """The leading statistics by each level's title. It is empty unless the factor varies."""
    levels = study.auc[study.auc["factor"] == factor].groupby("level", sort=False)
    found = {level_title(study, factor, level): _leaders(study, own) for level, own in levels}
    return found if len(found) > 1 else {}


def best_by_kind_and_length(study: StudyData) -> pd.DataFrame:
    table: dict[str, dict[str, str]] = {}
    cells = study.auc_by_kind_and_length.groupby(["generator", "length"], sort=False)
    for (kind, length), own in cells:
        row = table.setdefault(level_title(study, "generator", kind), {})
        row[level_title(study, "length", length)] = _leaders(study, own)
    return pd.DataFrame.from_dict(table, "index").rename_axis("Kind")


def _leaders(study: StudyData, areas: pd.DataFrame) -> str:
    """Those whose pooled area is the largest, to three decimals."""
    shown = areas["auc"].round(3)
    tied = areas[shown == shown.max()].round(9).sort_values("auc", ascending=False, kind="stable")
    titles = [title(study, name) for name in tied["statistic"]]
    more = f" and {len(titles) - _MOST_NAMED} more" if len(titles) > _MOST_NAMED else ""
    return f"{', '.join(titles[:_MOST_NAMED])}{more} ({shown.max():.3f})"


def summary_text(study: StudyData) -> str:
    table = study.overview[["auc", "low", "high", "auc_within", "power", "power_within"]]
    shown = table.reset_index().to_string(index=False, float_format="{:.3f}".format)
    leaders = [f"  {level}: {names}" for level, names in best(study, "generator").items()]
    if leaders:
        together = ", with all lengths together" if best(study, "length") else ""
        leaders.insert(0, f"The largest pooled area for each kind{together}:")
    return "\n".join(
        [headline(study), size_line(study), shown, ROC_AREA, *leaders, *map(str, study.findings)]
    )
