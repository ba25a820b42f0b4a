"""Supplied parameters that plainly do not describe these responses.

The persons are scored under the stated curves and under rivals: the items' logits stretched, as by
applying D = 1.7 twice or not at all; guessing added; and each item refitted. Aberrant persons
prefer a rival too. So the run stops only if one rival for everybody fits about as well as, or
better than, any mixture in which nearly half of the persons follow the stated curves.
"""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from personfit.core import (
    Calibration,
    Evidence,
    Finding,
    Fix,
    Floats,
    Indicators,
    ItemBank,
    Responses,
    hookimpl,
    safe_log,
    search_grid,
)
from personfit.plugins.checks._counts import expected_counts, item_logliks, refitted

_TOLERATED = (1, 0.85, 1.2)  # Calibrations differ by this much.
# The near stretches are tried first. The far ones run from flat curves to D applied twice.
_NEAR, _FAR = (0.7, 1.45), (0.01, 0.3, 0.45, 0.59, 1.7, 2.2, 2.9)
_GUESSING = (0.15, 0.25)  # About what five and four options give.
_LEAST_SHARE = 0.45  # Even if half are aberrant, true parameters must pass.
_DECISIVE = 5.0  # In log-likelihood.
_PERSONS = 1000  # More only take time.
# The log-likelihood that the typical item loses on each answer. A Rasch model of a real exam
# loses about 0.003, and curves of another family 0.014 or more.
_PLAIN_LOSS = 0.012
_NO_GUESSING = (
    "The weaker examinees get hard items right as often as guessing gives, but the table has no "
    "lower asymptote, so far too many would be flagged. Add the column `c`: TAM has it in its "
    "table `item`"
)
_NO_SLOPES = (
    "The items differ in slope, and TAM's table `xsi` leaves out any slopes. Export its table "
    f"`item` instead. Or, if the model had none, give {Fix(model='rasch+pcm')}"
)
_OVERRIDE = f"To use the parameters as they are, give {Fix(check_scale=False)}."


