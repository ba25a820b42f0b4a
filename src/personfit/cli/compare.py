from pathlib import Path
from typing import Annotated, Any

import typer

import personfit as pf
from personfit.cli.arguments import arguments, default_folder
from personfit.cli.console import run_and_summarise
from personfit.cli.options import MODELLING, OUTPUT, PLUGIN_OPTIONS, READING, RUNNING, Group, taking

_COMPARISON: Group = (
    "Comparison",
    {
        "group": (str, "With one file: the column that gives each person's form or group."),
        "reference": (
            str,
            "The group that others are compared with: the largest, or the first file.",
        ),
        "method": (str, "adjusted (default) or seo-hao."),
        "margin": (float, "The largest difference in misfit rates that is comparable: 0.02."),
        "alpha": (float, "The level of the test: 0.05 by default."),
        "seed": (int, "For the simulated persons: 0 by default."),
    },
)


@taking(_COMPARISON, MODELLING, READING, OUTPUT, PLUGIN_OPTIONS, RUNNING)
def compare(
    files: Annotated[
        list[Path], typer.Argument(help="One file with --group, or one for each form.")
    ],
    **options: Any,
) -> None:
    """Compare test forms or groups by person fit."""
    given = {"out": default_folder(f"{files[0].stem}-comparison"), **arguments(options)}
    group = given.pop("group", None)
    run_and_summarise(lambda: pf.compare(files[0] if len(files) == 1 else files, group, **given))
