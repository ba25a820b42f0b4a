"""Runs chunks on threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from personfit.core import Runner, current_runner
from personfit.options.settings import Execution
from personfit.parallel.cluster import Cluster
from personfit.parallel.connection import connect, gathered, pickled, unpickled
from personfit.parallel.threads import Threads, available_cores, one_blas_thread

__all__ = ["Cluster", "available_cores", "one_blas_thread", "open_runner", "run_tasks"]

T = TypeVar("T")
# More threads than this mostly wait for Python's global lock.
_MOST_THREADS = 8
_OPEN: ContextVar[Execution | None] = ContextVar("execution", default=None)


@contextmanager
def open_runner(execution: Execution, fetch: bool = True) -> Iterator[Runner]:
    """All passes over responses in the block use it. An inner block for `execution` shares it.

    With `fetch`, what is still on a cluster at the end is brought to this machine.
    """
    if _OPEN.get() is execution:
        yield current_runner()
        return
    with one_blas_thread(), _new_runner(execution, fetch) as runner, runner.in_use():
        token = _OPEN.set(execution)
        try:
            yield runner
        finally:
            _OPEN.reset(token)


@contextmanager
def _new_runner(execution: Execution, fetch: bool) -> Iterator[Runner]:
    workers = execution.workers or min(available_cores(), _MOST_THREADS)
    if execution.scheduler is not None:
        with connect(execution.scheduler) as client:
            cluster = Cluster(client)
            try:
                yield cluster
                if fetch:
                    cluster.fetch_all()
            finally:
                cluster.leave()
    elif workers == 1:
        yield Runner()
    else:
        pool = ThreadPoolExecutor(workers, "personfit")
        try:
            yield Threads(pool, workers)
        finally:
            pool.shutdown(cancel_futures=True)


def run_tasks(scheduler: Any, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results of independent tasks on a cluster, in order."""
    with connect(scheduler) as client:
        futures = (client.submit(_run, pickled(task), pure=False) for task in tasks)
        yield from gathered(client, futures)


def _run(task: bytes) -> Any:
    return unpickled(task)()
