"""A study's design, and the data sets that it crosses its factors into."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
from attrs.validators import deep_iterable, ge, gt, lt, min_len

from personfit.core import SettingsError
from personfit.options.defaults import MAP, RASCH, RECOMMENDED
from personfit.options.fields import under
from personfit.options.settings import Fitting
from personfit.options.source import Difficulties, Drawing
from personfit.registry import Component

_DESIGNS = Path(__file__).parents[1] / "studies" / "designs"
SHIPPED = {path.stem: path for path in sorted(_DESIGNS.glob("*.toml"))}
LABELLED = "labelled"
"""It stands for the generator where the user's labels say who is aberrant."""
_design, _own = under("Changes to the design"), under("Your own data")


def _levels(default: tuple[object, ...], text: str, *limits: Any) -> Any:
    return _design(default, text, deep_iterable(list(limits), min_len(1)))


class Cell(NamedTuple):
    """One data set."""

    generator: str
    share: float
    length: int
    persons: int
    model: str
    replication: int


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Shaping:
    """What a study on the user's responses hands on to their analysis."""

    kind: Literal["auto", "exam", "questionnaire"] = _own(
        "auto", "Whether the responses are an exam or a questionnaire."
    )
    scales: Any = _own(
        "auto",
        "The items of each scale or section, as 'A=a1:a4,-a5;B=b*', where - reverses an item. "
        "With one there is a single scale, and auto finds those of a questionnaire.",
    )
    drop: tuple[str, ...] = _own((), "Items to leave out.")
    reverse: tuple[str, ...] = _own((), "Items to score the other way round.")
    keep: tuple[str, ...] = _own((), "Items to keep as they are, though a check doubts them.")
    answer_sources: Any = _own(None, "A file of outside answers, for planted persons to follow.")


@attrs.frozen(kw_only=True, eq=False)
class Design(Drawing, Fitting, Shaping):
    labels: str | None = _own(None, "The column that says who is known to be aberrant.")
    honest: tuple[str, ...] = _own(
        (),
        "The labels that mean honest, if not 0, no or the like. The word blank stands for an "
        "empty cell.",
    )
    generators: tuple[Component, ...] = _design((), "The kinds of aberrance.")
    shares: tuple[float, ...] = _levels((0.1,), "The shares of aberrant persons.", gt(0), lt(1))
    lengths: tuple[int, ...] = _levels((40,), "The numbers of items.", ge(5))
    persons: tuple[int, ...] = _levels((1000,), "The sample sizes.", ge(20))
    models: tuple[Component, ...] = _levels((RASCH,), "The item response models.")
    replications: int = _design(1, "How often each data set is simulated.", ge(1))
    statistics: tuple[Component, ...] = _levels((RECOMMENDED,), "Names or sets to compare.")
    false_alarm: float = _design(0.05, "The rate at which power is given.", gt(0), lt(1))
    difficulties: Difficulties = _design(
        "even",
        "The items' difficulties: normal quantiles in random order, even steps from -2 to 2, or "
        "those shuffled.",
    )
    ability: Component = _design(MAP, "The estimator of ability: map, ml, wle or eap.")
    known_items: bool = _design(
        False,
        "Score with the true parameters, and calibrate nothing. On your own data, they are those "
        "of the untouched responses.",
    )
    name: str = _design("study", "The report's title.")
    description: str = _design("", "The report's first paragraph.")

    def __attrs_post_init__(self) -> None:
        if not self.generators and self.labels is None:
            raise SettingsError(
                "A study needs `generators`, such as cheating,careless, or `responses` with a "
                "column of `labels`."
            )
        for key, levels in self._factors().items():
            if len(set(levels)) < len(levels):
                raise SettingsError(
                    f"`{key}` repeats a level. Name a plugin's second use with `as`."
                )

    def cells(self, *size: int) -> Iterator[Cell]:
        """`size` is the length and the persons of the user's own responses."""
        factors = self._factors()
        factors.update(zip(("lengths", "persons"), zip(size), strict=False))
        if not all(0 < round(s * n) < n for s in self.shares for n in factors["persons"]):
            raise SettingsError(
                "Each share of each sample size must leave aberrant and normal persons."
            )
        levels = (*factors.values(), range(1, self.replications + 1))
        return (Cell(*cell) for cell in product(*levels))

    def seed_of(self, cell: Cell) -> int:
        """Keyed by the cell itself, so that more levels or workers leave its data as they were."""
        return int.from_bytes(blake2b(repr((self.seed, *cell)).encode(), digest_size=8).digest())

    def _factors(self) -> dict[str, tuple[Any, ...]]:
        return {
            "generators": tuple(each.label for each in self.generators),
            "shares": self.shares,
            "lengths": self.lengths,
            "persons": self.persons,
            "models": tuple(each.label for each in self.models),
        }
