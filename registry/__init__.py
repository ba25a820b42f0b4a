"""Finds plugins by name, importing each on first use."""

from personfit.registry.kinds import KINDS
from personfit.registry.manager import Entry, Registry, registry

__all__ = ["KINDS", "Entry", "Registry", "registry"]
