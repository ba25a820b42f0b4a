"""Runs chunks on this machine's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from personfit.core import Runner, Spool

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_thread_pools = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.
_SETTING_THE_LIMIT = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Blocks are small, so BLAS's own threads only burn time.

    The limit may hold for the whole process. So a call that finds it set by an overlapping call
    leaves it alone, or it would later put back that call's limit in place of the host's.
    """
    with ExitStack() as restore:
        with _SETTING_THE_LIMIT:
            blas = _thread_pools().select(user_api="blas")
            if any(pool["num_threads"] > 1 for pool in blas.info()):
                restore.enter_context(blas.limit(limits=1))
        yield


def in_order(
    futures: Iterable[Future[T]], ahead: int, result: Callable[[Future[T]], T] = Future.result
) -> Iterator[T]:
    """The results in order. A future is asked for only while at most `ahead` are waiting."""
    pending: deque[Future[T]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())


class Threads(Runner):
    """NumPy releases the global lock, so threads share the work with no copying."""

    def __init__(self, pool: ThreadPoolExecutor, workers: int) -> None:
        self._pool, self._workers = pool, workers

    def map(self, work: Callable[..., T], chunks: Spool[Any], *extras: Any) -> Iterator[T]:
        if chunks.remote:
            return chunks.map(work, *extras)
        return self.here(lambda each: work(*each), zip(chunks, *extras, strict=True))

    def here(self, work: Callable[[Any], T], tasks: Iterable[Any]) -> Iterator[T]:
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        if len(first) < 2:  # In this thread, a lone task can still share out its own steps.
            return map(work, first)
        futures = (self._pool.submit(work, task) for task in chain(first, tasks))
        return in_order(futures, 3 * self._workers)
