"""Everybody's answers and their chances, as tests of pairs see them."""

from functools import partial
from typing import Self, cast

import attrs
import numpy as np

from personfit.core import (
    MISSING,
    Block,
    Bools,
    Chunk,
    Codes,
    Examinees,
    Floats,
    Ints,
    ItemBank,
    PackedRows,
    Run,
    ScoringContext,
    current_runner,
    row_keys,
)
from personfit.plugins._layers import OPTION
from personfit.plugins.choices.model import Distractors

_RIDGE, _STEPS, _FITTED_CELLS = 10.0, 4, 4_000_000
_POWER_STEPS, _RARE, _FARTHEST = 12, 0.02, 3


@attrs.frozen(eq=False)
class AnswerProbabilities:
    """The probability of each answer to each item: of each option or, without them, each score."""

    bank: ItemBank
    scale_of: Ints
    """Each item's column of the abilities."""
    distractors: Distractors | None = None
    tilts: Floats | None = None
    """(backgrounds, answers × items): what a unit of each adds to the answers' log odds."""

    @classmethod
    def of(cls, context: ScoringContext) -> Self:
        model = context.layer_models.get(OPTION)
        usable = isinstance(model, Distractors) and context.bank.width == 2
        return cls(
            context.bank, context.scales.of_item, cast(Distractors, model) if usable else None
        )

    @property
    def width(self) -> int:
        return self.bank.width if self.distractors is None else len(self.distractors.options)

    @property
    def right(self) -> Ints:
        return (self.bank.n_categories - 1) * (self.distractors is None)

    def predicted(self, theta: Floats, background: Floats) -> tuple[Floats, Floats]:
        theta = theta if theta.shape[1] == 1 else theta[:, self.scale_of]
        curves = self.bank.curves(theta)
        chances, slopes = (np.stack(next(curves), axis=1, dtype=np.float32) for _ in range(2))
        slopes /= np.maximum(chances, 1e-30)
        if self.distractors is not None:
            every, scores = np.arange(len(self.bank))[None], [1] + [0] * (self.width - 1)
            chances, slopes = chances[:, scores], slopes[:, scores]
            chances[:, 1:] *= self.distractors.chances(theta.astype(np.float32), every).swapaxes(
                0, 1
            )
        if self.tilts is not None:
            chances *= np.exp(background @ self.tilts).reshape(chances.shape)
            chances /= chances.sum(axis=1, keepdims=True)
            slopes -= (chances * slopes).sum(axis=1, keepdims=True)
        return chances, slopes


def comparable(run: Run) -> tuple[Ints, Examinees]:
    """Those who can be compared: their rows, and their answers with their groups' probabilities."""
    model, n_groups = (
        AnswerProbabilities.of(run.context),
        len(run.context.extensions.get("groups", ())),
    )
    parts = run.map(partial(_answers, model.distractors, run.min_items))
    rows, answers, theta, groups = map(np.concatenate, zip(*parts, strict=True))
    member = (groups[:, None] == np.arange(n_groups)).astype(np.float32)
    everyone = Examinees(model, answers, theta, member)
    return rows, tilted(everyone, outside_rings(run, rows)) if n_groups and len(rows) else everyone


def outside_rings(run: Run, rows: Ints) -> Bools:
    """Whom a background may be fitted to. A large ring would pass for one."""
    return ~np.isin(rows, run.context.set_aside.get("rings", ()))


def _answers(
    distractors: Distractors | None, min_items: int, block: Block
) -> tuple[Ints, Codes, Floats, Ints]:
    packed = block.packed
    given = distractors.places(packed) if distractors else packed.codes
    answers = packed.dense(given, len(block.context.bank), MISSING)
    theta = np.nan_to_num(block.scale_abilities.theta, posinf=6, neginf=-6)
    kept = block.finite & ~block.extreme & (block.n_items >= min_items)
    return block.persons[kept], answers[kept], theta[kept], block.groups[kept]


def beyond_schooling(everyone: Examinees, usual: Bools) -> Examinees:
    """For lack of groups: with the chances that the first component of the residuals gives."""
    residuals = _residuals(_some(everyone, usual))
    squares = np.square(residuals)  # A third power is many times as slow as a product.
    direction = np.sqrt(squares.sum(axis=0)) * (squares * residuals).sum(axis=0) + np.float32(1e-6)
    for _ in range(_POWER_STEPS):
        direction = (residuals @ direction) @ residuals
        direction /= np.linalg.norm(direction) + np.float32(1e-12)
    tiles = (everyone.take(slice(first, first + 1024)) for first in range(0, len(everyone), 1024))
    parts = current_runner().here(lambda tile: _residuals(tile) @ direction, tiles)
    scores = np.concatenate(list(parts))
    scores = (scores - scores[usual].mean()) / (scores[usual].std() + 1e-9)
    background = scores.clip(-_FARTHEST, _FARTHEST)[:, None]
    return tilted(attrs.evolve(everyone, background=background), usual)


def _some(everyone: Examinees, usual: Bools) -> Examinees:
    count = _FITTED_CELLS // (everyone.model.width * everyone.answers.shape[1])
    order = np.argsort(answer_hashes(everyone.answers))
    return everyone.take(order[usual[order]][:count])


def answer_hashes(answers: Codes) -> np.ndarray:
    return row_keys(answers.shape[1], Chunk(0, len(answers), (PackedRows.complete(answers),)))


def _residuals(persons: Examinees) -> Floats:
    scaled = (persons.marks - persons.chances) / np.sqrt(np.maximum(persons.chances, _RARE))
    return scaled.reshape(len(persons), -1)


def tilted(everyone: Examinees, usual: Bools, ridge: float = _RIDGE) -> Examinees:
    """A multinomial logit on the backgrounds, offset by the model's own chances."""
    some = _some(everyone, usual)
    background, flat = some.background, (len(some), -1)
    observed = background.T @ some.marks.reshape(flat)
    tilts = np.zeros_like(observed)
    for _ in range(_STEPS):
        chances = some.chances * np.exp(background @ tilts).reshape(some.chances.shape)
        chances = (chances / (chances.sum(axis=1, keepdims=True) + 1e-30)).reshape(flat)
        # The chances bound the curvature, so no step overshoots.
        tilts += (observed - background.T @ chances - ridge * tilts) / (
            background.T**2 @ chances + ridge
        )
    return attrs.evolve(
        everyone, model=attrs.evolve(cast(AnswerProbabilities, everyone.model), tilts=tilts)
    )
