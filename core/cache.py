"""Values that are computed once and then read-only."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


def read_only(value: T) -> T:
    """Protect an array, or a tuple of them, from a plugin that writes in place."""
    for part in value if isinstance(value, tuple) else (value,):
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
    return value


def memo(owner: object, key: Any, compute: Callable[[], T]) -> T:
    """`compute()` the first time that `owner` is asked for `key`, and then the same value."""
    store = owner.__dict__.setdefault("_memo", {})
    if key not in store:
        store[key] = read_only(compute())
    value: T = store[key]
    return value


class cached(Generic[T]):
    """Like `functools.cached_property`, whose lock on Python 3.11 would serialise our threads."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = read_only(self._compute(instance))
        return value
