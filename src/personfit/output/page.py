"""Turns sections into HTML. Everything that a user or a plugin wrote is escaped."""

import base64
import html
import io
import threading
import warnings
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import cache
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from personfit.core import Chart, Column, Finding, Links, Plot, Rates, Section, Table, View, shown_p
from personfit.options.wording import worded
from personfit.output.chart import chart_parts, rate_ticks
from personfit.output.links import linked, section_anchor
from personfit.registry import registry

NARROW = 4.2
"""The inches of a figure that fits a phone. Two of them stand side by side on a wider screen."""
_LONGEST_UNBROKEN = 18
# matplotlib's settings and the filters of warnings are the whole process's.
_DRAWING = threading.Lock()
_PLOT_STYLE: Any = {
    "font.size": 9,
    "savefig.dpi": 150,
    "svg.hashsalt": "personfit",
    "svg.fonttype": "none",
}


class Provenance(NamedTuple):
    """What a page was made from, for the file of a case."""

    made_on: date
    version: str
    hashes: Sequence[tuple[str, str]]
    """Each input's name and SHA-256."""


@attrs.frozen(eq=False)
class Page:
    """One with no sections shows its views."""

    title: str
    headline: str
    lead: Sequence[str]
    """Under the headline and in every view."""
    sections: Sequence[Section]
    urgent: Sequence[Finding] = ()
    views: Sequence[View] = ()
    level: float = 0.05
    """P-values in tables get the digits that show on which side of this they lie."""
    notices: Sequence[Finding] = ()
    """Under the headline only."""
    in_views: Sequence[Finding] = ()
    """At the top of every view, which may be handed to its own person."""
    key: Sequence[str] = ()
    """What the headline's terms mean."""
    provenance: Provenance | None = None


@attrs.frozen(eq=False)
class Lookup:
    """A search box that gives a line on any id. It also filters the section's first table."""

    ids: Sequence[str]
    links: Sequence[str]
    parts: Sequence[Sequence[str]]
    """The parts of that line, each with a text for every id."""
    not_found: str
    no_link: str

    def packed(self) -> dict[str, Any]:
        """For the page's script. A text that many persons share is stored once."""
        coded = (pd.factorize(np.array(part, object)) for part in self.parts)
        return attrs.asdict(self, recurse=False) | {
            "links": {at: link for at, link in enumerate(self.links) if link},
            "parts": [(texts.tolist(), codes.tolist()) for codes, texts in coded],
        }


def render(page: Page, result: object) -> str:
    """The page. Its sections are followed by those that plugins add for `result`."""
    sections, views, anchors = list(page.sections), list(page.views), set[str]()
    if sections:
        sections, views = linked([*sections, *_added_sections(result)], views)
        anchors = {*map(section_anchor, range(len(sections))), *(view.anchor for view in views)}
    template = _templates().get_template("page.html")
    return str(template.render(page=page, sections=sections, views=views, anchors=anchors))


def notebook_view(summary: str, frame: pd.DataFrame) -> str:
    table = frame.to_html(max_rows=40, float_format="{:.3f}".format, na_rep="", border=0)
    return f'<pre style="white-space: pre-wrap">{html.escape(summary)}</pre>{table}'


def notebook_frame(page: str) -> str:
    """A whole page in a notebook's cell, where neither can change the other's style."""
    style = "width: 100%; height: 40em; border: 1px solid #ccc; background: white"
    source = html.escape(page)
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _added_sections(result: Any) -> Iterator[Section]:
    caller, broken = registry.hook("sections", "personfit_report_sections")
    problems = [str(error) for error in broken]
    for plugin in caller.get_hookimpls():
        try:
            for added in registry.caller(caller.name, [plugin.plugin])(result=result):
                yield from [Section(each.title, list(map(_drawn, each.content))) for each in added]
        except Exception as error:  # A plugin's extra section must not cost the user their results.
            problems.append(
                f"{plugin.function.__module__} failed ({type(error).__name__}: {error})."
            )
    if problems:
        yield Section("Sections that could not be added", problems)


@attrs.frozen
class _Image:
    source: str
    caption: str
    width: float


def _drawn(part: Any) -> Any:
    if not isinstance(part, Plot):
        return part
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with _DRAWING, style.context(["default", _PLOT_STYLE]), warnings.catch_warnings():
        # The browser draws the text, and may have fonts that this machine lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(part.size, layout="constrained")
        part.draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return _Image(source, part.caption, float(part.size[0]))


_KINDS = {
    Table: "table",
    _Image: "image",
    Chart: "chart",
    Rates: "rates",
    Lookup: "lookup",
    Finding: "finding",
    Links: "links",
    Section: "section",
}


def _part(part: Any) -> tuple[str, Any]:
    """The template's name for a piece of content, and the piece."""
    part = Table(part) if isinstance(part, pd.DataFrame) else _drawn(part)
    return _KINDS.get(type(part), "text"), part


def _grid(table: Table, level: float, anchors: Collection[str]) -> dict[str, Any]:
    frame = table.frame
    if isinstance(frame, pd.DataFrame) and (
        not isinstance(frame.index, pd.RangeIndex) or frame.index.name
    ):
        frame = frame.rename_axis([name or "" for name in frame.index.names]).reset_index(
            allow_duplicates=True
        )
    columns, numeric, cells, n_rows = [], [], list[list[str]](), 0
    for name, whole in frame.items():
        values, n_rows = whole[: table.most_rows], len(whole)
        column = table.columns.get(str(name), Column(str(name)))
        column = column._replace(form="z.1%") if name in table.percent else column
        own_level = level if str(name).endswith("_value") or str(name).startswith("p_") else None
        shown = [_cell(value, column.form, own_level) for value in values.tolist()]
        links = [""] * len(shown)
        if table.links and not cells:
            links = [link if link in anchors else "" for link in table.links]
        cells.append([_td(*each, link) for each, link in zip(shown, links, strict=False)])
        columns.append(column)
        numeric.append(values.dtype.kind in "iuf")
    return {
        "names": [column.heading for column in columns],
        "numeric": numeric,
        "body": "\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True)),
        "key": [column for column in columns if column.meaning],
        "left_out": max(n_rows - table.most_rows, 0),
    }


def _cell(value: Any, form: str, level: float | None) -> tuple[str, str]:
    """What is shown and, for a number, its value. A `level` marks a p-value."""
    if isinstance(value, str):
        return value, ""
    if pd.isna(value) is True:
        return "", ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no", ""
    if isinstance(value, int | np.integer):
        return format(value, "+d" if form.startswith("+") else "d"), str(value)
    if not isinstance(value, float | np.floating):
        return str(value), ""
    value = float(value)
    if level is not None and 0 <= value <= 1:
        return shown_p(value, level), f"{value:.6g}"
    return format(value, form or f"z,.{1 if abs(value) >= 1000 else 3}f"), f"{value:.6g}"


def _td(shown: str, value: str, link: str) -> str:
    """Written here, as a template is slow for thousands of rows."""
    start, text = "<td>", html.escape(shown)
    if value:
        start = f'<td class="n" data-value="{value}">'
    elif len(shown) > _LONGEST_UNBROKEN:
        start = '<td class="long">'
    if link:
        text = f'<a href="#{html.escape(link)}">{text or "(blank)"}</a>'
    return f"{start}{text}</td>"


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("personfit.output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(
        part=_part, grid=_grid, worded=worded, chart_parts=chart_parts, rate_ticks=rate_ticks
    )
    return templates
