"""A plugin as the user names it."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs

from personfit.core import AberranceGenerator, Behaviour, PairTest, SettingsError
from personfit.registry.manager import IN_PROCESS, registry
from personfit.registry.structure import structure_with


@attrs.frozen
class Component:
    """A plugin's name and options, or the plugin itself."""

    name: str
    options: Mapping[str, Any] = attrs.field(factory=dict)
    alias: str | None = None
    """Its name in the results, where the same plugin is used twice."""
    plugin: Any = None

    @classmethod
    def from_value(cls, value: Any) -> "Component":
        """From "name", from {"name": ..., "as": ..., option: ...}, or from a plugin object."""
        if isinstance(value, Component):
            return value
        if isinstance(value, str):
            return cls(value.strip().casefold())
        if isinstance(value, Mapping) and isinstance(value.get("name"), str):
            options = {key: option for key, option in value.items() if key not in ("name", "as")}
            alias = None if "as" not in value else str(value["as"])
            return cls(value["name"].strip().casefold(), options, alias)
        if hasattr(value, "traits"):
            plugin = value() if inspect.isclass(value) else value
            return cls(type(plugin).__name__.casefold(), plugin=plugin)
        raise SettingsError(f"Expected a plugin's name, or a table with `name`, not {value!r}.")

    @property
    def label(self) -> str:
        return self.alias or self.name

    def create(self, kind: str) -> Any:
        return self.plugin or registry.create(kind, self.name, self.options)

    def fields(self, kind: str) -> dict[str, "attrs.Attribute[Any]"]:
        """The options that its plugin takes."""
        plugin = self.plugin or registry.load(registry.find(kind, self.name))
        cls = plugin if inspect.isclass(plugin) else type(plugin)
        return attrs.fields_dict(cls) if attrs.has(cls) else {}

    def bound(self, kind: str) -> "Component":
        """With its plugin at hand, for a process whose registry may lack it."""
        return attrs.evolve(self, plugin=self.create(kind))

    def provenance(self, kind: str) -> dict[str, str]:
        """Where it comes from, for a run's record."""
        if self.plugin is not None:
            return {"kind": kind, "name": self.name, "distribution": IN_PROCESS, "version": "0"}
        entry = registry.find(kind, self.name)
        return {key: getattr(entry, key) for key in ("kind", "name", "distribution", "version")}

    def to_value(self) -> Any:
        named = {"as": self.alias} if self.alias else {}
        return {"name": self.name, **named, **self.options} if named or self.options else self.name


PLUGIN_OPTIONS: dict[Any, str] = {
    Behaviour: "behaviours",
    AberranceGenerator: "generators",
    PairTest: "pairs",
}
"""A plugin's option of one of these types names another plugin, of that kind."""


def _created(kind: str, value: Any) -> Any:
    return Component.from_value(value).create(kind)


for protocol, kind in PLUGIN_OPTIONS.items():
    structure_with(protocol, partial(_created, kind))
