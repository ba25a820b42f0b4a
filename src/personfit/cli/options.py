"""The options that commands share. Each has the name of its Python argument."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

Group: TypeAlias = tuple[str, dict[str, tuple[Any, str]]]
"""A heading in the help, and each option's type and description."""
Names = list[str]

READING: Group = (
    "Reading",
    {
        "id_column": (str, "The column of ids. By default one with a usual name."),
        "item_columns": (Names, "The items: names, ranges (q1:q20) or patterns (q*)."),
        "carry": (Names, "Columns to copy to the results without analysing them."),
        "missing": (Names, "Codes that mean no answer, such as 9,99."),
        "key": (str, "For chosen options: a file, the id of the key's row, or the options."),
        "omits": (str, "Count no answer as missing (default) or wrong."),
        "format": (str, "A format plugin, where the file's name misleads."),
        "sheet": (str, "The workbook's sheet."),
        "encoding": (str, "The text encoding, such as cp1250."),
        "response_positions": (str, "In response strings, where the answers stand: 7-26."),
        "id_positions": (str, "In response strings, where the id stands: 1-5."),
    },
)
MODELLING: Group = (
    "Model",
    {
        "model": (
            str,
            "auto (default), rasch, 2pl, 3pl, pcm, gpcm, grm, or a pair such as 3pl+grm.",
        ),
        "robust": (bool, "Keep a large aberrant group from bending the calibration."),
        "calibrator": (str, "mml (default), jml or cml."),
        "priors": (str, "default, none, or a table such as '{c = {beta = [5, 17]}}'."),
        "drop": (Names, "Items to leave out."),
        "reverse": (Names, "Items to score the other way round."),
        "keep": (Names, "Items to keep as they are, though a check doubts them."),
    },
)
PLUGIN_OPTIONS: Group = (
    "Plugins",
    {
        "option": (Names, "A plugin's option, as NAME.KEY=VALUE: simulated.draws=9999."),
    },
)
RUNNING: Group = (
    "Running",
    {
        "workers": (int, "How many cores to use. By default all."),
        "scheduler": (str, "The address of a Dask scheduler."),
    },
)
OUTPUT: Group = (
    "Output",
    {
        "out": (str, "The folder for the results. By default NAME-personfit."),
        "write": (Names, "Formats for the tables: csv (default), parquet, excel."),
        "report": (bool, "Write report.html (the default)."),
    },
)


def taking(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command's `**options` these options. Those not given arrive as None."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=_annotation(heading, *option),
            )
            for heading, options in groups
            for name, option in options.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return command

    return decorate


def _annotation(heading: str, kind: Any, description: str) -> Any:
    metavar = "A,B" if kind == Names else None
    option = typer.Option(
        help=description.replace("[", r"\["),
        rich_help_panel=heading,
        show_default=False,
        metavar=metavar,
    )
    return Annotated[kind | None, option]
