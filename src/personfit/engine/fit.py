"""Fits everything that scoring holds fixed, or takes it from a baseline."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple, get_type_hints

import attrs
import numpy as np

from personfit.core import (
    Block,
    Bools,
    Calibration,
    Chunk,
    Finding,
    Floats,
    Ints,
    PreparedTest,
    Responses,
    Scales,
    ScoringContext,
    SettingsError,
    listing,
    seen_by,
)
from personfit.core.block import Summary
from personfit.core.data.responses import add_terms
from personfit.core.progress import track
from personfit.engine.baseline import Baseline, Inheritance
from personfit.engine.choices import Named
from personfit.engine.honest import HonestPersons
from personfit.engine.plan import Plan
from personfit.engine.run import Batch, ItemSource, Run, blaming, blocks_of
from personfit.engine.scorer import BlockTest, Scorer
from personfit.engine.states import States
from personfit.engine.testing import prepare_tests, stand_ins
from personfit.fitting.calibration import behaviours_for

FEWEST_FOR_A_BASELINE = 30
"""Fewer persons give no norms, and their sums would be close to their own answers."""


class ItemModel(NamedTuple):
    """The items with their scales, calibrated or known."""

    calibration: Calibration | None
    """None where nothing needs a model."""
    scales: Scales
    source: ItemSource = "calibrated"

    @classmethod
    def of_one_scale(cls, calibration: Calibration) -> "ItemModel":
        return cls(calibration, Scales.single(len(calibration.bank), calibration.latents[0]))


@attrs.frozen(eq=False, kw_only=True)
class Fitted:
    """All the state of a run. Its context and states, saved, are a baseline."""

    run: Run
    """That of the persons whom it was fitted to."""
    states: States
    tests: tuple[PreparedTest, ...]
    scorer: Scorer
    honest: HonestPersons
    findings: tuple[Finding, ...]

    @property
    def plan(self) -> Plan:
        return self.run.plan

    @property
    def context(self) -> ScoringContext:
        return self.run.context

    @property
    def can_be_baseline(self) -> bool:
        context = self.context
        enough = context.n_persons >= FEWEST_FOR_A_BASELINE
        return enough and context.fitted is not None and context.in_sample


def fit(
    plan: Plan,
    batch: Batch,
    start: ItemModel | Baseline,
    recalibrate: Callable[[Bools], ItemModel | Baseline] | None = None,
) -> Fitted:
    """Analyses, batches, comparisons and studies all start here.

    What a baseline holds is taken from it. The rest is fitted to these persons, less any whom an
    extension sets aside. `recalibrate` then gives the items without those rows.
    """
    run, states, findings = _started(plan, batch, start)
    given, screened = plan, dict(batch.screened)
    plan, context = run.plan, run.context
    inherited = Inheritance(batch.extends, context.names) if batch.extends else None
    sample, state = cache(run.sample), partial(_state, states, inherited=inherited)
    for layer, named in plan.layer_models.items():
        context.layer_models[layer] = state(
            named, f"layer_models/{named.key}", named.plugin.fit, sample
        )
    _summarise(run, states)

    def fit_extension(name: str, named: Named) -> None:
        fitted = state(named, f"extensions/{name}", named.plugin.fit, lambda: run)
        if fitted is not None:
            context.extensions[name] = fitted

    for name, named in plan.extensions.items():
        if f"extensions/{name}" in states:  # It may want to know what its baseline found.
            fit_extension(name, named)
        if name not in screened:
            with blaming("extension", name):
                screened[name] = named.plugin.set_aside(run)
            if (found := screened[name]) is not None:
                given = given.with_finding(name, batch.data) if found.details else given
                batch = attrs.evolve(batch, screened=screened)
                start = recalibrate(batch.rows_set_aside) if recalibrate else start
                return fit(given, batch, start, recalibrate)
        fit_extension(name, named)
        run.prepare(name)
    sample.cache_clear()  # The extensions may have added layers.
    for named in plan.statistics.values():
        if named.plugin.traits.learns:
            blocks = partial(_seen_by, named.plugin, sample)
            with np.errstate(all="ignore"):
                norms = state(named, f"statistics/{named.key}", named.plugin.learn, blocks)
            context.summaries[named.plugin.learn] = norms
    findings += inherited.losses(context) if inherited else _on_missing_norms(states)
    tests = tuple(prepare_tests(run, states))
    scorer = Scorer(
        context=context,
        statistics=run.statistics,
        tests=tuple(BlockTest(each.statistics, each.test, each.block_for) for each in tests),
        primary=plan.primary,
        p_values=plan.p_values,
        min_items=run.min_items,
    )
    tested = ", ".join(f"{plan.statistics[k].key} by {plan.cutoffs[k].key}" for k in plan.primary)
    simulate = partial(HonestPersons.simulated, scorer, tests)
    honest = states.get(f"engine/honest persons for {tested}", 1, HonestPersons, simulate)
    return Fitted(
        run=run, states=states, tests=tests, scorer=scorer, honest=honest, findings=tuple(findings)
    )


def _state(
    states: States,
    named: Named,
    key: str,
    method: Callable[..., Any],
    given: Callable[[], Any],
    inherited: Inheritance | None = None,
) -> Any:
    kind = get_type_hints(method).get("return", Any)

    def compute() -> Any:
        fresh = method(given())
        return inherited.merged(named.plugin, key, kind, fresh) if inherited else fresh

    with blaming(named.kind.removesuffix("s").replace("_", " "), named.component.label):
        return states.get(key, named.plugin.traits.state_version, kind, compute)


def to_baseline(
    fitted: Fitted, dropped: Sequence[str], answers: Sequence[tuple[Any, ...]], form: Sequence[str]
) -> Baseline:
    """`answers` has the marks behind each item's categories, as a later file may have them."""
    stand_ins(fitted.run, fitted.states)
    plan, sample = fitted.plan, cache(fitted.run.sample)
    extends = fitted.run.batch.extends
    inherited = Inheritance(extends, fitted.context.names) if extends else None
    # A batch may bring a test that reads a layer which nothing read here.
    for extension in plan.extensions.values():
        for model in extension.plugin.additions(plan.outline).layer_models:
            named = Named.of(model, "layer_models")
            if named.plugin.traits.layer in {*plan.outline.layers} - {*plan.layer_models}:
                key = f"layer_models/{named.key}"
                _state(fitted.states, named, key, named.plugin.fit, sample, inherited)
    return Baseline.of(
        plan.settings,
        plan.profile.component.name,
        fitted.context,
        fitted.states,
        dropped,
        answers,
        form,
    )


