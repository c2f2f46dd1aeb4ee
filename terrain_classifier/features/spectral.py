"""The default features: RMS and Welch PSD, with how the channels move together and how they strike."""

from functools import cache

import numpy as np

from ..imu import Array
from .fourier import short_time_spectra

STEP = 8
# The top two bins are left out: anti-aliasing filters differ there, and the surface does not.
BINS = 15
BAND_STARTS = np.array([0, 2, 4, 6, 8, 10, 12])
LAG = 2
FLOOR = 1e-10

_BANDS = len(BAND_STARTS)
_UPPER = np.triu(np.ones((6, 6), dtype=bool))
# A Hermitian matrix as 36 reals: real parts on and above the diagonal, imaginary parts below.
_HERMITIAN = 2 * np.arange(36) + ~_UPPER.ravel()

# RMS, PSD and coherence come first. They are the robot's signature, by which the gate knows it.
SIGNATURE = 6 + 6 * BINS + 36 * _BANDS


def spectral_features(windows: Array) -> Array:
    """(n, window, 6) -> float32 (n, features). Each part is (n, 6, k): k values for each channel."""
    length = windows.shape[1]
    means = _averager(length) @ windows
    signals = np.ascontiguousarray((windows - means[:, None]).transpose(0, 2, 1))
    variance = (signals * signals) @ _averager(length) + FLOOR

    spectra = short_time_spectra(signals, STEP)[..., :BINS].transpose(0, 3, 1, 2).copy()
    cross = spectra @ spectra.conj().swapaxes(2, 3) / spectra.shape[3]
    psd = cross.diagonal(axis1=2, axis2=3).real + FLOOR
    power = np.add.reduceat(psd, BAND_STARTS, axis=1)
    log_power = np.log(power).swapaxes(1, 2)

    parts = [
        0.5 * np.log(variance),
        np.log(psd).swapaxes(1, 2),
        _log_coherence(np.add.reduceat(cross, BAND_STARTS, axis=1), power),
        log_power - np.log(power.sum(axis=1))[..., None],
        log_power - (_averager(6) @ log_power)[:, None],
        _flatness(signals),
        *_impacts(signals / np.sqrt(variance)[..., None]),
        np.log(np.abs(means[:, 2]) + 0.01),
    ]
    return np.concatenate([part.reshape(len(windows), -1) for part in parts], axis=1).astype(np.float32)


def spectral_channels() -> Array:
    """The channel that each feature describes."""
    per_channel = [1, BINS, 6 * _BANDS, _BANDS, _BANDS, 4, 2, 2, 24, 12]
    return np.concatenate([*(np.repeat(np.arange(6), count) for count in per_channel), [2]])


def handed_features() -> Array:
    """A mask of the features that change sign when left and right are swapped."""
    window = np.random.default_rng(0).standard_normal((128, 6))
    plain, mirrored = spectral_features(np.array([window, window * [-1, 1, -1, 1, -1, 1]]))
    return plain * mirrored < 0


def quarter_turn() -> tuple[Array, Array]:
    """`index, sign`: `signature[index] * sign` is the signature of samples turned by +90° about z."""
    source, flip = np.array([1, 0, 2, 4, 3, 5]), np.array([-1, 1, 1, -1, 1, 1])
    psd = 6 + source[:, None] * BINS + np.arange(BINS)
    row, column = np.broadcast_arrays(source[:, None], source)
    # An entry that crosses the diagonal is read from its mirror image; imaginary parts change sign.
    crossed = (row <= column) != _UPPER
    row, column = np.where(crossed, column, row), np.where(crossed, row, column)
    signs = np.outer(flip, flip) * np.where(crossed & ~_UPPER, -1, 1)
    coherence = 6 + psd.size + (row[:, None] * _BANDS + np.arange(_BANDS)[:, None]) * 6 + column[:, None]
    index = np.concatenate([source, psd.ravel(), coherence.ravel()])
    return index, np.concatenate([np.ones(6 + psd.size), np.repeat(signs, _BANDS, axis=0).ravel()])


def _log_coherence(cross: Array, power: Array) -> Array:
    """The matrix logarithm of each band's coherence, which makes distances between them meaningful."""
    scale = power**-0.5
    values, vectors = np.linalg.eigh(cross * (scale[..., None] * scale[..., None, :]))
    logarithm = (vectors * np.log(values + 0.01)[..., None, :]) @ vectors.conj().swapaxes(2, 3)
    reals = logarithm.reshape(-1, _BANDS, 36).view(float).take(_HERMITIAN, axis=2)
    return reals.reshape(-1, _BANDS, 6, 6).swapaxes(1, 2)


def _flatness(signals: Array) -> Array:
    """Log of geometric over arithmetic mean power in four bands: tread tones against broad noise."""
    taper, bands = _flatness_weights(signals.shape[2])
    power = np.abs(np.fft.rfft(signals * taper)) ** 2 + FLOOR
    return np.log(power) @ bands - np.log(power @ bands)


def _impacts(standard: Array) -> list[Array]:
    """Higher moments of the standardised signals and of their slopes: the shape of a jolt."""
    now = standard[..., LAG:-LAG]
    slope = now - standard[..., LAG - 1 : -LAG - 1]
    mean = _averager(now.shape[2])
    slope /= np.sqrt((slope * slope) @ mean + FLOOR)[..., None]
    both = np.concatenate([now, slope], axis=2).reshape(len(now), 12, -1)
    square = both * both
    shifted = np.concatenate([standard[..., : -2 * LAG], standard[..., 2 * LAG :]], axis=1)
    kurtosis = np.log((square * square) @ mean + 1e-3)
    coskew = np.arcsinh((square * mean) @ both.swapaxes(1, 2))
    lagged_coskew = np.arcsinh((square[:, ::2] * mean) @ shifted.swapaxes(1, 2))
    return [kurtosis, np.abs(both) @ mean, coskew, lagged_coskew]


@cache
def _averager(length: int) -> Array:
    # A product with this costs a fifth of `mean` on arrays this small.
    return np.full(length, 1 / length)


@cache
def _flatness_weights(length: int) -> tuple[Array, Array]:
    frequency = np.fft.rfftfreq(length)[:, None]
    edges = np.array([0, 2, 4, 8, 14]) / 32
    bands = (frequency > edges[:-1]) & (frequency <= edges[1:])
    return np.hanning(length + 2)[1:-1], bands / bands.sum(axis=0)
