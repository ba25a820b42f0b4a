import attrs
import numpy as np

from personfit.core import (
    Block,
    Bools,
    Calibration,
    CalibratorTraits,
    Floats,
    Ints,
    Latent,
    Normal,
    Objective,
    Request,
    Responses,
    Sheet,
    evaluate,
    solve,
)
from personfit.core.block import Setting
from personfit.core.calibration import starting_bank
from personfit.plugins.calibrators._marginal import Fitted, fit
from personfit.plugins.calibrators._population import Population
from personfit.plugins.models.pcm import Pcm
from personfit.plugins.models.rasch import Rasch
from personfit.plugins.statistics.lz_star import LzStar

_FEWEST_IN_CLASS = 10


@attrs.frozen
class Mixture:
    """Marginal ML for the majority, beside up to `classes` classes with their own difficulties.

    The other classes start from the `start` share that fits worst, split by ability. BIC decides
    how many there are; with none, this is the ordinary fit.
    """

    traits = CalibratorTraits(label="Contamination-resistant mixture", citation="Rost (1990)")

    classes: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    start: float = attrs.field(
        default=0.15, validator=[attrs.validators.gt(0), attrs.validators.lt(0.5)]
    )

    def calibrate(self, request: Request) -> Calibration:
        responses, sample = request.responses, request.responses.sample
        majority = Population(request.start, request.latents, request.priors)
        ordinary = fit(responses, [majority], rough=request.rough)
        best = ordinary if sample is responses else fit(sample, ordinary.populations, rough=True)
        misfit, theta = _misfit(sample, ordinary.populations[0])
        worst = misfit > np.quantile(misfit, 1 - self.start)
        for count in range(1, min(self.classes, int(worst.sum()) // _FEWEST_IN_CLASS) + 1):
            cuts = np.quantile(theta[worst], np.arange(1, count) / count)
            members = [worst & (np.searchsorted(cuts, theta) == k) for k in range(count)]
            if all(chosen.any() for chosen in members):
                mixed = _fit_classes(sample, ordinary.populations[0], members)
                if _is_better(mixed, best, sample.n_answering):
                    best = mixed
        if len(best.shares) == 1:
            return attrs.evolve(ordinary.calibration, set_aside=0.0)
        best = fit(responses, best.populations, best.shares, request.rough)
        return attrs.evolve(best.calibration, set_aside=float(1 - best.shares[0]))


def _is_better(mixed: Fitted, best: Fitted, n_persons: int) -> bool:
    # Without a majority there is no telling which class answers normally.
    has_majority = mixed.shares[0] > 0.5 and mixed.calibration.converged
    return bool(has_majority and mixed.calibration.bic(n_persons) < best.calibration.bic(n_persons))


def _misfit(responses: Responses, population: Population) -> tuple[Floats, Floats]:
    """Each person's -lz* and MAP ability."""
    bank = population.bank
    setting = Setting(bank, responses.counts, responses.n_answering, np.zeros(len(bank), int))

    def ability(sheet: Sheet) -> Floats:
        return solve(sheet, bank, Objective(population.latents[0])).theta

    def misfit(sheet: Sheet) -> Floats:
        block = Block(sheet, ability(sheet), setting)
        return np.where(block.extreme, 0, np.nan_to_num(-evaluate(LzStar(), block)))

    misfits, abilities = (
        np.concatenate([chunk.per_row(value, 0) for chunk in responses.chunks])
        for value in (misfit, ability)
    )
    return misfits.round(8), abilities.round(8)


def _fit_classes(responses: Responses, majority: Population, members: list[Bools]) -> Fitted:
    others = []
    for chosen in members:
        own = attrs.evolve(responses, counts=_counts(responses, chosen))
        bank = starting_bank(own, ("rasch", Rasch()), ("pcm", Pcm()))
        # The weak prior keeps an item that a whole class got right from running off to infinity.
        others.append(
            Population(bank, (Latent(0, 0.7),) * len(majority.latents), {"b": Normal(0, 4)})
        )
    rest = responses.select(~np.any(members, axis=0))
    start = _cleaned(rest, majority, responses)
    shares = np.mean(members, axis=1)
    return fit(responses, [start, *others], np.append(1 - shares.sum(), shares), rough=True)


def _counts(responses: Responses, chosen: Bools) -> Ints:
    """The category counts of the chosen rows, with every category of the whole kept in use."""
    own = responses.select(chosen).counts
    counts: Ints = (responses.counts > 0).astype(np.int64)
    counts[:, : own.shape[1]] += own
    return counts


def _cleaned(rest: Responses, majority: Population, whole: Responses) -> Population:
    """The fit without the worst-fitting persons, where they leave every category in use."""
    if np.count_nonzero(rest.counts) < np.count_nonzero(whole.counts):
        return majority
    return fit(rest, [majority], rough=True).populations[0]
