from pathlib import Path
from typing import Annotated, Any

import typer

import personfit as pf
from personfit.cli.arguments import arguments
from personfit.cli.console import run_and_summarise
from personfit.cli.options import OUTPUT, PLUGIN_OPTIONS, RUNNING, Group, Names, taking
from personfit.cli.run import with_folder

_DESIGN: Group = (
    "Changes to the design",
    {
        "statistics": (Names, "Names or sets, such as karabatsos,my_index."),
        "replications": (int, "How often each data set is simulated."),
        "seed": (int, "0 by default."),
        "generators": (Names, "The kinds of aberrance."),
        "shares": (Names, "The shares of aberrant persons."),
        "lengths": (Names, "The numbers of items."),
        "persons": (Names, "The sample sizes."),
        "models": (Names, "The models."),
        "calibrator": (str, "mml, jml or cml."),
        "ability": (str, "map, ml, wle or eap."),
        "false_alarm": (float, "The false-alarm rate at which power is given."),
    },
)


@taking(_DESIGN, OUTPUT, PLUGIN_OPTIONS, RUNNING)
def study(
    design: Annotated[
        str, typer.Argument(help="karabatsos, models-and-sizes, targeted, or a TOML file.")
    ],
    **options: Any,
) -> None:
    """Compare statistics on simulated data. Run it again to resume after an interruption."""
    given = with_folder(Path(design), arguments(options))
    run_and_summarise(lambda: pf.study(design, **given))
