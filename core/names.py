"""Finds what the user named among items, columns or groups."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatch

from personfit.core.errors import SettingsError, listing, suggestion


def positions_in(known: Sequence[str], names: Sequence[str], noun: str) -> list[int]:
    """Where each name stands among `known`. Letter case matters only between look-alikes."""
    index = {name: position for position, name in enumerate(known)}
    folded = Counter(name.casefold() for name in known)
    loose = {name.casefold(): at for name, at in index.items() if folded[name.casefold()] == 1}
    found = [index.get(name, loose.get(name.strip().casefold(), -1)) for name in names]
    if unknown := [name for name, at in zip(names, found, strict=True) if at < 0]:
        hint = suggestion(unknown[0], known)
        raise SettingsError(f"There is no {noun} called {listing(unknown)}. {hint}")
    return found


def select(names: Sequence[str], patterns: Sequence[str], noun: str = "column") -> list[int]:
    """Positions for names, ranges such as `q1:q20`, and patterns such as `q*`."""
    chosen: list[int] = []
    for pattern in patterns:
        if pattern not in names and pattern.count(":") == 1:
            first, last = positions_in(names, pattern.split(":"), noun)
            if first > last:
                raise SettingsError(f"The range {pattern!r} runs backward.")
            chosen += range(first, last + 1)
            continue
        candidates = enumerate(names) if "*" in pattern and pattern not in names else ()
        matches = [at for at, name in candidates if fnmatch(name.lower(), pattern.lower())]
        chosen += matches or positions_in(names, [pattern], noun)
    return list(dict.fromkeys(chosen))
