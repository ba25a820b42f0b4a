"""The contract of a test of pairs, and the persons as it sees them."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import attrs
import numpy as np

from personfit.core.arrays import Codes, Floats, Ints
from personfit.core.cache import cached, memo
from personfit.core.traits import Traits

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class PairTraits(Traits):
    """The traits of a test of pairs."""


class AnswerModel(Protocol):
    """The probability of each answer to each item."""

    @property
    def width(self) -> int:
        """The most answers that an item has."""

    @property
    def right(self) -> Ints:
        """Each item's best answer."""

    def predicted(self, theta: Floats, background: Floats) -> tuple[Floats, Floats]:
        """The `chances` and the `slopes` of such persons."""


@attrs.frozen(eq=False, slots=False)
class Examinees:
    """Some persons. The matrices are (persons, answers, items), and 0 for an unanswered item."""

    model: AnswerModel
    answers: Codes
    """(persons, items), negative where there is none."""
    theta: Floats
    """(persons, scales)."""
    background: Floats
    """(persons, backgrounds)."""

    def __len__(self) -> int:
        return len(self.answers)

    def take(self, rows: Ints | slice) -> "Examinees":
        return Examinees(self.model, self.answers[rows], self.theta[rows], self.background[rows])

    def once(self, compute: Callable[["Examinees"], T]) -> T:
        """`compute(self)`, which runs only the first time: `left` meets many tiles."""
        return memo(self, compute, lambda: compute(self))

    @cached
    def marks(self) -> Floats:
        """1 for the answer that was given."""
        every = np.arange(self.model.width, dtype=np.int8)[:, None]
        given: Floats = (self.answers[:, None] == every).astype(np.float32)
        return given

    @property
    def chances(self) -> Floats:
        return self._predicted[0]

    @property
    def slopes(self) -> Floats:
        """The derivative in ability of the logarithm of the chance of each answer's score."""
        return self._predicted[1]

    @cached
    def _predicted(self) -> tuple[Floats, Floats]:
        chances, slopes = self.model.predicted(self.theta, self.background)
        answered = self.answers[:, None] >= 0
        return chances * answered, slopes * answered


def across(left: Floats, right: Floats) -> Floats:
    """(left persons, right persons): the sum of products over answers and items."""
    return left.reshape(len(left), -1) @ right.reshape(len(right), -1).T


class PairTest(Protocol):
    """A test of whether two persons' answers are more alike than chance makes them."""

    @property
    def traits(self) -> PairTraits: ...

    def compute(self, left: Examinees, right: Examinees) -> Floats:
        """(left, right) of rough normal deviates, high where alike, to screen the pairs."""

    def p_values(self, first: Examinees, second: Examinees) -> Floats:
        """For each row of `first` with the same row of `second`, whichever is named first."""
