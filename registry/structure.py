"""Turns plain data, from TOML or keyword arguments, into validated attrs objects."""

import numbers
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs

from personfit.core import PersonFitError, SettingsError, suggestion

T = TypeVar("T")


def structure(data: Mapping[str, object], cls: type[T], owner: str) -> T:
    """Build `cls` from `data`. An error names the key within `owner`, and the nearest valid one.

    A class with a `from_value` classmethod builds itself from whatever the user wrote.
    """
    try:
        return _converter().structure(data, cls)
    except cattrs.BaseValidationError as errors:
        raise _explained(errors, owner) from errors


def structure_with(kind: object, build: Callable[[Any], object]) -> None:
    """Make `build` turn what the user wrote into any option of the type `kind`."""
    _converter().register_structure_hook_func(lambda own: own is kind, lambda v, _: build(v))


def _explained(error: Exception, owner: str) -> PersonFitError:
    while isinstance(error, cattrs.BaseValidationError):
        # A misspelt key explains a missing one, so it comes first.
        error = min(error.exceptions, key=lambda e: not hasattr(e, "extra_fields"))
        note = getattr(error, "__notes__", [""])[-1]
        if isinstance(note, cattrs.AttributeValidationNote):
            if isinstance(error, KeyError):
                return SettingsError(f"The option {note.name!r} is required for {owner}.")
            owner = f"{note.name!r} in {owner}"
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        key, known = min(error.extra_fields), attrs.fields_dict(error.cl)
        return SettingsError(f"Unknown option {key!r} for {owner}. {suggestion(key, known)}")
    if isinstance(error, PersonFitError):
        return error
    return SettingsError(f"Bad value for {owner}: {error.args[0]}")


def _strict(kind: type, accepted: Any, wanted: str) -> Callable[[object, object], object]:
    def convert(value: object, _: object) -> object:
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise TypeError(f"expected {wanted}, not {value!r}.")
        return kind(value)

    return convert


def _whole(value: object, kind: object) -> object:
    """R and spreadsheets have 5.0 where they mean 5."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return _strict(int, numbers.Integral, "a whole number")(value, kind)


def _text(value: object, kind: object) -> object:
    """A number may name an id, an item or a code, and 5.0 then names 5."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _strict(str, (str, numbers.Real), "text")(value, kind)


def _choice(value: object, kind: object) -> object:
    if (folded := str(value).casefold()) not in get_args(kind):
        raise ValueError(f"{value!r} is not a choice. {suggestion(folded, get_args(kind))}")
    return folded


def _one_or_more(value: Any, kind: object) -> tuple[object, ...]:
    alone = isinstance(value, str | Mapping) or not hasattr(value, "__iter__")
    return tuple(
        _converter().structure(v, get_args(kind)[0]) for v in ([value] if alone else value)
    )


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True, use_alias=True)
    # cattrs would otherwise take "false" for True and 2.5 for 2.
    converter.register_structure_hook(int, _whole)
    converter.register_structure_hook(bool, _strict(bool, bool, "true or false"))
    converter.register_structure_hook(float, _strict(float, numbers.Real, "a number"))
    converter.register_structure_hook(str, _text)
    origin: Callable[[object], object] = get_origin
    register = converter.register_structure_hook_func
    register(lambda kind: origin(kind) is Literal, _choice)
    register(lambda kind: origin(kind) is tuple and ... in get_args(kind), _one_or_more)
    register(lambda kind: hasattr(kind, "from_value"), lambda value, kind: kind.from_value(value))
    return converter
