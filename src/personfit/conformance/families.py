"""The checks for extensions and kinds of data."""

from personfit.conformance.samples import plain_exam, require
from personfit.core import Extension, Outline, Profile
from personfit.registry import Component, registry


def stays_out_unasked(extension: Extension) -> None:
    """Installing a package must not change anybody's results."""
    given = extension.traits.example
    require(given or not extension.applies(plain_exam()), "it takes part in every plain exam")


def brings_installed_plugins(extension: Extension) -> None:
    additions = extension.additions(plain_exam())
    for statistic in (*additions.tests, *additions.statistics, *additions.required):
        Component.from_value(statistic).create("statistics")
    for model in additions.layer_models:
        Component.from_value(model).create("layer_models")


def can_test_anybody(profile: Profile) -> None:
    for name in profile.traits.extensions:
        registry.create("extensions", name)
    statistic = registry.create("statistics", profile.traits.tests[-1])
    for several_scales in (False, True):
        names = profile.cutoffs(Outline(profile.traits, several_scales=several_scales))
        usable = [not registry.create("cutoffs", name).refusal(statistic) for name in names]
        require(any(usable), "none of its cutoffs can test the last of its `tests`")
