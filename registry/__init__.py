"""Finds plugins by name, importing each on first use."""

from personfit.registry.kinds import KINDS
from personfit.registry.manager import Entry, Registry, registry

register = registry.register

__all__ = ["KINDS", "Entry", "Registry", "register", "registry"]
