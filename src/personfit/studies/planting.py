"""Plants a generator's aberrance in real persons' answers."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from personfit.analysis.data import AnalysisData
from personfit.core import (
    MISSING,
    POSITION,
    AberranceGenerator,
    AnswerPatterns,
    Bools,
    Codes,
    Finding,
    Floats,
    ItemBank,
    ResponseArrays,
    SettingsError,
)
from personfit.options.source import Source
from personfit.registry import Component
from personfit.simulation import plant


@attrs.frozen(eq=False)
class ObservedData:
    """Real answers to the modelled items, and what their analysis found."""

    bank: ItemBank
    codes: Codes
    """As given: a reverse-worded item's codes rise with its answers, as in a simulation."""
    answers: Floats
    """(items, codes): the answer behind each code."""
    layers: Mapping[str, Floats]
    theta: Floats
    scales: Any
    patterns: AnswerPatterns | None
    """The study's `answer_sources`, for the same items."""

    @classmethod
    def of(cls, found: AnalysisData) -> Self:
        responses, bank = found.data.recoded.responses, found.context.bank
        codes, answers = responses.dense(), np.full((len(bank), bank.width), np.nan)
        for item, own in enumerate(found.data.recoded.stored_answers):
            answers[item, : len(own)] = sorted(own)
            if own[0] > own[-1]:
                np.subtract(len(own) - 1, codes[:, item], codes[:, item], where=codes[:, item] >= 0)
        layers = {name: np.full(codes.shape, np.nan) for name in responses.layers}
        for chunk in responses.chunks if layers else ():
            cells = chunk.cells()
            for name, values in cells.layers.items():
                layers[name][chunk.start + cells.rows, cells.columns] = values
        theta = found.results.column("theta")
        modelled = {sign + name for name in bank.names for sign in ("", "-")}
        scales = {k: [item for item in v if item in modelled] for k, v in found.scales.items()}
        order = np.arange(len(bank))
        if POSITION in layers:  # Generators take the columns for the order of the test.
            order = np.argsort(np.nanmean(layers[POSITION], axis=0), kind="stable")
        layers = {name: values[:, order] for name, values in layers.items()}
        bank, patterns = bank.subset(order), None
        if (given := found.settings.answer_sources) is not None:
            patterns = found.data.patterns(given).on(bank.names)
        return cls(bank, codes[:, order], answers[order], layers, theta, scales, patterns)

    @property
    def findings(self) -> list[Finding]:
        places = self.layers.get(POSITION)
        if places is None or not (places < np.fmax.accumulate(places, axis=1)).any():
            return []
        message = (
            "Persons met the items in different orders, but generators such as 'speeded' act on "
            "the average order. Statistics that use order will look weaker on them than they are."
        )
        return [Finding("warning", message)]

    def planted(
        self, generator: AberranceGenerator, share: float, rng: np.random.Generator
    ) -> tuple[Source, Bools]:
        """The answers and layers to analyse, and who is aberrant. Unanswered items stay so."""
        rows, blank = self._suited(generator, share, rng), self.codes == MISSING
        copies = {name: values.copy() for name, values in self.layers.items()}
        sitting = ResponseArrays(self.codes.copy(), copies, self._followed)
        drawn = self.bank.draw(rng, self.theta[rows])  # Generators take no blanks.
        sitting.codes[rows] = np.where(blank[rows], drawn, self.codes[rows])
        plant(sitting, rng, generator, rows, self.bank)

        def laid_out(values: Floats) -> pd.DataFrame:
            return pd.DataFrame(np.where(blank, np.nan, values), columns=list(self.bank.names))

        layers = {name: laid_out(values) for name, values in sitting.layers.items()}
        source = Source(
            path=laid_out(self.answers[np.arange(len(self.bank)), sitting.codes]),
            item_columns=self.bank.names,
            positions=layers.pop(POSITION, None),
            layers=layers or None,
        )
        return source, rows

    @property
    def _followed(self) -> AnswerPatterns | None:
        """The patterns, coded as `codes` is."""
        if self.patterns is None:
            return None
        return self.patterns._replace(codes=self.patterns.places_among(self.answers))

    def require_effect(self, generator: Component) -> None:
        """Otherwise persons whose answers are untouched would be labelled aberrant."""
        rng = np.random.default_rng(0)
        honest = self.bank.draw(rng, rng.choice(self.theta[np.isfinite(self.theta)], 200))
        if np.array_equal(generator.plugin.respond(rng, honest.copy(), self.bank), honest):
            location = self.bank.location
            raise SettingsError(
                f"The generator {generator.label!r} changes no answer to these items, whose "
                f"difficulties run from {location.min():.2f} to {location.max():.2f}. "
                f"`personfit plugins {generator.name}` shows the options that choose its items."
            )

    def _suited(
        self, generator: AberranceGenerator, share: float, rng: np.random.Generator
    ) -> Bools:
        """At random among those in the generator's range of ability, and then the nearest to it."""
        rows = rng.permutation(np.flatnonzero(np.isfinite(self.theta)))
        theta = self.theta[rows]
        wanted = generator.abilities(rng, theta.copy())
        distance = np.abs(theta - theta.clip(wanted.min(), wanted.max()))
        chosen = rows[np.argsort(distance, kind="stable")[: round(share * len(rows))]]
        return np.isin(np.arange(len(self.theta)), chosen)
