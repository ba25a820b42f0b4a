"""The options in a message, worded for Python or for the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_wording: ContextVar[Callable[[str], str]] = ContextVar("wording", default=str)


def worded(message: str) -> str:
    """The message as its reader would type the options in it."""
    return _wording.get()(message)


@contextmanager
def wording(reword: Callable[[str], str]) -> Iterator[None]:
    """Within the block, `worded` passes every message through `reword`."""
    token = _wording.set(reword)
    try:
        yield
    finally:
        _wording.reset(token)
