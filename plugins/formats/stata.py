from collections.abc import Iterator
from pathlib import Path

import attrs
import pandas as pd
import pyarrow as pa

from personfit.core import FormatTraits, hookimpl
from personfit.core.tables import from_frame


@hookimpl
def personfit_recognise(path: Path) -> str | None:
    return "stata" if path.suffix.lower() == ".dta" else None


@attrs.frozen
class Stata:
    """Stata data files. Codes are read, not their labels, and . and .a to .z are missing."""

    traits = FormatTraits(label="Stata")

    def read(self, path: Path) -> Iterator[pa.Table]:
        with pd.read_stata(path, convert_categoricals=False, chunksize=50_000) as frames:
            yield from map(from_frame, frames)
