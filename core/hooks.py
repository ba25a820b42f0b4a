"""Hooks for the steps to which several plugins contribute."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from personfit.core.calibration import Calibration
    from personfit.core.evidence import Evidence
    from personfit.core.findings import Finding
    from personfit.core.responses import Responses
    from personfit.core.sections import Section

hookimpl = pluggy.HookimplMarker("personfit")
_hookspec = pluggy.HookspecMarker("personfit")


@_hookspec
def personfit_check_responses(evidence: "Evidence") -> "Iterable[Finding] | None":
    """Check the responses before calibration. For modules in `personfit.checks`."""


@_hookspec
def personfit_check_fit(
    evidence: "Evidence", responses: "Responses", fit: "Calibration"
) -> "Iterable[Finding] | None":
    """Check the fitted or supplied model before flagging. For modules in `personfit.checks`."""


@_hookspec
def personfit_recognise(path: Path, role: str) -> str | None:
    """Return your format's name if it reads `path`. For modules in `personfit.formats`.

    `role` is "responses" or "items".
    """


@_hookspec
def personfit_report_sections(result: Any) -> "Iterable[Section] | None":
    """Add sections to the report of `result`. For modules in `personfit.sections`."""
