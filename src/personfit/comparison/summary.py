"""A comparison's result in plain words."""

from collections.abc import Iterator
from statistics import NormalDist

import pandas as pd

from personfit.comparison.data import ComparisonData
from personfit.core import listing

_WIDESPREAD = 0.2
"""With large DIF in this share of the common items, that is the main finding."""


def headline(compared: ComparisonData) -> str:
    worst, verdict, table = compared.worst, compared.verdict, compared.differences
    reference, (count, common) = worst["reference"], _dif(compared)
    if _dif_leads(compared):
        effect = _higher_or_lower(_hinging(compared), "_with_dif")
        effect = effect and f" With that DIF left in, {effect}."
        work = "works" if count == 1 else "work"
        return (
            f"{count} of {common} common items {work} differently between the "
            f"groups (large DIF).{effect} With it allowed for, the verdict is {verdict}."
        )
    size = (
        f"{100 * worst['difference']:+.1f} points ({1 - compared.settings.alpha:.0%} interval "
        f"{100 * worst['low']:+.1f} to {100 * worst['high']:+.1f}; p = {worst['p_value']:.2g})"
    )
    if verdict == "different":
        different = table[table["verdict"] == verdict]
        whose = f" for {worst.name!r}" if len(different) > 1 else ""
        return f"Different: {_higher_or_lower(different)}. The difference{whose} is {size}."
    if len(table) > 1:
        lead = {
            "comparable": f"every group misfits about as often as {reference!r}",
            "inconclusive": f"no group is shown to differ from {reference!r}, but some may",
        }
        return f"{verdict.capitalize()}: {lead[verdict]}. For {worst.name!r} the gap is {size}."
    return (
        f"{verdict.capitalize()}: the misfit rate of {worst.name!r} differs from that of "
        f"{reference!r} by {size}."
    )


def _dif(compared: ComparisonData) -> tuple[int, int]:
    """How many items have large DIF, and how many are in common."""
    dif = compared.dif
    return dif.index[dif["ets_class"] == "C"].nunique(), dif.index.nunique()


def _dif_leads(compared: ComparisonData) -> bool:
    count, common = _dif(compared)
    matters = len(_hinging(compared)) or count >= _WIDESPREAD * common
    return bool(count and matters and compared.verdict != "different")


def _hinging(compared: ComparisonData) -> pd.DataFrame:
    """The groups that differ only with the DIF left in."""
    table = compared.differences
    with_dif = table.get("verdict_with_dif", table["verdict"])
    return table[(with_dif == "different") & (table["verdict"] != "different")]


def _higher_or_lower(rows: pd.DataFrame, suffix: str = "") -> str:
    more = rows[f"difference{suffix}"] > 0
    return " and ".join(
        f"the misfit rate of {listing(names)} is {word} than that of {rows['reference'].iloc[0]!r}"
        for word, names in (("higher", rows.index[more]), ("lower", rows.index[~more]))
        if len(names)
    )


def paragraphs(compared: ComparisonData) -> list[str]:
    parts = [_on_verdict(compared), _on_limits(compared)]
    parts.insert(0 if _dif_leads(compared) else 1, _on_dif(compared))
    return [text for part in parts if (text := " ".join(part))]


def _on_dif(compared: ComparisonData) -> Iterator[str]:
    if compared.unsplit_fits is None:
        return
    yield (
        "An item with DIF is harder or easier for one group than for equally able members of "
        "another. The data do not say why: language, teaching and content are among the causes, "
        "so have those items reviewed."
    )
    yield (
        "The columns rate and verdict allow for large DIF, by giving the group its own parameters "
        "for such an item. The columns rate_with_dif and verdict_with_dif leave it in, as when "
        "everybody is scored alike. Groups count as comparable only if they are so both ways."
    )
    gaps = compared.dtf.query("large_dif > 0").dropna(subset="score_gap")
    count, common = _dif(compared)
    if count >= _WIDESPREAD * common:
        yield "With so much DIF, gaps in ability and DTF depend on which items count as fair."
    elif len(gaps):
        yield _on_totals(gaps, compared.settings.alpha)


