"""Finds a class of persons who know some items, with neither the persons nor the items given.

A class that misses some items is sought with it. Once such a class has bent the items, the honest
look as if they knew them, and only the better fit of the true class shows which is which.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from personfit.core import Floats, Ints, ItemCurves, Latent, current_runner, safe_log
from personfit.plugins.leaks._likelihood import Expected, Majority, Sample, moments, tilted
from personfit.plugins.leaks._starts import LARGEST_SHARE, Start, alike, logistic

_LEAST_GAIN = 20.0
"""In log-likelihood over the ordinary fit. Chance gives about half of it."""
_HOPELESS = 30.0
"""A start that is this far below the ordinary fit after its first cycles does not catch up."""
_LEAST_KNOWN, _LEAST_MISSED, _MOST_CERTAIN = 0.5, 0.3, 0.97
"""Bounds on a class's certainty. Less than these is what schooling does."""
_MORE_THAN_A_STEM = 5
"""Fewer items can share a stem, and go together more tightly than any factor explains."""
_LESS_THAN_A_TAIL = 0.2
"""A class that is only the weak end of a second dimension holds more persons than this."""
_CONTRARY_ALLOWANCE = 0.2
"""The share of its gain by which a contrary class may trail a factor on its own items. Careless
persons differ in degree and trail by a tenth. A side of an unrelated section trails by more."""
_CLEAR_LEAD = 15.0
"""Over a factor on the class's own items. Where they do measure something else, it stays below."""
_FIRST_CYCLES, _MOST_CYCLES, _SETTLED = 5, 20, 0.5
_PRIOR_MEMBERS = 3
_SAME_FACTOR = 0.8
"""The correlation of loadings below which a factor has wandered off to something else."""
_FACTOR = np.linspace(-3.3, 3.3, 11)


