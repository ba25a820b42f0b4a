"""What a plugin declares about itself. Listings, checks and cutoffs follow from these."""

from collections.abc import Mapping

import attrs


@attrs.frozen(kw_only=True)
class Traits:
    """What every plugin declares. Its docstring gives the formula, and its fields the options."""

    label: str
    """Its name in reports."""
    citation: str = ""
    """Its source, as in "Rasch (1960)". A semicolon separates several."""
    original: bool = False
    """Whether the method is unpublished. Its `citation` then names what it builds on."""
    example: Mapping[str, object] = attrs.field(factory=dict)
    """Values for its required options, for the conformance checks. Their items are item1, ..."""
    state_version: int = 1
    """Raise it when what the plugin stores in a baseline changes its meaning."""

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that these traits promise, beyond those of every plugin of the kind."""
        return ()


@attrs.frozen(kw_only=True)
class CalibratorTraits(Traits):
    """The traits of a calibrator."""

    rasch_only: bool = False
    """Whether it fits the Rasch model alone."""
    models: tuple[str, ...] = ()
    """The only models that it fits, by name. With none, it fits any."""
    robust: bool = False
    """Whether it sets persons aside. Where it sets nobody aside, the ordinary fit is used."""


@attrs.frozen(kw_only=True)
class GeneratorTraits(Traits):
    """The traits of a generator that also changes times or options. Others may use `Traits`."""

    follows: bool = False
    """Whether its persons follow outside patterns. Its method `invent` makes some up for a
    simulation, and `sit` finds them in `honest.patterns`."""

    @property
    def methods(self) -> tuple[str, ...]:
        return ("sit", "invent") if self.follows else ("sit",)


@attrs.frozen(kw_only=True)
class LayerTraits(Traits):
    """The traits of a model for a layer."""

    layer: str
    """The name of the layer that it models."""


@attrs.frozen(kw_only=True)
class FormatTraits(Traits):
    """The traits of a file format."""

    suffix: str | None = None
    """The ending of the files that it writes, if it writes any."""
    example_file: tuple[str, str | bytes] | None = None
    """The name and content of a small file that the conformance checks read."""

    @property
    def methods(self) -> tuple[str, ...]:
        return () if self.suffix is None else ("write",)


@attrs.frozen(kw_only=True)
class EstimatorTraits(Traits):
    """The traits of an ability estimator."""

    equation: bool
    """Whether the estimate solves an estimating equation, as Snijders's correction assumes."""


@attrs.frozen(kw_only=True)
class CutoffTraits(Traits):
    """The traits of a cutoff."""

    simulates: bool = False
    """Whether it scores simulated persons, whose abilities it must be able to estimate."""
    per_person: bool = False
    """Whether it simulates anew for each person's items and totals."""
    gives_p_values: bool = True
    """Otherwise its test returns `Outcome(flag=...)`."""
    widens: bool = False
    """Whether its p-values are raised where honest persons vary more than the model allows."""
    several_scales: bool = False
    """Whether it holds where each scale has an ability of its own."""
    example_statistic: object = None
    """A statistic for the conformance checks, if it tests none of the built-in ones."""


@attrs.frozen(kw_only=True)
class ExtensionTraits(Traits):
    """The traits of an extension."""

    order: int = 50
    """Extensions take their turns from the lowest number up."""
    tables: tuple[str, ...] = ()
    """The names of the tables that it adds to a run's results."""


@attrs.frozen(kw_only=True)
class ProfileTraits(Traits):
    """The traits of a kind of data."""

    tests: tuple[str, ...]
    """The default flag starts from the first of these statistics that suits the run."""
    right_answers: bool
    """Whether answers can be right, and so be guessed, copied or leaked."""
    statistics: tuple[str, ...] = ()
    """Those that join the recommended ones."""
    extensions: tuple[str, ...] = ()
    """Those that take part in every run."""
    respondents: str | None = None
    """The extension whose fitted state simulates honest persons, in place of the items' model."""
    person: str = "examinee"
    """What pages call a person."""
    ability: str = "ability"
    """What pages call θ."""
