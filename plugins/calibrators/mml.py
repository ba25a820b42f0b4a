import attrs

from personfit.core import Calibration, CalibratorTraits, Request
from personfit.plugins.calibrators._marginal import fit
from personfit.plugins.calibrators._population import Population


@attrs.frozen
class Mml:
    """Marginal maximum likelihood, or the posterior mode under priors, for any model.

    Each group's abilities are normal, with their own mean and variance.
    """

    traits = CalibratorTraits(
        label="Marginal maximum likelihood", citation="Bock and Aitkin (1981)"
    )

    def calibrate(self, request: Request) -> Calibration:
        population = Population(request.start, request.latents, request.priors, request.hold_items)
        return fit(request.responses, [population], rough=request.rough).calibration
