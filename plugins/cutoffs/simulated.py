from collections.abc import Iterator, Mapping
from functools import partial
from hashlib import blake2b

import attrs
import numpy as np

from personfit.core import (
    Block,
    CutoffTraits,
    FitStatistic,
    Floats,
    Ints,
    Null,
    Outcome,
    PackedRows,
    Responses,
    Test,
    count_as_extreme,
    current_runner,
    misfit,
)
from personfit.plugins.cutoffs._cells import SharedNulls, cells_of, many_forms, with_answers
from personfit.plugins.cutoffs._given_score import draw_patterns, table_cells

# (draws so far, how many as extreme end the test there): large p-values need no precision.
_EARLY_STOPS = ((200, 40), (1000, 120))
_BATCH_CELLS, _ENOUGH_FOR_A_BLOCK = 2_000_000, 500
_CACHE_BYTES = 2**28


@attrs.frozen
class SimulatedCutoff:
    """p = (1 + number as extreme) / (1 + draws), among patterns with the person's items and total.

    It works for any statistic, and is exact under the Rasch model. With sections, each one's total
    is held. Persons with the same items and totals share their draws, and drawing stops early once
    p is clearly above 0.1. Layers that have a model, such as times, are drawn too. Others, such as
    the order of the items, are held as they are.
    """

    traits = CutoffTraits(
        label="Simulation given the score",
        citation="Molenaar and Hoijtink (1990); Besag and Clifford (1991)",
        original=True,
        simulates=True,
        per_person=True,
        widens=True,
        several_scales=True,
    )

    draws: int = attrs.field(default=4999, validator=attrs.validators.ge(19))
    pooling: bool = True

    def refusal(self, statistic: FitStatistic) -> str | None:
        return None

    def prepare(
        self, statistics: Mapping[str, FitStatistic], null: Null, responses: Responses
    ) -> Test:
        # A typical form may have fewer items in a section than a person got right there.
        pooling = self.pooling and len(null.context.scales) == 1
        pooling = pooling and null.kept("pooling", bool, partial(many_forms, responses))
        return _Simulation(statistics, null, self.draws, pooling)


class _Simulation:
    def __init__(
        self, statistics: Mapping[str, FitStatistic], null: Null, draws: int, pooling: bool
    ) -> None:
        self._statistics, self._null, self._pooling = statistics, null, pooling
        self._stages = [*(stop for stop in _EARLY_STOPS if stop[0] < draws), (draws, 0)]
        self._cache: dict[tuple[int, bytes], Floats] = {}
        self._room = _CACHE_BYTES

    def __call__(self, block: Block) -> dict[str, Outcome]:
        observed = np.array([misfit(statistic, block) for statistic in self._statistics.values()])
        testable = ~np.isnan(observed) & ~block.extreme
        cells = cells_of(block, self._statistics.values(), self._null, self._pooling)
        reached, drawn = np.zeros((2, *observed.shape), int)
        going = testable.copy()
        for stage, (_, enough) in enumerate(self._stages):
            needed = [cell for cell, rows in enumerate(cells.members) if going[:, rows].any()]
            for at, nulls in self._nulls(cells, needed, stage):
                rows = cells.members[at]
                for index in np.flatnonzero(going[:, rows].any(axis=1)):
                    persons = rows[going[index, rows]]
                    count, defined = count_as_extreme(nulls[index], observed[index, persons])
                    reached[index, persons] += count
                    drawn[index, persons] += defined
            going &= reached < enough
        p_values = np.where(testable, (1 + reached) / (1 + drawn), np.nan)
        draws = self._stages[-1][0]
        return {
            name: Outcome(p, draws=draws)
            for name, p in zip(self._statistics, p_values, strict=True)
        }

    def _nulls(
        self, cells: SharedNulls, needed: list[int], stage: int
    ) -> Iterator[tuple[int, Floats]]:
        """Each needed cell, and its sorted (statistics, draws) for this stage."""
        known = {at: self._cache.get((stage, cells.keys[at])) for at in needed}
        yield from ((at, nulls) for at, nulls in known.items() if nulls is not None)
        new = np.array([at for at, nulls in known.items() if nulls is None], int)
        draws = self._stages[stage][0] - (self._stages[stage - 1][0] if stage else 0)
        width = cells.like.codes.shape[1]
        size = max(1, _BATCH_CELLS // (draws * width + table_cells(self._null, width)))
        size = 1 if self._null.layers else size  # Each cell's layers come from its own stream.
        everyone_alike = cells.like.shared and {*cells.like.layers} <= {*self._null.layers}
        batches = [new[first : first + size] for first in range(0, len(new), size)]

        def simulate(batch: Ints) -> Floats:
            return self._simulate(cells.like.take(batch), cells.scores[batch], stage, draws)

        for batch, drawn in zip(batches, current_runner().here(simulate, batches), strict=True):
            for at, nulls in zip(batch.tolist(), drawn, strict=True):
                if (everyone_alike or len(cells.members[at]) > 1) and self._room > 0:
                    self._cache[stage, cells.keys[at]] = nulls.copy()
                    self._room -= nulls.nbytes
                yield at, nulls

    def _simulate(self, like: PackedRows, scores: Ints, stage: int, draws: int) -> Floats:
        forms = np.broadcast_to(like.columns, like.codes.shape)
        rngs = [self._stream(*cell, stage) for cell in zip(forms, scores.tolist(), strict=True)]
        codes = draw_patterns(self._null, forms, scores, draws, rngs)
        # Many draws on one form are scored faster by themselves, as their rows share the items.
        step = 1 if draws >= _ENOUGH_FOR_A_BLOCK else len(like)
        blocks = (
            self._null.score(part)
            for at in range(0, len(like), step)
            for part in with_answers(like.take(slice(at, at + step)), codes[at : at + step]).split()
        )
        blocks = (self._null.with_drawn_layers(rngs[0], block) for block in blocks)
        values = [[misfit(each, block) for each in self._statistics.values()] for block in blocks]
        by_cell = np.concatenate(values, axis=1).reshape(-1, len(like), draws).swapaxes(0, 1)
        return np.sort(by_cell, axis=2)

    def _stream(self, form: Ints, scores: list[int], stage: int) -> np.random.Generator:
        """Keyed by the items, so that blocks, workers and column order change nothing."""
        ranks = self._null.bank.canonical_rank[form].astype("<i4").tobytes()
        digest = int.from_bytes(blake2b(ranks, digest_size=8).digest())
        return np.random.default_rng([self._null.seed, digest, *scores, stage])
