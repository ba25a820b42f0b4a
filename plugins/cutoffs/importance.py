from collections.abc import Iterator, Mapping
from functools import partial

import attrs
import numpy as np

from personfit.core import (
    Block,
    CutoffTraits,
    FitStatistic,
    Floats,
    Ints,
    Latent,
    Null,
    Outcome,
    PackedRows,
    ReferenceDistribution,
    Responses,
    SimulationDesign,
    Tail,
    Test,
    current_runner,
    in_full,
    seen_by,
)

_DRAWS_IN_A_BAND, _MOST_BANDS, _LAST_DRAWS = 2500, 20, 9
_USUAL_DRAWS, _FEWEST_DRAWS, _MOST_CELLS = 40_000, 10_000, 5_000_000
_FAR, _LONG = 2.5, 80
"""SDs from the mean, and items. So long a test has another null at each ability out there."""
_FAR_DRAWS, _DRAWS_IN_A_FAR_BAND = 0.5, 800
"""The further draws at such abilities, as a share of the others, and how many make a band."""


@attrs.frozen
class Importance:
    """The tail of a likelihood ratio B among simulated persons of about the same ability.

    Half of the `draws` follow the model and half the alternatives, each on a real person's items,
    and each weighs 1 / (1 + B). So the far tail is reached, for any pattern of missing answers,
    at a cost that does not grow with the sample. By default there are 40,000, or fewer on tests
    of more than 125 items. From 80 items, half as many again have very low or high abilities.
    """

    traits = CutoffTraits(
        label="Importance sampling",
        citation="Hesterberg (1995)",
        original=True,
        simulates=True,
        widens=True,
        several_scales=True,
    )

    draws: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(_DRAWS_IN_A_BAND))
    )

    def refusal(self, statistic: FitStatistic) -> str | None:
        return None if statistic.traits.likelihood_ratio else "it is not a likelihood ratio"

    def prepare(
        self, statistics: Mapping[str, FitStatistic], null: Null, responses: Responses
    ) -> Test:
        usual = np.clip(_MOST_CELLS // responses.usual_length, _FEWEST_DRAWS, _USUAL_DRAWS)

        far = _FAR_DRAWS if responses.usual_length >= _LONG else 0

        def reference(statistic: FitStatistic) -> ReferenceDistribution:
            drawn = np.hstack(list(_draw(statistic, null, responses, self.draws or usual, far)))
            return _reference(drawn, _far_edges(drawn[1], null.latent) if far else np.zeros(0))

        def simulate() -> list[ReferenceDistribution]:
            return list(map(reference, statistics.values()))

        tails = null.kept("reference", list[ReferenceDistribution], simulate)
        return partial(_test, statistics, dict(zip(statistics, tails, strict=True)))


def _draw(
    statistic: FitStatistic, null: Null, responses: Responses, count: int, far: float
) -> Iterator[Floats]:
    """Rows of ln B, abilities and weights, for simulated persons who could be tested."""
    alternatives = in_full(statistic).alternatives(null.context)
    chances = np.append(1, alternatives.weights[1:].sum(axis=1)) / 2
    nodes, prior = alternatives.likelihoods.items.nodes, np.exp(alternatives.log_prior)
    outer = np.gradient(nodes) * (np.abs(nodes - null.latent.mean) > _FAR * null.latent.sd)
    proposal = (prior + far * outer / outer.sum()) / (1 + far)

    def answered(design: SimulationDesign) -> tuple[PackedRows, Ints]:
        rng, size = design.rng, len(design.like)
        node = _spread(rng, proposal, size)
        variant = _spread(rng, chances, size)
        answer = alternatives.likelihoods.answering(rng, variant, node, design.like)
        return design.answered(answer), node

    def weighed(persons: tuple[PackedRows, Ints]) -> Floats:
        drawn, node = persons
        log_ratio, _, ability = alternatives.weigh(drawn.in_own_order())
        weight = np.exp(-np.logaddexp(0, log_ratio)) * (prior / proposal)[node]
        testable = ~Block(drawn, ability, null.context).extreme
        return np.stack([log_ratio, ability, weight])[:, testable]

    designs = null.designs(responses, round(count * (1 + far)))
    return current_runner().here(weighed, map(answered, designs))


def _spread(rng: np.random.Generator, chances: Floats, size: int) -> Ints:
    """A systematic sample, which has less noise than independent draws."""
    return rng.permutation(
        np.searchsorted(np.cumsum(chances)[:-1], (np.arange(size) + rng.random()) / size)
    )


def _far_edges(ability: Floats, population: Latent) -> Floats:
    """Of bands at both ends, with about equally many draws. An end with few gets none."""
    z, edges = (ability - population.mean) / population.sd, []
    for side in (-1, 1):
        beyond = side * z[side * z > _FAR]
        if n_bands := len(beyond) // _DRAWS_IN_A_FAR_BAND:
            edges += list(side * np.quantile(beyond, np.arange(n_bands) / n_bands))
    return np.sort(population.mean + population.sd * np.array(edges))


def _reference(drawn: Floats, edges: Floats) -> ReferenceDistribution:
    """Each stretch of ability between the `edges` has as many bands as its draws allow."""
    stretch = np.searchsorted(edges, drawn[1])
    parts = [_banded(*drawn[:, stretch == number]) for number in np.unique(stretch)]
    tails = [_decaying(tail) for part in parts for tail in part.tails]
    return ReferenceDistribution(tails, np.concatenate([part.spans for part in parts]))


def _banded(log_ratio: Floats, ability: Floats, weight: Floats) -> ReferenceDistribution:
    n_bands = int(np.clip(len(ability) // _DRAWS_IN_A_BAND, 1, _MOST_BANDS))
    return ReferenceDistribution.of(log_ratio, ability, n_bands, weight)


def _decaying(tail: Tail) -> Tail:
    """The last few draws weigh next to nothing. Past them, the tail falls no faster than 1 / B."""
    kept = max(len(tail.values) - _LAST_DRAWS, 1)
    probabilities = np.append(tail.probabilities[:kept], tail.probabilities[kept - 1])
    return Tail(tail.values[:kept], probabilities, decay=1.0)


def _test(
    statistics: Mapping[str, FitStatistic], tails: Mapping[str, ReferenceDistribution], block: Block
) -> dict[str, Outcome]:
    outcomes = {}
    for label, statistic in statistics.items():
        weighed = in_full(statistic).weighed(seen_by(statistic, block))
        outcomes[label] = Outcome(tails[label].p_values(weighed.log_ratio, weighed.ability))
    return outcomes
