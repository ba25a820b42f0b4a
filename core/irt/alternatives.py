"""The likelihood of answers under the model, and under behaviours that depart from it."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core.arrays import TINY, Bools, Codes, Floats, Ints, categories_at, in_each_row
from personfit.core.cache import cached
from personfit.core.data.indicators import Indicators
from personfit.core.data.packed import POSITION, PackedRows
from personfit.core.errors import SettingsError
from personfit.core.irt.bank import Answer, ItemBank, Latent
from personfit.core.irt.behaviour import Behaviour, ItemCurves, Variant
from personfit.core.irt.quadrature import LEAST_LOG, exponentiate
from personfit.core.irt.response_model import Scales

# Persons × variants × nodes. Fewer would fit the CPU cache, but leave threads waiting.
_STRIP_CELLS, _FEWEST_ROWS = 1_000_000, 256
# For complete answers, for those with omissions, and for a booklet or two.
_TABLES_KEPT = 4
_LEAST_CHANCE = 1e-9
_WIDER = 1.5
# With fewer answers than this share, a person had a booklet, or did not reach the end.
_MOST_OF_A_FORM = 0.8
# Any less puts a section's ability on the nearest node just the same.
_LEAST_VARIANCE = 1e-3
_REACH, _FEWEST_NODES, _MOST_NODES = 4.0, 17, 81
_SPACING, _FARTHEST, _TELLING = 1.6, 9.0, 4.0
# On so long a test, even a few right answers beyond guessing tell the very weakest apart.
_VERY_LONG, _REACH_IF_LONG = 200, 4.8


def curves_for(bank: ItemBank, population: Latent, answered: int) -> ItemCurves:
    """Nodes close enough to integrate the likelihood of `answered` items to about 0.1%.

    They go on for as far as the test tells abilities apart, or a very weak or able person would
    fit a behaviour better than the model.
    """

    def precision(z: Floats) -> float:
        information = np.sort(bank.information(population.mean + population.sd * z), axis=0)
        return float(information[-answered:].sum(axis=0).max() * population.sd**2 + 1)

    middle = np.sqrt(precision(np.linspace(-_REACH, _REACH, 33)))
    count = np.clip(np.ceil(2 * _REACH * middle / _SPACING) + 1, _FEWEST_NODES, _MOST_NODES)
    z = np.linspace(-_REACH, _REACH, int(count))
    closest = z[1] - z[0]
    least_reach = _REACH_IF_LONG if answered >= _VERY_LONG else _REACH
    for end, side in ((0, -1), (-1, 1)):
        while abs(z[end]) < _FARTHEST:
            if (there := precision(z[[end]])) <= _TELLING and abs(z[end]) >= least_reach:
                break
            z = np.sort(np.append(z, z[end] + side * max(_SPACING / np.sqrt(there), closest)))
    return ItemCurves(bank, population, population.mean + population.sd * z)


def wide_log_prior(items: ItemCurves) -> Floats:
    """Wide, and level far out, so that an unusual ability is not itself taken for misfit."""
    z = (items.nodes - items.population.mean) / items.population.sd
    logs = np.log(np.gradient(z)) - (z.clip(-_REACH, _REACH) / _WIDER) ** 2 / 2
    weights: Floats = logs - np.logaddexp.reduce(logs)
    return weights


class Likelihoods:
    """Of the model, which comes first, and of some variants. Cells are in each person's order.

    Single precision is three times as fast. The log probabilities are rounded so that their sums
    are exact in it, and so do not depend on who else is in the block.
    """

    def __init__(
        self, items: ItemCurves, variants: Sequence[Variant], counted: Bools | bool = True
    ) -> None:
        """Only the answers to the `counted` items enter."""
        self.items, self.variants = items, (Variant(items.probabilities), *variants)
        tables = [each.probabilities for each in self.variants]
        least = np.min([table.min(axis=(0, 2)) for table in tables], axis=0)
        largest_sum = -2 * np.log(np.maximum(least, _LEAST_CHANCE)).sum()
        step = 2.0 ** (np.ceil(np.log2(largest_sum)) - 24)
        logs = np.empty((len(tables), *tables[0].shape), np.float32)
        for own, table in zip(logs, tables, strict=True):
            own[:] = np.rint(np.log(table.clip(_LEAST_CHANCE, 1)) / step) * step
        logs *= np.reshape(counted, (-1, 1))
        self._logs, self._whole = logs, [v.during == (0, 1) for v in self.variants]
        self._tables: dict[object, Floats] = {}

    def strips(self, packed: PackedRows) -> Iterator[Floats]:
        """(variants, nodes, persons) for one strip of persons after another, as logarithms."""
        (count, categories, items, nodes), width = self._logs.shape, packed.codes.shape[1]
        on_form = follows_the_form(packed, items)
        for strip in packed.split(max(_STRIP_CELLS // (count * nodes), _FEWEST_ROWS) * width):
            if on_form:  # So that the odd person with omissions of their own needs no new table.
                codes = strip.filled(items)
                answers = Indicators.of_codes(codes, categories, np.float32, whole=width == items)
            else:
                answers = Indicators.of(strip, categories, items, np.float32)
            if on_form or strip.shared:
                order = np.arange(items) if on_form else strip.columns[0]
                yield answers.by_node(self._table(answers, order)).reshape(count, nodes, -1)
                continue
            logs = np.empty((count, nodes, len(strip)), np.float32)
            logs[self._whole] = answers.by_node(self._throughout).reshape(-1, nodes, len(strip))
            stretches = [_stretch(self.variants[at], width) for at in self._changes]
            sums = answers.over_stretches(strip, stretches, self._changes.values())
            for at, change in zip(self._changes, sums, strict=True):
                np.add(logs[0], change, out=logs[at])
            yield logs

    @cached_property
    def _throughout(self) -> Floats:
        table = np.concatenate(self._logs[self._whole], axis=2)
        return table.reshape(-1, table.shape[2])

    @cached_property
    def _changes(self) -> dict[int, Floats]:
        changes = self._logs - self._logs[0]
        return {at: changes[at] for at, whole in enumerate(self._whole) if not whole}

    def _table(self, answers: Indicators, order: Ints) -> Floats:
        """Where all met the items in one order, a stretch is a set of items."""
        key = order.astype(int).tobytes(), None if answers.form is None else answers.form.tobytes()
        if (table := self._tables.get(key)) is None:
            parts = []
            for logs, variant in zip(self._logs, self.variants, strict=True):
                inside = np.zeros((len(self.items.bank), 1), bool)
                inside[order[_stretch(variant, len(order))]] = True
                parts.append(answers.flattened(np.where(inside, logs, self._logs[0])))
            if len(self._tables) >= _TABLES_KEPT:
                self._tables.clear()
            self._tables[key] = table = np.hstack(parts)
        return table

    def scaled(self, *packs: PackedRows) -> tuple[Floats, Floats]:
        """The likelihoods over each person's largest, and the logarithm of that."""
        logs = np.concatenate([each for packed in packs for each in self.strips(packed)], axis=2)
        return logs, exponentiate(logs.reshape(-1, logs.shape[2])).astype(float)

    @cached_property
    def _chances(self) -> Floats:
        """(scores above the lowest, variants, items, nodes)."""
        return np.stack([each.probabilities[1:] for each in self.variants], axis=1)

    def answering(
        self,
        rng: np.random.Generator,
        variant: Ints,
        node: Ints,
        like: PackedRows,
        scale_of: Ints | None = None,
    ) -> Answer:
        """For persons with the given variants and abilities, who answer as many items as `like`.

        With each item's scale in `scale_of`, `node` is (persons, scales).
        """
        on_form = follows_the_form(like, len(self.items.bank))
        width = len(self.items.bank) if on_form else like.codes.shape[1]
        tables, stretches = self._chances, [_stretch(each, width) for each in self.variants]
        ends, places = np.array([(each.start, each.stop) for each in stretches]), np.arange(width)
        applies = (places >= ends[:, :1]) & (places < ends[:, 1:])
        starts = applies * np.arange(len(ends))[:, None] * tables[0, 0].size

        def answer(columns: Ints, steps: Ints) -> Codes:
            own = node[:, None] if scale_of is None else in_each_row(node, scale_of.take(columns))
            cells = starts.take(variant[:, None] * width + (columns if on_form else steps)) + own
            cells += columns * np.intp(tables.shape[3])
            unread = np.empty(0)  # The lowest category takes whatever the others leave.
            chances = [unread, *(table.take(cells) for table in tables)]
            return categories_at(chances, rng.random(cells.shape))

        return answer


