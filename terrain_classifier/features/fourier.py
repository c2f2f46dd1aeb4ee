"""The short-time Fourier transform behind Welch's power spectral density."""

from functools import cache

import numpy as np

from ..imu import Array

SEGMENT = 32


def short_time_spectra(signals: Array, step: int, bins: int = SEGMENT // 2 + 1) -> Array:
    """(..., length) -> complex (..., segments, bins), scaled so that the sum of |.|² is Welch's PSD."""
    segments = signals.take(_segment_indices(signals.shape[-1], step), axis=-1)
    spectra = segments.reshape(len(signals), -1, SEGMENT) @ _basis(segments.shape[-2], bins)
    return spectra.view(complex).reshape(*segments.shape[:-1], -1)


def welch(signals: Array, step: int = SEGMENT // 2) -> Array:
    """(..., length) -> (..., 17): one-sided density per cycle per sample, from Hann segments."""
    return (np.abs(short_time_spectra(signals, step)) ** 2).sum(axis=-2)


@cache
def _segment_indices(length: int, step: int) -> Array:
    return np.arange(0, length - SEGMENT + 1, step)[:, None] + np.arange(SEGMENT)


@cache
def _basis(segments: int, bins: int) -> Array:
    """Removing the mean, tapering and transforming, as one real matrix: cheaper than an FFT this short."""
    taper = np.hanning(SEGMENT + 1)[:-1]
    basis = np.fft.rfft((np.eye(SEGMENT) - 1 / SEGMENT) * taper) / np.sqrt(segments * taper @ taper)
    basis[:, 1:-1] *= np.sqrt(2)
    return np.ascontiguousarray(basis[:, :bins]).view(float)
