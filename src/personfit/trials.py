"""Prepares each cutoff, with the abilities at which it may test its statistics."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import attrs
import numpy as np

from personfit.core import (
    AbilityEstimator,
    Block,
    FitStatistic,
    Latent,
    Null,
    PersonFitError,
    PluginError,
    Responses,
    Sheet,
    Test,
)
from personfit.core.block import Setting
from personfit.plan import Named, default_estimator

if TYPE_CHECKING:
    from personfit.scoring import Scorer


@attrs.frozen(eq=False)
class Rescoring:
    """Scores persons with a finite ability, as the tests need: by MAP where theirs is not."""

    setting: Setting
    latent: Latent
    estimator: AbilityEstimator | None
    """None where no statistic under test uses ability."""
    fallback: AbilityEstimator

    def __call__(self, sheet: Sheet) -> Block:
        if self.estimator is None:
            return Block(sheet, np.zeros(len(sheet)), self.setting)
        theta = self.estimator.estimate(sheet, self.setting.bank, self.latent).theta
        return self.made_finite(Block(sheet, theta, self.setting))

    def made_finite(self, block: Block) -> Block:
        if block.all_finite:
            return block
        theta, rest = block.theta.copy(), block.sheet.take(~block.finite)
        theta[~block.finite] = self.fallback.estimate(rest, self.setting.bank, self.latent).theta
        return Block(block.sheet, theta, self.setting)


@attrs.frozen(eq=False)
class Trial:
    """A cutoff, prepared for some statistics."""

    labels: tuple[str, ...]
    test: Test
    null: Null
    rescoring: Rescoring | None
    """None where the test takes the abilities as they are shown."""


@contextmanager
def blaming(label: str) -> Iterator[None]:
    try:
        yield
    except (PersonFitError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(
            f"The statistic {label!r} failed ({type(error).__name__}: {error}). "
            "`personfit plugins --check` may show why."
        ) from error


def lacks_sample(statistic: FitStatistic, setting: Setting) -> bool:
    return "sample" in statistic.traits.needs and setting.n_persons < 2


def prepare_trials(
    scorer: "Scorer",
    statistics: Mapping[str, FitStatistic],
    cutoffs: Mapping[str, Named],
    responses: Responses,
    seed: int,
) -> Iterator[Trial]:
    """Statistics that share a cutoff and an estimator share its simulations."""
    fallback, own = default_estimator(), scorer.estimator
    groups: dict[tuple[str, bool, bool], dict[str, FitStatistic]] = {}
    for label, statistic in statistics.items():
        cutoff, needs_equation = cutoffs[label], "equation" in statistic.traits.needs
        rescored = cutoff.plugin.traits.simulates or needs_equation
        by_own = own is not None and (own.traits.equation or not needs_equation)
        if not lacks_sample(statistic, scorer.setting):
            groups.setdefault((repr(cutoff.component), rescored, by_own), {})[label] = statistic
        elif scorer.primary and label == scorer.primary[0]:
            raise PersonFitError(f"The primary statistic {label!r} needs a sample of persons.")
    for (_, rescored, by_own), members in groups.items():
        rescoring = Rescoring(scorer.setting, scorer.latent, own if by_own else fallback, fallback)
        uses_ability = any("model" in each.traits.needs for each in members.values())
        score = rescoring if uses_ability else attrs.evolve(rescoring, estimator=None)
        null = Null(scorer.setting.bank, scorer.latent, score, seed)
        with blaming(", ".join(members)):
            test = cutoffs[next(iter(members))].plugin.prepare(members, null, responses)
        yield Trial(tuple(members), test, null, rescoring if rescored else None)
