"""Checks that a plugin keeps its contract. Its traits select the checks."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs

from personfit.conformance import families, forensics, hooks, invariants, models, others, statistics
from personfit.conformance.samples import Skip
from personfit.core import GeneratorTraits, PluginError, Traits
from personfit.registry import KINDS, registry
from personfit.registry.structure import structure

_CHECKS: dict[str, Sequence[Callable[[Any], None]]] = {
    "statistics": statistics.CHECKS,
    "models": models.CHECKS,
    "calibrators": (others.recovers_the_items,),
    "abilities": (others.abilities_follow_scores,),
    "generators": (others.valid_answers, others.valid_abilities),
    "behaviours": (others.valid_probabilities,),
    "layer_models": (forensics.draws_what_it_fitted,),
    "pairs": (forensics.screens_for_copying, forensics.tests_pairs_either_way),
    "cutoffs": (others.finds_misfit,),
    "extensions": (families.stays_out_unasked, families.brings_installed_plugins),
    "profiles": (families.can_test_anybody,),
    "formats": (hooks.reads_its_example, hooks.reads_what_it_writes),
    "checks": (hooks.lets_clean_data_through, hooks.copes_with_blank_rows_and_constant_items),
    "sections": (hooks.adds_sections,),
}


class Passed(list[str]):
    """The names of the checks that ran and passed."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped: dict[str, str] = {}
        """Those that could not run, each with the reason."""

    def __repr__(self) -> str:
        skipped = (f"; skipped {title}: {reason}" for title, reason in self.skipped.items())
        return f"{len(self)} passed{''.join(skipped)}"


def check_plugin(plugin: object, kind: str | None = None) -> Passed:
    """Check that a plugin keeps its contract. Its traits select the checks.

    Parameters
    ----------
    plugin : str, class or object
        The plugin, or its name.
    kind : str, optional
        Such as "statistics". It is needed where a name or the traits do not tell.

    Returns
    -------
    list of str
        The checks that passed, so it is empty if none could run. Its `skipped` gives the reasons.

    Raises
    ------
    PluginError
        It lists every failure.

    Examples
    --------
    >>> import personfit as pf
    >>> assert pf.check_plugin("2pl", "models")
    """
    name = plugin if isinstance(plugin, str) else getattr(plugin, "__name__", type(plugin).__name__)
    if isinstance(plugin, str):
        entry = registry.find(kind, plugin) if kind else registry.find_anywhere(plugin)[0]
        kind, plugin = entry.kind, registry.load(entry)
    kind = kind or _kind_of(plugin, name)
    if inspect.isclass(plugin) and KINDS[kind].traits:
        example = getattr(getattr(plugin, "traits", None), "example", {})
        owner = f"{name} (see `example` in its traits)"
        plugin = structure(example, plugin, owner) if attrs.has(plugin) else plugin()
    passed, failures = Passed(), []
    checks = {check.__name__: partial(check, plugin) for check in _CHECKS[kind]}
    if kind in invariants.KINDS:
        checks |= {check.__name__: partial(check, kind, plugin) for check in invariants.CHECKS}
    for check_name, check in checks.items():
        title = check_name.replace("_", " ")
        try:
            check()
            passed.append(title)
        except Skip as reason:
            passed.skipped[title] = str(reason)
        except Exception as error:
            cause = "" if isinstance(error, PluginError) else f"{type(error).__name__}: "
            failures.append(f"{title} ({cause}{' '.join(str(error).split())})")
    if failures:
        raise PluginError(f"{name} fails on: {'; '.join(failures)}.")
    return passed


def _kind_of(plugin: object, name: str) -> str:
    own = type(getattr(plugin, "traits", None))
    for kind, contract in KINDS.items():
        if (Traits if own is GeneratorTraits else own) is contract.traits:
            return kind
    raise PluginError(f"{name} needs the attribute `traits`, such as StatisticTraits(...).")
