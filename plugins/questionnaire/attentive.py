"""How attentive respondents answer a questionnaire: by their traits, and in their own style.

P(X ≥ k) = logistic(aθ + d̄ + e^γ (dₖ − d̄)). θ is the trait of the item's scale, d̄ the item's mean
intercept and γ the person's style, which is low for those who like the ends of a scale.
With a small chance, the carry-over, the previous answer is given again instead.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import attrs
import numpy as np

from personfit.core import (
    Answer,
    Bools,
    Codes,
    Floats,
    Ints,
    ItemBank,
    Latent,
    PackedRows,
    Scales,
    at_least,
    cached,
    categories_at,
    in_style,
    marked,
)
from personfit.plugins.questionnaire._grid import Grid
from personfit.plugins.questionnaire.careless import EVEN_SHARES, CarelessModel

STYLES, USUAL_STYLE_SD = np.linspace(-1.2, 1.2, 7), 0.4
# The share of random answers of someone who is attentive only now and then.
_LAPSES = 0.4
# Lapses flatten the likelihood, so that every other node and style is enough for them.
_COARSE = slice(1, None, 2)


class Weighing(NamedTuple):
    """What the model makes of some persons' answers."""

    whole: Floats
    """The log-likelihood of all their answers."""
    before: Floats
    """(cuts, persons): that of the answers before each cut."""
    lapsing: Floats
    """That of all their answers, if some here and there are random."""
    traits: Floats
    """(persons, scales) of posterior means."""
    style: Floats
    """Its posterior mean."""


