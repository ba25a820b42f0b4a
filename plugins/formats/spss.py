from collections.abc import Iterator
from pathlib import Path

import attrs
import pyarrow as pa

from personfit.core import DataError, FormatTraits, hookimpl
from personfit.core.tables import from_frame


@hookimpl
def personfit_recognise(path: Path) -> str | None:
    return "spss" if path.suffix.lower() in (".sav", ".zsav") else None


@attrs.frozen
class Spss:
    """SPSS data files.

    Codes are read, not their labels, and declared missing values are missing.
    """

    traits = FormatTraits(label="SPSS")

    def read(self, path: Path) -> Iterator[pa.Table]:
        try:
            import pyreadstat
        except ImportError as error:
            raise DataError("Reading SPSS files needs `pip install pyreadstat`.") from error
        for frame, _ in pyreadstat.read_file_in_chunks(pyreadstat.read_sav, str(path)):
            yield from_frame(frame)
