"""Brings pipeline files, study files and records of earlier format versions up to date."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from personfit.core import SettingsError

FORMAT_VERSION = 3


def migrated(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A file that states no version may be as old as any."""
    version = stored.get("version", 1)
    if type(version) is not int or version < 1:
        raise SettingsError(f"`version` is a whole number without quotes, not {version!r}.")
    if version > FORMAT_VERSION:
        raise SettingsError(
            f"The file has format version {version}, and this personfit reads {FORMAT_VERSION}. "
            "Upgrade personfit."
        )
    if not isinstance(stored.get("pipeline", {}), dict):
        raise SettingsError("`pipeline` must be a table of settings.")
    data = dict(stored)
    for step in _STEPS[version - 1 :]:
        data = deepcopy(data)
        step(data)
    return data


def _from_version_1(data: dict[str, Any]) -> None:
    analysis = data.get("pipeline", data).get("analysis")
    # A blank `primary` meant no test, and now means the default one.
    if isinstance(analysis, dict) and analysis.get("primary", "") is None:
        analysis["primary"] = "none"
    # A record repeats its run, which had one scale.
    if isinstance(analysis, dict) and "pipeline" in data:
        analysis["scales"] = "one"
    for name in ("analysis", "compare", "study"):
        if isinstance(table := data.get("pipeline", data).get(name), dict):
            calibrator = table.get("calibrator")
            # `robust` overruled the calibrator `mml`, and the mixture had two options.
            if calibrator == "mml" and table.get("robust") is True:
                table["calibrator"] = None
            if isinstance(calibrator, dict) and calibrator.get("name") == "mixture":
                table["calibrator"] = "mixture"


def _from_version_2(data: dict[str, Any]) -> None:
    # A run stored `robust` even where it was not given, and a questionnaire ignored it.
    stored = "plugins" in data or "reference" in data
    tables = data.get("pipeline", data)
    for table in (tables.get("analysis"), tables.get("source") and tables.get("study")):
        if stored and isinstance(table, dict) and table.get("robust") is True:
            table["robust"] = None


_STEPS = (_from_version_1, _from_version_2)
