from collections.abc import Iterator, Sequence
from itertools import pairwise

import attrs
import numpy as np

from personfit.core import SLOPE, STEPS, Floats, Item, ModelTraits, logistic_pair, steps_of


@attrs.frozen
class Grm:
    """P(X ≥ k) = logistic(a(θ − bₖ)), with b₁ < b₂ < ..."""

    traits = ModelTraits(
        label="Graded response",
        citation="Samejima (1969)",
        parameters=(SLOPE, STEPS),
        polytomous=True,
        binary_form="2pl",
        minimum_persons=20,
    )

    def curves(self, theta: Floats, item: Item) -> Iterator[Sequence[Floats]]:
        a, steps = item["a"], steps_of(item)
        below, reached = zip(*(logistic_pair(a, theta, b) for b in steps), strict=True)
        # The difference of two logistics, as a product, which does not cancel in the tails.
        middle = [reached[k] * below[k + 1] for k in range(len(steps) - 1)]
        for chance, (low, high) in zip(middle, pairwise(steps), strict=True):
            chance *= -np.expm1(a * (low - high))
        probabilities = [below[0], *middle, reached[-1]]
        yield probabilities
        rates = [under - over for under, over in zip((0, *below), (*reached, 0), strict=True)]
        for rate in rates:
            rate *= a
        yield [p * rate for p, rate in zip(probabilities, rates, strict=True)]
        spreads = [
            0,
            *(a * a * under * over for under, over in zip(below, reached, strict=True)),
            0,
        ]
        yield [
            p * (rate**2 - spreads[k] - spreads[k + 1])
            for k, (p, rate) in enumerate(zip(probabilities, rates, strict=True))
        ]
