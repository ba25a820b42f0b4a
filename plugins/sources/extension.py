from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from personfit.core import (
    MISSING,
    Additions,
    Block,
    Column,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    Fix,
    Floats,
    Outline,
    PatternTable,
    Prepared,
    Results,
    Run,
    Section,
    SetAside,
    SettingsError,
    Table,
    listing,
)
from personfit.plugins._layers import OPTION
from personfit.plugins.sources.followers import followers_in
from personfit.plugins.sources.matching import Matching
from personfit.plugins.sources.patterns import Outcomes, Sources
from personfit.plugins.sources.source_match import LIKE_A_SOURCE, Comparison, SourceMatch, match

# With fewer mistakes than this, whoever copies all of a source just looks able.
_FEWEST_MISTAKES = 3
_EXAMPLE = {f"item{number}": int(number % 3 > 0) for number in range(1, 16)}
_COLUMNS = {
    "source": Column("Source"),
    "answered": Column("Items", "The modelled items that it answers."),
    "wrong": Column("Wrong", "Its answers that earn less than full marks."),
    "flagged": Column("Flagged", "Those flagged for the match whose closest source it is."),
}


@attrs.frozen(eq=False)
class AnswerSources(Extension):
    """With `answer_sources`, the match with them joins the default flag.

    Their followers are kept out of the calibration. A baseline keeps the sources for its batches.
    """

    # After the options' model, and before the searches that would take followers for a leak.
    traits = ExtensionTraits(
        label="Answer sources", order=26, tables=("sources",), example={"answer_sources": _EXAMPLE}
    )
    answer_sources: PatternTable | None = None

    def applies(self, outline: Outline) -> bool:
        return self.answer_sources is not None

    def additions(self, outline: Outline) -> Additions:
        if not outline.profile.right_answers:
            raise SettingsError(
                f"`answer_sources` is for exams, and this is a {outline.profile.label}. Leave it "
                f"out, or use {Fix(kind='exam')}.",
                Fix(answer_sources=None),
            )
        return Additions(
            tests=["source_match"], layer_models=["distractors"], reads=[OPTION], needs_model=True
        )

    def set_aside(self, run: Run) -> SetAside | None:
        if not run.context.in_sample:
            return None
        followers = followers_in(run.sample(), Outcomes.of(self._sources(run), run.context))
        if followers is None:
            return None
        return SetAside(run.each(followers.among) == 1, LIKE_A_SOURCE)

    def fit(self, run: Run) -> Sources | None:
        return self._sources(run) if run.context.in_sample else None

    def prepare(self, run: Run) -> Prepared:
        sources = self._sources(run)
        matching = Matching.under_the_model(Outcomes.of(sources, run.context), run.context)
        return Prepared({}, state=Comparison(sources, matching))

    def conclude(self, results: Results) -> Contribution:
        run = results.run
        sources, matching = run.context.extensions["answer_sources"]
        closest = np.nan_to_num(run.each(_closest), nan=MISSING).astype(int)
        table = pd.DataFrame(
            {
                "answered": (sources.scores != MISSING).sum(axis=1),
                "wrong": sources.wrong(run.context.bank).sum(axis=1),
            },
            pd.Index(sources.names, name="source"),
        )
        compared = "scores" if matching.outcomes.options is None else "options"
        line = f"{listing(sources.names, 4)}, compared on {compared}"
        if tests := [k for k in run.primary if isinstance(run.statistics[k], SourceMatch)]:
            p_value = results.column(f"p_{tests[0]}")
            closest[np.isnan(p_value)] = MISSING
            flagged = closest[results.flagging[tests[0]]]
            table["flagged"] = np.bincount(flagged, minlength=len(table))
            line += (
                f". {len(flagged):,} {'is' if len(flagged) == 1 else 'are'} flagged for the match"
            )
        return Contribution(
            columns={
                "closest_source": pd.Categorical.from_codes(closest, table.index.rename(None))
            },
            tables={"sources": table},
            findings=list(_cautions(run, table, compared)),
            summary={"Sources": line},
            methods=f"The {compared} were compared with outside patterns of answers "
            f"({len(table):,} in all), by a likelihood-ratio test that allows for ability.",
        )

    def sections(self, results: Results) -> Iterator[Section]:
        intro = (
            "Each examinee's answers were compared with these outside patterns. Runs of one "
            "chatbot are much alike, so the closest of them need not be the one that was used."
        )
        yield Section("Answer sources", [intro, Table(results.tables["sources"], columns=_COLUMNS)])

    def _sources(self, run: Run) -> Sources:
        """Those given, or else the baseline's."""
        if self.answer_sources is not None and self.answer_sources.patterns is not None:
            return Sources.of(self.answer_sources.patterns, run.context)
        if isinstance(stored := run.context.extensions.get("answer_sources"), Sources):
            return stored
        raise SettingsError(
            "The match with a source needs `answer_sources`: a file or table of outside answers."
        )


def _closest(block: Block) -> Floats:
    found = match(block)
    return np.where(np.isnan(found.p_value), np.nan, found.closest)


def _cautions(run: Run, table: pd.DataFrame, compared: str) -> Iterator[Finding]:
    if flawless := list(table.index[table["wrong"] < _FEWEST_MISTAKES]):
        yield Finding(
            "warning",
            f"The source {listing(flawless)} makes fewer than {_FEWEST_MISTAKES} mistakes, so "
            "whoever copies it on the whole exam looks like an able examinee, and is not found.",
        )
    if compared == "scores":
        mend = "Give the sources as options too."
        if OPTION not in run.outline.layers:
            mend = "If the exam has options, give those with a `key`."
        yield Finding(
            "note",
            f"The sources are compared on scores, but shared wrong options show far more. {mend}",
        )