@attrs.frozen(eq=False)
class ItemClass:
    """On its items, its members' answers are settled with some certainty, and take less time."""

    majority: Majority
    right: bool
    """Whether they then get full marks, rather than none."""
    share: float
    population: Latent
    log_odds: Floats
    """That each item is among its own."""
    certainty: float = 0.8
    saving: float = 0.0
    """How much lower the log time is."""

    @property
    def known(self) -> Floats:
        return logistic(self.log_odds)

    @property
    def items(self) -> tuple[str, ...]:
        names = self.majority.curves.bank.names
        return tuple(names[item] for item in np.flatnonzero(self.log_odds > 0))

    @property
    def price(self) -> float:
        """Of choosing these items: their divergence from items known at random."""
        known = self.known
        chances = np.array([known, 1 - known])
        prior = chances.mean(axis=1, keepdims=True)
        return float((chances * (safe_log(chances) - safe_log(prior))).sum())

    def expect(self, sample: Sample) -> Expected:
        own = safe_log(self.majority.probabilities)
        known = self.known[:, None]
        logs = np.array([own, known * safe_log(self._on_own_items) + (1 - known) * own])
        abilities = np.exp(self.population.log_weights(self.majority.curves.nodes))
        priors = np.array([(1 - self.share) * self.majority.abilities, self.share * abilities])
        return self.majority.expect(sample, logs, priors, np.outer([0, self.saving], self.known))

    def _score_gains(self, expected: Expected) -> Floats:
        """What each item adds to the members' log-likelihood, if it is among their own."""
        ratio = safe_log(self._on_own_items) - safe_log(self.majority.probabilities)
        gains: Floats = (expected.counts[1] * ratio).sum(axis=(0, 2))
        return gains

    def improved(self, expected: Expected) -> "ItemClass":
        """The M-step of variational EM."""
        majority, counts, known = self.majority, expected.counts[1], self.known
        information = expected.time_information[1]
        slope = expected.time_slope[1] + information * self.saving * known
        saving = max(known @ slope / (known @ information + 1), 0)
        prior = np.clip(known.mean(), 0.02, 0.5)
        log_odds = np.log(prior / (1 - prior)) + self._score_gains(expected)
        log_odds += saving * slope - saving**2 * information / 2
        settled = counts * self.certainty * self._answer / (self._on_own_items + 1e-12)
        certainty = known @ settled.sum(axis=(0, 2)) / (known @ counts.sum(axis=(0, 2)) + 1e-9)
        own = expected.counts[0] + counts - known[:, None] * settled
        excess, variance = moments(own, majority.probabilities)
        return ItemClass(
            majority.refitted(expected, excess, variance, expected.abilities[0]),
            self.right,
            float(
                np.clip(expected.abilities[1].sum() / expected.abilities.sum(), 1e-4, LARGEST_SHARE)
            ),
            _population(majority.curves, expected.abilities[1]),
            log_odds,
            float(np.clip(certainty, self.least_certainty, _MOST_CERTAIN)),
            float(saving),
        )

    @property
    def against_ability(self) -> bool:
        """Those who get all of a stem's items right are the abler, and who miss them the weaker."""
        whole = self.majority.curves.population
        ability = (self.population.mean - whole.mean) / whole.sd
        return ability < -0.5 if self.right else ability > 0.5

    @property
    def defies_difficulty(self) -> bool:
        """Whether it misses easy items, or knows hard ones.

        That goes by the majority's scores, since a flat item's location can be anywhere.
        """
        majority = self.majority
        points = (majority.scores * majority.probabilities).sum(axis=0) @ majority.abilities
        difficulty = points / (majority.curves.bank.n_categories - 1) * (-1 if self.right else 1)
        return bool(np.median(difficulty[self.log_odds > 0]) > np.quantile(difficulty, 2 / 3))

    @property
    def is_contrary(self) -> bool:
        """Able persons who miss easy items, or weak ones who know hard items, are no passage."""
        return self.defies_difficulty and self.against_ability

    @property
    def least_certainty(self) -> float:
        return _LEAST_KNOWN if self.right else _LEAST_MISSED

    @property
    def _answer(self) -> Floats:
        return self.majority.curves.right if self.right else self.majority.curves.wrong

    @property
    def _on_own_items(self) -> Floats:
        return (1 - self.certainty) * self.majority.probabilities + self.certainty * self._answer


class Candidate(NamedTuple):
    leak: ItemClass
    expected: Expected

    @property
    def merit(self) -> float:
        return self.expected.loglik - self.leak.price

    def climbed(self, sample: Sample, cycles: int) -> "Candidate":
        now = self
        for _ in range(cycles):
            leak = now.leak.improved(now.expected)
            before, now = now, Candidate(leak, leak.expect(sample))
            if abs(now.merit - before.merit) < _SETTLED:
                break
        return now


def accepted_class(
    curves: ItemCurves,
    sample: Sample,
    starts: Sequence[Start],
    groups: Ints,
    scales: Ints,
) -> Candidate | None:
    """The best class that beats both the ordinary fit and a normal factor.

    Each is judged, since the best by likelihood is often schooling.
    """
    calibrated, runner = Majority.of(curves, sample), current_runner()
    ordinary, loglik = _with_factor(calibrated, sample, None)
    tried = list(runner.here(partial(_started, calibrated, sample), starts))
    promising = (each for each in _distinct(tried) if each.merit > loglik - _HOPELESS)
    climbed = runner.here(lambda each: each.climbed(sample, _MOST_CYCLES), promising)
    candidates = list(_distinct(list(climbed)))
    for candidate in candidates:
        if any(_mirrors(candidate, each) for each in candidates):
            continue
        gain = candidate.merit - loglik
        if gain < _LEAST_GAIN or not _is_plausible(candidate.leak):
            continue
        if _is_a_group(candidate.expected.posterior[1], groups):
            continue
        if _is_a_section(candidate.leak, scales):
            continue
        if _beats_factors(candidate, ordinary, gain, sample, sections=bool(scales.any())):
            return candidate
    return None