def _started(
    plan: Plan, batch: Batch, start: ItemModel | Baseline
) -> tuple[Run, States, list[Finding]]:
    """With the plan cut down to what these items, and any baseline, allow."""
    settings, responses, states = plan.settings, batch.responses, States()
    if isinstance(start, Baseline):
        context, states = start.context_for_a_batch(), attrs.evolve(start.states, added={})
        start = ItemModel(
            Calibration(bank=context.bank, latents=(context.population,)),
            context.scales,
            "baseline",
        )
    else:
        context = _context(plan, batch, start, responses)
    estimator = plan.estimator.plugin if plan.estimator else None
    details = {name: found.details for name, found in batch.set_aside.items()}
    context = attrs.evolve(context, estimator=estimator, seed=settings.seed, set_aside=details)
    plan, findings = plan.for_items(context.fitted, context.counts.shape[1])
    findings += [each for found in batch.set_aside.values() for each in found.findings]
    lacking = [
        label
        for label, named in plan.statistics.items()
        if not context.in_sample and any(key not in states for key in _summary_keys(named).values())
    ]
    mend = "Run the baseline again with them among its `statistics`."
    if tested := [label for label in lacking if label in plan.primary]:
        raise SettingsError(f"The baseline has no norms for {listing(tested)}. {mend}")
    if lacking:
        line = f"Not computed, as the baseline has no norms for them: {', '.join(lacking)}. {mend}"
        findings.append(Finding("note", line))
    run = Run(
        plan=plan.without(lacking),
        batch=batch,
        context=context,
        calibration=start.calibration,
        item_source=start.source,
    )
    return run, states, findings


def _context(plan: Plan, batch: Batch, items: ItemModel, responses: Responses) -> ScoringContext:
    calibration, counts, subsets = (
        items.calibration,
        responses.counts,
        np.full(responses.n_items, -1),
    )
    revealed = [each for found in batch.set_aside.values() for each in found.behaviours]
    behaviours = (*behaviours_for(plan.settings, responses), *revealed)
    if calibration is not None:
        counts = np.pad(counts, ((0, 0), (0, calibration.bank.width - counts.shape[1])))
        subsets = thirds(calibration.bank.location)
    return ScoringContext(
        names=responses.names,
        all_names=batch.all_names or responses.names,
        answers=batch.answers,
        fitted=None if calibration is None else calibration.bank,
        scales=items.scales,
        counts=counts,
        n_persons=responses.n_answering,
        subsets=subsets if batch.subsets is None else batch.subsets,
        behaviours=behaviours,
    )


def thirds(difficulty: Floats) -> Ints:
    """Easy, middle and hard. Tied items stay together, so column order cannot matter."""
    easier = np.searchsorted(np.sort(difficulty), difficulty - 1e-7)
    return easier * 3 // len(difficulty)


def _seen_by(statistic: Any, sample: Callable[[], list[Block]]) -> list[Block]:
    return [seen_by(statistic, block) for block in sample()]


def _summary_keys(named: Named) -> dict[Summary, str]:
    numbered = enumerate(named.plugin.traits.summaries, 1)
    return {summary: f"statistics/{named.key}/summary {number}" for number, summary in numbered}


def _summarise(run: Run, states: States) -> None:
    """With a baseline, these persons' own sums only show the type of the stored ones."""
    owners = [
        (named, *pair)
        for named in run.plan.statistics.values()
        for pair in _summary_keys(named).items()
    ]
    if not (summaries := list(dict.fromkeys(summary for _, summary, _ in owners))):
        return
    _, shares = run.sweep(partial(_shares, run.context, summaries))
    parts = filter(None, track(shares, "Summarising the sample", len(run.responses.chunks)))
    sums = dict(zip(summaries, reduce(add_terms, parts), strict=True))
    for named, summary, key in owners:
        version, total = named.plugin.traits.state_version, partial(sums.get, summary)
        run.context.summaries[summary] = states.get(key, version, type(sums[summary]), total)


def _shares(
    context: ScoringContext, summaries: Sequence[Summary], chunk: Chunk, abilities: Floats
) -> tuple[Sequence[Any]]:
    with np.errstate(all="ignore"):
        shares = [
            [summary(block) for summary in summaries]
            for block in blocks_of(context, chunk, abilities)
        ]
    return (reduce(add_terms, shares) if shares else (),)


def _on_missing_norms(states: States) -> Iterator[Finding]:
    added = (key for key, (_, state) in (states.added or {}).items() if state is not None)
    if names := [key.split("/")[1].split()[0] for key in added if not key.startswith("engine/")]:
        line = f"The baseline has no norms for {', '.join(names)}, so they come from this batch."
        yield Finding("warning", line, urgent=True)
