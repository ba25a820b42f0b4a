"""The unknowns of a marginal likelihood: the items and the abilities, on quadrature nodes."""

from collections.abc import Callable

import attrs
import numpy as np

from personfit.core import Bools, Family, Floats, ItemBank, Latent, Priors, Request
from personfit.plugins.calibrators._coordinates import Coordinates

_LEAST_SD = 0.05
_MOST_NODES, _FEWEST_KNOTS, _KNOT_LOGITS = 601, 41, 0.7


@attrs.frozen(eq=False)
class Population:
    """Persons who share item parameters, in groups with their own ability distributions."""

    bank: ItemBank
    latents: tuple[Latent, ...]
    priors: Priors
    hold_items: bool = False
    n_nodes: int | None = None
    anchors: frozenset[str] = frozenset()

    @classmethod
    def of(cls, request: Request, n_nodes: int | None = None) -> "Population":
        start = request.start, request.latents, request.priors
        return cls(*start, request.hold_items, n_nodes, request.anchors)

    def nodes(self, answered: int, reach: float = 5.5, coarseness: float = 1.1) -> Floats:
        """Nodes about as far apart as the narrowest posterior, after `answered` items, is wide."""
        low = min(latent.mean - reach * latent.sd for latent in self.latents)
        high = max(latent.mean + reach * latent.sd for latent in self.latents)
        information = np.sort(self.bank.information(np.linspace(low, high, 61)), axis=0)
        precision = information[-answered:].sum(axis=0).max()
        precision += min(latent.sd for latent in self.latents) ** -2
        # One steep item needs close nodes too.
        precision = max(precision, 2.5 * information.max())
        count = np.ceil((high - low) * np.sqrt(precision) / coarseness) + 1
        return np.linspace(low, high, self.n_nodes or int(np.clip(count, 21, _MOST_NODES)))

    def knots(self, nodes: Floats) -> tuple[Floats, Floats | None]:
        """Fewer abilities, if that pays, and the (nodes, knots) spline from them to the nodes.

        A long test needs close nodes, but its log-likelihood is as smooth as each item's.
        """
        steepest = 2 * np.sqrt(self.bank.information(nodes[:: len(nodes) // 40 + 1]).max())
        count = max(int((nodes[-1] - nodes[0]) * steepest / _KNOT_LOGITS), _FEWEST_KNOTS)
        if self.n_nodes or 1.5 * count > len(nodes):
            return nodes, None
        knots = np.linspace(nodes[0], nodes[-1], count)
        return knots, _lagrange(np.linspace(0, count - 1, len(nodes)), count)

    def is_covered_by(self, nodes: Floats, answered: int, coarseness: float) -> bool:
        needed = self.nodes(answered, reach=5.1, coarseness=1.11 * coarseness)
        fine = nodes[1] - nodes[0] <= needed[1] - needed[0] or len(nodes) == (
            self.n_nodes or _MOST_NODES
        )
        return bool(fine and nodes[0] <= needed[0] and nodes[-1] >= needed[-1])


def _lagrange(places: Floats, count: int) -> Floats:
    """Polynomials through the nearest eight knots. Importing SciPy's splines takes a second."""
    near = np.clip(places.astype(int) - 3, 0, count - 8)[:, None] + np.arange(8)
    gaps = np.arange(8)[:, None] - np.arange(8)
    factors = np.where(gaps, (places[:, None] - near)[:, None] / np.where(gaps, gaps, 1), 1)
    weights = np.zeros((len(places), count))
    np.put_along_axis(weights, near, factors.prod(axis=2), axis=1)
    return weights


def _members(family: Family, chosen: Bools) -> Family:
    values = {column: own[chosen] for column, own in family.values.items()}
    return attrs.evolve(family, items=family.items[chosen], values=values)


def _with_members(family: Family, chosen: Bools, members: Family) -> Family:
    values = {column: family.values[column].astype(float) for column in members.values}
    for column, own in values.items():
        own[chosen] = members.values[column]
    return attrs.evolve(family, values=values)


class ParameterLayout:
    """A population's free parameters as one vector."""

    def __init__(self, population: Population, nodes: Floats, many_persons: bool) -> None:
        self.population, (self.nodes, self.spline) = population, population.knots(nodes)
        held = np.isin(population.bank.names, list(population.anchors)) | population.hold_items
        self._moving = [~held[family.items] for family in population.bank.families]
        pairs = zip(population.bank.families, self._moving, strict=True)
        families = [_members(family, moving) for family, moving in pairs if moving.any()]
        self._families = [
            Coordinates(family, population.priors, many_persons) for family in families
        ]
        self._held = np.flatnonzero(held)
        self._known = population.bank.subset(self._held)
        self._free = np.ones((len(population.latents), 2), bool)
        if not held.any():
            # The first group fixes the origin, and the unit unless a fixed slope does.
            self._free[0] = False, not all(family.columns_of("slope") for family in families)
        self._latent_start = np.array(
            [
                (latent.mean, 0.5 * np.log(max(latent.sd**2 - _LEAST_SD**2, 1e-12)))
                for latent in population.latents
            ]
        )
        self._cuts = np.cumsum([np.prod(family.shape) for family in self._families], dtype=int)

    def start(self) -> Floats:
        items = [family.start().ravel() for family in self._families]
        return np.concatenate([*items, self._latent_start[self._free]])

    def population_at(self, point: Floats) -> Population:
        items, free = self._split(point)
        bank = self.population.bank
        if items:
            fitted = map(Coordinates.family_at, self._families, items)
            families = (
                _with_members(family, moving, next(fitted)) if moving.any() else family
                for family, moving in zip(bank.families, self._moving, strict=True)
            )
            bank = ItemBank(bank.names, tuple(families))
        values = self._latent_start.copy()
        values[self._free] = free
        latents = tuple(
            Latent(float(mean), float(np.hypot(np.exp(spread), _LEAST_SD))) if any(moves) else held
            for (mean, spread), moves, held in zip(
                values, self._free, self.population.latents, strict=True
            )
        )
        return attrs.evolve(self.population, bank=bank, latents=latents)

    def log_prior(self, point: Floats) -> float:
        return sum(map(Coordinates.log_prior, self._families, self._split(point)[0]))

    def slope(
        self, point: Floats, now: Population, counts: Floats, mass: Floats
    ) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The gradient, and a function that applies an approximate inverse information.

        `counts` is (categories, items, nodes) and `mass` is (groups, nodes). With abilities known
        the information is one small block for each item. Their being unknown takes away a term
        of low rank, which Woodbury's identity inverts in time linear in the items.
        """
        parts = [
            family.derivatives(
                at, self.nodes, counts[: family.family.n_categories, family.family.items]
            )
            for family, at in zip(self._families, self._split(point)[0], strict=True)
        ]
        gradient, blocks, cross, precision = self._latent_terms(now, mass)
        precision += sum(part.ability for part in parts)
        if len(self._held):
            answers = counts[:, self._held].sum(axis=0).clip(0)
            precision += (self._known.information(self.nodes) * answers).sum(axis=0)
        inverses = [np.linalg.inv(part.information) for part in parts] + [np.linalg.inv(blocks)]
        crosses = [part.cross for part in parts] + [cross]
        shared = np.concatenate([c.reshape(-1, len(self.nodes)) for c in crosses])
        scale = 1 / np.sqrt(precision * 1.001 + 1e-9)
        shared *= scale
        solved = scale * np.concatenate(
            [(i @ c).reshape(-1, len(self.nodes)) for i, c in zip(inverses, crosses, strict=True)]
        )
        inner = np.linalg.inv(np.eye(len(self.nodes)) - shared.T @ solved)

        def newton(vector: Floats) -> Floats:
            items, free = self._split(vector)
            pieces = zip(inverses, [*items, free[None]], strict=True)
            known = np.concatenate([(i @ piece[..., None]).ravel() for i, piece in pieces])
            step: Floats = known + solved @ (inner @ (solved.T @ vector))
            return step

        return np.concatenate([*(part.gradient.ravel() for part in parts), gradient]), newton

    def correction(self, point: Floats, counts: Floats) -> Floats:
        items, free = self._split(point)
        bends = [
            each.correction(
                at, self.nodes, counts[: each.family.n_categories, each.family.items]
            ).ravel()
            for each, at in zip(self._families, items, strict=True)
        ]
        return np.concatenate([*bends, np.zeros(len(free))])

    def _latent_terms(self, now: Population, mass: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """As `Derivatives`, for the free means and spreads taken as one more item."""
        sd = np.array([[latent.sd] for latent in now.latents])
        z = (self.nodes - np.array([[latent.mean] for latent in now.latents])) / sd
        weights = np.exp([latent.log_weights(self.nodes) for latent in now.latents])
        excess = mass - mass.sum(axis=1, keepdims=True) * weights
        rates = np.stack([np.broadcast_to(1 / sd, z.shape), z * (1 - (_LEAST_SD / sd) ** 2)], 1)
        gradient = np.einsum("gpn,gn->gp", rates, z * excess)
        mass = mass.clip(0)  # Between knots, a spline's share can be negative.
        information = np.einsum("gpn,gqn,gn,gh->gphq", rates, rates, mass, np.eye(len(mass)))
        free = self._free.ravel()
        information = information.reshape(len(free), -1) + np.diag(
            (np.abs(gradient) * [0, 1]).ravel() + 1e-6
        )
        cross = -rates * (mass / sd)[:, None]
        return (
            gradient[self._free],
            information[np.ix_(free, free)][None],
            cross[self._free][None],
            (mass / sd**2).sum(axis=0),
        )

    def _split(self, point: Floats) -> tuple[list[Floats], Floats]:
        *items, free = np.split(point, self._cuts)
        shaped = [at.reshape(f.shape) for f, at in zip(self._families, items, strict=True)]
        return shaped, free
