"""The contracts by which a family of methods, or a kind of data, takes part in a run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, TypeVar

import attrs

from personfit.core.arrays import Bools, Floats, Ints
from personfit.core.block import Block
from personfit.core.context import ScoringContext
from personfit.core.data.packed import Layers
from personfit.core.data.responses import Responses
from personfit.core.hooks import Finding
from personfit.core.inputs import Data
from personfit.core.irt.behaviour import Behaviour
from personfit.core.irt.calibration import Calibration
from personfit.core.null import Null
from personfit.core.protocols import Cutoff, Test
from personfit.core.report import Case, Column, Section, View
from personfit.core.statistic import FitStatistic
from personfit.core.traits import ExtensionTraits, ProfileTraits

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

# On a fixed form, so many persons' omissions stand for all.
_TRIAL_FORMS = 40
# A fifth of the usual numbers still gives a share of 5% to within 1.4 points.
_FEWER_TRIALS = 5


class Outline(NamedTuple):
    """What is known of the data when a run is planned."""

    profile: ProfileTraits
    layers: tuple[str, ...] = ()
    several_scales: bool = False
    n_patterns: float = float("inf")
    """How many different patterns of answers there can be."""
    found: tuple[str, ...] = ()
    """The extensions whose `set_aside` has given details, or whose state the baseline holds."""


class Profile(Protocol):
    """A kind of data."""

    @property
    def traits(self) -> ProfileTraits: ...

    def recognises(self, answers: Sequence[Sequence[int]]) -> bool:
        """Whether items with these answers in use are of this kind."""

    def cutoffs(self, outline: Outline) -> Sequence[str]:
        """A statistic gets the first of these that can test it."""

    def find_scales(
        self, responses: Responses, items: Ints, signs: Ints
    ) -> tuple[Ints, Ints] | None:
        """For these items, of which some are reversed already: their scales and new signs."""


class Additions(NamedTuple):
    """The plugins that an extension brings, each as a name or as a table with its options."""

    tests: Sequence[Any] = ()
    """Statistics that join the default flag."""
    statistics: Sequence[Any] = ()
    """Statistics that join the recommended ones."""
    required: Sequence[Any] = ()
    """Statistics that get columns whichever others the user names."""
    layer_models: Sequence[Any] = ()
    """Each is fitted if a statistic reads its layer, or if that is among `reads`."""
    reads: Sequence[str] = ()
    provides: Sequence[str] = ()
    """The layers that `prepare` adds."""
    needs_model: bool = False


class SetAside(NamedTuple):
    """Persons who would bend the items and the norms. They are still tested."""

    rows: Bools
    """For everybody."""
    label: str
    """What their answers show, as in a person's `pattern`."""
    items: tuple[str, ...] = ()
    """Those on which they stand out."""
    details: Any = None
    """Statistics find these in `context.set_aside`, under the extension's name."""
    behaviours: tuple[Behaviour, ...] = ()
    """Ways of answering that they show, which join the run's own."""
    findings: tuple[Finding, ...] = ()


class Prepared(NamedTuple):
    """What an extension finds in one batch of persons, before they are tested."""

    layers: Layers
    """Each as (persons, items), or as one value for each person."""
    details: Any = None
    state: Any = None
    """What statistics find in the context for this batch, in place of the fitted state."""


@attrs.frozen(eq=False)
class PreparedTest:
    """A cutoff, ready to test some statistics."""

    statistics: Mapping[str, FitStatistic]
    cutoff: Cutoff
    test: Test
    null: Null
    design: Responses
    """The persons whose items simulated ones get."""
    block_for: Callable[[Block], Block]
    """The same persons at the abilities that the test needs."""
    keep: Callable[[str, str, Any, Callable[[], Any]], Any]
    """As `null.kept`, but for the one statistic whose label comes first."""

    def trial_persons(self, null: Null, count: int) -> Iterator[Block]:
        """Simulated persons to try the test on. They are fewer where each needs its own draws."""
        design = self.design
        if self.cutoff.traits.per_person:
            if not design.sparse:
                design = design.thinned(_TRIAL_FORMS)
            if (
                len(null.context.scales) > 1
                or design.counts.sum() < design.n_answering * design.n_items
            ):
                count //= _FEWER_TRIALS
        return null.persons_like(design, count)


class Verdicts(NamedTuple):
    """The decision on each person."""

    tested: Bools
    flag: Bools
    p_value: Floats
    q_value: Floats
    ability: Floats


