"""What a comparison returns."""

import os
from pathlib import Path
from typing import Any

from personfit.comparison import summary
from personfit.comparison.data import ComparisonData
from personfit.comparison.report import comparison_page
from personfit.output.page import notebook_view, render
from personfit.output.saving import save


class Compared(ComparisonData):
    """What `compare` returns: the verdict on two or more groups, with its evidence.

    Attributes
    ----------
    verdict, explanation : str
        "comparable", "different" or "inconclusive", and the reason in words.
    difference, interval, p_value
        The difference in misfit rates that decides the verdict, its interval, and the p-value for
        the hypothesis that no group's rate differs from the reference group's.
    recommendation : str or None
        Under the method "seo-hao", single or separate scoring.
    groups, differences, bands : DataFrame
        Each group's misfit rate, that less the reference group's, and the rates by ability.
    dif, dtf : DataFrame
        Differential functioning of each common item, and of the test.
    items, item_fit, item_summary : DataFrame
        The item parameters, S-X² for each item, and the parameters summed up by group.
    persons : DataFrame
        Every input row, in order. Its `misfit` serves the group's rate, and is no flag.

    Methods
    -------
    report
    save
    """

    @property
    def explanation(self) -> str:
        return " ".join(summary.paragraphs(self))

    def headline(self) -> str:
        return summary.headline(self)

    def summary(self) -> str:
        return summary.summary(self)

    def report(self) -> str:
        """The report as one HTML page."""
        return render(comparison_page(self), self)

    def save(self, out: str | os.PathLike[str], **options: Any) -> list[Path]:
        """Write the tables, `run.json` and the report.

        Parameters
        ----------
        out : path
            The folder.
        **options
            The options `write` and `report`.

        Returns
        -------
        list of Path
            The files that were written.
        """
        return save(self, out, options)

    def facts(self) -> dict[str, Any]:
        keys = ["verdict", "p_value", "difference", "interval", "recommendation", "explanation"]
        keys += ["model", "linked"]
        left_out = [item for found in self.findings if found.exclude for item in found.items]
        return {**{key: getattr(self, key) for key in keys}, "exclusions": {"items": left_out}}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_view(self.summary(), self.differences)
