"""What a plugin declares about itself. Listings, checks and cutoffs follow from these."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import attrs
from attrs.validators import deep_iterable, in_

if TYPE_CHECKING:
    from personfit.core.block import Block
    from personfit.core.parameters import Parameter

Tail: TypeAlias = Literal["high", "low"]
Need: TypeAlias = Literal["model", "rasch", "sample", "subsets", "equation", "order"]
Summary: TypeAlias = Callable[["Block"], Any]
"""A function of a block whose results add up, with `+`, to a summary of the whole sample."""


@attrs.frozen(kw_only=True)
class Traits:
    """What every plugin declares. Its docstring gives the formula, and its fields the options."""

    label: str
    citation: str = ""
    example: Mapping[str, Any] = attrs.field(factory=dict)
    """Values for its required options, for the conformance checks. Their items are item1, ..."""


@attrs.frozen(kw_only=True)
class StatisticTraits(Traits):
    """The traits of a person-fit statistic.

    `needs` may hold: `model` (probabilities at the person's ability), `rasch` (that model's
    difficulties), `sample` (other persons), `subsets` (of items), `equation` (an ability that
    solves an estimating equation, so not EAP) and `order` (the value depends on item order).
    """

    tail: Tail = attrs.field(validator=in_(get_args(Tail)))
    """The end of the scale that means misfit."""
    needs: tuple[Need, ...] = attrs.field(default=(), validator=deep_iterable(in_(get_args(Need))))
    polytomous: bool = False
    """Whether it also applies to items with more than two categories."""
    standardised: bool = False
    """Whether its authors refer it to the standard normal distribution."""
    summaries: tuple[Summary, ...] = ()
    """The summaries that it reads with `block.sample`."""
    published_cutoff: float | None = None

    @property
    def sign(self) -> int:
        """Multiplying by this makes larger values mean worse fit."""
        return 1 if self.tail == "high" else -1


@attrs.frozen(kw_only=True)
class ModelTraits(Traits):
    """The traits of an item response model."""

    parameters: "tuple[Parameter, ...]"
    polytomous: bool = False
    binary_form: str | None = None
    """For a polytomous model, the model that it becomes on 0/1 items."""
    rasch_family: bool = False
    """Whether the total score is sufficient for ability."""
    minimum_persons: int = 100


@attrs.frozen(kw_only=True)
class CalibratorTraits(Traits):
    """The traits of a calibrator."""

    rasch_only: bool = False


@attrs.frozen(kw_only=True)
class FormatTraits(Traits):
    """The traits of a file format."""

    suffix: str | None = None
    """The ending of the files that it writes, if it writes any."""


@attrs.frozen(kw_only=True)
class EstimatorTraits(Traits):
    """The traits of an ability estimator."""

    equation: bool
    """Whether the estimate solves an estimating equation, as Snijders's correction assumes."""


@attrs.frozen(kw_only=True)
class CutoffTraits(Traits):
    """The traits of a cutoff."""

    simulates: bool = False
    """Whether it scores simulated persons, whose abilities it must be able to estimate."""
    gives_p_values: bool = True
