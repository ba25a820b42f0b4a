"""Item parameters, as a model declares them."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import attrs

from personfit.core.arrays import Floats
from personfit.core.priors import Beta, LogNormal, Normal, Prior

Item: TypeAlias = Mapping[str, Floats]
"""Parameters by name. Each array broadcasts against the abilities."""

INTERCEPT = "d"
"""The name under which a prior applies to the intercept, -ab."""


@attrs.frozen
class Parameter:
    """One column of the item table.

    A `location` is on the ability scale. `steps` stands for one location for each step between
    categories, named b1, b2 and so on. A `probability` lies between 0 and 1.
    """

    name: str
    kind: Literal["slope", "location", "steps", "probability"]
    start: float = 0.0
    """Where calibration starts. Locations start from the data."""
    prior: Prior | None = None
    intercept_prior: Prior | None = None
    """For a location: a prior on -slope * location."""

    def columns(self, n_categories: int) -> list[str]:
        if self.kind == "steps":
            return [f"{self.name}{step}" for step in range(1, n_categories)]
        return [self.name]


SLOPE = Parameter("a", "slope", 1.0, LogNormal(0, 0.5))
DIFFICULTY = Parameter("b", "location", intercept_prior=Normal(0, 2))
GUESSING = Parameter("c", "probability", 0.2, Beta(5, 17))
STEPS = Parameter("b", "steps")


def steps_of(item: Item) -> list[Floats]:
    """b1, b2, ... in order."""
    return [item[f"b{step}"] for step in range(1, len(item) + 1) if f"b{step}" in item]
