"""Windows in, named blocks of features out. The same code serves training and the robot."""

from collections.abc import Iterable

import numpy as np

from .block import Block, Signals
from .paper import PAPER
from .spectral import SPECTRAL
from .temporal import COUPLING, FILTERS, MAGNITUDES, QUANTILES, STRIDED_FILTERS

# Model files use these names, so a name's definition never changes.
BLOCKS: dict[str, Block] = {
    "spectral": SPECTRAL,
    "coupling": COUPLING,
    "filters": FILTERS,
    "strided_filters": STRIDED_FILTERS,
    "quantiles": QUANTILES,
    "magnitudes": MAGNITUDES,
    "paper": PAPER,
}
# The gate and the sensor check read this block, whatever the members read.
CORE = "spectral"
SHORTEST_WINDOW, LONGEST_WINDOW = 64, 1024

Features = dict[str, np.ndarray]


def describe(windows: np.ndarray, blocks: Iterable[str]) -> Features:
    """(n, window, 6) -> float32 (n, width) for each of the blocks, and for the core block."""
    signals = Signals(windows)
    return {name: BLOCKS[name](signals) for name in dict.fromkeys([CORE, *blocks])}
