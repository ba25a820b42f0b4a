from pathlib import Path
from typing import Annotated, Any

import typer

from personfit.cli.arguments import arguments, default_folder
from personfit.cli.console import run_and_summarise
from personfit.cli.options import OUTPUT, RUNNING, taking


@taking(OUTPUT, RUNNING)
def run(
    file: Annotated[
        Path, typer.Argument(help="A pipeline in TOML, or the run.json of an earlier run.")
    ],
    **options: Any,
) -> None:
    """Run a pipeline file, or repeat a run from its record."""
    from personfit import api

    given = with_folder(file, arguments(options))
    run_and_summarise(lambda: api.run(file, **given))


def with_folder(file: Path, given: dict[str, Any]) -> dict[str, Any]:
    """With a default for `out`, unless the file is a pipeline or design that names its own."""
    from personfit.record import read_settings_file

    output = read_settings_file(file).get("output") if file.is_file() else None
    named = isinstance(output, dict) and output.get("out") and file.suffix.lower() != ".json"
    return given if named else {"out": default_folder(file), **given}
