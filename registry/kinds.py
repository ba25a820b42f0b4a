"""The kinds of plugin, and what each must provide."""

from typing import NamedTuple


class Kind(NamedTuple):
    """The entry-point group of a kind is `personfit.` and its key in `KINDS`."""

    noun: str
    traits: str | None
    """The class of its `traits`. None for a module of hooks."""
    methods: tuple[str, ...] = ()


KINDS = {
    "statistics": Kind("statistic", "StatisticTraits", ("compute",)),
    "models": Kind("model", "ModelTraits", ("curves",)),
    "calibrators": Kind("calibrator", "CalibratorTraits", ("calibrate",)),
    "abilities": Kind("ability estimator", "EstimatorTraits", ("estimate",)),
    "generators": Kind("generator", "Traits", ("abilities", "respond")),
    "cutoffs": Kind("cutoff", "CutoffTraits", ("refusal", "prepare")),
    "formats": Kind("format", "FormatTraits", ("read",)),
    "checks": Kind("check", None),
    "sections": Kind("report section", None),
}
