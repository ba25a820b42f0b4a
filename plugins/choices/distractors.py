from collections.abc import Sequence

import attrs
import numpy as np

from personfit.core import Block, Floats, Ints, ItemBank, LayerTraits
from personfit.plugins._layers import OPTION
from personfit.plugins.choices.model import Distractors

_MOST_DISTRACTORS, _NODES, _STEPS = 7, 24, 12
_RIDGES = 0.1, 1.0
"""The prior precisions of the intercepts and of the slopes."""


@attrs.frozen
class Softmax:
    """Given a wrong answer, option k has a chance proportional to exp(ζₖ + λₖθ).

    It covers each item's seven commonest wrong options. A simulated item has `options` in all.
    """

    traits = LayerTraits(label="Distractors", citation="Suh and Bolt (2010)", layer=OPTION)

    options: int = attrs.field(default=4, validator=attrs.validators.ge(2))

    def fit(self, sample: Sequence[Block]) -> Distractors:
        n_items = len(sample[0].context.bank)
        chosen = np.concatenate(
            [b.packed.dense(b.layer(OPTION), n_items, np.nan) for b in sample]
        ).T
        codes = np.concatenate([b.packed.dense(b.x, n_items, np.nan) for b in sample]).T
        theta = np.concatenate([block.theta for block in sample])
        nodes = np.linspace(theta.min(), theta.max(), _NODES)
        node = np.searchsorted((nodes[1:] + nodes[:-1]) / 2, theta)
        options = np.full((1 + _MOST_DISTRACTORS, n_items), np.nan)
        counts = np.zeros((n_items, _NODES, _MOST_DISTRACTORS))
        for item, (own, scores) in enumerate(zip(chosen, codes, strict=True)):
            right, wrong = _commonest(own[scores > 0], 1), _commonest(own[scores == 0])
            options[: len(right), item], options[1 : 1 + len(wrong), item] = right, wrong
            for place, number in enumerate(wrong):
                counts[item, :, place] = np.bincount(node[own == number], minlength=_NODES)
        width = max(int(counts.any(axis=(0, 1)).sum()), 1)
        # On a reporting scale, the slopes' prior must shrink with the unit.
        centre, unit = theta.mean(), max(theta.std(), 0.5)
        intercepts, slopes = _logits(counts[..., :width], (nodes - centre) / unit)
        return Distractors(options[: 1 + width], intercepts - slopes * centre / unit, slopes / unit)

    def carried_over(
        self, earlier: Distractors, fresh: Distractors, places: Ints, n_items: int
    ) -> Distractors:
        """A baseline's items keep their parameters. `places` has each one's place now."""
        parts = []
        for old, new, blank in zip(
            *map(attrs.astuple, (earlier, fresh)), (np.nan, 0, 0), strict=True
        ):
            part = np.full((max(len(old), len(new)), n_items), blank, float)
            part[: len(new)] = new
            part[:, places] = blank
            part[: len(old), places] = old
            parts.append(part)
        return Distractors(*parts)

    def plausible(self, rng: np.random.Generator, bank: ItemBank) -> Distractors:
        numbers = np.tile(np.arange(1.0, self.options + 1)[:, None], len(bank))
        shape = self.options - 1, len(bank)
        return Distractors(
            rng.permuted(numbers, axis=0), rng.normal(0, 0.6, shape), rng.normal(0, 0.3, shape)
        )


def _commonest(values: Floats, most: int = _MOST_DISTRACTORS) -> Floats:
    numbers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return numbers[np.argsort(-counts, kind="stable")[:most]]


def _logits(counts: Floats, nodes: Floats) -> Floats:
    """(2, distractors, items), by Newton's method from (items, nodes, distractors) counts."""
    n_items, _, width = counts.shape
    design = np.column_stack([np.ones(len(nodes)), nodes])
    totals = counts.sum(axis=2, keepdims=True)
    absent, ridge = 60 * ~counts.any(axis=1, keepdims=True), np.repeat(_RIDGES, width)
    values = np.zeros((n_items, 2 * width))
    for _ in range(_STEPS):
        odds = np.exp(design @ values.reshape(n_items, 2, width) - absent)
        chances = odds / odds.sum(axis=2, keepdims=True)
        gradient = (design.T @ (counts - totals * chances)).reshape(n_items, -1) - ridge * values
        covariance = (totals * chances)[..., None] * (np.eye(width) - chances[:, :, None])
        information = np.einsum("na,nb,inkl->iakbl", design, design, covariance, optimize=True)
        information = information.reshape(n_items, 2 * width, -1) + np.diag(ridge)
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        values += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    return values.T.reshape(2, width, n_items)
