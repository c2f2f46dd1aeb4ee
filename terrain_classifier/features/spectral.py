"""The core features: RMS and Welch PSD, with how the channels move together and how they strike."""

from functools import cache

import numpy as np

from ..imu import CHANNELS, Array
from .block import FLOOR, Block, Signals, averager
from .fourier import short_time_spectra

STEP = 8
# The top two bins are left out: anti-aliasing filters differ there, and the surface does not.
BINS = 15
BAND_STARTS = np.array([0, 2, 4, 6, 8, 10, 12])
LAG = 2

# (bands, bins): a product with this sums each band.
_BANDS = np.add.reduceat(np.eye(BINS), BAND_STARTS)
# The same for each bin alone, each band, and the whole.
_SUMS = np.vstack([np.eye(BINS), _BANDS, np.ones(BINS)])
_UPPER = np.triu(np.ones((len(CHANNELS), len(CHANNELS)), dtype=bool))
# A Hermitian matrix as reals: real parts on and above the diagonal, imaginary parts below.
_REALS = (2 * np.arange(_UPPER.size) + ~_UPPER.ravel()).reshape(len(CHANNELS), 1, -1)
# (6, bands, 6): where they lie among the reals of all the bands' matrices.
_HERMITIAN = _REALS + 2 * _UPPER.size * np.arange(len(BAND_STARTS))[:, None]
_YAW = CHANNELS.index("gyro z")


def _parts(signals: Signals) -> dict[str, Array]:
    cross = _cross_spectra(signals.centred)
    powers = _SUMS @ (cross.diagonal(axis1=2, axis2=3).real + FLOOR)
    power, logs = powers[:, BINS:-1], np.log(powers).swapaxes(1, 2)
    log_psd, log_power, log_total = logs[..., :BINS], logs[..., BINS:-1], logs[..., -1:]
    by_band = (_BANDS @ cross.reshape(len(cross), BINS, -1).view(float)).view(complex)
    return {
        "rms": np.log(signals.rms),
        "psd": log_psd,
        "coherence": _log_coherence(by_band.reshape(*power.shape, -1), power),
        "share_of_channel": log_power - log_total,
        "against_other_channels": log_power - (averager(len(CHANNELS)) @ log_power)[:, None],
        "flatness": _flatness(signals.centred),
        **_impacts(signals.standard),
        "yaw_rate": np.log(np.abs(signals.means[:, _YAW]) + 0.01),
    }


def _cross_spectra(signals: Array) -> Array:
    """(n, 6, window) -> complex (n, bins, 6, 6)."""
    spectra = short_time_spectra(signals, STEP, BINS).transpose(0, 3, 1, 2).copy()
    return spectra @ spectra.conj().swapaxes(2, 3)


def _log_coherence(cross: Array, power: Array) -> Array:
    """The matrix logarithm of each band's coherence, which makes distances between them meaningful."""
    scale = power**-0.5
    values, vectors = np.linalg.eigh(cross * (scale[..., None] * scale[..., None, :]))
    logarithm = (vectors * np.log(values + 0.01)[..., None, :]) @ vectors.conj().swapaxes(2, 3)
    return logarithm.reshape(len(cross), -1).view(float).take(_HERMITIAN, axis=1)


def _flatness(signals: Array) -> Array:
    """Log of geometric over arithmetic mean power in four bands: tread tones against broad noise."""
    taper, bands = _flatness_weights(signals.shape[2])
    power = np.abs(np.fft.rfft(signals * taper)) ** 2 + FLOOR
    return np.log(power) @ bands - np.log(power @ bands)


def _impacts(standard: Array) -> dict[str, Array]:
    """Higher moments of the standardised signals and of their slopes: the shape of a jolt."""
    now = standard[..., LAG:-LAG]
    slope = now - standard[..., LAG - 1 : -LAG - 1]
    mean = averager(now.shape[2])
    slope *= ((slope * slope) @ mean + FLOOR)[..., None] ** -0.5
    both = np.concatenate([now, slope], axis=2).reshape(len(now), 2 * len(CHANNELS), -1)
    square = both * both
    shifted = np.concatenate([standard[..., : -2 * LAG], standard[..., 2 * LAG :]], axis=1)
    return {
        "kurtosis": np.log((square * square) @ mean + 1e-3),
        "mean_size": np.abs(both) @ mean,
        "coskew": np.arcsinh(square @ both.swapaxes(1, 2) / len(mean)),
        "lagged_coskew": np.arcsinh(square[:, ::2] @ shifted.swapaxes(1, 2) / len(mean)),
    }


@cache
def _flatness_weights(length: int) -> tuple[Array, Array]:
    frequency = np.fft.rfftfreq(length)[:, None]
    edges = np.array([0, 2, 4, 8, 14]) / 32
    bands = (frequency > edges[:-1]) & (frequency <= edges[1:])
    return np.hanning(length + 2)[1:-1], bands / bands.sum(axis=0)


SPECTRAL = Block(_parts)
# RMS, PSD and coherence come first. They are the robot's signature, by which the gate knows it.
SIGNATURE = SPECTRAL.columns["coherence"].stop
