"""Runs chunks on threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from personfit.core import Chunk
from personfit.core.responses import InTurn, Runner
from personfit.core.spool import Spool
from personfit.settings import Execution

T = TypeVar("T")
# More threads than this mostly wait for Python's global lock.
_MOST_THREADS = 8


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> ThreadpoolController:
    # Freeing one large array makes glibc keep freed memory from then on. Otherwise it returns
    # each block's arrays to the system, and faults them in again for the next block.
    np.empty(30 * 2**20, np.int8)
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Blocks are small, so BLAS's own threads only burn time."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


class Threads:
    """NumPy releases the global lock, so threads share the work with no copying."""

    def __init__(self, pool: ThreadPoolExecutor, workers: int) -> None:
        self._pool, self._ahead = pool, 3 * workers

    def map(
        self, work: Callable[..., T], chunks: Spool[Chunk], *extras: Iterable[Any]
    ) -> Iterator[T]:
        if len(chunks) == 1:
            yield from map(work, chunks, *extras)
            return
        pending: deque[Future[T]] = deque()
        for arguments in zip(chunks, *extras, strict=True):
            pending.append(self._pool.submit(work, *arguments))
            if len(pending) > self._ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def open_runner(execution: Execution) -> Iterator[Runner]:
    workers = execution.workers or min(available_cores(), _MOST_THREADS)
    with one_blas_thread():
        if execution.scheduler is not None:
            from personfit.cluster import Cluster, connect

            with connect(execution.scheduler) as client:
                yield Cluster(client)
        elif workers == 1:
            yield InTurn()
        else:
            pool = ThreadPoolExecutor(workers, "personfit")
            try:
                yield Threads(pool, workers)
            finally:
                pool.shutdown(cancel_futures=True)
