"""Simulated responses, with the true parameters and who is aberrant."""

import numbers
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from string import ascii_uppercase
from typing import Any

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    AberranceGenerator,
    AnswerPatterns,
    Bools,
    Family,
    Floats,
    ItemBank,
    PackedRows,
    ResponseArrays,
    SettingsError,
    at_least,
    categories_at,
    in_style,
    track,
)
from personfit.core.data.packed import CHUNK_ROWS, Layers
from personfit.core.tables import MOST_ITEMS
from personfit.items.reading import read_item_table
from personfit.items.starting import plausible_values
from personfit.items.table import SCALE_COLUMN, to_bank, to_table
from personfit.options.defaults import DISTRACTORS, LOGNORMAL, OPTION, RASCH, TIME
from personfit.options.models import model_parts, resolve_models
from personfit.options.source import Simulation
from personfit.output.saving import format_of, publish, table_writers
from personfit.reading.files import is_path, naming_file
from personfit.registry import Component

NORMAL = "normal"


@attrs.frozen(eq=False, repr=False, slots=False)
class Simulated:
    """What `simulate` returns: responses, with the truth behind them.

    Attributes
    ----------
    responses : DataFrame
        The item scores.
    items : DataFrame
        The true parameters.
    persons : DataFrame
        `theta`, `behaviour` ("normal" or a generator's name) and `aberrant`.
    scales : dict
        Each scale's items, in the form that `analyze` takes.
    times : DataFrame or None
        With `timed`: the seconds for each answer.
    options, key : DataFrame and Series, or None
        With `choices`: the letters that were chosen, and each item's right one.

    Methods
    -------
    save
    """

    responses: pd.DataFrame
    items: pd.DataFrame
    persons: pd.DataFrame
    bank: ItemBank
    scales: dict[str, list[str]]
    inputs: tuple[Path, ...] = ()
    layers: Layers = attrs.field(factory=dict)
    """The times and the options' numbers, as arrays."""
    key: "pd.Series[str] | None" = None
    patterns: AnswerPatterns | None = None
    """The outside answers that a generator's persons follow."""

    @cached_property
    def answer_sources(self) -> pd.DataFrame | None:
        """The same, in the form that `analyze` takes: as letters, with `choices`."""
        if self.patterns is None:
            return None
        names, items, codes, options, _ = self.patterns
        index = pd.Index(names, name="source")
        if options is not None:
            return pd.DataFrame(_letters(options), index, items)
        return pd.DataFrame(codes, index, items, "Int8").mask(codes < 0)

    @cached_property
    def times(self) -> pd.DataFrame | None:
        """With `timed`: in seconds."""
        return self._laid_out(self.layers[TIME]) if TIME in self.layers else None

    @cached_property
    def options(self) -> pd.DataFrame | None:
        """With `choices`: the letters that were chosen."""
        return self._laid_out(_letters(self.layers[OPTION])) if OPTION in self.layers else None

    def _laid_out(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, self.responses.index, self.responses.columns)

    def save(self, out: str | os.PathLike[str], write: Sequence[str] = ("csv",)) -> list[Path]:
        """Write the tables and the truth.

        Parameters
        ----------
        out : path
            A folder, or a name such as exam.csv, beside which the other files go.
        write : list of str, default ("csv",)
            The formats: csv, parquet, excel.
        """
        folder, key = Path(out).expanduser(), None if self.key is None else self.key.to_frame()
        parts = {"responses": self.responses, "items": self.items, "times": self.times}
        parts |= {"options": self.options, "key": key, "sources": self.answer_sources}
        parts["truth"] = self.persons
        tables = {name: table for name, table in parts.items() if table is not None}
        if own := format_of(folder):
            names = [folder.stem, *(f"{folder.stem}-{name}" for name in list(tables)[1:])]
            tables = dict(zip(names, tables.values(), strict=True))
            folder, write = folder.parent, [own]
        writers = table_writers(tables, write)
        present = [name for name in writers if (folder / name).exists()]
        if present and not any(name.startswith(list(tables)[-1]) for name in present):
            raise SettingsError(
                f"{folder / present[0]} is not simulated, and would be overwritten. Move it, or "
                "choose another `out`."
            )
        return publish(folder, writers, self.inputs)

    def __repr__(self) -> str:
        persons, items = self.responses.shape
        aberrant = int(self.persons["aberrant"].sum())
        return (
            f"{persons:,} simulated persons ({aberrant:,} aberrant), {items:,} "
            f"{self.bank.model_name} items"
        )


