"""The core features: RMS and Welch PSD, with how the channels move together and how they strike."""

from functools import cache

import numpy as np

from ..imu import CHANNELS, Array
from .block import FLOOR, Block, Signals, averager
from .fourier import short_time_spectra
from .matrix_log import ridged_log

STEP = 8
# The top two bins are left out: anti-aliasing filters differ there, and the surface does not.
BINS = 15
BAND_STARTS = np.array([0, 2, 4, 6, 8, 10, 12])
LAG = 2

# (bands, bins): a product with this sums each band.
_BANDS = np.add.reduceat(np.eye(BINS), BAND_STARTS)
# From bins to each bin alone, each band, and the whole.
_SUMS = np.vstack([np.eye(BINS), _BANDS, np.ones(BINS)]).T.copy()
# Takes the mean over channels from each channel.
_LESS_MEAN = np.eye(len(CHANNELS)) - 1 / len(CHANNELS)

# Places in one window's flattened arrays. `take` with these is several times cheaper than slices and broadcasts.
# By bin or band, row and column: those of the real and the imaginary part of a cross spectrum.
_REALS = np.arange(BINS * len(CHANNELS) ** 2 * 2).reshape(BINS, len(CHANNELS), len(CHANNELS), 2)
_BAND_REALS = _REALS[: len(BAND_STARTS)]
# (6, bins): each channel's power.
_POWERS = _REALS[..., 0].diagonal(axis1=1, axis2=2).T.copy()
# (6, bands, 6): a Hermitian matrix as reals, with real parts on and above the diagonal, and imaginary parts below.
_HERMITIAN = (_BAND_REALS[..., 0] + np.tri(len(CHANNELS), k=-1, dtype=int)).swapaxes(0, 1).copy()
# For each of the bands' reals: among the sums, the power of its row's channel, and that of its column's.
_band, _row, _column, _ = np.indices(_BAND_REALS.shape)
_ROW_POWERS, _COLUMN_POWERS = (channel * _SUMS.shape[1] + BINS + _band for channel in (_row, _column))
_YAW = CHANNELS.index("gyro z")


def _parts(signals: Signals) -> dict[str, Array]:
    count = len(signals.windows)
    cross = _cross_spectra(signals.centred).reshape(count, BINS, -1).view(float)
    powers = (cross.reshape(count, -1).take(_POWERS, axis=1) + FLOOR) @ _SUMS
    logs = np.log(powers)
    log_power = logs[..., BINS:-1]
    return {
        "rms": signals.log_rms,
        "psd": logs[..., :BINS],
        "coherence": _log_coherence(_BANDS @ cross, powers),
        "share_of_channel": log_power - logs[..., -1:],
        "against_other_channels": _LESS_MEAN @ log_power,
        "flatness": _flatness(signals.centred),
        **_impacts(signals.standard),
        "yaw_rate": np.log(np.abs(signals.means[:, _YAW]) + 0.01),
    }


def _cross_spectra(signals: Array) -> Array:
    """(n, 6, window) -> complex (n, bins, 6, 6)."""
    spectra = short_time_spectra(signals, STEP, BINS).transpose(0, 3, 1, 2).copy()
    return spectra @ spectra.conj().swapaxes(2, 3)


def _log_coherence(by_band: Array, powers: Array) -> Array:
    """The matrix logarithm of each band's coherence, which makes distances between them meaningful."""
    roots = np.sqrt(powers).reshape(len(powers), -1)
    scale = roots.take(_ROW_POWERS, axis=1) * roots.take(_COLUMN_POWERS, axis=1)
    coherence = (by_band.reshape(scale.shape) / scale).view(complex).reshape(-1, len(CHANNELS), len(CHANNELS))
    return ridged_log(coherence).reshape(len(powers), -1).view(float).take(_HERMITIAN, axis=1)


def _flatness(signals: Array) -> Array:
    """Log of geometric over arithmetic mean power in four bands: tread tones against broad noise."""
    taper, bands = _flatness_weights(signals.shape[2])
    power = np.square(np.abs(np.fft.rfft(signals.reshape(-1, len(taper)) * taper))) + FLOOR
    return (np.log(power).dot(bands) - np.log(power.dot(bands))).reshape(*signals.shape[:2], -1)


def _impacts(standard: Array) -> dict[str, Array]:
    """Higher moments of the standardised signals and of their slopes: the shape of a jolt."""
    now = standard[..., LAG:-LAG]
    slope = now - standard[..., LAG - 1 : -LAG - 1]
    mean = averager(now.shape[2])
    slope /= np.sqrt(np.square(slope).dot(mean) + FLOOR)[..., None]
    both = np.concatenate([now, slope], axis=2).reshape(len(now), 2 * len(CHANNELS), -1)
    square = np.square(both)
    shifted = np.concatenate([standard[..., : -2 * LAG], standard[..., 2 * LAG :]], axis=1)
    coskew = np.concatenate([square @ both.swapaxes(1, 2), square[:, ::2] @ shifted.swapaxes(1, 2)], axis=1) / len(mean)
    return {
        "kurtosis": np.log(np.square(square).dot(mean) + 1e-3),
        "mean_size": np.abs(both).dot(mean),
        # The inverse hyperbolic sine, at a third of the cost of `arcsinh`.
        "coskew": np.log(coskew + np.sqrt(np.square(coskew) + 1)),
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
