"""Carries a baseline's pass mark, which is a total on one form, over to a batch's forms."""

from collections.abc import Collection, Iterator
from functools import partial

import attrs
import numpy as np

from personfit.core import Chunk, DataError, Finding, Floats, Groups, Ints, listing
from personfit.engine.baseline import NEARLY_ALL, Baseline
from personfit.items.known import KnownItems
from personfit.reading.dataset import Dataset, Equating
from personfit.reading.groups import read_groups

# Among so many persons, an item that nobody answered was not on the form.
_TO_SHOW_A_FORM = 10
_ABILITIES = np.linspace(-6, 6, 1201)


def with_pass_mark(
    dataset: Dataset,
    known: KnownItems,
    baseline: Baseline,
    present: Collection[str],
    sitting: str | None,
) -> Dataset:
    """By true-score equating, for each sitting. `present` are the batch's undropped columns."""
    mark, standard = baseline.settings.cut_score, {*baseline.sample.form}
    assert mark is not None
    responses, findings, stored = dataset.responses, [], baseline.sample
    is_long = {table.persons is not None for table in dataset.inputs} == {True}
    if not standard:  # The mark is for any choice among its items, as in an adaptive test.
        standard = {*stored.columns} - {*stored.dropped}
        if {*present} == standard or (is_long and {*present} < standard):
            return dataset
        raise _refusal(mark, standard, present, "the baseline has no single form")
    whole = Groups(np.zeros(responses.n_persons, int), [""])
    numbers, names = read_groups(sitting, dataset) if sitting else whole
    numbers = numbers % (len(names) + 1)  # Those with no sitting come last.
    count = partial(_answers, len(names) + 1, responses.n_items)
    answers, persons = responses.sum(count, responses.by_chunk(numbers))
    marks, carried = np.full(len(persons), mark), dict[float, list[str]]()
    for number in np.flatnonzero(persons):
        counts = zip(responses.names, answers[number] / persons[number], strict=True)
        shares = {name: share for name, share in counts if share and name in present}
        few = persons[number] < _TO_SHOW_A_FORM
        if shares.keys() == standard or (few and shares.keys() <= standard <= {*present}):
            continue
        if few and (is_long or shares.keys() != {*present}):
            doubt = "so few persons do not show which of their blanks are omissions"
        elif not few and min(shares.values()) < NEARLY_ALL:
            doubt = "its persons did not all answer the same items"
        else:
            doubt = next(_obstacles(dataset, known, baseline, shares.keys() ^ standard), "")
        if doubt:
            raise _refusal(mark, standard, shares, doubt)
        marks[number] = _equated(mark, known, standard, shares)
        carried.setdefault(marks[number], []).append([*names, ""][number])
    if carried:
        shown = "; ".join(
            f"{k:g} in {listing(v)}" if sitting else f"{k:g}" for k, v in carried.items()
        )
        message = (
            f"The items are not those on which the baseline's pass mark of {mark:g} was set. The "
            f"total that needs the same ability is taken instead: {shown}. To set the mark "
            "yourself, give `cut_score`."
        )
        findings.append(Finding("warning", message, urgent=True))
    equating = Equating(stored.form, marks[numbers] - mark if carried else 0.0)
    return attrs.evolve(dataset, equating=equating, findings=(*dataset.findings, *findings))


def _answers(n_groups: int, n_items: int, chunk: Chunk, groups: Ints) -> tuple[Ints, Ints]:
    """For each group: the answers to each item, and the persons with any."""
    answers, persons = np.zeros(n_groups * n_items, int), np.zeros(n_groups, int)
    for packed in chunk.packs:
        own = groups[packed.rows]
        answers += np.bincount(
            (own[:, None] * n_items + packed.columns).ravel(), None, len(answers)
        )
        persons += np.bincount(own, None, n_groups)
    return answers.reshape(n_groups, n_items), persons


def _obstacles(
    dataset: Dataset, known: KnownItems, baseline: Baseline, differing: Collection[str]
) -> Iterator[str]:
    stored = baseline.sample
    if lacking := sorted({*differing} - {*known.bank.names}):
        yield f"{listing(lacking, 4)} are not calibrated"
    if len(stored.scales) > 1:
        yield "the test has several scales"
    weighted = any(top != 1 for top in dataset.maxima.values())
    if weighted or dataset.unordered or any([*own] != sorted(own) for own in stored.marks):
        yield "the items are weighted or reversed"


def _equated(
    mark: float, known: KnownItems, standard: Collection[str], form: Collection[str]
) -> float:
    """An item outside the model is on both forms. All had one score on it, mostly the full one."""
    bank, latent = known.bank, known.latent
    assert latent is not None
    chances = bank.tables(latent.mean + latent.sd * _ABILITIES)[0]
    expected: dict[str, Floats] = {
        name: np.array(known.answers[name]) @ chances[: len(known.answers[name]), item]
        for item, name in enumerate(bank.names)
    }
    old, new = (
        np.sum([expected.get(name, np.ones(len(_ABILITIES))) for name in sorted(items)], axis=0)
        for items in (standard, form)
    )
    equated = float(np.interp(mark, old, new))
    whole = mark % 1 == 0 and not any(each % 1 for own in known.answers.values() for each in own)
    return round(equated, 0 if whole else 2)


def _refusal(mark: float, standard: Collection[str], form: Collection[str], why: str) -> DataError:
    parts = (
        f"{words} {listing(sorted(items), 4)}"
        for words, items in (
            ("has no answers to", {*standard} - {*form}),
            ("also has", {*form} - {*standard}),
        )
        if items
    )
    return DataError(
        f"The baseline's pass mark of {mark:g} is a total on other items: this batch "
        f"{', and '.join(parts)}. It cannot be carried over, as {why}. Give this form's own pass "
        "mark as `cut_score`, or an ability as `cut`."
    )