def _beats_factors(
    candidate: Candidate, ordinary: Majority, gain: float, sample: Sample, sections: bool
) -> bool:
    """Passages are a factor on the class's own items, and dimensions or schooling one on all."""
    leak, departure = candidate.leak, _departure(candidate)
    # A free factor along difficulty would take in all other aberrance, and win by that.
    among_others = leak.defies_difficulty and leak.share < _LESS_THAN_A_TAIL
    free = not (leak.is_contrary or among_others or sections)
    # A loading that only follows the class costs half a point, and one that is refitted a whole.
    price = len(leak.known) * ((1.0 if free else 0.5) + (0 if sample.timing is None else 0.5))
    rivals = [(departure, free, candidate.merit + price)]

    contrast = leak.known - leak.known.mean()
    size = (departure[0] @ contrast) / (contrast @ contrast)
    as_good = candidate.merit + leak.price + (0 if sample.timing is None else len(contrast) / 2)
    if leak.is_contrary:
        as_good += _CONTRARY_ALLOWANCE * gain
    elif among_others:
        as_good -= _CLEAR_LEAD
    rivals.append((np.array([size * contrast, departure[1]]), False, as_good))
    if not among_others:
        # Ability may be that of the other items alone, and EM is slow to turn it there.
        rivals.append((np.array([size * leak.known, departure[1]]), False, as_good))
    # With several dimensions, the class's fit may have found a better one for ability.
    return all(
        _with_factor(start, sample, loadings, enough=to_beat, free=refitted)[1] < to_beat
        for loadings, refitted, to_beat in rivals
        for start in (ordinary, leak.majority)
    )


