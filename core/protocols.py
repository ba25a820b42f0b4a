"""The contracts between the engine and plugins."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from personfit.core.arrays import Bools, Codes, Floats
from personfit.core.bank import ItemBank, Latent
from personfit.core.block import Block
from personfit.core.calibration import Calibration, Request
from personfit.core.null import Null
from personfit.core.parameters import Item
from personfit.core.responses import Responses
from personfit.core.sheets import Sheet
from personfit.core.solver import Abilities
from personfit.core.traits import (
    CalibratorTraits,
    CutoffTraits,
    EstimatorTraits,
    FormatTraits,
    ModelTraits,
    StatisticTraits,
    Traits,
)


@runtime_checkable
class FitStatistic(Protocol):
    """A person-fit statistic.

    It may also have `details(block)`, which returns further columns by suffix.
    """

    @property
    def traits(self) -> StatisticTraits: ...

    def compute(self, block: Block) -> Floats:
        """One value for each person of the block. A value that is not finite becomes blank."""


@runtime_checkable
class WeightedSum(Protocol):
    """A statistic that standardises a sum of one weight for each answer."""

    def weights(self, block: Block) -> Sequence[Floats]:
        """For each category above the lowest, its weight less that of the lowest."""


@runtime_checkable
class IRTModel(Protocol):
    """An item response model."""

    @property
    def traits(self) -> ModelTraits: ...

    def curves(self, theta: Floats, item: Item) -> Iterator[Sequence[Floats]]:
        """Yield the categories' probabilities, then their first and second derivatives in theta.

        Work cell by cell, with broadcasting. Callers take only as many as they need.
        """


@runtime_checkable
class AberranceGenerator(Protocol):
    """A way of answering that departs from the model."""

    @property
    def traits(self) -> Traits: ...

    def abilities(self, rng: np.random.Generator, usual: Floats) -> Floats:
        """The abilities of those who answer this way, given draws from the population."""

    def respond(self, rng: np.random.Generator, honest: Codes, bank: ItemBank) -> Codes:
        """Their answers, given the (persons, items) that they would have given under the model."""


class Calibrator(Protocol):
    """A method of estimating item parameters."""

    @property
    def traits(self) -> CalibratorTraits: ...

    def calibrate(self, request: Request) -> Calibration: ...


class AbilityEstimator(Protocol):
    """A method of estimating abilities."""

    @property
    def traits(self) -> EstimatorTraits: ...

    def estimate(self, sheet: Sheet, bank: ItemBank, latent: Latent) -> Abilities: ...


class Format(Protocol):
    """A kind of file. One whose traits have a `suffix` also has `write(frames, path)`."""

    @property
    def traits(self) -> FormatTraits: ...

    def read(self, path: Path) -> Iterator[Any]:
        """The file as pyarrow tables with the same columns, a batch of rows at a time."""


class Outcome(NamedTuple):
    """A cutoff's verdict on a block: p-values, or flags where it has none."""

    p_value: Floats | None = None
    flag: Bools | None = None


Test: TypeAlias = Callable[[Block], Mapping[str, Outcome]]


class Cutoff(Protocol):
    """A way from a statistic to a decision."""

    @property
    def traits(self) -> CutoffTraits: ...

    def refusal(self, statistic: FitStatistic) -> str | None:
        """Why it cannot test `statistic`, if it cannot."""

    def prepare(
        self, statistics: Mapping[str, FitStatistic], null: Null, responses: Responses
    ) -> Test:
        """A function that tests a block on each statistic. It must pickle to run on a cluster."""


def evaluate(statistic: FitStatistic, block: Block) -> Floats:
    """A statistic's values, blank where they are not finite or lack a finite ability."""
    with np.errstate(all="ignore"):
        return blanked(statistic.compute(block), statistic, block)


def blanked(values: Floats, statistic: FitStatistic, block: Block) -> Floats:
    values = np.asarray(values)
    if values.shape != (block.n_persons,):
        raise ValueError(f"it returned the shape {values.shape}, not one value for each person")
    if block.all_finite and values.dtype == float and np.isfinite(values.sum()):
        return values
    defined = np.isfinite(values)
    if "model" in statistic.traits.needs:
        defined &= block.finite
    return np.where(defined, values, np.nan)
