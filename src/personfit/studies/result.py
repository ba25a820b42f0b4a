"""What a study returns."""

import os
from pathlib import Path
from typing import Any

from personfit.output.page import notebook_view, render
from personfit.output.record import plain, plain_output
from personfit.output.saving import save_result
from personfit.studies.data import StudyData
from personfit.studies.report import study_page
from personfit.studies.summary import headline, size_line, summary_text


class Study(StudyData):
    """What `study` returns: how well each statistic finds aberrant persons.

    Extreme scores are left out.

    Attributes
    ----------
    ranking : list of str
        The statistics, from the largest pooled ROC area down.
    auc : DataFrame
        ROC areas with 95% DeLong intervals, overall and by each factor. `auc` pools the data sets,
        and `auc_within` averages over them.
    power : DataFrame
        The share caught at the false-alarm rate, pooled and within data sets.
    cutoffs : DataFrame
        The pooled cutoff that maximises sensitivity plus specificity.
    correlations : DataFrame
        The correlations between the statistics.
    values : DataFrame
        Every person's statistics, with their ids if the data are your own.

    Methods
    -------
    report
    save
    """

    def summary(self) -> str:
        return summary_text(self)

    def report(self) -> str:
        """The report as one HTML page."""
        return render(study_page(self), self)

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
        output = self.output.saving_to(Path(out).expanduser().absolute(), options)
        settings = {"study": plain(self.design), "output": plain_output(output)}
        # The size of blocks decides how the last digits are rounded.
        settings["execution"] = {"block_cells": self.settings.execution.block_cells}
        if self.settings.source:
            seen = self.as_run.seen_from(output.out)
            settings["source"] = seen["source"]
            settings["study"]["answer_sources"] = seen["analysis"]["answer_sources"]
        return save_result(self, output, settings, self.as_run.inputs)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_view(f"{headline(self)}\n{size_line(self)}", self.overview)
