"""Spools whose entries live on a Dask cluster, and the runner that makes them.

Entries lie there in runs, each the result of one task, so that the scheduler can redo a lost
worker's share. Workers need personfit and any plugins installed.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from personfit.core import Runner, Spool
from personfit.core.data.spool import bytes_held
from personfit.parallel.connection import gathered, pickled, unpickled
from personfit.parallel.threads import one_blas_thread

T = TypeVar("T")
U = TypeVar("U")
Recipe = Callable[[int], list[Any]]
"""Makes the run with that number on this machine."""


class Cluster(Runner):
    """Chunks that are not on the cluster already are sent there once."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.spools: weakref.WeakSet[RemoteSpool[Any]] = weakref.WeakSet()
        self._sent: weakref.WeakKeyDictionary[Spool[Any], Spool[Any]] = weakref.WeakKeyDictionary()

    @property
    def for_light_work(self) -> Runner:
        return Runner()

    @property
    def n_threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def map(self, work: Callable[..., T], chunks: Spool[Any], *extras: Any) -> Iterator[T]:
        if not chunks.remote and chunks not in self._sent:
            self._sent[chunks] = self.sent(weakref.proxy(chunks))
        return self._sent.get(chunks, chunks).map(work, *extras)

    def sent(self, entries: Sequence[T]) -> "RemoteSpool[T]":
        """With one entry in each run."""
        runs = [self.submit(_received, pickled([entry])) for entry in entries]
        return RemoteSpool(self, runs, 1, len(entries), lambda number: [entries[number]])

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(task, *arguments, pure=False)

    def shared(self, work: Callable[..., Any]) -> Any:
        """Sent once for many tasks."""
        return self.submit(unpickled, pickled(work))

    def fetch_all(self) -> None:
        self._sent.clear()
        for spool in list(self.spools):
            spool.fetch()

    def leave(self) -> None:
        """Frees the workers' memory."""
        for spool in list(self.spools):
            spool.leave()


