"""The command line. Heavy libraries load only when a command runs, so that help is quick."""

import atexit
import gc
import logging
import sys
from importlib import metadata
from typing import Annotated

import typer

from personfit.cli.commands import analyze, case, compare, run, simulate, study
from personfit.cli.options import with_switches
from personfit.cli.plugins import plugins
from personfit.core import PersonFitError
from personfit.options.settings import Analysis

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (analyze, case, compare, simulate, study, run, plugins):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"personfit {metadata.version('personfit')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find examinees whose answers do not fit their score."""


def main() -> None:
    # Imports make a million objects that live to the end, and searching them for garbage is waste.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # A console that lacks θ or ≤ must not turn a finished run into a failure.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Dask logs a traceback for each failed attempt to reach a scheduler. The error says it once.
    logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)
    try:
        app(list(with_switches(sys.argv[1:], Analysis)), prog_name="personfit")
    except (PersonFitError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Try fewer --workers, or lower PERSONFIT_SPOOL_MB.")
