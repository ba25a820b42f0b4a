"""Work on a Dask cluster. Workers need personfit and any plugins installed, but not the files."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from personfit.core import Chunk, PluginError, SettingsError
from personfit.core.spool import Spool
from personfit.runners import one_blas_thread

T = TypeVar("T")


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client for an address. A client that the user made is left open."""
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingsError('--scheduler needs Dask: pip install "dask[distributed]".') from error
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, set_as_default=False, timeout=15)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError) as error:
        raise SettingsError(f"No Dask scheduler answers at {scheduler!r}: {error}") from error
    with client:
        yield client


def _packed(value: Any) -> bytes:
    """As bytes, which Dask does not search for tasks and the scheduler needs no plugins to hold."""
    import cloudpickle

    packed: bytes = cloudpickle.dumps(value)
    return packed


def _unpacked(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except ImportError as error:
        raise PluginError(f"A Dask worker lacks a package: {error}. Install it there.") from error


def _apply(work: Callable[..., T], chunk: Chunk, extras: bytes) -> T:
    with one_blas_thread():
        return work(chunk, *_unpacked(extras))


def _run(task: bytes) -> Any:
    return _unpacked(task)()


def run_tasks(scheduler: Any, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results of independent tasks, in order."""
    with connect(scheduler) as client:
        pending = deque(client.submit(_run, _packed(task), pure=False) for task in tasks)
        while pending:
            yield pending.popleft().result()


class Cluster:
    """Each chunk is sent once, as a task, so the scheduler can restore it if a worker is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: WeakKeyDictionary[Spool[Chunk], list[Any]] = WeakKeyDictionary()

    def map(
        self, work: Callable[..., T], chunks: Spool[Chunk], *extras: Iterable[Any]
    ) -> Iterator[T]:
        if len(chunks) == 1:
            yield from map(work, chunks, *extras)
            return
        if chunks not in self._sent:
            self._sent[chunks] = [self._send(chunk) for chunk in chunks]
        shared = self._send(work)
        ahead = 8 * max(1, sum(self._client.nthreads().values()))
        pending: deque[Any] = deque()
        for chunk, *more in zip(self._sent[chunks], *extras, strict=True):
            pending.append(self._client.submit(_apply, shared, chunk, _packed(more), pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _send(self, value: Any) -> Any:
        return self._client.submit(_unpacked, _packed(value), pure=False)