@hookimpl
def personfit_check_fit(
    evidence: Evidence, responses: Responses, fit: Calibration
) -> Iterator[Finding]:
    known = np.flatnonzero(evidence.are_known(responses.names))
    if not (len(known) and evidence.check_scale):
        return
    sample, bank = responses.sample, fit.bank.subset(known)
    if (stride := sample.n_persons // _PERSONS) > 1:
        sample = sample.select(np.arange(sample.n_persons) % stride == 0)
    if not (sample := sample.of_items(known)).n_answering:
        return
    answers = [Indicators.of(packed, bank.width, len(bank)) for packed in sample.packs()]
    persons = _Persons(sample, bank, answers)
    if finding := _stretched(persons, evidence.from_baseline):
        yield finding
    elif evidence.supplied and not (evidence.from_baseline or evidence.unordered):
        misfit = "The item parameters do not fit these responses."
        if _lacks_guessing(persons):
            yield Finding("error", f"{misfit} {_NO_GUESSING}. {_OVERRIDE}")
        elif evidence.slopes_unstated and _slopes_differ(persons):
            yield Finding("error", f"{misfit} {_NO_SLOPES}.")
        elif _has_other_curves(persons):
            cause = "Most items follow other curves. Check that the table and `model` are theirs"
            yield Finding("error", f"{misfit} {cause}. {_OVERRIDE}")


@attrs.frozen
class _Persons:
    """A sample, to be scored under any curves."""

    sample: Responses
    bank: ItemBank
    answers: Sequence[Indicators]

    def curves(self, stretch: float = 1) -> Floats:
        """(categories, items, nodes): the log probabilities, with the items' logits stretched."""
        bank = self.bank.stretched(float(np.median(self.bank.location)), stretch)
        return safe_log(bank.tables(search_grid(bank)[8:-8])[0])

    def logliks(self, curves: Floats) -> Floats:
        """Each person's, under the distribution of ability that fits best: only patterns count."""
        by_node = np.concatenate([part.person_sums(curves) for part in self.answers])
        top = by_node.max(axis=1)
        marginal: Floats = top + np.log(_best_mixture(np.exp(by_node - top[:, None]).T, 0, 25))
        return marginal

    def guessing(self, rate: float | Floats) -> Floats:
        """Each person's log-likelihood if the 0/1 items are guessed right at this rate."""
        rates = (rate * (self.bank.n_categories == 2))[:, None]
        probabilities = np.exp(self.curves()) * (1 - rates)
        probabilities[1] += rates
        return self.logliks(safe_log(probabilities))

    def item_gains(self, curves: Floats, slopes: bool) -> tuple[Floats, Floats]:
        """The refitted curves, and each item's gain in log-likelihood beyond chance."""
        counts = expected_counts(self.sample, self.bank, curves)
        better = refitted(counts, curves, slopes)
        by_chance = (self.bank.n_categories - 1 + slopes) / 2
        return better, item_logliks(counts, better - curves) - by_chance


def _stretched(persons: _Persons, from_baseline: bool) -> Finding | None:
    stretches, tried = (*_TOLERATED, *_NEAR, *_FAR), []
    for group in ((*_TOLERATED, *_NEAR), _FAR):
        tried += [persons.logliks(persons.curves(stretch)) for stretch in group]
        if (best := int(np.sum(tried, axis=1).argmax())) < len(_TOLERATED):
            return None
    if _mixture_loglik(tried, 0) - _mixture_loglik(tried, _LEAST_SHARE) <= _DECISIVE:
        return None
    if stretches[best] < 0.4:
        cause = "Check that they belong to these items, and that the key is right"
    elif from_baseline:
        return Finding(
            "warning",
            "This batch as a whole answers unlike the baseline's persons, as another language "
            "or curriculum can cause. The flags may not keep their level for it.",
            urgent=True,
        )
    elif _lacks_guessing(persons) and persons.guessing(0.2).sum() > tried[best].sum():
        cause = _NO_GUESSING
    elif (
        persons.item_gains(persons.curves(stretches[best]), False)[1].sum()
        > (tried[best] - tried[0]).sum()
    ):
        cause = (
            "But most of the misfit lies in single items, which are harder or easier for these "
            "persons, as with another language or curriculum. If the key and `scaling` are "
            "right, it is better to calibrate the items on these persons"
        )
    else:
        cause = (
            "Check `scaling`: 1 for logistic slopes, 1.7 for normal-ogive ones. Persons unlike "
            "those of the calibration can cause this too"
        )
    return Finding(
        "error",
        "The item parameters do not fit these responses at the stated scale: the data suggest "
        f"logits about {stretches[best]:.1f} times as large. {cause}. {_OVERRIDE}",
    )


def _lacks_guessing(persons: _Persons) -> bool:
    """Where the table has no guessing, though the test has, the weaker examinees all misfit."""
    stated, binary = persons.curves(), persons.bank.n_categories == 2
    if binary.mean() < 0.5 or np.median(stated[1, binary, 0]) > np.log(0.05):
        return False
    as_stated, rival = persons.logliks(stated), max(map(persons.guessing, _GUESSING), key=np.sum)
    gains = rival - as_stated
    # A few persons with large gains are what the analysis looks for.
    if gains.sum() < max(2 * _DECISIVE, 0.1 * len(gains)) or (gains > 1).sum() < 4:
        return False
    # So are those who know the hardest items, and those who answer at random.
    ranks = persons.bank.location.argsort().argsort() / len(binary)
    aberrant = [persons.guessing(0.95 * (ranks >= least)) for least in (0.6, 0.7, 0.8, 0.85, 0.9)]
    at_random = np.where(binary[:, None], 0, stated)
    at_random[:2, binary] = np.log([0.75, 0.25])[:, None, None]
    aberrant += [persons.guessing(0.5), persons.logliks(at_random)]
    if (rival - np.maximum(as_stated, aberrant[-1]) > 1).sum() < 3:
        return False
    mixture = _mixture_loglik([as_stated, rival, *aberrant], _LEAST_SHARE)
    return bool(mixture - rival.sum() < _DECISIVE / 2)


def _slopes_differ(persons: _Persons) -> bool:
    """By three SDs of what refitting the slopes gains by chance."""
    free, fixed = (persons.item_gains(persons.curves(), slopes)[1] for slopes in (True, False))
    return bool((free - fixed).sum() > 3 * np.sqrt(len(free) / 2))


def _has_other_curves(persons: _Persons) -> bool:
    """Whether most items, and not only a few that have drifted, depart for everybody."""
    stated = persons.curves()
    better, gains = persons.item_gains(stated, slopes=True)
    answers = np.maximum(persons.sample.counts.sum(axis=1), 1)
    if np.median(gains / answers) < _PLAIN_LOSS or np.median(gains) < _DECISIVE / 2:
        return False
    # If only some persons depart, they do so by more than the refitted curves.
    beyond = [stated + times * (better - stated) for times in (0, 1, 2, 4)]
    beyond = [curves - np.logaddexp.reduce(curves, axis=0) for curves in beyond]
    tried = list(map(persons.logliks, [*beyond, persons.curves(_FAR[0])]))
    return bool(_mixture_loglik(tried, _LEAST_SHARE) < tried[1].sum())


def _mixture_loglik(logliks: Sequence[Floats], least: float) -> float:
    """That of the best mixture of some curves, in which the first have the share `least`."""
    top = np.max(logliks, axis=0)
    return float((top + np.log(_best_mixture(np.exp(logliks - top) + 1e-200, least, 500))).sum())


def _best_mixture(likelihoods: Floats, least: float, cycles: int) -> Floats:
    """Each person's likelihood under EM's weights for the rows, with `least` kept for the first."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(cycles):
        mixed: Floats = least * likelihoods[0] + (1 - least) * weights @ likelihoods
        weights *= likelihoods @ (1 / mixed)
        weights /= weights.sum()
    return mixed
