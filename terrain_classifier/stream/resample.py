"""Puts raw samples on the model's even time grid."""

from functools import cache

import numpy as np

from ..imu import Array

# Half the anti-aliasing filter, in output samples; also the delay that it adds.
FILTER_REACH = 12


def raw_length(window: int, factor: int) -> int:
    """Raw samples that one window needs."""
    return window if factor == 1 else (window + 2 * FILTER_REACH) * factor


def fill_lost(samples: Array, steps: Array) -> Array:
    """Interpolates (n, 6) samples across the (n - 1,) intervals that are longer than one step."""
    known = np.concatenate([[0], np.cumsum(steps)])
    grid = np.arange(known[-1] + 1)
    return np.stack([np.interp(grid, known, channel) for channel in samples.T], axis=1)


def decimate(samples: Array, factor: int) -> Array:
    """(raw_length, 6) -> (window, 6), low-passed at the new Nyquist frequency."""
    if factor == 1:
        return samples
    taps = _low_pass(factor)
    samples = np.ascontiguousarray(samples)
    row, column = samples.strides
    shape = (len(samples) // factor - 2 * FILTER_REACH, len(taps), samples.shape[1])
    spans = np.ndarray(shape, float, samples, (factor - 1) * row, (factor * row, row, column))
    return taps @ spans


@cache
def _low_pass(factor: int) -> Array:
    offsets = np.arange(-FILTER_REACH * factor, FILTER_REACH * factor + 1)
    taps = np.sinc(offsets / factor) * np.kaiser(len(offsets), 5.0)
    return taps / taps.sum()
