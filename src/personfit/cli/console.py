"""Progress on standard error, and the summary on standard output."""

import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from personfit.core.progress import listening
from personfit.options.wording import worded

_SECONDS_BETWEEN_LINES = 2


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal; in a log, a line now and then."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        with listening(_Lines()):
            yield
        return
    with Progress(
        *Progress.get_default_columns()[:3], TimeElapsedColumn(), console=console, transient=True
    ) as bars:
        tasks: dict[str, Any] = {}

        def show(label: str, done: int, total: int | None) -> None:
            if label not in tasks:
                for earlier in tasks.values():
                    bars.remove_task(earlier)
                tasks.clear()
                tasks[label] = bars.add_task(label, total=total)
            bars.update(tasks[label], completed=done)

        show("Starting", 0, None)
        with listening(show):
            yield


class _Lines:
    def __init__(self) -> None:
        self._last: float | None = None

    def __call__(self, label: str, done: int, total: int | None) -> None:
        self._last = self._last or time.monotonic()  # Starting up is no progress.
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            print(f"{label}: {done / total:.0%}" if total else f"{label}...", file=sys.stderr)


def run_and_summarise(work: Callable[[], Any]) -> None:
    with showing_progress():
        result = work()
        summary = worded(result.summary())
    width = shutil.get_terminal_size().columns
    for line in summary.splitlines():
        print(textwrap.fill(line, width, subsequent_indent="  ") if sys.stdout.isatty() else line)
    print(f"Results are in {result.output.out}")