def follows_the_form(packed: PackedRows, n_items: int) -> bool:
    """Whether these persons met a fixed form and omitted a few items, which keep their places.

    A stretch is then a part of the form. Otherwise it is a part of each person's own answers.
    """
    return POSITION not in packed.layers and packed.codes.shape[1] >= _MOST_OF_A_FORM * n_items


def _stretch(variant: Variant, width: int) -> slice:
    return slice(*(int(end * width + 0.5) for end in variant.during))


class SectionLikelihoods:
    """As `Likelihoods`, where the nodes are those of an ability that all sections share.

    Each section's own ability is normal around it, and is integrated out.
    """

    def __init__(self, items: ItemCurves, variants: Sequence[Variant], scales: Scales) -> None:
        self.items, self._scales = items, scales
        self._sections = [
            Likelihoods(items, variants, scales.of_item == number) for number in range(len(scales))
        ]

    @cached_property
    def _spreads(self) -> Floats:
        """(sections, shared nodes, own nodes): the chance of each own ability."""
        nodes, population, tables = self.items.nodes, self.items.population, []
        shared = (nodes[:, None] - population.mean) / population.sd
        for latent, variance in zip(self._scales.latents, self._scales.own_variances, strict=True):
            gaps = (nodes - latent.mean) / latent.sd - shared
            logs = np.log(np.gradient(nodes)) - gaps**2 / (2 * max(variance, _LEAST_VARIANCE))
            tables.append(np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)))
        return np.array(tables)

    def strips(self, packed: PackedRows) -> Iterator[Floats]:
        """(variants, nodes, persons) for one strip of persons after another, as logarithms."""
        for strips in zip(*(each.strips(packed) for each in self._sections), strict=True):
            yield reduce(np.add, map(_integrated, self._spreads, strips))

    def answering(
        self, rng: np.random.Generator, variant: Ints, node: Ints, like: PackedRows
    ) -> Answer:
        """For persons with the given variants and shared abilities, as in `Likelihoods`."""
        below = np.cumsum(self._spreads, axis=2)[:, node, :-1]
        own = (rng.random((*below.shape[:2], 1)) > below).sum(axis=2).T
        return self._sections[0].answering(rng, variant, own, like, self._scales.of_item)


