import inspect
from typing import Annotated, Any

import attrs
import typer

import personfit as pf
from personfit.core import PersonFitError
from personfit.registry import KINDS, Entry, registry
from personfit.registry.manager import BUILT_IN


def plugins(
    name: Annotated[
        str | None, typer.Argument(help="A plugin to describe, or a kind to list.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Run the conformance checks.")] = False,
) -> None:
    """List the installed plugins, describe one, or check them."""
    kinds = list(KINDS) if name is None else [kind for kind in KINDS if kind == name.casefold()]
    entries = [entry for kind in kinds for entry in registry.entries(kind)]
    if name is not None and not kinds:
        entries = registry.find_anywhere(name)
    if check:
        _check(entries)
    elif kinds:
        _list(entries)
    else:
        print("\n\n".join(map(_description, entries)))


def _list(entries: list[Entry]) -> None:
    for at, entry in enumerate(entries):
        if not at or entry.kind != entries[at - 1].kind:
            print(f"\n{entry.kind.capitalize()}" if at else entry.kind.capitalize())
        try:
            plugin = registry.load(entry)
            traits = getattr(plugin, "traits", None)
            about = traits.label if traits else (plugin.__doc__ or "").partition("\n")[0]
            about += f"; misfit is {traits.tail}" if traits and hasattr(traits, "tail") else ""
        except PersonFitError as error:
            about = f"BROKEN. {error}"
        origin = (
            "" if entry.distribution == BUILT_IN else f" [{entry.distribution} {entry.version}]"
        )
        print(f"  {registry.shortest_name(entry):<19} {about}{origin}")


def _check(entries: list[Entry]) -> None:
    failed = unchecked = 0
    for entry in entries:
        try:
            passed = pf.check_plugin(entry.qualified, entry.kind)
            unchecked += not passed
            print(f"{'ok' if passed else 'skipped':<8}{entry.kind:<12}{entry.qualified} ({passed})")
        except PersonFitError as error:
            failed += 1
            print(f"FAILED  {entry.kind:<12}{error}")
    if failed:
        raise PersonFitError(f"{failed} of {len(entries)} plugins failed their checks.")
    print(f"{len(entries) - unchecked} plugins pass, and {unchecked} could not be checked.")


def _description(entry: Entry) -> str:
    plugin = registry.load(entry)
    traits: Any = getattr(plugin, "traits", None)
    facts = {"kind": KINDS[entry.kind].noun, "package": f"{entry.distribution} {entry.version}"}
    declared = attrs.asdict(traits, recurse=False) if traits else {}
    facts["source"] = declared.pop("citation", "")
    if declared.pop("original", False):
        facts["source"] = f"unpublished; it builds on {facts['source']}"
    for key, value in declared.items():
        if key not in ("label", "summaries") and not key.startswith("example"):
            listed = isinstance(value, tuple)
            facts[key] = ", ".join(getattr(v, "name", v) for v in value) if listed else str(value)
    options = attrs.fields(plugin) if inspect.isclass(plugin) and attrs.has(plugin) else ()
    facts["options"] = (
        ", ".join(
            f"{each.name} (required)"
            if each.default is attrs.NOTHING
            else f"{each.name} = {each.default!r}"
            for each in options
        )
        or "none"
    )
    facts["code"] = getattr(entry.target, "value", "")
    lines = [f"  {key:<17} {value}" for key, value in facts.items() if value not in ("", "None")]
    title = f"{entry.name}: {traits.label}" if traits else entry.name
    return "\n".join([title, "", inspect.getdoc(plugin) or "", "", *lines])
