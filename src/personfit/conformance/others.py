"""The checks for generators, ability estimators, calibrators and cutoffs."""

from functools import partial

import numpy as np

from personfit.conformance.samples import (
    Answers,
    FittedStatistic,
    Skip,
    map_block,
    require,
    require_same,
    sample_bank,
    sample_codes,
)
from personfit.core import (
    AberranceGenerator,
    AbilityEstimator,
    Behaviour,
    Calibrator,
    Cutoff,
    Latent,
    Null,
    PackedRows,
    Request,
    Responses,
    curves_for,
)
from personfit.items.starting import starting_bank
from personfit.registry import Component

_USUAL_STATISTICS = ("lz_star", "u3", "lz", "omnibus")


def valid_answers(generator: AberranceGenerator) -> None:
    changed = False
    for bank in map(sample_bank, ("rasch", "grm")):
        honest = sample_codes(bank)
        first, second = (
            generator.respond(np.random.default_rng(0), honest.copy(), bank) for _ in "12"
        )
        require(first.shape == honest.shape, "the shape changed")
        require(
            (first >= 0) & (first < bank.n_categories) & (first % 1 == 0),
            "an answer is no category",
        )
        require(first == second, "it draws from something other than `rng`")
        changed |= bool((first != honest).any())
    require(changed, "no answer ever changes")


def valid_abilities(generator: AberranceGenerator) -> None:
    theta = generator.abilities(np.random.default_rng(0), np.linspace(-1, 1, 9))
    require(np.shape(theta) == (9,) and np.isfinite(theta).all(), "each person needs a finite one")


def abilities_follow_scores(estimator: AbilityEstimator) -> None:
    bank = sample_bank("2pl")
    packed = PackedRows.complete(sample_codes(bank))
    theta, se = estimator.estimate(packed, bank, Latent())
    require(theta.shape == se.shape == (len(packed),), "each person needs an ability and its error")
    finite = np.isfinite(theta)
    require(np.corrcoef(theta[finite], packed.codes.sum(axis=1)[finite])[0, 1] > 0.9, "they do not")
    few = estimator.estimate(packed.take(slice(5)), bank, Latent()).theta
    require_same(theta[:5], few, "an ability depends on the other persons in its block")


def recovers_the_items(calibrator: Calibrator) -> None:
    """From Rasch data or, if it fits only some models, from data of the first of them."""
    name = (*calibrator.traits.models, "rasch")[0]
    bank = sample_bank(name)
    responses = Responses.from_codes(sample_codes(bank, 0.05, 600), bank.names)
    model = name, bank.families[0].model
    fit = calibrator.calibrate(Request(responses, starting_bank(responses, model, model)))
    require(fit.converged, f"it does not converge on {name} data")
    if calibrator.traits.models:  # Such a model need not have difficulties.
        fitted, true = (each.tables(np.linspace(-1, 1, 5))[0] for each in (fit.bank, bank))
        require(np.abs(fitted - true).mean() < 0.1, "their curves are far from the true ones")
    else:
        require(np.std(fit.bank.location - bank.location) < 0.25, "they are far from the true ones")


def finds_misfit(cutoff: Cutoff) -> None:
    own = cutoff.traits.example_statistic
    candidates = [Component.from_value(each) for each in ([own] if own else _USUAL_STATISTICS)]
    statistics = (each.create("statistics") for each in candidates)
    statistic = next((each for each in statistics if not cutoff.refusal(each)), None)
    if statistic is None:
        require(not own, "it refuses its own `example_statistic`")
        raise Skip("it refuses the usual statistics, and its traits have no `example_statistic`")
    bank = sample_bank("rasch").subset(np.arange(14))
    answers = Answers.drawn(statistic, bank)
    statistic, context = FittedStatistic.of(statistic, answers, bank)
    score = partial(map_block, context=context)
    responses = Responses.from_codes(answers.codes, bank.names)
    test = cutoff.prepare({"it": statistic}, Null(score, 0, context, context.model), responses)
    easiest = (bank.location < 0).astype(np.int8)
    p_value, flag, _ = test(score(PackedRows.complete(np.stack([easiest, 1 - easiest]))))["it"]
    require((p_value is not None) == cutoff.traits.gives_p_values, "see `gives_p_values`")
    if p_value is not None:
        require((p_value >= 0) & (p_value <= 1), "a p-value is outside [0, 1]")
        flag = p_value <= 0.05
    require(flag == np.array([False, True]), "it must pass a perfect pattern and flag its reverse")


def valid_probabilities(behaviour: Behaviour) -> None:
    departs = False
    for bank in map(sample_bank, ("3pl", "grm")):
        items = curves_for(bank, Latent(), len(bank))
        variants = list(behaviour.variants(items))
        require(len(variants), "it has no variants")
        for variant in variants:
            table, (first, last) = variant.probabilities, variant.during
            require(
                table.shape == items.probabilities.shape, "the shape is (categories, items, nodes)"
            )
            require(table >= 0, "a probability is negative")
            require_same(table.sum(axis=0), np.ones(1), "the probabilities do not sum to one")
            require(0 <= first < last <= 1, "`during` is a stretch within 0 to 1")
            require(behaviour.traits.uses_order or last - first == 1, "`during` needs `uses_order`")
            departs |= not np.allclose(table, items.probabilities)
    require(departs, "it never departs from the model")
