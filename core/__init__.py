"""Everything that a plugin needs: protocols, traits, blocks and row-wise arithmetic."""

from personfit.core.arrays import (
    Bools,
    Codes,
    Floats,
    Ints,
    centred,
    dot,
    logistic_pair,
    pick,
    ratio,
    standardised,
    total,
)
from personfit.core.bank import Family, ItemBank, Latent
from personfit.core.block import Block, intermediate
from personfit.core.calibration import Calibration, Request
from personfit.core.errors import (
    CalibrationError,
    DataError,
    PersonFitError,
    PluginError,
    SettingsError,
)
from personfit.core.evidence import Evidence
from personfit.core.findings import Finding
from personfit.core.hooks import hookimpl
from personfit.core.null import Null
from personfit.core.parameters import DIFFICULTY, GUESSING, SLOPE, STEPS, Item, Parameter, steps_of
from personfit.core.priors import Beta, LogNormal, Normal
from personfit.core.protocols import (
    AberranceGenerator,
    AbilityEstimator,
    Calibrator,
    Cutoff,
    FitStatistic,
    Format,
    IRTModel,
    Outcome,
    Test,
    WeightedSum,
    evaluate,
)
from personfit.core.responses import Responses
from personfit.core.sections import Plot, Section
from personfit.core.sheets import Chunk, Sheet
from personfit.core.solver import Abilities, Objective, solve
from personfit.core.traits import (
    CalibratorTraits,
    CutoffTraits,
    EstimatorTraits,
    FormatTraits,
    ModelTraits,
    StatisticTraits,
    Traits,
)

__all__ = [
    "DIFFICULTY",
    "GUESSING",
    "SLOPE",
    "STEPS",
    "AberranceGenerator",
    "Abilities",
    "AbilityEstimator",
    "Beta",
    "Block",
    "Bools",
    "Calibration",
    "CalibrationError",
    "Calibrator",
    "CalibratorTraits",
    "Chunk",
    "Codes",
    "Cutoff",
    "CutoffTraits",
    "DataError",
    "EstimatorTraits",
    "Evidence",
    "Family",
    "Finding",
    "FitStatistic",
    "Floats",
    "Format",
    "FormatTraits",
    "IRTModel",
    "Ints",
    "Item",
    "ItemBank",
    "Latent",
    "LogNormal",
    "ModelTraits",
    "Normal",
    "Null",
    "Objective",
    "Outcome",
    "Parameter",
    "PersonFitError",
    "Plot",
    "PluginError",
    "Request",
    "Responses",
    "Section",
    "SettingsError",
    "Sheet",
    "StatisticTraits",
    "Test",
    "Traits",
    "WeightedSum",
    "centred",
    "dot",
    "evaluate",
    "hookimpl",
    "intermediate",
    "logistic_pair",
    "pick",
    "ratio",
    "solve",
    "standardised",
    "steps_of",
    "total",
]
