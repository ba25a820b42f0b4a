"""Turns plain data, from TOML or keyword arguments, into validated attrs objects."""

import numbers
import types
from collections.abc import Mapping, Sized
from functools import cache
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import cattrs

from personfit.core.errors import PersonFitError, SettingsError, suggestion

T = TypeVar("T")


def structure(data: Mapping[str, Any], cls: type[T], owner: str) -> T:
    """Build `cls` from `data`. An error names the key within `owner`, and the nearest valid one.

    A class with a `from_value` classmethod builds itself from whatever the user wrote.
    """
    if not isinstance(data, Mapping):
        raise SettingsError(f"Expected a table of options for {owner}, not {data!r}.")
    attrs_class: Any = cls
    fields = {f.alias: f for f in attrs.fields(attrs.resolve_types(attrs_class)) if f.init}
    values = {}
    for key, value in data.items():
        if key not in fields:
            raise SettingsError(f"Unknown option {key!r} for {owner}. {suggestion(key, fields)}")
        try:
            values[key] = _convert(value, fields[key].type, f"{key!r} in {owner}")
        except PersonFitError:
            raise
        except (TypeError, ValueError) as error:
            raise SettingsError(f"Bad value for {key!r} in {owner}: {error}") from error
    for key, field in fields.items():
        if field.default is attrs.NOTHING and key not in values:
            raise SettingsError(f"The option {key!r} is required for {owner}.")
    try:
        return cls(**values)
    except PersonFitError:
        raise
    except (TypeError, ValueError) as error:
        raise SettingsError(f"Bad value in {owner}: {error.args[0]}") from error


def _convert(value: Any, kind: Any, owner: str) -> Any:
    if kind is None or kind is Any:
        return value
    if get_origin(kind) in (Union, types.UnionType):
        choices = [choice for choice in get_args(kind) if choice is not type(None)]
        if value is None and len(choices) < len(get_args(kind)):
            return None
        if len(choices) == 1:
            return _convert(value, choices[0], owner)
    if isinstance(kind, type) and attrs.has(kind):
        if isinstance(value, kind):
            return value
        build = getattr(kind, "from_value", None)
        return build(value) if build else structure(value, kind, owner)
    if get_origin(kind) is tuple and get_args(kind)[-1] is Ellipsis:
        alone = isinstance(value, str | Mapping) or not hasattr(value, "__iter__")
        return tuple(_convert(v, get_args(kind)[0], owner) for v in ([value] if alone else value))
    if get_origin(kind) is tuple and (
        not isinstance(value, Sized) or len(value) != len(get_args(kind))
    ):
        raise ValueError(f"expected {len(get_args(kind))} values, not {value!r}.")
    return _converter().structure(value, kind)


def _strict(kind: type, accepted: type | tuple[type, ...], wanted: str) -> Any:
    def convert(value: Any, _: Any) -> Any:
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise TypeError(f"expected {wanted}, not {value!r}.")
        return kind(value)

    return convert


def _is_choice(kind: Any) -> bool:
    origin: Any = get_origin(kind)
    return origin is Literal


def _choice(value: Any, kind: Any) -> Any:
    folded = value.casefold() if isinstance(value, str) else value
    if folded not in get_args(kind):
        choices = map(str, get_args(kind))
        raise ValueError(f"{value!r} is not a choice. {suggestion(str(value), choices)}")
    return folded


@cache
def _converter() -> cattrs.Converter:
    # cattrs would otherwise take "false" for True and 2.5 for 2.
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook(int, _strict(int, numbers.Integral, "a whole number"))
    converter.register_structure_hook(bool, _strict(bool, bool, "true or false"))
    converter.register_structure_hook(float, _strict(float, numbers.Real, "a number"))
    converter.register_structure_hook(str, _strict(str, (str, numbers.Real), "text"))
    converter.register_structure_hook_func(_is_choice, _choice)
    return converter
