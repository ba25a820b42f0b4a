"""The index of plugins, and their lazy loading into pluggy."""

import inspect
import sys
import threading
from collections.abc import Collection, Mapping
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

import attrs
import pluggy

from personfit.core import PersonFitError, PluginError, SettingsError, hooks, suggestion
from personfit.registry.kinds import KINDS
from personfit.registry.structure import structure

BUILT_IN = "personfit"
IN_PROCESS = "in-process"


@attrs.frozen(eq=False)
class Entry:
    """A plugin that is known, though perhaps not yet imported."""

    kind: str
    name: str
    distribution: str
    version: str
    target: Any = attrs.field(repr=False)
    """An entry point, or the object that was registered in-process."""

    @property
    def installed(self) -> bool:
        return self.distribution != IN_PROCESS

    @property
    def qualified(self) -> str:
        return f"{self.distribution}:{self.name}"

    def is_called(self, name: str) -> bool:
        """By its bare name or its qualified one, in any letter case."""
        distribution, _, bare = name.strip().casefold().rpartition(":")
        return bare == self.name and _distribution_key(distribution) in ("", self.distribution)


def _distribution_key(name: str) -> str:
    return name.casefold().replace("_", "-").replace(".", "-")


class Registry:
    """Plugins by kind and name."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("personfit")
        self._manager.add_hookspecs(hooks)
        self._index: list[Entry] | None = None
        self._loaded: dict[Entry, Any] = {}
        self._lock = threading.RLock()

    def entries(self, kind: str) -> list[Entry]:
        """Every plugin of a kind, built-ins first. Nothing is imported."""
        if kind not in KINDS:
            raise PluginError(f"Unknown kind of plugin {kind!r}. {suggestion(kind, KINDS)}")
        return [entry for entry in self._all() if entry.kind == kind]

    def find(self, kind: str, name: str) -> Entry:
        """The plugin called `name` or `distribution:name`. A bare name prefers the built-in."""
        entries = self.entries(kind)
        if not (matches := [entry for entry in entries if entry.is_called(name)]):
            known = [entry.qualified if ":" in name else entry.name for entry in entries]
            raise PluginError(f"Unknown {KINDS[kind].noun} {name!r}. {suggestion(name, known)}")
        if len(matches) > 1 and matches[0].distribution != BUILT_IN:
            raise PluginError(
                f"Several packages provide the {KINDS[kind].noun} {name!r}. Name one: "
                + " or ".join(repr(entry.qualified) for entry in matches)
            )
        return matches[0]

    def find_anywhere(self, name: str) -> list[Entry]:
        """The plugins of any kind that are called `name` or `distribution:name`."""
        if not (matches := [entry for entry in self._all() if entry.is_called(name)]):
            hint = suggestion(name.strip().rpartition(":")[2], [e.name for e in self._all()])
            raise PluginError(f"Unknown plugin {name!r}. {hint}")
        return matches

    def shortest_name(self, entry: Entry) -> str:
        """The bare name where it leads to `entry`, and otherwise the qualified one."""
        alone = sum(other.name == entry.name for other in self.entries(entry.kind)) == 1
        return entry.name if alone or entry.distribution == BUILT_IN else entry.qualified

    def load(self, entry: Entry) -> Any:
        """Import a plugin, validate it, and register its module's hooks."""
        with self._lock:
            if entry not in self._loaded:
                try:
                    plugin = entry.target.load() if entry.installed else entry.target
                    _validate(entry.kind, plugin)
                    self._register_hooks(_hook_holder(entry, plugin))
                except (Exception, SystemExit) as error:
                    raise PluginError(
                        f"The {KINDS[entry.kind].noun} {entry.name!r} from {entry.distribution} "
                        f"{entry.version} is broken ({type(error).__name__}: "
                        f"{' '.join(str(error).split())}). Mend or uninstall that package."
                    ) from error
                self._loaded[entry] = plugin
            return self._loaded[entry]

    def create(self, kind: str, name: str, options: Mapping[str, Any] | None = None) -> Any:
        """The named plugin, ready to use, with its options checked."""
        plugin = self.load(self.find(kind, name))
        owner = f"the {KINDS[kind].noun} {name!r}"
        if inspect.isclass(plugin) and attrs.has(plugin) and attrs.fields(plugin):
            return structure(options or {}, plugin, owner)
        if options:
            raise SettingsError(f"There are no options for {owner}: remove {', '.join(options)}.")
        return plugin() if inspect.isclass(plugin) else plugin

    def register(self, kind: str, name: str, plugin: Any) -> Entry:
        """Add a plugin without packaging it. The same name again replaces the earlier one.

        Parameters
        ----------
        kind : str
            Such as "statistics" or "models".
        name : str
            The name by which options will ask for it.
        plugin : class, object or module
            It is checked for the traits and the methods of its kind.

        Returns
        -------
        Entry
            Its entry in the registry.

        Examples
        --------
        >>> import personfit as pf
        >>> from personfit.core import StatisticTraits
        >>> class Wrong:
        ...     traits = StatisticTraits(label="Wrong answers", tail="high")
        ...
        ...     def compute(self, block):
        ...         return (1.0 - block.x).sum(axis=1)
        >>> entry = pf.register("statistics", "wrong", Wrong)
        >>> responses = pf.simulate(50, 10, seed=1).responses
        >>> persons = pf.analyze(responses, statistics="wrong", primary="none").persons
        >>> bool((persons["wrong"] + persons["score"] == 10).all())
        True
        """
        entry = Entry(kind, name.casefold(), IN_PROCESS, "0", plugin)
        earlier = [e for e in self.entries(kind) if e.qualified == entry.qualified]
        self.load(entry)
        self._index = [*(e for e in self._all() if e not in earlier), entry]
        return entry

    def unregister(self, entry: Entry) -> None:
        """Forget a plugin that `register` added."""
        self._index = [other for other in self._all() if other is not entry]

    def hook(self, kind: str, name: str) -> tuple[pluggy.HookCaller, list[PluginError]]:
        """A caller for one hook of a kind's plugins, and the errors of those that are broken.

        A broken package must not stop runs that never asked for it.
        """
        holders, broken = [], []
        for entry in self.entries(kind):
            try:
                holders.append(_hook_holder(entry, self.load(entry)))
            except PluginError as error:
                if entry.distribution == BUILT_IN:
                    raise
                broken.append(error)
        return self.caller(name, holders), broken

    def caller(self, name: str, holders: Collection[object]) -> pluggy.HookCaller:
        """A caller for one hook of some modules only."""
        others = [plugin for plugin in self._manager.get_plugins() if plugin not in holders]
        return self._manager.subset_hook_caller(name, others)

    def _all(self) -> list[Entry]:
        if self._index is None:
            found = entry_points()
            identities: dict[int, tuple[str, str]] = {}
            index = []
            for kind in KINDS:
                for point in found.select(group=f"personfit.{kind}"):
                    assert point.dist is not None
                    if id(point.dist) not in identities:  # Reading metadata is slow.
                        metadata = point.dist.metadata
                        identity = _distribution_key(metadata["Name"]), metadata["Version"]
                        identities[id(point.dist)] = identity
                    name = point.name.casefold()
                    index.append(Entry(kind, name, *identities[id(point.dist)], point))
            self._index = sorted(index, key=lambda e: (e.distribution != BUILT_IN, e.qualified))
        return self._index

    def _register_hooks(self, holder: object) -> None:
        if self._manager.is_registered(holder):
            return
        # A trial manager catches misspelt hooks without leaving anything behind in the real one.
        trial = pluggy.PluginManager("personfit")
        trial.add_hookspecs(hooks)
        trial.register(holder)
        trial.check_pending()
        self._manager.register(holder, name=str(id(holder)))


def _hook_holder(entry: Entry, plugin: Any) -> object:
    if isinstance(plugin, ModuleType) or not entry.installed:
        return plugin
    return sys.modules[entry.target.module]


def _validate(kind: str, plugin: Any) -> None:
    contract = KINDS[kind]
    if contract.traits is None:
        return
    if not isinstance(getattr(plugin, "traits", None), contract.traits):
        raise PersonFitError(f"it needs the attribute `traits = {contract.traits.__name__}(...)`")
    for method in (*contract.methods, *plugin.traits.methods):
        if not callable(getattr(plugin, method, None)):
            raise PersonFitError(f"it has no method `{method}`")


registry = Registry()
