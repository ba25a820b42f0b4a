"""What the primary tests find among simulated persons who follow the model."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple, Self

import attrs
import numpy as np

from personfit.core import Bools, Floats, PreparedTest, current_runner
from personfit.engine.scorer import BlockTest, Scorer
from personfit.engine.statuses import OK
from personfit.engine.verdicts import TestTable, decide

# They give a share of 5% to within 0.6 points.
_PERSONS = 5000
_TELLING = 0.8
"""A half that is less narrow than this says little about the other tail."""
_NOISE = 3.0
"""Two standard errors of a quantile of normal deviates, times the root of their number."""


class HonestPersons(NamedTuple):
    """The simulated persons who could be tested."""

    values: Floats
    """Of the first primary statistic."""
    p_value: Floats
    beyond: Bools
    """The flags of a cutoff that has no p-values."""

    @classmethod
    def simulated(cls, scorer: Scorer, tests: Sequence[PreparedTest]) -> Self:
        """A test with a null of its own is left out, as that holds for the sample alone."""
        simulated = [
            test
            for test in tests
            if any(
                k in scorer.primary and not v.traits.own_p_values
                for k, v in test.statistics.items()
            )
        ]
        if not simulated:
            return cls(np.zeros(0), np.zeros(0), np.zeros(0, bool))
        parts = tuple(BlockTest(each.statistics, each.test, each.block_for) for each in simulated)
        scorer = attrs.evolve(scorer, statistics={}, tests=parts)
        # The cutoffs' own draws would flatter them.
        null = attrs.evolve(simulated[0].null, seed=scorer.context.seed + 2)
        dearest = max(simulated, key=lambda each: each.cutoff.traits.per_person)
        blocks = dearest.trial_persons(null, _PERSONS)
        scored = current_runner().here(scorer.score_block, blocks)
        verdicts = decide(TestTable.joined(table for _, table in scored), 0, "p")
        tested = verdicts.status == OK
        return cls(verdicts.tests.value[0, tested], verdicts.p_value[tested], verdicts.flag[tested])

    def share_flagged(self, real: Floats, alpha: float) -> float:
        """Alpha itself, where the simulation cannot tell the two apart.

        `real` has the real persons' p-values. Real answers can be more regular than simulated ones,
        as when the items were fitted to few of them, and fewer are then flagged.
        """
        count, level = max(len(self.p_value), 1), alpha
        if len(real) and len(self.p_value):
            level = min(alpha, _matching_level(real, self.p_value, alpha))
        share = float((self.beyond | (self.p_value <= level)).sum() / count)
        return alpha if abs(share - alpha) < 2 * np.sqrt(alpha * (1 - alpha) / count) else share


def _matching_level(real: Floats, simulated: Floats, alpha: float) -> float:
    """What alpha is among simulated p-values that match the half of the real that fits best."""
    quantiles = np.ravel([np.quantile(each, [0.5, 0.9]) for each in (real, simulated)])
    if not ((quantiles > 0) & (quantiles < 1)).all():
        return alpha
    middle, top, own_middle, own_top, level = map(NormalDist().inv_cdf, (*quantiles, alpha))
    if own_top <= own_middle:
        return alpha
    noise = _NOISE * np.sqrt(1 / len(real) + 1 / len(simulated))
    narrowing = (top - middle) / (own_top - own_middle)
    narrowing = narrowing if narrowing < _TELLING - noise else 1
    if middle - own_middle < noise and narrowing == 1:
        return alpha
    return NormalDist().cdf(own_middle + (level - middle) / max(narrowing, 1e-9))