@attrs.frozen(eq=False, slots=False)
class Attentive:
    scales: Scales
    """With standard normal traits."""
    slopes: Floats
    intercepts: Floats
    """(steps, items)."""
    exists: Bools
    """(steps, items): the steps that each item has."""
    given: CarelessModel
    """The answers behind the codes, and the items' formats."""
    style_sd: float = USUAL_STYLE_SD
    carry_over: float = 0.0
    careless_shares: Floats = EVEN_SHARES
    """(repeats, habits): how the sample's careless respondents divide among the ways to be so."""

    @classmethod
    def like(cls, bank: ItemBank, scales: Scales, given: CarelessModel) -> "Attentive":
        """Close to the items of any ordered model, and the same as those of the graded one."""
        mean, sd = np.transpose([attrs.astuple(each) for each in scales.latents])[:, scales.of_item]
        low, middle, high = np.moveaxis(
            at_least(next(bank.curves(mean + sd * np.array([[-1], [0], [1]])))), 1, 0
        )
        exists = bank.has_step
        slopes = ((high - low) * exists).sum(axis=0) / exists.sum(axis=0) / 2
        standard = attrs.evolve(scales, latents=(Latent(),) * len(scales))
        return cls(standard, slopes, middle * exists, exists, given)

    @cached
    def nodes(self) -> Floats:
        """Closer where a scale is long, and so precise."""
        squares = np.bincount(self.scales.of_item, self.slopes**2).max()
        return np.linspace(-4, 4, int(np.clip(3 * np.sqrt(squares), 13, 41)))

    @cached
    def chances(self) -> Floats:
        """(categories, items, nodes, styles), for an answer that is not carried over."""
        steps = self.intercepts[..., None] + self.slopes[:, None] * self.nodes
        return in_style(steps[..., None], STYLES, self.exists[..., None, None])

    @cached
    def grid(self) -> Grid:
        return Grid.of(self.chances, self.nodes, STYLES, self.style_sd, self.carry_over)

    @cached
    def lapsing_grid(self) -> Grid:
        chances = self.chances[..., _COARSE, _COARSE]
        chances = (1 - _LAPSES) * chances + _LAPSES / self.given.sizes[:, None, None]
        nodes, styles = self.nodes[_COARSE], STYLES[_COARSE]
        return Grid.of(chances, nodes, styles, self.style_sd, self.carry_over)

    def indicators(self, packed: PackedRows) -> list[Any]:
        """For each scale, what `Grid.summed` takes. Cells are in the order of answering."""
        rows, scales = self._table_rows(packed), self.scales.of_item.take(packed.columns)
        return [self._marked(rows, scales == scale) for scale in range(len(self.scales))]

    def weigh(self, packed: PackedRows, cuts: Sequence[int] = ()) -> Weighing:
        """In one pass over the answers, whose sums are read off after each of `cuts` answers."""
        packed, grid, lapsing = packed.in_own_order(), self.grid, self.lapsing_grid
        rows, scales = self._table_rows(packed), self.scales.of_item.take(packed.columns)
        may_repeat = self.given.may_repeat(packed)
        shape = len(self.scales), len(STYLES), len(packed)
        logs, means, logliks = np.zeros(shape), np.zeros(shape), []
        sums: dict[int, Floats] = {}
        lapsing_sums: dict[int, Floats] = {}
        for first, end in pairwise([0, *cuts, packed.codes.shape[1]]):
            for scale in np.flatnonzero(np.bincount(scales[:, first:end].ravel())).tolist():
                given = self._marked(rows[:, first:end], scales[:, first:end] == scale)
                sums[scale] = grid.summed(given, sums.get(scale))
                lapsing_sums[scale] = lapsing.summed(given, lapsing_sums.get(scale))
                logs[scale], joint = grid.over_nodes(sums[scale])
                if scale not in scales[:, end:]:
                    means[scale] = grid.trait_means(joint)
            loglik, styles = grid.over_styles(logs.sum(axis=0))
            not_carried = may_repeat[:, :end].sum(axis=1) * np.log1p(-self.carry_over)
            logliks.append(loglik + not_carried)
        by_style = np.sum([lapsing.over_nodes(each)[0] for each in lapsing_sums.values()], axis=0)
        return Weighing(
            whole=logliks[-1],
            before=np.array(logliks[:-1]),
            lapsing=lapsing.over_styles(by_style)[0] + not_carried,
            traits=(means * styles).sum(axis=1).T,
            style=STYLES @ styles,
        )

    def _table_rows(self, packed: PackedRows) -> Ints:
        """Where a grid's table has each answer."""
        width = len(self.exists) + 1
        kinds = packed.codes + self.given.repeated(packed) * np.int8(width)
        return packed.columns.astype(np.int32) * (2 * width) + kinds

    def _marked(self, rows: Ints, kept: Bools) -> Any:
        return marked(rows, 2 * (len(self.exists) + 1) * len(self.slopes), np.float32, kept)

    def level(self, packed: PackedRows, model_based: bool) -> Floats:
        """A person's style, or else their total, unless that would add up unrelated traits."""
        if model_based:
            return self.weigh(packed).style.round(4)
        if len(self.scales) > 1:
            return np.zeros(len(packed))
        highest = self.exists.sum(axis=0).take(packed.columns).sum(axis=1)
        share: Floats = packed.codes.sum(axis=1, dtype=np.intp) / highest
        return share

    def sample(self, rng: np.random.Generator, count: int) -> Answer:
        """The answers of `count` attentive respondents."""
        return self.sample_at(rng, self.scales.draw(rng, count))

    def sample_at(self, rng: np.random.Generator, traits: Floats) -> Answer:
        """Those of respondents with these (persons, scales) trait levels, and any style."""
        style = rng.normal(0, self.style_sd, (len(traits), 1))

        def answer(columns: Ints, places: Ints) -> Codes:
            theta = self.scales.per_cell(traits, columns) + np.zeros(columns.shape[1])
            steps = self.intercepts.take(columns, axis=1) + self.slopes[columns] * theta
            chances = in_style(steps, style, self.exists.take(columns, axis=1))
            codes = categories_at(list(chances), rng.random(theta.shape))
            carried = rng.random(theta.shape) < self.carry_over
            return self.given.carried_over(columns, codes, np.argsort(places), carried)

        return answer
