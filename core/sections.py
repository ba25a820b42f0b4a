"""The parts of a report, as plugins supply them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs


@attrs.frozen
class Plot:
    """A figure. `draw` takes matplotlib axes."""

    draw: Callable[[Any], object]
    caption: str
    size: tuple[float, float] = (7.5, 3.2)
    """In inches."""


def _listed(content: Iterable[Any]) -> list[Any]:
    return [content] if isinstance(content, str) else list(content)


@attrs.frozen(eq=False)
class Section:
    """A heading with paragraphs, plots and DataFrames, in order. All text is escaped."""

    title: str
    content: Sequence[Any] = attrs.field(converter=_listed)