def _on_totals(gaps: pd.DataFrame, alpha: float) -> str:
    """The widest gap that is beyond chance, or else the widest."""
    error = -NormalDist().inv_cdf(alpha / 2 / len(gaps)) * gaps["score_gap_se"]
    gaps = gaps.assign(error=error, size=gaps["score_gap"].abs())
    clear = gaps[gaps["size"] > error]
    group, row = next((clear if len(clear) else gaps).nlargest(1, "size").iterrows())
    gap, total = row["score_gap"], f"the total on the {row['items']} common items"
    interval = f"{1 - alpha:.0%} interval {gap - row['error']:+.2f} to {gap + row['error']:+.2f}"
    if len(clear):
        found = (
            f"At equal ability, {total} is {abs(gap):.2f} {'higher' if gap > 0 else 'lower'} for "
            f"{group!r} than for {row['reference']!r} ({interval})"
        )
        if len(clear) > 1:
            found += ", the widest such gap"
    else:
        found = (
            f"The DIF is not shown to move {total}: at equal ability, the gap between {group!r} "
            f"and {row['reference']!r} is within chance ({interval})"
        )
    return f"{found}. That takes the items that agree best as fair."


def _on_verdict(compared: ComparisonData) -> Iterator[str]:
    margin = f"the margin of {100 * compared.settings.margin:g} percentage points"
    verdicts = compared.differences["verdict"]
    different, unsure = (verdicts.index[verdicts == v] for v in ("different", "inconclusive"))
    if len(different):
        yield (
            f"The misfit rate of {listing(different)} differs from the reference group's by more "
            "than chance explains. That does not say why: the form, the setting and the examinees "
            "could each be the cause."
        )
    if len(hinging := _hinging(compared).index):
        yield f"The misfit rate of {listing(hinging)} differs only with the DIF left in."
    if len(unsure := unsure.difference(hinging, sort=False)):
        whom = listing(unsure) if len(unsure) < 5 else f"{len(unsure)} groups"
        yield (
            f"For {whom} no difference was shown, but the data cannot rule out one beyond "
            f"{margin}. That is not evidence of comparability: it takes more examinees."
        )
    if compared.verdict == "comparable":
        yield (
            f"Any difference in how often the groups misfit lies within {margin}, by an "
            f"equivalence test, which uses the {1 - 2 * compared.settings.alpha:.0%} interval."
        )
        if compared.p_value <= compared.settings.alpha:
            yield "The difference is detectable, but small."


def _on_limits(compared: ComparisonData) -> Iterator[str]:
    if compared.method.own_abilities:
        yield (
            "Each group was judged against persons simulated with its own items and abilities, "
            "so a gap in ability is not taken for a difference."
        )
    else:
        yield (
            f"Seo and Hao's rule recommends {compared.recommendation}. Their method can mistake a "
            "gap in ability for a difference between forms, which the adjusted method does not."
        )
    if not compared.linked:
        yield "The scales are not linked, so this shows only how well each form fits its own model."
    yield (
        "No verdict shows that forms are equally hard or measure the same thing, and person fit "
        "misses behaviour that looks like low ability, such as random answers in a weak group."
    )


def overview(compared: ComparisonData) -> pd.DataFrame:
    """Each group's rates beside its verdicts."""
    table = compared.groups.join(compared.differences.filter(like="verdict"))
    table["verdict"] = table["verdict"].fillna("(reference)")
    wanted = ["tested", "theta_mean", "rate", "verdict", "rate_with_dif", "verdict_with_dif"]
    return table.filter(wanted).rename(columns={"theta_mean": "ability"})


def summary(compared: ComparisonData) -> str:
    table = overview(compared).rename_axis(None)
    formats = {"tested": "{:,}", "ability": "{:+.2f}", "rate": "{:.1%}", "rate_with_dif": "{:.1%}"}
    rows = table.to_string(na_rep="", formatters={k: v.format for k, v in formats.items()})
    lines = [
        headline(compared),
        *(str(found) for found in compared.findings if found.urgent),
        *(f"  {row}".rstrip() for row in rows.splitlines()),
        f"  Method {compared.method.name}, model {compared.model}. The rate is the share with "
        f"{compared.method.symbol} below the group's cutoff; chance gives 5%.",
        *(str(found) for found in compared.findings if not found.urgent),
        *paragraphs(compared),
    ]
    return "\n".join(lines)
