import attrs
import numpy as np

from personfit.core import GeneratorTraits, ItemBank, ResponseArrays
from personfit.plugins._layers import OPTION
from personfit.plugins.generators._shared import WithLayers, proportion


@attrs.frozen
class Copying(WithLayers):
    """Rings of `size` persons in row order, who copy a `share` of the first one's answers.

    All count as aberrant, since similarity cannot tell who copied. A last person joins the last
    ring.
    """

    traits = GeneratorTraits(label="Answer copying")

    share: float = proportion(0.6)
    size: int = attrs.field(default=2, validator=attrs.validators.ge(2))

    def sit(
        self, rng: np.random.Generator, honest: ResponseArrays, bank: ItemBank
    ) -> ResponseArrays:
        count, width = honest.codes.shape
        first = np.minimum(np.arange(count), max(count - 2, 0)) // self.size * self.size
        ranks = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)
        copied = ranks < round(self.share * width)
        source = honest.take(first)
        options = {}
        if OPTION in honest.layers:
            options[OPTION] = np.where(copied, source.layers[OPTION], honest.layers[OPTION])
        return honest.changed(np.where(copied, source.codes, honest.codes), **options)
