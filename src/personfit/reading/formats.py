"""Picks a format plugin for a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from personfit.options.defaults import DELIMITED
from personfit.registry import Component, registry
from personfit.registry.manager import BUILT_IN


def format_for(
    path: Path, role: str, chosen: Component | None, options: Mapping[str, Any] | None
) -> Any:
    chosen = chosen or Component(_recognised(path, role))
    settings = {**chosen.options, **(options or {})}
    return Component(chosen.name, settings, plugin=chosen.plugin).create("formats")


def _recognised(path: Path, role: str) -> str:
    recognise, _ = registry.hook("formats", "personfit_recognise")
    names: list[str] = recognise(path=path, role=role)
    # Built-ins first, so that installing a package never changes how a file is read.
    built_in = [name for name in names if registry.find("formats", name).distribution == BUILT_IN]
    return (built_in or names or [DELIMITED.name])[0]


def companions(path: Path) -> list[Path]:
    """The further files that are read with this one, as the data beside a control file are."""
    try:
        reader = format_for(path, "responses", None, None)
        return list(reader.companions(path)) if hasattr(reader, "companions") else []
    except Exception:  # Reading the file meets the same fault, and words it.
        return []
