"""The checks for layer models and tests of pairs."""

import attrs
import numpy as np

from personfit.conformance.samples import (
    Answers,
    fitted_to,
    require,
    require_same,
    sample_bank,
    sample_codes,
)
from personfit.core import (
    Examinees,
    Floats,
    Ints,
    ItemBank,
    Latent,
    LayerModel,
    Objective,
    PackedRows,
    PairTest,
    solve,
)


def draws_what_it_fitted(model: LayerModel) -> None:
    bank, rng = sample_bank("2pl"), np.random.default_rng(0)
    codes, name = sample_codes(bank, persons=2000), model.traits.layer
    packed = PackedRows.complete(codes)
    theta = solve(packed, bank, Objective(Latent())).theta
    values = model.plausible(rng, bank).draw(rng, packed, theta)
    require(values.shape == codes.shape, "`draw` gives one value for each answer")
    gappy = np.where(rng.random(codes.shape) < 0.05, np.nan, values)
    fitted = model.fit(fitted_to(Answers(codes, {name: gappy}), bank).run.sample())
    first, second = (fitted.draw(np.random.default_rng(1), packed, theta) for _ in "12")
    require_same(first, second, "it draws from something other than `rng`")
    gaps = np.abs(first.mean(axis=0) - values.mean(axis=0))
    require(gaps <= 0.2 * values.std(axis=0) + 1e-6, "the items' means are not reproduced")


@attrs.frozen(eq=False)
class _Scores:
    """An `AnswerModel` whose answers are the items' scores."""

    bank: ItemBank

    @property
    def width(self) -> int:
        return self.bank.width

    @property
    def right(self) -> Ints:
        return self.bank.n_categories - 1

    def predicted(self, theta: Floats, background: Floats) -> tuple[Floats, Floats]:
        curves = self.bank.curves(theta)
        chances, slopes = (np.stack(next(curves), axis=1, dtype=np.float32) for _ in range(2))
        return chances, slopes / chances


def _examinees() -> Examinees:
    """The second has copied all of the first's answers."""
    bank = sample_bank("grm")
    codes = sample_codes(bank, 0.05, 60)
    codes[1] = codes[0]
    theta = solve(PackedRows.complete(codes.clip(0)), bank, Objective(Latent())).theta
    return Examinees(_Scores(bank), codes, theta[:, None], np.zeros((len(codes), 0)))


def screens_for_copying(test: PairTest) -> None:
    everyone = _examinees()
    deviates = test.compute(everyone.take(slice(1)), everyone.take(slice(1, None)))
    require(deviates.shape == (1, len(everyone) - 1), "`compute` gives (left, right)")
    require(deviates.argmax() == 0 and deviates.max() > 3, "a copy must have the highest deviate")


def tests_pairs_either_way(test: PairTest) -> None:
    first, second = (_examinees().take(slice(start, None, 2)) for start in (0, 1))
    p_value = test.p_values(first, second)
    require((p_value >= 0) & (p_value <= 1), "a p-value is outside [0, 1]")
    require(p_value[0] < 1e-3 < p_value[1:].min(), "it must flag a copy, and pass the others")
    require_same(p_value, test.p_values(second, first), "it matters who is named first")
