"""What the user should know about how an analysis went."""

from collections.abc import Iterator
from math import ceil

from personfit.core import Finding, Fix
from personfit.engine.fit import Fitted
from personfit.engine.score import Scores
from personfit.engine.testing import lacks_sample
from personfit.fitting.kind import order_is_known


def advice(fitted: Fitted, scores: Scores) -> Iterator[Finding]:
    run = fitted.run
    if alone := [
        k for k, statistic in run.statistics.items() if lacks_sample(statistic, run.context)
    ]:
        yield Finding("note", f"Blank, as each needs a sample of persons: {', '.join(alone)}.")
    if fitted.plan.estimator is None and run.item_source == "calibrated":
        yield Finding(
            "warning",
            "The abilities are supplied but the items were calibrated here. Model-based "
            "statistics are right only if both share a scale; the default flag does not use them.",
        )
    if run.primary and not order_is_known(run.responses):
        yield Finding(
            "note",
            "Persons answered different items in an unknown order, so a late drop cannot be seen. "
            "A column `position`, or `positions`, gives the order.",
        )
    yield from _on_draws(fitted, scores)


def _on_draws(fitted: Fitted, scores: Scores) -> Iterator[Finding]:
    plan, tally = fitted.plan, scores.decisions.tally
    tests = len(plan.primary) * (scores.decisions.n_tested if plan.settings.flag_on == "q" else 1)
    for label, count, total in zip(plan.primary, tally.at_limit, tally.limit, strict=True):
        if not count:
            continue
        cutoff = plan.cutoffs[label]
        message = f"Not flagged, though at the smallest p-value that the draws can give: {count:,}."
        # Only a share of a cutoff's draws may count for any one person.
        draws = ceil(1.1 * cutoff.plugin.draws * total / count * tests / plan.settings.alpha)
        if any(
            "cutoff" in test.options for test in plan.settings.primary or () if test.label == label
        ):
            yield Finding("warning", f"{message} Give the cutoff of {label!r} {draws:,} draws.")
        else:
            fix = Fix(cutoff={"name": cutoff.component.name, "draws": draws})
            yield Finding("warning", f"{message} Use {fix}.", fix=fix)
