"""Reports as one HTML file that needs nothing else."""

from personfit.reports.page import Page, notebook_view, render

__all__ = ["Page", "notebook_view", "render"]
