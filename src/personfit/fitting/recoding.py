"""From the user's scores to the model's categories: checked, ordered, reversed, renumbered."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from personfit.core import (
    Calibration,
    CalibrationError,
    Chunk,
    DataError,
    Evidence,
    Finding,
    Floats,
    Groups,
    Ints,
    ItemBank,
    Responses,
    SettingsError,
)
from personfit.core.arrays import MISSING
from personfit.core.errors import PersonFitError, listing
from personfit.core.names import positions_in, select
from personfit.fitting.anchors import has_usual_scale
from personfit.fitting.known_marks import on_stated_marks, stated_answers, unmodelled_answers
from personfit.fitting.scale_key import ScaleKey
from personfit.fitting.unordered import on_stated_labels, worst_to_best
from personfit.items.known import KnownItems, match_anchors
from personfit.options.settings import Analysis, Modelling
from personfit.reading.dataset import Dataset
from personfit.reading.exports import is_version
from personfit.reading.files import naming_file
from personfit.reading.groups import read_groups
from personfit.reading.patterns import read_patterns
from personfit.reading.recode import HIGHEST
from personfit.registry import registry

_DIGITS = 6  # Those of a mark. Totals are rounded, so that 0.1 and 0.2 make 0.3.
_FEWEST_FOR_A_POPULATION = 30  # From here on, the distribution of ability is estimated.


@attrs.frozen(eq=False)
class RecodedResponses:
    """Responses that are ready for a model."""

    responses: Responses
    """The modelled items, with categories 0, 1, ... and none unused."""
    answers: tuple[tuple[int, ...], ...]
    """For each modelled item, the answer in the file behind each category."""
    evidence: Evidence
    points: Floats
    """(items before exclusions, answers): what each adds to the total, in the exam's own marks."""
    places: Mapping[str, int]
    """Each item's place in the whole test, from 1. Dropped items count."""
    findings: tuple[Finding, ...]
    labels: Mapping[str, Any] = attrs.field(factory=dict)
    """Where codes are not what the file says: the part mark or the option behind each."""
    anchors: ItemBank | None = None

    @property
    def stored_answers(self) -> list[tuple[Any, ...]]:
        """The answers as the file has them, for parameters that must also fit other files."""
        return [
            tuple(self.labels[name][code] for code in codes) if name in self.labels else codes
            for name, codes in zip(self.responses.names, self.answers, strict=True)
        ]

    @property
    def answer_table(self) -> Ints:
        width = max(map(len, self.answers))
        return np.array([(*given, *[MISSING] * (width - len(given))) for given in self.answers])


def totals_of(points: Floats, chunk: Chunk) -> NDArray[Any]:
    """(2, rows): the score and the number answered, over all items. Integers, if all points are."""
    totals = np.zeros((2, chunk.n_rows))
    as_given = (points == np.arange(points.shape[1])).all()
    for packed in chunk.packs:
        earned = packed.codes if as_given else packed.looked_up(points)
        totals[0, packed.rows] = earned.sum(axis=1, dtype=np.int32 if as_given else float)
        totals[1, packed.rows] = packed.codes.shape[1]
    return totals.round(_DIGITS) if (points % 1).any() else totals.astype(np.int64)


def run_checks(hook: str, failure: type[PersonFitError], **arguments: Any) -> list[Finding]:
    """What the check plugins find. The first error is raised as `failure`."""
    caller, broken = registry.hook("checks", hook)
    findings = [Finding("warning", f"A check was skipped. {error}") for error in broken]
    for finding in chain.from_iterable(caller(**arguments)):
        if finding.level == "error":
            raise failure(finding.message, finding.fix)
        findings.append(finding)
    return findings