class Run(Protocol):
    """One batch of persons on its way through the engine."""

    outline: Outline
    context: ScoringContext
    responses: Responses
    data: Data
    statistics: Mapping[str, FitStatistic]
    cutoffs: Mapping[str, Cutoff]
    """By the label of each statistic that gets p-values."""
    primary: Sequence[str]
    alpha: float
    min_items: int
    calibration: Calibration | None
    item_source: Literal["calibrated", "anchored", "known", "baseline"]
    prepared: dict[str, Any]
    """The `details` of each extension's `prepare`, by its name."""

    @property
    def norm_group(self) -> Responses:
        """The responses, in which those who are set aside are as if absent."""

    def sample(self) -> list[Block]:
        """The norm group or, past 16,384 persons, about half as many."""

    def map(self, work: Callable[[Block], T]) -> Iterator[T]:
        """`work` for every block, on threads or a cluster."""

    def each(self, work: Callable[[Block], Floats]) -> Floats:
        """The same, for one value for each person. It is blank for those with no answers."""


class Results(Protocol):
    """A run whose flags are decided."""

    @property
    def run(self) -> Run: ...

    @property
    def verdicts(self) -> Verdicts: ...

    @property
    def flagging(self) -> Mapping[str, Ints]:
        """For each primary test, the rows of those whom it flags. Several may flag one person."""

    @property
    def patterns(self) -> Mapping[str, int]:
        """How many of the flagged have each pattern."""

    @property
    def tables(self) -> Mapping[str, "pd.DataFrame"]:
        """Those of the extensions that have concluded, and `suspect_items`."""

    @property
    def added_columns(self) -> Mapping[str, Any]:
        """What the extensions that have concluded add to the table of persons."""

    @property
    def findings(self) -> Sequence[Finding]:
        """Those of the checks, and of the extensions that have concluded."""

    def column(self, name: str) -> Floats:
        """Everybody's `theta`, value of a statistic, or p-value."""

    def labels(self, rows: Sequence[int]) -> "pd.DataFrame":
        """By id, as text: the carried columns that a page may show of these persons."""


@attrs.frozen(eq=False, kw_only=True)
class Contribution:
    """What an extension adds to the results."""

    columns: Mapping[str, Any] = attrs.field(factory=dict)
    """For the table of persons, each with a value for everybody."""
    headings: Mapping[str, Column] = attrs.field(factory=dict)
    """Those of the columns that the report lists."""
    tables: Mapping[str, "pd.DataFrame"] = attrs.field(factory=dict)
    findings: Sequence[Finding] = ()
    summary: Mapping[str, str] = attrs.field(factory=dict)
    """Lines for the summary, by their headings."""
    notices: Sequence[Finding] = ()
    """For the top of the report."""
    first: tuple[str, Bools] | None = None
    """Who among the weak flags should be reviewed first: in words, and for each person."""
    methods: str | None = None
    """Its sentences for a paper. Without any, its lines of the summary stand in."""


class Extension:
    """A family's part in a run. Every step is optional, and they come in this order.

    The fields of an attrs subclass are its options. One that has the name of an option of the
    analysis gets that option's value.
    """

    traits: ClassVar[ExtensionTraits]

    def columns(self) -> Iterable[object]:
        """The names of the columns of the input that it reads. Other values are passed over."""
        return ()

    def applies(self, outline: Outline) -> bool:
        """Whether it takes part unasked. Let that depend on its own options or its own layer."""
        return False

    def additions(self, outline: Outline) -> Additions:
        return Additions()

    def set_aside(self, run: Run) -> SetAside | None:
        """It is asked once for every batch. If it names anybody, the fit starts again without them.

        Items are then calibrated anew, unless they are known or `robust` is off. The context has
        its state already if a baseline holds one.
        """
        return None

    def fit(self, run: Run) -> object:
        """Its fitted state, which a baseline stores. Annotate what it returns."""
        return None

    def prepare(self, run: Run) -> Prepared | None:
        """Unlike `fit`, this looks at every batch."""
        return None

    def adjust(self, run: Run, prepared: PreparedTest) -> PreparedTest:
        """A test that allows for something that the cutoff does not know."""
        return prepared

    def conclude(self, results: Results) -> Contribution:
        return Contribution()

    def sections(self, results: Results) -> Iterable[Section | View]:
        """Its part of the report."""
        return ()

    def briefly(self, persons: "pd.DataFrame") -> Sequence[str] | None:
        """A few words on each of these rows of the table of persons, for the report's look-up."""
        return None

    def answer_columns(self, run: Run, block: Block) -> Mapping[str, Any]:
        """Further columns for a case's table of answers, from that person's block."""
        return {}

    def explain(self, results: Results, case: Case) -> Iterable[object]:
        """Its part of every case. It follows the evidence of a flagging test that needs it."""
        return ()

    def compare(self, results: Results, first: int, second: int) -> View | None:
        """The persons in these two rows side by side, for a user who has named them."""
        return None
