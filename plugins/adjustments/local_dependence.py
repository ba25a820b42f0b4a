from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from personfit.core import (
    Block,
    Contribution,
    Extension,
    ExtensionTraits,
    Finding,
    Floats,
    Ints,
    Outcome,
    PreparedTest,
    Request,
    Results,
    Run,
    Test,
    curves_for,
    listing,
)
from personfit.plugins.adjustments._factors import WithFactors, shared_factors
from personfit.plugins.calibrators._membership import Membership
from personfit.plugins.calibrators.mixture import Mixture

_REFERENCE_PERSONS, _ROWS_FOR_CLASSES = 20_000, 4000
# A tail with fewer simulated persons in it is too noisy to count.
_LAST_COUNTED = 20


@attrs.frozen
class LocalDependenceAdjustment(Extension):
    """Allows for passages, sections and further dimensions.

    These tie honest answers together, and widen the residuals on both sides, whereas aberrance
    widens one. Each p-value is referred to those of persons who vary as much, and never lowered.
    """

    traits = ExtensionTraits(label="Local dependence", order=40)

    def fit(self, run: Run) -> Floats | None:
        """(items, factors) of loadings."""
        widens = any(cutoff.traits.widens for cutoff in run.cutoffs.values())
        if not (widens and run.context.in_sample):
            return None
        return shared_factors(run.norm_group, run.context, partial(_membership, run))

    def carried_over(
        self, earlier: Floats, fresh: Floats | None, places: Ints, n_items: int
    ) -> Floats:
        """A batch may be too small to show its baseline's factors. The wider null holds."""
        loadings = np.zeros((n_items, earlier.shape[1]))
        loadings[places] = earlier
        return fresh if fresh is not None and (fresh**2).sum() > (earlier**2).sum() else loadings

    def adjust(self, run: Run, prepared: PreparedTest) -> PreparedTest:
        loadings = run.context.extensions.get("local_dependence")
        if loadings is None or not prepared.cutoff.traits.widens:
            return prepared
        respondents = WithFactors(run.context.model, loadings)
        null = attrs.evolve(prepared.null, respondents=respondents, seed=prepared.null.seed + 1)

        def simulate() -> list[Floats]:
            parts = [
                np.array([each.p_value for each in prepared.test(block).values()])[
                    :, ~block.extreme
                ]
                for block in prepared.trial_persons(null, _REFERENCE_PERSONS)
            ]
            return [np.sort(p_value[~np.isnan(p_value)]) for p_value in np.hstack(parts)]

        references = null.kept("local dependence", list[Floats], simulate)
        return attrs.evolve(prepared, test=partial(_widened, prepared.test, references), null=null)

    def conclude(self, results: Results) -> Contribution:
        context = results.run.context
        if (loadings := context.extensions.get("local_dependence")) is None:
            return Contribution()
        items = [context.names[item] for item in np.sort(np.argsort(-loadings[:, 0])[:4])]
        factors = "1 such factor" if loadings.shape[1] == 1 else f"{loadings.shape[1]} such factors"
        note = Finding(
            "note",
            "The null was widened, so fewer are flagged: some answers go together more than "
            "ability explains, as with passages, sections or another dimension. It allows for "
            f"{factors}, "
            f"most of all among {listing(items)}.",
        )
        return Contribution(findings=[note])


def _membership(run: Run) -> Membership | None:
    """Who follows the model. After an ordinary fit, classes are sought with the items held."""
    fit = run.calibration
    assert fit is not None
    if fit.set_aside is None:
        few = run.norm_group.thinned(_ROWS_FOR_CLASSES)
        held = Request(
            few,
            fit.bank,
            None,
            fit.latents,
            hold_items=True,
            rough=True,
            behaviours=run.context.behaviours,
        )
        fit = Mixture().calibrate(held)
    items = curves_for(fit.bank, fit.latents[0], run.norm_group.usual_length)
    return Membership.of(items, fit.classes) if fit.classes else None


def _widened(test: Test, references: Sequence[Floats], block: Block) -> dict[str, Outcome]:
    return {
        label: outcome._replace(p_value=_referred(np.asarray(outcome.p_value), reference))
        for (label, outcome), reference in zip(test(block).items(), references, strict=True)
    }


def _referred(p_value: Floats, reference: Floats) -> Floats:
    from scipy.special import ndtr, ndtri

    if len(reference) <= _LAST_COUNTED:
        return p_value
    referred = np.searchsorted(reference, p_value * (1 + 1e-7), "right") / len(reference)
    # Past the last few simulated persons, the normal deviate shrinks as it does there.
    last = reference[_LAST_COUNTED - 1]
    share = np.searchsorted(reference, last, "right") / len(reference)
    with np.errstate(all="ignore"):
        far = ndtr(ndtri(p_value) * ndtri(share) / ndtri(last)) if last < 0.1 else p_value
    widened: Floats = np.maximum(p_value, np.where(p_value < last, far, referred))
    return widened
