"""Makes sure that the bytes that were hashed for a run's record are the bytes that it reads."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from personfit.core import DataError
from personfit.reading.formats import companions

LARGEST_BYTES = 16 * 2**30  # Beyond this, a folder of parts is the way.

_State = list[tuple[str, int, int, int]]
_WATCHED: ContextVar[dict[Path, _State] | None] = ContextVar("watched", default=None)


def _parts(path: Path) -> list[Path]:
    return sorted(part for part in path.rglob("*") if part.is_file()) if path.is_dir() else [path]


def file_hash(path: Path) -> str:
    """Of a file, or of all the files in a folder."""
    digest = hashlib.sha256()
    for part in _parts(path):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def file_state(path: Path) -> _State:
    """What changes when a file, or any file in a folder, is written."""
    stats = ((part.name, part.stat()) for part in _parts(path) if part.exists())
    return [(name, stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats]


@contextmanager
def watching(files: Iterable[Path], recorded: Mapping[Path, str]) -> Iterator[dict[Path, str]]:
    """The files' hashes. Inside the block, `require_unchanged` guards the reading of each.

    A repeat's inputs must have their `recorded` hashes.
    """
    present = [path for path in files if path.is_file() or path.is_dir()]
    for path in present:  # The list grows. Each is checked before it is opened.
        require_readable_size(path, path.name)
        present += [other for other in companions(path) if other not in present]
    states = {path.resolve(): file_state(path) for path in present}
    hashes = {path: file_hash(path) for path in present}
    for path, digest in recorded.items():
        if hashes.get(path, digest) != digest:
            raise DataError(f"{path.name} has changed since that run, so it cannot be repeated.")
    token = _WATCHED.set(states)
    try:
        yield hashes
    finally:
        _WATCHED.reset(token)


def require_readable_size(path: Path, name: str = "The file") -> None:
    if path.is_file() and path.stat().st_size > LARGEST_BYTES:
        raise DataError(
            f"{name} is over the limit of 16 GiB. Split it, or use a folder of Parquet files."
        )


def require_unchanged(path: Path) -> None:
    """To be called once a file has been read. What happens to it later does no harm."""
    before = (_WATCHED.get() or {}).get(path.resolve())
    if before is not None and before != file_state(path):
        raise DataError("It changed while it was being read. Run again when it is complete.")
