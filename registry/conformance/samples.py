"""The small seeded tests that the checks run on."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import attrs
import numpy as np

from personfit.core import (
    Block,
    Codes,
    Family,
    FitStatistic,
    Floats,
    IRTModel,
    ItemBank,
    Latent,
    Objective,
    PluginError,
    Responses,
    Sheet,
    evaluate,
    solve,
)
from personfit.core.block import Setting
from personfit.core.parameters import plausible_values
from personfit.core.responses import add_terms
from personfit.core.sheets import BLOCK_CELLS
from personfit.registry import registry

N_ITEMS = 21


def require(holds: Any, complaint: str) -> None:
    if not np.all(holds):
        raise PluginError(complaint)


def require_same(left: Floats, right: Floats, complaint: str) -> None:
    require(np.isclose(left, right, rtol=1e-6, atol=1e-6, equal_nan=True), complaint)


def sample_bank(model: str | IRTModel) -> ItemBank:
    plugin: IRTModel = registry.create("models", model) if isinstance(model, str) else model
    rng, width = np.random.default_rng(0), 4 if plugin.traits.polytomous else 2
    location = rng.permutation(np.linspace(-2, 2, N_ITEMS))
    values = plausible_values(plugin.traits.parameters, width, location, rng)
    names = tuple(f"item{number}" for number in range(1, N_ITEMS + 1))
    return ItemBank(names, (Family("model", plugin, width, np.arange(N_ITEMS), values),))


def sample_codes(bank: ItemBank, missing: float = 0.0, persons: int = 120) -> Codes:
    rng = np.random.default_rng(1)
    codes = bank.draw(rng, rng.normal(0, 1, persons))
    codes[rng.random(codes.shape) < missing] = -1
    return codes


def map_block(sheet: Sheet, setting: Setting) -> Block:
    return Block(sheet, solve(sheet, setting.bank, Objective(Latent())).theta, setting)


def sheets_of(codes: Codes, bank: ItemBank, block_cells: int = BLOCK_CELLS) -> Iterator[Sheet]:
    (chunk,) = Responses.from_codes(codes, bank.names, block_cells).chunks
    return iter(chunk.sheets)


def setting_for(
    statistic: FitStatistic, codes: Codes, bank: ItemBank, block_cells: int = BLOCK_CELLS
) -> Setting:
    counts = np.stack([(codes == code).sum(axis=0) for code in range(bank.width)], axis=1)
    thirds = np.argsort(np.argsort(bank.location)) * 3 // len(bank)
    setting = Setting(bank, counts, len(codes), thirds)
    summaries = statistic.traits.summaries
    blocks = (map_block(sheet, setting) for sheet in sheets_of(codes, bank, block_cells))
    sums = reduce(add_terms, ([summary(block) for summary in summaries] for block in blocks))
    return attrs.evolve(setting, summaries=dict(zip(summaries, sums, strict=True)))


def values_of(
    statistic: FitStatistic, codes: Codes, setting: Setting, block_cells: int = BLOCK_CELLS
) -> Floats:
    values = np.full(len(codes), np.nan)
    for sheet in sheets_of(codes, setting.bank, block_cells):
        values[sheet.rows] = evaluate(statistic, map_block(sheet, setting))
    return values
