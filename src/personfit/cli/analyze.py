from pathlib import Path
from typing import Annotated, Any

import typer

import personfit as pf
from personfit.cli.arguments import arguments, default_folder
from personfit.cli.console import run_and_summarise
from personfit.cli.options import (
    MODELLING,
    OUTPUT,
    PLUGIN_OPTIONS,
    READING,
    RUNNING,
    Group,
    Names,
    taking,
)

_FLAGS: Group = (
    "Statistics and flags",
    {
        "statistics": (Names, "Names, or the sets recommended (default), karabatsos and all."),
        "primary": (str, "The statistic behind the flag: lz_star by default, or none."),
        "cutoff": (
            str,
            "saddlepoint, simulated, normal, global or fixed. By default the best valid one.",
        ),
        "alpha": (float, "The level of the test: 0.05 by default."),
        "flag_on": (str, "p (default), or q to control the share of flags that are false."),
        "p_values": (Names, "Further statistics that get p-values, or all."),
        "by": (str, "A column of schools or sites whose flag rates are compared."),
        "ability": (str, "map (default), ml, wle, eap, or a file of ids and known abilities."),
        "subsets": (str, "Item subsets, as 'q1:q10;q11:q20'. By default thirds by difficulty."),
        "order": (Names, "The items in the order given, if not that of the columns."),
        "min_items": (int, "The fewest answers that are tested: 5 by default."),
        "seed": (int, "For simulated p-values: 0 by default."),
    },
)
_KNOWN: Group = (
    "Known item parameters",
    {
        "items": (str, "A table, or a Winsteps, BILOG-MG or flexMIRT file. Nothing is calibrated."),
        "scaling": (float, "Their D: 1 for logistic slopes, 1.7 for normal-ogive ones."),
        "population": (Names, "The mean and SD of ability on their scale: 0,1."),
        "lowest": (int, "The lowest rating, where the data do not show it."),
        "check_scale": (bool, "Stop if they plainly do not fit the data (the default)."),
    },
)
_CASES: Group = "Output", {"cases": (Names, "Further ids that get a case view in the report.")}


@taking(_FLAGS, MODELLING, _KNOWN, READING, OUTPUT, _CASES, PLUGIN_OPTIONS, RUNNING)
def analyze(
    file: Annotated[Path, typer.Argument(help="Responses: one row a person, one column an item.")],
    **options: Any,
) -> None:
    """Calibrate a model, compute person-fit statistics, and flag scores for review."""
    given = {"out": default_folder(file), **arguments(options)}
    run_and_summarise(lambda: pf.analyze(file, **given))