def _started(calibrated: Majority, sample: Sample, start: Start) -> Candidate:
    """The items are first refitted without the members, who may have bent them."""
    members, right, lead = start
    majority = _with_factor(calibrated, sample.take(members < 0.5), None, _FIRST_CYCLES // 2)[0]
    low, high = np.quantile(lead, [0.35, 0.97])
    log_odds = 8 * ((lead - low) / (high - low + 1e-9) - 0.5)
    share = float(np.clip(members.mean(), 1e-3, LARGEST_SHARE))
    saving = 0.3 if right and sample.timing is not None else 0.0
    leak = ItemClass(majority, right, share, majority.curves.population, log_odds, saving=saving)
    return Candidate(leak, leak.expect(sample)).climbed(sample, _FIRST_CYCLES)


def _distinct(candidates: list[Candidate]) -> Iterator[Candidate]:
    """The best first."""
    seen: list[Floats] = []
    for candidate in sorted(candidates, key=lambda each: -each.merit):
        if not any(alike(candidate.expected.posterior[1], each) for each in seen):
            seen.append(candidate.expected.posterior[1])
            yield candidate


def _is_plausible(found: ItemClass) -> bool:
    """Being only quick, or only a little better or worse, makes no class."""
    count = len(found.items)
    fewest = 2 if found.against_ability else _MORE_THAN_A_STEM
    inside = found.certainty > found.least_certainty and found.share < LARGEST_SHARE
    return bool(inside and fewest <= count <= len(found.log_odds) / 2)


def _mirrors(candidate: Candidate, other: Candidate) -> bool:
    """Whether a better class does the opposite on much the same items."""
    opposite = other.leak.right != candidate.leak.right and other.merit > candidate.merit
    return opposite and alike(other.leak.known, candidate.leak.known)


def _is_a_group(members: Floats, groups: Ints) -> bool:
    """Whether most members are in named groups that mostly belong, and so share a schooling."""
    inside, sizes = np.bincount(groups + 1, members)[1:], np.bincount(groups + 1)[1:]
    return bool(inside[inside > sizes / 2].sum() > members.sum() / 2)


def _is_a_section(found: ItemClass, scales: Ints) -> bool:
    """Whether its items are most of some named sections and little else, which is an ability."""
    inside, sizes = np.bincount(scales, found.log_odds > 0), np.bincount(scales)
    return bool(scales.any() and inside[inside > sizes / 2].sum() > 0.75 * inside.sum())


def _population(curves: ItemCurves, mass: Floats) -> Latent:
    """As if a few more members were drawn from the population."""
    whole, size = curves.population, mass.sum() + _PRIOR_MEMBERS
    mean = (mass @ curves.nodes + _PRIOR_MEMBERS * whole.mean) / size
    variance = (mass @ (curves.nodes - mean) ** 2 + _PRIOR_MEMBERS * whole.sd**2) / size
    return Latent(float(mean), float(np.clip(np.sqrt(variance), 0.5 * whole.sd, 1.5 * whole.sd)))


def _departure(candidate: Candidate) -> Floats:
    """(2, items): how the members differ, in log odds and log time, as a factor's loadings."""
    leak, expected = candidate
    excess, variance = (
        each.sum(axis=1) for each in moments(expected.counts[1], leak.majority.probabilities)
    )
    scores = excess / (variance + 1)
    scores -= np.average(scores, weights=variance + 1)
    times = expected.time_slope[1] / (expected.time_information[1] + 1) + leak.saving * leak.known
    loadings: Floats = np.array([scores, times]) * np.sqrt(leak.share * (1 - leak.share))
    return loadings


def _with_factor(
    majority: Majority,
    sample: Sample,
    loadings: Floats | None,
    cycles: int = _MOST_CYCLES,
    enough: float = np.inf,
    free: bool = True,
) -> tuple[Majority, float]:
    """The fit and log-likelihood without a class, and with any normal factor on these loadings.

    Passages, sections and schooling are such factors. If `free`, the loadings on the scores are
    refitted for as long as it stays the same factor. Otherwise they only get a scale, as those on
    the times do. A free factor would turn into any named sections, and beat a real class by that.
    """
    factor = np.zeros(1) if loadings is None else _FACTOR
    weights = np.exp(-(factor**2) / 2) / np.exp(-(factor**2) / 2).sum()
    scores, times = np.zeros((2, len(majority.shift))) if loadings is None else loadings
    last = -np.inf
    for left in reversed(range(cycles)):
        log_odds, shifts = np.outer(factor, scores), np.outer(factor, times)
        probabilities = tilted(majority.probabilities, log_odds[..., None])
        priors = np.outer(weights, majority.abilities)
        expected = majority.expect(sample, safe_log(probabilities), priors, shifts)
        if not last + _SETTLED < expected.loglik < enough:
            break
        # EM's gains shrink, so at this pace or less it would never get there.
        if enough < np.inf and expected.loglik - last < (enough - expected.loglik) / (left + 1):
            break
        last = expected.loglik
        excess, variance = moments(expected.counts, probabilities)
        mass = expected.abilities
        majority = majority.refitted(
            expected, excess.sum(axis=0), variance.sum(axis=0), mass.sum(axis=0)
        )
        # Taking in the factor's own spread makes EM several times as fast.
        spread = np.sqrt(mass.sum(axis=1) @ factor**2 / mass.sum())
        excess, variance = excess.sum(axis=2), variance.sum(axis=2)
        if free:
            scores = spread * (scores + factor @ excess / (factor**2 @ variance + 1))
        else:
            scores = spread * scores * _rescaling(log_odds, excess, variance)
        if loadings is not None and not alike(scores, loadings[0], _SAME_FACTOR):
            break
        times = times * spread * _rescaling(shifts, expected.time_slope, expected.time_information)
    return majority, max(last, expected.loglik)


def _rescaling(effects: Floats, slope: Floats, information: Floats) -> float:
    """A Newton step in the scale of the effects."""
    return float(1 + np.vdot(effects, slope) / (np.vdot(effects**2, information) + 1))