def run_simulation(settings: Simulation) -> Simulated:
    generators: list[AberranceGenerator] = [
        each.create("generators") for each in settings.generators
    ]
    bank = make_bank(settings)
    for named, generator in zip(settings.generators, generators, strict=True):
        _require_effect(named.label, generator, bank)
    rng = np.random.default_rng([settings.seed, 1])
    n = settings.persons
    if settings.abilities == "normal":
        theta = rng.normal(settings.mean, settings.spread or 1, n)
    else:
        theta = settings.mean + (settings.spread or 2) * rng.uniform(-1, 1, n)
    behaviour = np.zeros(n, int)
    if generators:
        aberrant = rng.permutation(n)[: round(settings.share * n)]
        behaviour[aberrant] = 1 + np.arange(len(aberrant)) % len(generators)
    for number, generator in enumerate(generators, 1):
        theta[behaviour == number] = generator.abilities(rng, theta[behaviour == number])

    if not 2 * settings.scales <= len(bank):
        raise SettingsError("Each of the `scales` needs at least two items.")
    scale = np.arange(len(bank)) * settings.scales // len(bank)
    backward = np.diff(np.floor(np.arange(len(bank) + 1) * settings.reversed_share)) > 0
    traits, style = _traits(settings, theta, rng), rng.normal(0, settings.styles, (n, 1))

    layer_models = _layer_models(settings, bank)
    offered = layer_models[OPTION].options if OPTION in layer_models else None
    patterns = invented(generators, np.random.default_rng([settings.seed, 5]), bank, offered)

    def answers(start: int) -> ResponseArrays:
        rows = slice(start, start + CHUNK_ROWS)
        own = np.random.default_rng([settings.seed, 2, start])
        chances = next(bank.curves(traits[rows][:, scale] if settings.scales > 1 else theta[rows]))
        if settings.styles:
            chances = list(in_style(at_least(chances), style[rows], bank.has_step[:, None]))
        codes = categories_at(chances, own.random(chances[0].shape))
        codes[:, backward] = bank.n_categories[backward] - 1 - codes[:, backward]
        stream = np.random.default_rng([settings.seed, 4, start])
        packed = PackedRows.complete(codes)
        drawn = {k: v.draw(stream, packed, theta[rows]) for k, v in layer_models.items()}
        sitting = ResponseArrays(codes, drawn, patterns)
        for number, generator in enumerate(generators, 1):
            if (members := behaviour[rows] == number).any():
                plant(sitting, own, generator, members, bank)
        if settings.missing:
            codes[own.random(codes.shape) < settings.missing] = -1
        return sitting

    starts = range(0, n, CHUNK_ROWS)
    parts = [answers(start) for start in track(starts, "Simulating", len(starts))]
    codes = np.concatenate([part.codes for part in parts])
    index = pd.RangeIndex(1, n + 1, name="id")
    responses = pd.DataFrame(codes, index, pd.Index(bank.names))
    if settings.missing:
        responses = responses.astype("Int8").mask(codes < 0)
    labels = np.array([NORMAL, *(each.label for each in settings.generators)], object)[behaviour]
    persons = pd.DataFrame({"theta": theta, "behaviour": labels, "aberrant": behaviour > 0}, index)
    answers_of = [range(n)[:: 1 - 2 * b] for n, b in zip(bank.n_categories, backward, strict=True)]
    items, key = to_table(bank, answers=answers_of), dict[str, list[str]]()
    for name, number, minus in zip(bank.names, scale.tolist(), backward.tolist(), strict=True):
        key.setdefault(f"scale{number + 1}", []).append(f"-{name}" if minus else name)
    if settings.scales > 1:
        items[SCALE_COLUMN] = np.array(list(key))[scale]
        persons[[f"theta_{name}" for name in key]] = traits
    if settings.styles:
        persons["style"] = style[:, 0]
    inputs = (Path(settings.items),) if is_path(settings.items) else ()
    layers = {
        k: np.where(codes < 0, np.nan, np.concatenate([p.layers[k] for p in parts]))
        for k in layer_models
    }
    right = None
    if TIME in layers:
        layers[TIME] = np.maximum(layers[TIME].round(1), 0.1)
    if OPTION in layers:
        letters = _letters(layer_models[OPTION].options[0])
        right = pd.Series(letters, responses.columns.rename("item"), name="key")
    return Simulated(responses, items, persons, bank, key, inputs, layers, right, patterns)


def invented(
    generators: Sequence[Any], rng: np.random.Generator, bank: ItemBank, options: Floats | None
) -> AnswerPatterns | None:
    """The outside answers of the first generator that has some. Any other follows the same."""
    following = (each for each in generators if "invent" in each.traits.methods)
    return next((each.invent(rng, bank, options) for each in following), None)


