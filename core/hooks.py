"""Hooks for the steps to which several plugins contribute, each beside its types."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pluggy

from personfit.core.advice import Fix
from personfit.core.arrays import Bools, Ints
from personfit.core.data.patterns import AnswerPatterns
from personfit.core.data.responses import Responses
from personfit.core.irt.calibration import Calibration
from personfit.core.report import Section

hookimpl = pluggy.HookimplMarker("personfit")
_hookspec = pluggy.HookspecMarker("personfit")


@attrs.frozen(eq=False)
class Evidence:
    """What a check may look at: the responses as the user coded them, less the dropped items."""

    responses: Responses
    where: Callable[[int], str]
    """Names a row for a message, as in "row 12 (id 'A7')"."""
    supplied: bool
    """Whether the item parameters are given rather than estimated."""
    reversed: frozenset[str] = frozenset()
    """Items that will be scored the other way round."""
    vouched: frozenset[str] = frozenset()
    """Items that the user has asked to keep as they are."""
    min_items: int = 5
    check_scale: bool = True
    made: Mapping[str, frozenset[int]] = attrs.field(factory=dict)
    """For each item, the codes that are not in the file, but come from `recode` or part marks,
    and those that the points in its header allow."""
    scales: Mapping[str, str] = attrs.field(factory=dict)
    """Each item's scale; empty where all items form one."""
    anchors: frozenset[str] = frozenset()
    """Items whose parameters are given, while those of the others are estimated."""
    options: Mapping[str, Mapping[int, str]] = attrs.field(factory=dict)
    """With a key, by item: the option behind each number of the layer `option`."""
    from_baseline: bool = False
    """Whether the parameters are a baseline's, so that their scaling cannot be wrong."""
    marks: Mapping[str, tuple[float, ...]] = attrs.field(factory=dict)
    """For each item with fractions whose header states no points: the mark behind each code."""
    groupings: Mapping[str, tuple[Ints, Sequence[str]]] = attrs.field(factory=dict)
    """For each column of sites or versions: each person's group, or -1, and the groups' names."""
    unordered: bool = False
    """Whether the codes only name categories, so that none is higher than another."""
    patterns: AnswerPatterns | None = None
    """Outside answers that the user suspects some persons of following."""
    new: frozenset[str] = frozenset()
    """Items that a baseline lacked, whose parameters were estimated from this batch."""
    slopes_unstated: bool = False
    """Whether the table of parameters would look the same if its model had slopes."""

    def are_known(self, items: Sequence[str]) -> Bools:
        """For each of these items, whether its parameters are given."""
        return np.array([i not in self.new if self.supplied else i in self.anchors for i in items])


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
    confidential: bool = False
    """Whether it tells of other persons' results, and so stays off one person's page."""
    fix: Fix | None = attrs.field(default=None, hash=False)
    """The options that the message advises, unless only the user can know them."""
    code: str = ""
    """What it says of its `items`, for other plugins: "suspect" or "miskeyed"."""

    def __str__(self) -> str:
        return f"{self.level.capitalize()}: {self.message}"


@_hookspec
def personfit_check_responses(evidence: Evidence) -> Iterable[Finding] | None:
    """Check the responses before calibration. For modules in `personfit.checks`."""


@_hookspec
def personfit_check_fit(
    evidence: Evidence, responses: Responses, fit: Calibration
) -> Iterable[Finding] | None:
    """Check the fitted or supplied model before flagging. For modules in `personfit.checks`."""


@_hookspec
def personfit_recognise(path: Path, role: str) -> str | None:
    """Return your format's name if it reads `path`. For modules in `personfit.formats`.

    `role` is "responses", "items", "key" or "abilities".
    """


@_hookspec
def personfit_report_sections(result: object) -> Iterable[Section] | None:
    """Add sections to the report of `result`. For modules in `personfit.sections`."""
