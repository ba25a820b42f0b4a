from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import (
    Block,
    CutoffTraits,
    FitStatistic,
    Floats,
    Null,
    Outcome,
    PackedRows,
    ReferenceDistribution,
    Responses,
    Test,
    current_runner,
    in_full,
    misfit,
    seen_by,
)
from personfit.plugins.cutoffs._matched import Matched

_LENGTH_RATIO, _DRAWS_IN_A_BAND, _MOST_BANDS = 1.25, 1000, 12
# On few items, even plain misfit lies within the simulated tail, whose noise then decides the
# q-values. Such draws are cheap, so a matched statistic gets as many answers as 50 items give.
_SHORT, _MOST_MULTIPLE = 50, 4


class Reference(NamedTuple):
    """The null of one statistic, among persons who answered about as many items."""

    by_level: ReferenceDistribution | None
    matched: list[Matched]
    """In its place: one for each set of estimates that the statistic is matched on."""


@attrs.frozen
class Alike:
    """The chance of a value as extreme among simulated persons who answered about as many items.

    They have an ability for each scale, and on a questionnaire a response style. A model-based
    statistic is then judged among persons of about the same style. Otherwise they have about the
    same total, unless that adds up the scales of a questionnaire. A statistic that names sets of
    estimates to be matched on gets a p-value given each set, and the largest counts.
    """

    traits = CutoffTraits(
        label="Simulation of similar persons",
        citation="Molenaar and Hoijtink (1990)",
        original=True,
        simulates=True,
        several_scales=True,
    )

    draws: int = attrs.field(default=20_000, validator=attrs.validators.ge(_DRAWS_IN_A_BAND))

    def refusal(self, statistic: FitStatistic) -> str | None:
        return None

    def prepare(
        self, statistics: Mapping[str, FitStatistic], null: Null, responses: Responses
    ) -> Test:
        simulate = partial(self._simulate, statistics, null, responses.sample)
        return partial(
            _test,
            statistics,
            null,
            null.kept("references", dict[float, list[Reference]], simulate),
        )

    def _simulate(
        self, statistics: Mapping[str, FitStatistic], null: Null, sample: Responses
    ) -> dict[float, list[Reference]]:
        lengths, nulls = np.concatenate([chunk.per_row(_length) for chunk in sample.chunks]), {}
        for length in np.unique(lengths[~np.isnan(lengths)]).tolist():
            alike = sample.select(lengths == length)
            count = max(self.draws * alike.n_persons // sample.n_answering, self.draws // 10)
            if any(statistic.traits.matches for statistic in statistics.values()):
                count = int(count * np.clip(_SHORT / _LENGTH_RATIO**length, 1, _MOST_MULTIPLE))
            blocks = null.persons_like(alike, count)
            drawn = list(current_runner().here(partial(_measured, statistics, null), blocks))
            nulls[length] = [
                _reference(statistic, *map(np.concatenate, zip(*parts, strict=True)))
                for statistic, *parts in zip(statistics.values(), *drawn, strict=True)
            ]
        return nulls


def _length(packed: PackedRows) -> Floats:
    return np.full(len(packed), np.floor(np.log(packed.codes.shape[1]) / np.log(_LENGTH_RATIO)))


def _measured(
    statistics: Mapping[str, FitStatistic], null: Null, block: Block
) -> list[Sequence[Floats]]:
    """For each statistic: the misfit, blank for the untested, and then what to match."""
    level = cache(partial(null.respondents.level, block.packed))
    return [_misfit_and_levels(statistic, level, block) for statistic in statistics.values()]


def _misfit_and_levels(
    statistic: FitStatistic, level: Callable[[bool], Floats], block: Block
) -> Sequence[Floats]:
    traits = statistic.traits
    values = np.where(traits.tests_extremes | ~block.extreme, misfit(statistic, block), np.nan)
    if traits.matches:
        return values, *in_full(statistic).matched_on(seen_by(statistic, block))
    return values, level("model" in traits.needs)


def _reference(statistic: FitStatistic, values: Floats, *levels: Floats) -> Reference:
    n_bands = int(np.clip(len(values) // _DRAWS_IN_A_BAND, 1, _MOST_BANDS))
    if statistic.traits.matches:
        return Reference(None, [Matched.of(values, estimates, n_bands) for estimates in levels])
    return Reference(ReferenceDistribution.of(values, levels[0], n_bands), [])


def _outcome(reference: Reference, values: Floats, *levels: Floats) -> Outcome:
    if (bands := reference.by_level) is not None:
        draws = min(len(tail.values) for tail in bands.tails)
        return Outcome(bands.p_values(values, levels[0]), draws=draws)
    pairs = zip(reference.matched, levels, strict=True)
    return Outcome(np.max([null.p_values(values, estimates) for null, estimates in pairs], axis=0))


def _test(
    statistics: Mapping[str, FitStatistic],
    null: Null,
    nulls: Mapping[float, list[Reference]],
    block: Block,
) -> dict[str, Outcome]:
    own = _length(block.packed)[0]
    references = nulls[min(nulls, key=lambda length: abs(length - own))]
    return {
        label: _outcome(reference, *measured)
        for label, reference, measured in zip(
            statistics, references, _measured(statistics, null, block), strict=True
        )
    }
