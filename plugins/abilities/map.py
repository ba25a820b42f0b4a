import attrs

from personfit.core import Abilities, EstimatorTraits, ItemBank, Latent, Objective, Sheet, solve


@attrs.frozen
class Map:
    """The highest mode of the posterior, with the population's normal distribution as prior."""

    traits = EstimatorTraits(label="Maximum a posteriori", equation=True)

    def estimate(self, sheet: Sheet, bank: ItemBank, latent: Latent) -> Abilities:
        return solve(sheet, bank, Objective(prior=latent))