def plant(
    answers: ResponseArrays, rng: np.random.Generator, generator: Any, rows: Bools, bank: ItemBank
) -> None:
    """Make the persons in `rows` answer in the generator's way."""
    honest = answers.take(rows)
    if "sit" in generator.traits.methods:
        made = generator.sit(rng, answers.take(rows), bank)
    else:
        made = honest.changed(generator.respond(rng, honest.codes.copy(), bank))
    if OPTION in answers.layers:
        # An answer whose score has changed takes the option of somebody who has that score.
        options, choosing = made.layers[OPTION].copy(), rng.spawn(1)[0]
        stale = (made.codes != honest.codes) & (options == honest.layers[OPTION])
        for item in np.flatnonzero(stale.any(axis=0)):
            for score in np.unique(made.codes[stale[:, item], item]):
                offered = answers.layers[OPTION][answers.codes[:, item] == score, item]
                cells = stale[:, item] & (made.codes[:, item] == score)
                options[cells, item] = (
                    choosing.choice(offered, cells.sum()) if len(offered) else np.nan
                )
        made = made.changed(made.codes, **{OPTION: options})
    answers.codes[rows] = made.codes
    for name, values in answers.layers.items():
        values[rows] = made.layers[name]


def _layer_models(settings: Simulation, bank: ItemBank) -> dict[str, Any]:
    if settings.choices and bank.width > 2:
        raise SettingsError("`choices` is for items that are right or wrong.")
    wanted = [LOGNORMAL] if settings.timed else []
    if settings.choices:
        wanted.append(Component(DISTRACTORS.name, {"options": settings.choices}))
    rng = np.random.default_rng([settings.seed, 3])
    models = [component.create("layer_models") for component in wanted]
    return {model.traits.layer: model.plausible(rng, bank) for model in models}


def _letters(numbers: Floats) -> np.ndarray:
    return np.array([None, *ascii_uppercase], object).take(np.nan_to_num(numbers).astype(int))


def _traits(settings: Simulation, theta: Floats, rng: np.random.Generator) -> Floats:
    """(persons, scales). With several scales, `theta` is what their abilities share."""
    own = rng.normal(0, settings.spread or 1, (len(theta), settings.scales))
    shared = settings.scale_correlation
    traits: Floats = shared**0.5 * (theta[:, None] - settings.mean) + (1 - shared) ** 0.5 * own
    return settings.mean + traits


def _require_effect(name: str, generator: AberranceGenerator, bank: ItemBank) -> None:
    """Otherwise persons who follow the model would be labelled aberrant."""
    rng = np.random.default_rng(0)
    honest = bank.draw(rng, generator.abilities(rng, rng.normal(size=200)))
    if np.array_equal(generator.respond(rng, honest.copy(), bank), honest):
        raise SettingsError(
            f"The generator {name!r} changes no answer to these items. "
            f"`personfit plugins {name}` shows which items it needs."
        )


def make_bank(settings: Simulation) -> ItemBank:
    if not isinstance(settings.items, numbers.Real):
        with naming_file(settings.items):
            table = read_item_table(settings.items, settings.scaling, settings.model)
            if isinstance(table.index, pd.RangeIndex):
                table.index = pd.Index(item_names(len(table)))
            return to_bank(table, settings.model)
    if not float(settings.items).is_integer():
        raise SettingsError(f"`items` is a whole number or a table, not {settings.items}.")
    count = int(float(settings.items))
    if not 2 <= count <= MOST_ITEMS:
        raise SettingsError(f"`items` is a number from 2 to {MOST_ITEMS:,}, or their parameters.")
    rng = np.random.default_rng([settings.seed, 0])
    location = np.linspace(-2, 2, count).round(12)
    if settings.difficulties == "normal":
        # Evenly spaced quantiles, so that every test has its easy and its hard items.
        quantiles = [NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)]
        location = rng.permutation(np.clip(quantiles, -2.5, 2.5))
    elif settings.difficulties == "shuffled":
        location = rng.permutation(location)
    return ItemBank(item_names(count), tuple(_families(settings, location, rng)))


def item_names(count: int) -> tuple[str, ...]:
    return tuple(f"item{number}" for number in range(1, count + 1))


def _families(settings: Simulation, location: Floats, rng: np.random.Generator) -> Iterator[Family]:
    model = settings.model or RASCH
    models, count = resolve_models(model), len(location)
    mixed = len(model_parts(model)) > 1
    n_ordered = round(count * settings.ordered_share) if mixed else count if models.ordered else 0
    ordered = np.isin(np.arange(count), np.linspace(0, count - 1, n_ordered).round())
    for named, width, members in (
        (models.binary, 2, ~ordered),
        (models.ordered, settings.categories, ordered),
    ):
        if named and members.any():
            values = plausible_values(named[1].traits.parameters, width, location[members], rng)
            yield Family(*named, width, np.flatnonzero(members), values)
