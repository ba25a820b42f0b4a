"""Everything that a plugin needs: contracts, traits, blocks and row-wise arithmetic."""

from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from personfit.core.advice import Fix
from personfit.core.arrays import (
    MISSING,
    ROUNDING,
    TINY,
    Bools,
    Codes,
    Floats,
    Ints,
    categories_at,
    centred,
    dot,
    in_each_row,
    logistic_pair,
    pick,
    ratio,
    rows_of,
    safe_log,
    standardised,
    total,
    total_log,
)
from personfit.core.block import Block, intermediate
from personfit.core.cache import cached
from personfit.core.context import ScoringContext
from personfit.core.data.arrays import ResponseArrays
from personfit.core.data.indicators import Indicators, marked
from personfit.core.data.packed import GROUP, POSITION, Chunk, PackedRows, by_width, cell_order
from personfit.core.data.patterns import AnswerPatterns
from personfit.core.data.responses import Responses
from personfit.core.data.runner import Runner, current_runner
from personfit.core.data.sampling import hashed, row_keys
from personfit.core.data.spool import Spool
from personfit.core.empirical_null import FEWEST_FOR_A_NULL, EmpiricalNull, from_student, upper_tail
from personfit.core.errors import (
    CalibrationError,
    DataError,
    PersonFitError,
    PluginError,
    SettingsError,
    listing,
    suggestion,
)
from personfit.core.extension import (
    Additions,
    Contribution,
    Extension,
    Outline,
    Prepared,
    PreparedTest,
    Profile,
    Results,
    Run,
    SetAside,
    Verdicts,
)
from personfit.core.hooks import Evidence, Finding, hookimpl
from personfit.core.inference import BenjaminiHochberg, q_values, wilson
from personfit.core.inputs import (
    Data,
    Groups,
    InputFile,
    Items,
    ItemValues,
    Marks,
    PatternTable,
    ScoredAnswers,
)
from personfit.core.irt.alternatives import (
    Alternatives,
    BayesFactor,
    Likelihoods,
    SectionLikelihoods,
    curves_for,
    follows_the_form,
    wide_log_prior,
)
from personfit.core.irt.bank import Answer, Family, ItemBank, Latent
from personfit.core.irt.behaviour import (
    AberrantClass,
    Behaviour,
    BehaviourTraits,
    ItemCurves,
    Variant,
)
from personfit.core.irt.calibration import Calibration, Priors, Request
from personfit.core.irt.model import IRTModel, ModelTraits
from personfit.core.irt.parameters import (
    DIFFICULTY,
    GUESSING,
    INTERCEPT,
    SLOPE,
    STEPS,
    Item,
    Parameter,
    categories_of,
    steps_of,
)
from personfit.core.irt.priors import Beta, LogNormal, Normal, Prior
from personfit.core.irt.quadrature import exponentiate, posterior_mean
from personfit.core.irt.response_model import ResponseModel, Scales, true_correlation
from personfit.core.irt.solver import (
    Abilities,
    AbilityEstimator,
    Objective,
    log_likelihood,
    once_per_score,
    search_grid,
    solve,
)
from personfit.core.irt.styles import at_least, in_style
from personfit.core.null import Null, SimulationDesign
from personfit.core.pairs import Examinees, PairTest, PairTraits, across
from personfit.core.progress import track
from personfit.core.protocols import (
    AberranceGenerator,
    Calibrator,
    Cutoff,
    Format,
    LayerModel,
    Outcome,
    Test,
    Writer,
)
from personfit.core.reference import ReferenceDistribution, Tail, count_as_extreme
from personfit.core.report import (
    SURPRISING_Z,
    Case,
    Chart,
    Column,
    Link,
    Links,
    Plot,
    Rate,
    Rates,
    Section,
    Shape,
    Table,
    View,
    case_anchor,
    shown_p,
)
from personfit.core.statistic import (
    NEEDS,
    STANDS_OUT,
    FitStatistic,
    StatisticTraits,
    details_of,
    evaluate,
    in_full,
    misfit,
    pattern_of,
    patterns_of,
    refusal_of,
    seen_by,
)
from personfit.core.traits import (
    CalibratorTraits,
    CutoffTraits,
    EstimatorTraits,
    ExtensionTraits,
    FormatTraits,
    GeneratorTraits,
    LayerTraits,
    ProfileTraits,
    Traits,
)

if not TYPE_CHECKING:  # Otherwise a misspelt name would pass the type checker.

    def __getattr__(name):
        """A type that a family of plugins publishes for others, in the group `personfit.types`."""
        published = entry_points(group="personfit.types", name=name) if name[0].isupper() else ()
        for point in published:
            return point.load()
        raise AttributeError(f"module 'personfit.core' has no attribute {name!r}")
