"""A paragraph for a paper: what was done and found, with the references."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from personfit.analysis import summary
from personfit.analysis.data import AnalysisData
from personfit.analysis.references import Bibliography
from personfit.analysis.wording import in_a_row

_SOURCES = {
    "known": "The item parameters were supplied",
    "baseline": "The item parameters and the norms came from an earlier sample",
    "anchored": "The items other than the anchors were calibrated on these data",
    "calibrated": "The items were calibrated on these data",
}


def methods(result: AnalysisData) -> str:
    """The paragraph, and then a line for each reference."""
    cited = Bibliography()
    sentences = [
        *_data(result),
        *_model(result, cited),
        *_tests(result, cited),
        *_counts(result, cited),
        *_extensions(result, cited),
    ]
    references = ["", "References", *cited.references()] if cited.references() else []
    return "\n".join([" ".join(sentences), *references])


def _plugins(result: AnalysisData, kind: str) -> list[Any]:
    used = {component.name: component for own, component in result.components if own == kind}
    return [component.create(kind) for component in used.values()]


def _data(result: AnalysisData) -> Iterator[str]:
    n_persons, n_scales = result.decisions.n_persons, len(result.context.scales)
    persons = f"{n_persons:,} {result.profile.person}{'s' if n_persons > 1 else ''}"
    scales = f" in {n_scales} scales" if n_scales > 1 else ""
    yield (
        f"Person fit was analysed with personfit {version('personfit')}, for {persons} and "
        f"{len(result.context.names):,} items{scales}."
    )
    if left_out := sum(len(found.items) for found in result.findings if found.exclude):
        yield f"The model left out {left_out:,} further {'items' if left_out > 1 else 'item'}."


def _model(result: AnalysisData, cited: Bibliography) -> Iterator[str]:
    if result.fit is None:
        return
    traits = (family.model.traits for family in result.fit.bank.families)
    models = list(dict.fromkeys(cited.named(each, "model") for each in traits))
    yield f"{_SOURCES[result.fitted.run.item_source]}, under the {in_a_row(models)}."
    if new := len(result.data.recoded.evidence.new):
        yield f"The exceptions were the new items ({new:,}), which were calibrated on that scale."
    if calibrators := _plugins(result, "calibrators"):
        yield f"The method of calibration was {cited.named(calibrators[0].traits)}."
    if result.fit.set_aside and result.context.in_sample:
        yield (
            f"The calibration set aside {result.fit.set_aside:.1%} of the sample as aberrant, and "
            "these persons were still tested."
        )
    if estimator := result.fitted.plan.estimator:
        method = cited.named(estimator.plugin.traits)
        yield f"The estimator of {result.profile.ability} was {method}."
    layers = result.fitted.plan.layer_models.values()
    if further := [cited.named(layer.plugin.traits) for layer in layers]:
        yield f"The analysis also modelled {in_a_row(further)}."


def _tests(result: AnalysisData, cited: Bibliography) -> Iterator[str]:
    if not result.primary:
        yield "No test was made."
        return
    run, tests = result.fitted.run, []
    for label in result.primary:
        traits = run.statistics[label].traits
        tests.append(cited.named(traits, "test"))
        if not traits.own_p_values:
            tests[-1] += f" with a cutoff by {cited.named(run.cutoffs[label].traits)}"
    yield f"Flags came from {in_a_row([f'the {test}' for test in tests])}."
    if len(tests) > 1 and summary.gives_p_values(result):
        yield (
            "Each person's smallest p-value was corrected for the number of tests "
            f"({cited.cite('Šidák (1967)')})."
        )


def _counts(result: AnalysisData, cited: Bibliography) -> Iterator[str]:
    if not result.primary:
        return
    settings, tested, flagged = result.settings, result.n_tested, result.n_flagged
    if untested := summary.untested_line(result):
        yield f"Some persons could not be tested, for these reasons: {untested}."
    if not tested:
        return
    line = f"Of the {tested:,} tested, {flagged:,} ({flagged / tested:.1%}) were flagged"
    if not summary.gives_p_values(result):
        yield f"{line}, where chance alone would give about {summary.expected_flags(result)}."
        return
    control = (
        f"at a false discovery rate of {100 * settings.alpha:g}% "
        f"({cited.cite('Benjamini and Hochberg (1995)')})"
    )
    if settings.flag_on == "q":
        yield f"{line} {control}."
    else:
        yield (
            f"{line} at p ≤ {settings.alpha:g}, where chance alone would give about "
            f"{summary.expected_flags(result)}, and {result.n_surely_flagged:,} {control}."
        )
    if drivers := summary.drivers_line(result):
        yield f"By the test behind them, the flags were: {drivers}."


def _extensions(result: AnalysisData, cited: Bibliography) -> Iterator[str]:
    for name, contribution in result.contributions.items():
        said = contribution.methods
        if said is None:
            said = " ".join(f"{heading}: {line}." for heading, line in contribution.summary.items())
        if said:
            traits = result.fitted.plan.extensions[name].plugin.traits
            yield f"{said.removesuffix('.')} ({cited.source(traits)})." if traits.citation else said
