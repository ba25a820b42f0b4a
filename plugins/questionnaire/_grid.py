"""Integrates the likelihood of ratings over a grid of trait levels and response styles."""

from typing import Any, Self

import attrs
import numpy as np

from personfit.core import TINY, Floats, exponentiate

_LEAST_CHANCE = 1e-9
# Sums of multiples of this are exact in single precision.
_ROUNDING = 2.0**-12


@attrs.frozen(eq=False)
class Grid:
    """Each scale has its own trait, and all share the style."""

    log_table: Floats
    """(items, 2 × categories, nodes, styles), rounded so that sums are exact in any order.

    The second half is for answers that repeat the previous one.
    """
    nodes: Floats
    style_weights: Floats

    @classmethod
    def of(
        cls, chances: Floats, nodes: Floats, styles: Floats, style_sd: float, carry_over: float
    ) -> Self:
        """From (categories, items, nodes, styles) of chances."""
        chances = np.concatenate([chances, chances + carry_over / (1 - carry_over)])
        logs = np.round(np.log(np.maximum(chances, _LEAST_CHANCE)) / _ROUNDING) * _ROUNDING
        weights = np.exp(-0.5 * (styles / style_sd) ** 2)
        return cls(
            logs.swapaxes(0, 1).astype(np.float32, order="C"), nodes, weights / weights.sum()
        )

    def summed(self, given: Any, earlier: Floats | None = None) -> Floats:
        """(nodes, styles, persons) of log-likelihoods, with those of any `earlier` answers.

        `given` is a sparse (persons, items × 2 × categories) matrix with a 1 for each answer.
        """
        by_person = given @ self.log_table.reshape(given.shape[1], -1)
        sums: Floats = by_person.T.copy().reshape(*self.log_table.shape[2:], -1)
        if earlier is not None:
            sums += earlier
        return sums

    def over_nodes(self, sums: Floats) -> tuple[Floats, Floats]:
        """A scale's (styles, persons) log-likelihood, and the joint over the nodes.

        The last is (nodes, styles, persons), and proportional to the posterior given the style.
        """
        prior = -(self.nodes**2) / 2
        joint = sums + (prior - np.logaddexp.reduce(prior)).astype(np.float32)[:, None, None]
        top = exponentiate(joint)
        return np.log(joint.sum(axis=0), dtype=float) + top, joint

    def trait_means(self, joint: Floats) -> Floats:
        """(styles, persons). A matrix product would round differently in another block."""
        weighted = joint * self.nodes.astype(np.float32)[:, None, None]
        means: Floats = weighted.sum(axis=0) / joint.sum(axis=0)
        return means

    def over_styles(self, logs: Floats) -> tuple[Floats, Floats]:
        """From (styles, persons) log-likelihoods: their mixture, and the styles' posterior."""
        joint = np.exp(logs - logs.max(axis=0)) * self.style_weights[:, None] + TINY
        return np.log(joint.sum(axis=0)) + logs.max(axis=0), joint / joint.sum(axis=0)
