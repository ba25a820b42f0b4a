"""What the plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from personfit.core import Floats
from personfit.output.chart import histograms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
MARKERS = "os^Dv<>"
MAIN, ALERT, SECOND, GREY = COLOURS[0], COLOURS[1], COLOURS[4], "#6b7280"


def prepared(ax: Axes | None, x: str = "", y: str = "") -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=literal(x), ylabel=literal(y), axisbelow=True)
    return ax


def literal(name: object, longest: int = 48) -> str:
    """A user's name as a label: not read as mathematics, not hidden from legends, not endless."""
    shown = str(name) if len(str(name)) <= longest else f"{str(name)[: longest - 1]}…"
    return (f" {shown}" if shown.startswith("_") else shown).replace("$", r"\$")


def with_fonts(artist: Any) -> None:
    """Lets its text fall back on the installed fonts, for letters that its own font lacks."""
    from matplotlib.font_manager import findfont, fontManager, get_font
    from matplotlib.text import Text

    # That font has a box for every letter, and so would hide the others.
    installed = {font.name for font in fontManager.ttflist if "Last Resort" not in font.name}
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        own = get_font(findfont(text.get_fontproperties()))
        # Only where needed, since matplotlib complains of each family that lacks the weight.
        letters = [letter for letter in text.get_text() if not letter.isspace()]
        if not all(own.get_char_index(ord(letter)) for letter in letters):
            text.set_fontfamily([*text.get_fontfamily(), *sorted(installed)])


def series_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def legend_above(ax: Axes, columns: int = 4, **style: Any) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        usual: dict[str, Any] = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1),
            "frameon": False,
            "borderaxespad": 0.2,
        }
        ax.legend(ncols=columns, **usual | style)
    with_fonts(ax)
    return ax


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def bars_between(rate: Any, low: Any, high: Any) -> Floats:
    return np.maximum([rate - low, high - rate], 0)


def real_and_simulated(ax: Axes, real: Floats, simulated: Floats) -> None:
    if found := histograms(real, simulated):
        edges, observed, expected = found
        ax.stairs(observed, edges, fill=True, color=MAIN, alpha=0.5, label="Observed")
        label = "If everyone fitted the model"
        ax.stairs(expected, edges, color="black", linewidth=1.3, label=label)
        as_percent(ax.yaxis)
