"""Puts raw samples on the model's even time grid. A `ratio` is raw samples per sample at the model's rate."""

import math
from functools import lru_cache

import numpy as np

from ..imu import Array

# Half the anti-aliasing filter, in output samples; also the delay that it adds.
FILTER_REACH = 12
KAISER_BETA = 5.0
# Ratios are whole multiples of 1 / PHASES, so the filter's weights repeat after this many outputs.
PHASES = 32
# Outputs per matrix product at a whole ratio. More would multiply mostly zeros.
WHOLE_BLOCK = 8


def raw_length(window: int, ratio: float) -> int:
    """Raw samples that one window needs."""
    return window if ratio == 1 else math.ceil((window + 2 * FILTER_REACH) * ratio)


def fill_lost(samples: Array, steps: Array) -> Array:
    """Interpolates (n, 6) samples across the (n - 1,) intervals that are longer than one step."""
    known = np.concatenate([[0], np.cumsum(steps)])
    grid = np.arange(known[-1] + 1)
    return np.stack([np.interp(grid, known, channel) for channel in samples.T], axis=1)


def decimate(samples: Array, ratio: float) -> Array:
    """(raw_length, 6) -> (window, 6), low-passed at the new Nyquist frequency."""
    if ratio == 1:
        return samples
    weights = _block_weights(ratio)
    (block, span), channels = weights.shape, samples.shape[1]
    count = int(len(samples) / ratio) - 2 * FILTER_REACH
    blocks, advance = -(-count // block), round(block * ratio)
    # Blocks are counted back from the newest sample. Padding reaches only outputs that are thrown away.
    spare = len(samples) - (blocks - 1) * advance - span
    samples = np.ascontiguousarray(samples[spare:] if spare >= 0 else np.pad(samples, ((-spare, 0), (0, 0))), float)
    row, column = samples.strides
    spans = np.ndarray((blocks, span, channels), float, samples, 0, (advance * row, row, column))
    return (weights @ spans).reshape(-1, channels)[-count:]


@lru_cache(maxsize=16)
def _block_weights(ratio: float) -> Array:
    """(outputs, raw samples): a Kaiser-windowed sinc around each output, the last ending on the last raw sample."""
    block = WHOLE_BLOCK if ratio % 1 == 0 else PHASES
    span = int((block - 1 + 2 * FILTER_REACH) * ratio) + 1
    centres = span - 1 - (FILTER_REACH + np.arange(block)[::-1, None]) * ratio
    offsets = (np.arange(span) - centres) / ratio
    nearness = 1 - (offsets / FILTER_REACH) ** 2
    weights = np.sinc(offsets) * np.i0(KAISER_BETA * np.sqrt(nearness.clip(0))) * (nearness >= 0)
    return weights / weights.sum(axis=1, keepdims=True)
