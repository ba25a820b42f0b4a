"""From what was typed to the arguments of the Python functions."""

import tomllib
from pathlib import Path
from typing import Any

from personfit.core.errors import SettingsError

_PLUGIN_KEYS = (
    "statistics",
    "primary",
    "cutoff",
    "calibrator",
    "ability",
    "model",
    "models",
    "generators",
    "format",
)
_NUMERIC_LISTS = ("population", "shares", "lengths", "persons")


def arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Lists are repeated options, or separated by commas."""
    given = {key: value for key, value in options.items() if value is not None and value != []}
    plugin_options = given.pop("option", [])
    for key, value in given.items():
        if isinstance(value, list):
            parts = [part.strip() for each in value for part in each.split(",") if part.strip()]
            given[key] = list(map(_literal, parts)) if key in _NUMERIC_LISTS else parts
    if "priors" in given:
        given["priors"] = _literal(given["priors"])
    if "subsets" in given:
        given["subsets"] = [subset.split(",") for subset in given["subsets"].split(";")]
    for each in plugin_options:
        _apply(each, given)
    return given


def default_folder(name: str | Path) -> str:
    """Named after the input, so that runs on different files do not replace each other."""
    return f"{Path(name).absolute().stem}-personfit"


def _literal(typed: str) -> Any:
    """A number, a list or a table as in TOML, or else the text itself."""
    try:
        return tomllib.loads(f"value = {'0' * typed.startswith('.')}{typed}")["value"]
    except tomllib.TOMLDecodeError:
        return [_literal(part.strip()) for part in typed.split(",")] if "," in typed else typed


def _apply(option: str, given: dict[str, Any]) -> None:
    target, equals, value = option.partition("=")
    name, _, key = target.strip().casefold().rpartition(".")
    if not (name and equals):
        raise SettingsError(f"--option looks like simulated.draws=9999, not {option!r}.")

    def updated(named: Any) -> Any:
        if isinstance(named, list):
            return list(map(updated, named))
        table = named if isinstance(named, dict) else {"name": named}
        return {**table, key: _literal(value)} if table["name"].casefold() == name else named

    changed = {each: updated(given[each]) for each in _PLUGIN_KEYS if each in given}
    if all(given[each] == named for each, named in changed.items()):
        raise SettingsError(f"--option names {name!r}, which no other option on this line selects.")
    given.update(changed)
