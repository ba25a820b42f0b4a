from typing import Any

import personfit as pf
from personfit.cli.arguments import arguments
from personfit.cli.console import showing_progress
from personfit.cli.options import PLUGIN_OPTIONS, Group, Names, taking

_SIMULATION: Group = (
    "Simulation",
    {
        "persons": (int, "1000 by default."),
        "items": (str, "Their number (40 by default), or a file of parameters."),
        "scaling": (float, "The D of those parameters."),
        "model": (str, "rasch (default), 2pl, 3pl, pcm, gpcm, grm, or a pair such as 3pl+grm."),
        "generators": (Names, "Kinds of aberrance, such as cheating,careless. None by default."),
        "share": (float, "The share of aberrant persons: 0.1 by default."),
        "missing": (float, "The share of answers that are missing."),
        "categories": (int, "For ratings: 5 by default."),
        "ordered_share": (float, "In a mixed test, the share of ratings: 0.25 by default."),
        "difficulties": (str, "normal (default), even or shuffled."),
        "abilities": (str, "normal (default) or uniform."),
        "mean": (float, "The mean ability."),
        "spread": (float, "The SD of normal abilities, or half the range of uniform ones."),
        "seed": (int, "0 by default."),
    },
)
_OUTPUT: Group = (
    "Output",
    {
        "out": (
            str,
            "A folder (simulated by default), or a name for the responses such as exam.csv.",
        ),
        "write": (Names, "Formats for the tables: csv (default), parquet, excel."),
    },
)


@taking(_SIMULATION, _OUTPUT, PLUGIN_OPTIONS)
def simulate(**options: Any) -> None:
    """Simulate responses, and write them with the true parameters and labels."""
    given = arguments(options)
    out, write = given.pop("out", "simulated"), given.pop("write", ["csv"])
    if given.get("items", "").isdecimal():
        given["items"] = int(given["items"])
    with showing_progress():
        data = pf.simulate(**given)
        paths = data.save(out, write)
    print(f"{data}\nWrote {', '.join(map(str, paths))}")