def _integrated(spread: Floats, logs: Floats) -> Floats:
    """In double precision, as a product's rounding depends on who else is in the strip."""
    top = exponentiate(logs, axis=1)
    integrated: Floats = np.log(spread @ logs.astype(float) + TINY) + top[:, None]
    return integrated.astype(np.float32)


class BayesFactor(NamedTuple):
    """For each person."""

    log_ratio: Floats
    """ln B: how much likelier the answers are under the behaviours than under the model."""
    shares: Floats
    """(persons, behaviours): each one's part of B."""
    ability: Floats
    """The posterior mean under the model."""


@attrs.frozen(eq=False, slots=False)
class Alternatives:
    """Behaviours as one weighted mixture, to set against the model."""

    labels: tuple[str, ...]
    likelihoods: Likelihoods | SectionLikelihoods
    weights: Floats
    """(1 + variants, behaviours): each variant's prior chance, in its behaviour's column."""

    @classmethod
    def of(
        cls, items: ItemCurves, behaviours: Sequence[Behaviour], scales: Scales | None = None
    ) -> "Alternatives":
        """Without `scales`, the items measure one ability."""
        if not behaviours:
            raise SettingsError("None of the `behaviours` applies to these data.")
        families = [items.variants(behaviour) for behaviour in behaviours]
        variants = [variant for family in families for variant in family]
        prior, patterns = [], []
        for behaviour, family in zip(behaviours, families, strict=True):
            prior += [behaviour.traits.weight / len(family)] * len(family)
            patterns += [variant.pattern or behaviour.traits.label for variant in family]
        labels = tuple(dict.fromkeys(patterns))
        weights = (np.array(patterns)[:, None] == labels) * np.array(prior)[:, None] / sum(prior)
        likelihoods: Likelihoods | SectionLikelihoods
        if scales is None or len(scales) == 1:
            likelihoods = Likelihoods(items, variants)
        else:
            likelihoods = SectionLikelihoods(items, variants, scales)
        return cls(labels, likelihoods, np.pad(weights, ((1, 0), (0, 0))))

    @cached
    def log_prior(self) -> Floats:
        return wide_log_prior(self.likelihoods.items)

    def weigh(self, packed: PackedRows) -> BayesFactor:
        prior, parts = self.log_prior[:, None].astype(np.float32), []
        for logs in self.likelihoods.strips(packed):
            # The model has its own scale, since it can be too unlikely to share one.
            model, others = logs[0] + prior, logs[1:]
            top = (others.max(axis=0) + prior).max(axis=0)
            others += prior - top
            np.exp(others.clip(LEAST_LOG, 0, out=others), out=others)
            # `sum` would round a lone person's terms in another order.
            sums = others.sum(axis=1) if len(top) > 1 else others.cumsum(axis=1)[:, -1]
            parts.append((model, sums, top))
        model, variants, top = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        model_top, marginal = exponentiate(model).astype(float), model.sum(axis=0, dtype=float)
        families = self.weights[1:].T @ variants.astype(float)
        mixture = families.sum(axis=0)
        log_ratio = np.log(mixture / marginal) + top - model_top
        ability = self.likelihoods.items.nodes @ model.astype(float) / marginal
        return BayesFactor(log_ratio, (families / mixture).T, ability)