def recode(
    dataset: Dataset,
    settings: Modelling,
    known: KnownItems | None = None,
    key: ScaleKey | None = None,
) -> RecodedResponses:
    """Check the responses, and number each modelled item's categories from 0."""
    full = settings if isinstance(settings, Analysis) else Analysis()
    supplied = known is not None
    known = known or match_anchors(dataset, settings)
    with naming_file(dataset.origin):
        if known:
            on_stated = on_stated_labels if dataset.unordered else on_stated_marks
            dataset, known = on_stated(dataset, known)
    given = dataset.responses
    order = select(given.names, full.order, "item") or range(given.n_items)
    raw = _in_test_order(given, settings.drop, order)
    marks = {given.names[item]: scale for item, scale in dataset.marks.items()}
    flipped, vouched, stated_points = (
        frozenset(given.names[item] for item in items)
        for items in (
            select(given.names, settings.reverse, "item"),
            select(given.names, settings.keep, "item"),
            dataset.maxima,
        )
    )
    columns = [*(full.by or ()), *filter(is_version, map(str, dataset.labels[0].columns))]
    outside = full.answer_sources
    evidence = Evidence(
        responses=raw,
        where=dataset.where,
        supplied=supplied,
        reversed=(flipped | key.reversed) if key else flipped,
        vouched=vouched,
        min_items=full.min_items,
        check_scale=settings.check_scale,
        made={given.names[item]: codes for item, codes in dataset.made.items()},
        scales=key.scale_of if key else {},
        anchors=frozenset(known.bank.names if known and not supplied else ()),
        options=dataset.options,
        marks={name: scale for name, scale in marks.items() if name not in stated_points},
        groupings=_groupings(columns, dataset) if isinstance(settings, Analysis) else {},
        unordered=dataset.unordered,
        patterns=None if outside is None else read_patterns(outside, dataset),
        new=known.new if known else frozenset(),
        slopes_unstated=bool(known and known.slopes_unstated),
    )
    with naming_file(dataset.origin):
        findings = [*dataset.findings, *(known.findings if known else ())]
        if known and supplied:
            findings += _guessed_population(known, raw)
        stated = stated_answers(evidence, known, settings.lowest) if known else {}
        findings += unmodelled_answers(evidence, stated)
        backward = {name for name, answers in stated.items() if answers[0] > answers[-1]}
        if not dataset.unordered:
            evidence = attrs.evolve(evidence, reversed=evidence.reversed | backward)
        findings += run_checks("personfit_check_responses", DataError, evidence=evidence)
        left_out = {item for finding in findings if finding.exclude for item in finding.items}
        items = np.flatnonzero([name not in left_out for name in raw.names])
        if len(items) < 2:
            raise DataError(
                "Fewer than two items vary, which is too few for any model. If each row is one "
                "answer, name the columns id, item and resp."
            )

    used = [tuple(np.flatnonzero(counts).tolist()) for counts in raw.counts]
    if dataset.unordered and not supplied:
        used = worst_to_best(raw, marks)
    scales = [stated.get(name, codes) for name, codes in zip(raw.names, used, strict=True)]
    if dataset.unordered:
        answers = tuple(scales[item] for item in items)
        labels: dict[str, Any] = dict(dataset.options)
        marks = marks or _one_for_the_best(raw.names, scales)
    else:
        answers = tuple(
            tuple(sorted(scales[item], reverse=raw.names[item] in evidence.reversed))
            for item in items
        )
        labels = {
            given.names[item]: scale
            for item, scale in dataset.marks.items()
            # An item that is wrong or right keeps its parameters under another weight.
            if len(scale) > 2 or scale[-1] != dataset.maxima.get(item, scale[-1])
        }
    lookup = np.full((len(items), HIGHEST + 1), MISSING, np.int8)
    for row, codes in zip(lookup, answers, strict=True):
        row[list(codes)] = np.arange(len(codes))
    return RecodedResponses(
        responses=raw.recoded(items, lookup[:, : raw.counts.shape[1]]),
        answers=answers,
        evidence=evidence,
        points=_points(evidence, scales, marks),
        places={given.names[item]: place for place, item in enumerate(order, 1)},
        findings=tuple(findings),
        labels=labels,
        anchors=known.bank if known and not supplied else None,
    )


def _groupings(columns: Sequence[str], dataset: Dataset) -> dict[str, Groups]:
    """By each column's name in the file, so that one named twice counts once."""
    given = list(map(str, dataset.labels[0].columns))
    named = (given[index] for index in positions_in(given, columns, "column"))
    return {name: read_groups(name, dataset) for name in named}


def _one_for_the_best(
    names: Sequence[str], scales: Sequence[tuple[int, ...]]
) -> dict[str, tuple[float, ...]]:
    """Marks for options that have no key."""
    return {
        name: (*[0.0] * scale[-1], 1.0, 0.0)
        for name, scale in zip(names, scales, strict=True)
        if scale
    }


def _in_test_order(responses: Responses, drop: Sequence[str], order: Sequence[int]) -> Responses:
    names = responses.names
    dropped = set(select(names, drop, "item"))
    items = [item for item in order if item not in dropped]
    if absent := [names[item] for item in sorted(set(range(len(names))) - {*items, *dropped})]:
        raise SettingsError(f"`order` must list every item, but lacks {listing(absent)}.")
    if not items:
        raise SettingsError("`drop` leaves no item.")
    return responses.of_items(np.array(items))


def _guessed_population(known: KnownItems, responses: Responses) -> list[Finding]:
    few = responses.n_answering < _FEWEST_FOR_A_POPULATION
    if known.latent or has_usual_scale(known.bank) or not few:
        return []
    message = (
        "The items lie far from 0, and the persons are too few to show their own distribution of "
        "ability, so the prior is a guess. Give its mean and SD as `population`."
    )
    return [Finding("warning", message)]


def _points(
    evidence: Evidence, scales: list[tuple[int, ...]], marks: Mapping[str, tuple[float, ...]]
) -> Floats:
    """Each code's mark. A reversed item is mirrored within the commonest scale that holds it."""
    raw = evidence.responses
    # Known items may have higher answers than anybody here gave.
    codes = np.arange(max(raw.counts.shape[1], max(chain(*scales)) + 1))
    points = np.array(
        [np.take(marks.get(name, codes), codes, mode="clip") for name in raw.names], float
    )
    ends = [
        (row[min(s)], row[max(s)]) if s else (0, 0) for row, s in zip(points, scales, strict=True)
    ]
    ranges = Counter(ends)
    for item, (low, high) in enumerate(ends):
        if raw.names[item] in evidence.reversed:
            holding = [(a, b) for a, b in ranges if a <= low and high <= b]
            if low == 0 and len(scales[item]) == 2:  # Wrong or right, whatever it is worth.
                holding = [(low, high)]
            elif high <= 1:
                holding = [(0, 1)]
            points[item] = sum(max(holding, key=lambda r: (ranges[r], r[1] - r[0]))) - points[item]
    return points


def check_fit(recoded: RecodedResponses, fit: Calibration) -> list[Finding]:
    arguments = {"evidence": recoded.evidence, "responses": recoded.responses, "fit": fit}
    try:
        return run_checks("personfit_check_fit", CalibrationError, **arguments)
    except CalibrationError as error:
        causes = [finding.message for finding in recoded.findings if finding.urgent]
        raise CalibrationError(" ".join([str(error), *causes]), error.fix) from None
