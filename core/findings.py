"""What checks and readers report about the data."""

from typing import Literal

import attrs


@attrs.frozen
class Finding:
    """One line for the user. An `error` stops the run."""

    level: Literal["error", "warning", "note"]
    message: str
    items: tuple[str, ...] = ()
    """The items that it concerns."""
    exclude: bool = False
    """Whether those items are left out of the analysis."""
    urgent: bool = False
    """Whether it comes first in summaries."""