class RemoteSpool(Spool[T]):
    """Once the cluster is left, entries that were not fetched are made again when asked for."""

    def __init__(
        self, cluster: Cluster, runs: list[Any], size: int, length: int, recipe: Recipe
    ) -> None:
        self.remote, self._cluster, self._runs = True, cluster, runs
        self._size, self._length = size, length
        self._recipe: Recipe = lru_cache(2)(recipe)
        cluster.spools.add(self)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, position: int) -> T:
        number, place = divmod(range(self._length)[position], self._size)
        entry: T = (
            next(self.map(_same, at=[number * self._size + place]))
            if self.remote
            else self._recipe(number)[place]
        )
        return entry

    def __iter__(self) -> Iterator[T]:
        return self.map(_same) if self.remote else super().__iter__()

    def map(
        self, work: Callable[..., U], *extras: Iterable[Any], at: Sequence[int] | None = None
    ) -> Iterator[U]:
        if not self.remote:
            return super().map(work, *extras, at=at)
        tasks = self._tasks(partial(_each, work), extras, at)
        return chain.from_iterable(run.entries for run in gathered(self._cluster.client, tasks))

    def map_runs(self, work: Callable[..., U], *extras: Iterable[Any]) -> Iterator[U]:
        """`work` gets a run's entries as a list, and likewise those of each of `extras`."""
        tasks = self._tasks(lambda *lists: [work(*lists)], extras)
        return (run.entries[0] for run in gathered(self._cluster.client, tasks))

    def keeping(
        self, work: Callable[..., Sequence[Any]], *extras: Any, kept: int = 1, using: Any = None
    ) -> tuple[Sequence[Spool[Any]], Iterator[Any]]:
        if not self.remote:
            return super().keeping(work, *extras, kept=kept, using=using)
        extras = tuple(each if isinstance(each, Spool) else list(each) for each in extras)
        recipes = [self._recipe_for(each) for each in (self, *extras)]
        whole = lru_cache(1)(lambda number: _each(work, *(each(number) for each in recipes)))
        *runs, reports = zip(
            *(
                [self._cluster.submit(_part, task, part) for part in range(kept + 1)]
                for task in self._tasks(partial(_each, work), extras)
            ),
            strict=True,
        )

        def recipe(part: int, number: int) -> list[Any]:
            return [entry[part] for entry in whole(number)]

        spools: list[Spool[Any]] = [
            RemoteSpool(self._cluster, list(own), self._size, len(self), partial(recipe, part))
            for part, own in enumerate(runs)
        ]
        done = gathered(self._cluster.client, reports)
        return spools, chain.from_iterable(run.entries for run in done)

    def regrouped(
        self, build: Callable[..., list[U]], sources: Sequence[range], size: int, length: int
    ) -> "RemoteSpool[U]":
        """With runs of `size`. Run n is `build(n, *runs)`, of the runs in `sources[n]`."""
        cluster, own = self._cluster, self._recipe
        shared = cluster.shared(build)
        runs = [
            cluster.submit(_applied, shared, None, number, *(self._runs[at] for at in needed))
            for number, needed in enumerate(sources)
        ]
        return RemoteSpool(cluster, runs, size, length, lambda n: build(n, *map(own, sources[n])))

    def fetch(self) -> None:
        if self.remote:
            self._recipe = self._recipe_for(Spool(self))

    def leave(self) -> None:
        self.remote, self._runs = False, []

    def _recipe_for(self, entries: Any) -> Recipe:
        """It holds no run, so that the workers can forget those of a spool that is gone."""
        if isinstance(entries, RemoteSpool) and entries._size == self._size:
            return entries._recipe
        size, positions = self._size, range(len(self))
        return lambda number: [entries[at] for at in positions[number * size :][:size]]

    def _tasks(
        self,
        work: Callable[..., list[Any]],
        extras: Sequence[Iterable[Any]],
        at: Sequence[int] | None = None,
    ) -> Iterator[Any]:
        """One for each run that has any of the positions `at`."""
        shared = self._cluster.shared(work)
        sources = [
            each
            if isinstance(each, RemoteSpool) and each.remote and each._size == self._size
            else each.map(_same, at=at)
            if isinstance(each, Spool)
            else iter(each)
            for each in (self, *extras)
        ]
        positions = range(len(self)) if at is None else at
        for number, own in groupby(positions, lambda position: position // self._size):
            places = tuple(position % self._size for position in own)
            arguments = (
                each._runs[number]
                if isinstance(each, RemoteSpool)
                else pickled(list(islice(each, len(places))))
                for each in sources
            )
            yield self._cluster.submit(_applied, shared, pickled(places), *arguments)


class _Run:
    """Tells Dask its size, so that tasks go to the data, and a full worker spills it to disk."""

    def __init__(self, entries: list[Any]) -> None:
        self.entries = entries

    def __sizeof__(self) -> int:
        return self._bytes

    @cached_property
    def _bytes(self) -> int:
        return bytes_held(self.entries[0]) * len(self.entries)


def _same(entry: T) -> T:
    return entry


def _each(work: Callable[..., T], *lists: list[Any]) -> list[T]:
    return [work(*arguments) for arguments in zip(*lists, strict=True)]


def _received(entries: bytes) -> _Run:
    return _Run(unpickled(entries))


def _part(run: _Run, part: int) -> _Run:
    return _Run([entry[part] for entry in run.entries])


def _applied(work: Callable[..., list[Any]], places: bytes | None, *arguments: Any) -> _Run:
    def opened(given: Any) -> Any:
        if isinstance(given, _Run):
            return [given.entries[at] for at in unpickled(places)] if places else given.entries
        return unpickled(given) if isinstance(given, bytes) else given

    with one_blas_thread():
        return _Run(work(*map(opened, arguments)))
