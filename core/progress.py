"""Progress of long work. Nothing is shown unless a listener, such as the command line, asks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Listener: TypeAlias = Callable[[str, int, int | None], None]
"""Called with the step's label, the units done, and their total when it is known."""

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress to `listener` for a while; None silences inner steps."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Iterate over `steps`, reporting each."""
    report = _listener.get()
    if report is None:
        yield from steps
        return
    report(label, 0, total)
    for done, step in enumerate(steps, 1):
        yield step
        report(label, done, total)
