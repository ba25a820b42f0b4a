"""Command-line options, made from the fields of the settings, and their values as arguments."""

import inspect
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs
import typer

from personfit.cli.wording import for_shell
from personfit.core import PersonFitError, SettingsError
from personfit.options.fields import Description
from personfit.options.wording import worded, wording
from personfit.registry import Component

Command = Callable[..., None]
_PLUGINS = Description("Plugins", "A plugin's option, as in simulated.draws=9999.", None)


def taking(
    *tables: type, defaults: bool = True, first: Sequence[str] = ()
) -> Callable[[Command], Command]:
    """Give a command these tables' options. Those that the user typed arrive in `**options`.

    The help starts with the options in `first`, and has the others under their own headings.
    """
    fields = {f.name: f for t in tables for f in attrs.fields(t) if Description in f.metadata}
    described = {name: field.metadata[Description] for name, field in fields.items()}
    leading = {name: described.pop(name)._replace(heading="Most used") for name in first}

    def decorate(command: Command) -> Command:
        parameters = inspect.signature(command).parameters.values()
        own = [p for p in parameters if p.kind != p.VAR_KEYWORD]
        added = [
            _parameter(name, fields[name].type, about, fields[name].default if defaults else None)
            for name, about in (leading | described).items()
        ]
        added.append(_parameter("option", tuple[str, ...], _PLUGINS, None))

        @wraps(command)
        def with_arguments(option: list[str] | None, **typed: Any) -> None:
            given = {
                k: _value(fields[k], v) if k in fields else v
                for k, v in typed.items()
                if v not in (None, [])
            }
            plugins = [key for key in given if key in fields and _names_plugins(fields[key])]
            for each in option or ():
                _apply(each, given, plugins)
            with wording(partial(for_shell, fields)):
                try:
                    command(**given)
                except PersonFitError as error:
                    error.args = (worded(str(error)),)
                    raise

        with_arguments.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        with_arguments.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return with_arguments

    return decorate


def with_switches(arguments: Sequence[str], table: type) -> Iterator[str]:
    """Typer has no optional values, so a switch that stands alone is given one."""
    about = {f"--{f.name}": f.metadata.get(Description) for f in attrs.fields(table)}
    for own, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        alone = following.startswith("-") or os.path.isfile(following)
        switch = (found := about.get(own)) and found.syntax == "switch"
        yield f"{own}=all" if switch and alone else own


def _parts(kind: Any) -> Iterator[Any]:
    """A type's origin, and the types within it."""
    if get_origin(kind) not in (Union, UnionType):
        yield get_origin(kind) or kind
    for inner in get_args(kind):
        yield from _parts(inner)


def _parameter(name: str, kind: Any, about: Description, default: Any) -> inspect.Parameter:
    outer, *inner = _parts(kind)
    if about.syntax == "pairs":
        outer = tuple
    typed: Any = list[str] if outer is tuple else outer if outer in (int, float, bool) else str
    metavar = {
        tuple: "A,B",
        Literal: "|".join(filter(None, (i for i in inner if isinstance(i, str)))),
    }.get(outer)
    metavar = {"pairs": "NAME=VALUE", "switch": "[COLUMN]"}.get(about.syntax or "", metavar)
    values = default if isinstance(default, tuple) else (default,)
    shown = ",".join(str(getattr(v, "name", v)).lower() for v in values if v is not None)
    option = typer.Option(
        help=about.text.replace("[", r"\["),
        rich_help_panel=about.heading,
        show_default=shown or False,
        metavar=metavar,
    )
    annotation = Annotated[typed | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _names_plugins(field: "attrs.Attribute[Any]") -> bool:
    return Component in _parts(field.type) or field.metadata[Description].syntax == "plugin"


def _value(field: "attrs.Attribute[Any]", typed: Any) -> Any:
    """Lists are repeated options, or separated by commas."""
    syntax = field.metadata[Description].syntax
    if syntax == "pairs":
        return dict(pair for each in typed for pair in _pairs(each, field.name))
    if isinstance(typed, list):
        parts = [part.strip() for each in typed for part in _split(each) if part.strip()]
        return list(map(_literal, parts)) if {int, float} & {*_parts(field.type)} else parts
    if syntax == "switch":
        return {"all": True, "true": True, "false": False}.get(typed.casefold(), typed)
    return _literal(typed) if syntax == "literal" else typed


def _split(typed: str) -> list[str]:
    """At commas, other than those after a backslash."""
    return [part.replace(r"\,", ",") for part in re.split(r"(?<!\\),", typed)]


def _pairs(typed: str, name: str) -> Iterator[tuple[str, str]]:
    """A comma ends a pair only after its value, so that "Yes, always=2,No=0" is two pairs."""
    if "=" not in typed:
        raise SettingsError(f"--{name.replace('_', '-')} looks like NAME=VALUE, not {typed!r}.")
    parts, pair = _split(typed), []
    last = max(at for at, part in enumerate(parts) if "=" in part)
    for part in [*parts[:last], ",".join(parts[last:])]:
        pair.append(part)
        if "=" in part:
            key, _, value = ",".join(pair).rpartition("=")
            yield key.strip(), value.strip()
            pair = []


def _literal(typed: str) -> Any:
    """A number, a list or a table as in TOML, or else the text itself."""
    try:
        return tomllib.loads("value = " + re.sub(r"^\.", "0.", typed))["value"]
    except tomllib.TOMLDecodeError:
        return [_literal(part.strip()) for part in typed.split(",")] if "," in typed else typed


def _apply(option: str, given: dict[str, Any], plugins: list[str]) -> None:
    target, equals, value = option.partition("=")
    name, _, key = target.strip().casefold().rpartition(".")
    if not (name and equals):
        raise SettingsError(f"--option looks like simulated.draws=9999, not {option!r}.")

    def updated(named: Any) -> Any:
        if isinstance(named, list):
            return list(map(updated, named))
        table = named if isinstance(named, dict) else {"name": named}
        return {**table, key: _literal(value)} if table["name"].casefold() == name else named

    changed = {each: updated(given[each]) for each in plugins}
    if all(given[each] == named for each, named in changed.items()):
        raise SettingsError(f"--option names {name!r}, which no other option on this line selects.")
    given.update(changed)
