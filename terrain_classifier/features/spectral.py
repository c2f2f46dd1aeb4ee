"""The core features: RMS, Welch PSD, coherence between the channels, and higher moments."""

from functools import cache

import numpy as np

from ..imu import CHANNELS
from ..numerics import averager
from .block import FLOOR, RIDGE, Block, Signals

SEGMENT = 32


def short_time_spectra(signals: np.ndarray, step: int, bins: int = SEGMENT // 2 + 1) -> np.ndarray:
    """(..., length) -> complex (..., segments, bins), scaled so that the sum of |.|² is Welch's PSD."""
    segments = signals.take(_segment_indices(signals.shape[-1], step), axis=-1)
    spectra = segments.reshape(len(signals), -1, SEGMENT) @ _basis(segments.shape[-2], bins)
    return spectra.view(complex).reshape(*segments.shape[:-1], -1)


def welch(signals: np.ndarray, step: int = SEGMENT // 2) -> np.ndarray:
    """(..., length) -> (..., 17): one-sided density per cycle per sample, from Hann segments."""
    return (np.abs(short_time_spectra(signals, step)) ** 2).sum(axis=-2)


@cache
def _segment_indices(length: int, step: int) -> np.ndarray:
    return np.arange(0, length - SEGMENT + 1, step)[:, None] + np.arange(SEGMENT)


@cache
def _basis(segments: int, bins: int) -> np.ndarray:
    """Removing the mean, tapering and transforming, as one real matrix: cheaper than an FFT this short."""
    taper = np.hanning(SEGMENT + 1)[:-1]
    basis = np.fft.rfft((np.eye(SEGMENT) - 1 / SEGMENT) * taper) / np.sqrt(segments * taper @ taper)
    basis[:, 1:-1] *= np.sqrt(2)
    return np.ascontiguousarray(basis[:, :bins]).view(float)


_IDENTITY = np.eye(len(CHANNELS), dtype=complex)
# The eigenvalues of a matrix of correlations add up to its size.
LARGEST_EIGENVALUE = len(CHANNELS)
# A constant and a multiple of each 1 / (x + shift) give log(x + RIDGE) to 2e-7, from 0 to LARGEST_EIGENVALUE.
# The shifts are those of the least squared error.
SHIFTS = np.array([0.011797, 0.021981, 0.05394, 0.14964, 0.44035, 1.3776, 5.0259, 33.448])


def ridged_log(matrices: np.ndarray) -> np.ndarray:
    """log(A + RIDGE) of each of complex (n, 6, 6), whose eigenvalues lie from 0 to LARGEST_EIGENVALUE."""
    count, size, _ = matrices.shape
    # The powers from 0 to 8 are stacked as rows, so that one product doubles their number.
    powers = np.empty((count, (len(SHIFTS) + 1) * size, size), dtype=complex)
    powers[:, :size], powers[:, size : 2 * size] = _IDENTITY, matrices
    for end in (2 * size, 3 * size, 5 * size):
        np.matmul(powers[:, size:end], powers[:, end - size : end], out=powers[:, end : 2 * end - size])
    sums = _polynomials() @ powers.reshape(count, len(SHIFTS) + 1, -1).view(float)
    sums = sums.view(complex).reshape(count, 2, size, size)
    return np.linalg.solve(sums[:, 1], sums[:, 0])


@cache
def _polynomials() -> np.ndarray:
    """(2, 9): the coefficients of the numerator and of the denominator, from the constant up."""
    x = np.geomspace(RIDGE, LARGEST_EIGENVALUE + RIDGE, 200) - RIDGE
    fractions = np.column_stack([np.ones(len(x)), 1 / (x[:, None] + SHIFTS)])
    constant, *multiples = np.linalg.lstsq(fractions, np.log(x + RIDGE), rcond=None)[0]
    denominator = np.poly(-SHIFTS)[::-1]
    numerator = constant * denominator
    for place, multiple in enumerate(multiples):
        numerator[:-1] += multiple * np.poly(-np.delete(SHIFTS, place))[::-1]
    return np.array([numerator, denominator])


STEP = 8
# The top two bins are left out: anti-aliasing filters differ there, and the surface does not.
BINS = 15
LAG = 2

# (bands, bins): a product with this sums each band. Bands are two bins wide, and the last takes the odd one too.
_BANDS = np.add.reduceat(np.eye(BINS), np.arange(BINS - 1)[::2])
# From bins to each bin alone, each band, and the whole.
_SUMS = np.vstack([np.eye(BINS), _BANDS, np.ones(BINS)]).T.copy()
# Takes the mean over channels from each channel.
_LESS_MEAN = np.eye(len(CHANNELS)) - 1 / len(CHANNELS)
_YAW = CHANNELS.index("gyro z")

# Places in one window's flattened arrays. `take` with these is several times cheaper than slices and broadcasts.
# They follow the bands' cross spectra as reals: by band, row, column, and real or imaginary part.
_band, _row, _column, _is_imaginary = np.indices((len(_BANDS), len(CHANNELS), len(CHANNELS), 2))
# Among the sums, the power of each real's row, and that of its column.
_ROW_POWERS, _COLUMN_POWERS = (channel * len(_SUMS.T) + BINS + _band for channel in (_row, _column))
# By row, band and column: a Hermitian matrix is its real parts on and above the diagonal, and its imaginary ones below.
_HERMITIAN = np.flatnonzero(_is_imaginary == (_row > _column)).reshape(_band.shape[:-1]).swapaxes(0, 1).copy()


def _parts(signals: Signals) -> dict[str, np.ndarray]:
    cross = _cross_spectra(signals.centred)
    powers = np.add(cross.diagonal(axis1=2, axis2=3).real.swapaxes(1, 2), FLOOR, order="C") @ _SUMS
    logs = np.log(powers)
    log_power = logs[..., BINS:-1]
    return {
        "rms": signals.log_rms,
        "psd": logs[..., :BINS],
        "coherence": _log_coherence(cross, powers),
        "share_of_channel": log_power - logs[..., -1:],
        "against_other_channels": _LESS_MEAN @ log_power,
        "flatness": _flatness(signals.centred),
        **_impacts(signals.standard),
        "yaw_rate": np.log(np.abs(signals.means[:, _YAW]) + 0.01),
    }


def _cross_spectra(signals: np.ndarray) -> np.ndarray:
    """(n, 6, window) -> complex (n, bins, 6, 6)."""
    spectra = short_time_spectra(signals, STEP, BINS).transpose(0, 3, 1, 2).copy()
    return spectra @ spectra.conj().swapaxes(2, 3)


def _log_coherence(cross: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The matrix logarithm of each band's coherence, which makes distances between them meaningful."""
    by_band = _BANDS @ cross.reshape(len(cross), BINS, -1).view(float)
    roots = np.sqrt(powers).reshape(len(powers), -1)
    scale = roots.take(_ROW_POWERS, axis=1) * roots.take(_COLUMN_POWERS, axis=1)
    coherence = (by_band.reshape(scale.shape) / scale).view(complex).reshape(-1, len(CHANNELS), len(CHANNELS))
    return ridged_log(coherence).reshape(len(powers), -1).view(float).take(_HERMITIAN, axis=1)


def _flatness(signals: np.ndarray) -> np.ndarray:
    """Log of geometric over arithmetic mean power in four bands: tread tones against broad noise."""
    taper, bands = _flatness_weights(signals.shape[2])
    power = np.square(np.abs(np.fft.rfft(signals.reshape(-1, len(taper)) * taper))) + FLOOR
    return (np.log(power).dot(bands) - np.log(power.dot(bands))).reshape(*signals.shape[:2], -1)


def _impacts(standard: np.ndarray) -> dict[str, np.ndarray]:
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
def _flatness_weights(length: int) -> tuple[np.ndarray, np.ndarray]:
    frequency = np.fft.rfftfreq(length)[:, None]
    edges = np.array([0, 2, 4, 8, 14]) / 32
    bands = (frequency > edges[:-1]) & (frequency <= edges[1:])
    return np.hanning(length + 2)[1:-1], bands / bands.sum(axis=0)


SPECTRAL = Block(_parts)
# RMS, PSD and coherence come first. They are the robot's signature, by which the gate knows it.
SIGNATURE = SPECTRAL.columns["coherence"].stop
