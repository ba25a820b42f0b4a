"""Who works through the chunks: this thread, a pool of threads, or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from personfit.core.data.spool import Spool

T = TypeVar("T")


class Runner:
    """Applies a function to every chunk in turn. Subclasses use threads or a cluster."""

    @property
    def for_light_work(self) -> "Runner":
        """For samples and quick passes, which are not worth sending to another machine."""
        return self

    def map(self, work: Callable[..., T], chunks: Spool[Any], *extras: Any) -> Iterator[T]:
        """Results in the order of the chunks. Each of `extras` has one entry for each chunk."""
        return chunks.map(work, *extras)

    def here(self, work: Callable[[Any], T], tasks: Iterable[Any]) -> Iterator[T]:
        """The same for other work, which stays on this machine."""
        return map(work, tasks)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Makes this the `current_runner` of the calling thread."""
        token = _IN_USE.set(self)
        try:
            yield
        finally:
            _IN_USE.reset(token)


_IN_USE: ContextVar[Runner | None] = ContextVar("runner", default=None)


def current_runner() -> Runner:
    """That of the call under way. On a worker it is serial, so no task waits for its own pool."""
    return _IN_USE.get() or Runner()
