"""What the user should know about how an analysis went."""

from collections.abc import Iterator

from personfit.core import Finding
from personfit.fitting import FOR_GUESSING, Choice
from personfit.plan import Plan
from personfit.result import Verdicts
from personfit.scoring import Scorer
from personfit.settings import Analysis
from personfit.trials import lacks_sample


def on_model(choice: Choice) -> Iterator[Finding]:
    ordinary = choice.calibration.set_aside is None
    if ordinary and FOR_GUESSING in list(choice.evidence.get("note", ())):
        yield Finding(
            "note",
            "Aberrant examinees can pass for guessing, and fewer are then found. --robust tells "
            "the two apart.",
        )


def on_scoring(scorer: Scorer, foreign_abilities: bool) -> Iterator[Finding]:
    statistics = scorer.statistics.items()
    if alone := [label for label, each in statistics if lacks_sample(each, scorer.setting)]:
        yield Finding("note", f"Blank, as each needs a sample of persons: {', '.join(alone)}.")
    if foreign_abilities:
        yield Finding(
            "warning",
            "The abilities are supplied but the items were calibrated here. Model-based "
            "statistics are right only if both share a scale; the default flag does not use them.",
        )


def on_draws(plan: Plan, verdicts: Verdicts, settings: Analysis) -> Iterator[Finding]:
    if plan.primary is None:
        return
    cutoff = plan.cutoffs[plan.primary.component.label]
    if (draws := getattr(cutoff.plugin, "draws", None)) is None:
        return
    if count := int(((verdicts.p_value <= 1 / (draws + 1)) & ~verdicts.flag).sum()):
        tests = int((verdicts.p_value <= 1).sum()) if settings.flag_on == "q" else 1
        yield Finding(
            "warning",
            f"Not flagged, though at the smallest p-value that {draws:,} draws can give: "
            f"{count:,}. Use --option {cutoff.component.name}.draws={tests / settings.alpha:.0f}.",
        )
