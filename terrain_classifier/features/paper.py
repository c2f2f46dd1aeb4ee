"""The NHEL paper's features: RMS, Welch PSD and eight tsfresh families, as tsfresh defines them."""

import numpy as np

from .block import Block, Signals
from .spectral import welch

AUTOCORRELATION_LAGS = 40
CORRIDORS = ((0.0, 0.4), (0.2, 0.8), (0.6, 1.0))
C3_LAGS = (1, 2, 3)
FFT_COEFFICIENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
RANGE_SHARES = (0.15, 0.2, 0.25)
QUANTILES = (0.1, 0.2, 0.4, 0.6, 0.8, 0.9)


def _parts(signals: Signals) -> dict[str, np.ndarray]:
    """One part, so that all the features of a channel stand together."""
    raw = np.ascontiguousarray(signals.windows.transpose(0, 2, 1))
    parts = [np.sqrt((raw**2).mean(axis=2, keepdims=True)), welch(raw), *(family(raw) for family in FAMILIES)]
    return {"channels": np.concatenate(parts, axis=2)}


def agg_autocorrelation(signals: np.ndarray) -> np.ndarray:
    """Mean, median and variance of the autocorrelation over the first lags."""
    length = signals.shape[-1]
    spectrum = np.fft.rfft(signals - signals.mean(axis=-1, keepdims=True), 2 * length)
    lags = np.arange(AUTOCORRELATION_LAGS + 1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[..., lags] / (length - lags)
    variance = covariance[..., :1]
    correlation = _ratio(covariance[..., 1:], np.where(variance < 1e-10, 0, variance))
    return np.stack([f(correlation, axis=-1) for f in (np.mean, np.median, np.var)], axis=-1)


def change_quantiles(signals: np.ndarray) -> np.ndarray:
    """Mean and variance of the absolute changes that stay inside each corridor of quantiles."""
    changes = np.abs(np.diff(signals))[..., None, :]
    bounds = np.moveaxis(np.quantile(signals, np.array(CORRIDORS), axis=-1), (0, 1), (-2, -1))
    low, high, values = bounds[..., :1], bounds[..., 1:], signals[..., None, :]
    inside = (values >= low) & (values <= high)
    counted = inside[..., 1:] & inside[..., :-1]
    count = counted.sum(axis=-1)
    mean = _ratio((changes * counted).sum(axis=-1), count)
    variance = _ratio(((changes - mean[..., None]) ** 2 * counted).sum(axis=-1), count)
    return np.concatenate([mean, variance], axis=-1)


def c3(signals: np.ndarray) -> np.ndarray:
    products = (signals[..., 2 * k :] * signals[..., k:-k] * signals[..., : -2 * k] for k in C3_LAGS)
    return np.stack([product.mean(axis=-1) for product in products], axis=-1)


def cid_ce(signals: np.ndarray) -> np.ndarray:
    """Complexity, as it is and for the standardised signal."""
    complexity = np.sqrt((np.diff(signals) ** 2).sum(axis=-1))
    return np.stack([complexity, _ratio(complexity, signals.std(axis=-1))], axis=-1)


def fft_aggregated(signals: np.ndarray) -> np.ndarray:
    """Centroid, variance, skew and kurtosis of the spectrum; 0 where tsfresh gives NaN."""
    spectrum = np.abs(np.fft.rfft(signals))
    powers = np.arange(spectrum.shape[-1], dtype=float)[:, None] ** np.arange(1, 5)
    moments = _ratio(spectrum @ powers, spectrum.sum(axis=-1, keepdims=True))
    centroid, second, third, fourth = np.moveaxis(moments, -1, 0)
    variance = second - centroid**2
    wide = np.where(variance < 0.5, 0, variance)
    skew = _ratio(third - 3 * centroid * variance - centroid**3, wide**1.5)
    # The last term is not the textbook's 3 * centroid**4; tsfresh is the definition here.
    kurtosis = _ratio(fourth - 4 * centroid * third + 6 * second * centroid**2 - 3 * centroid, wide**2)
    return np.stack([centroid, variance, skew, kurtosis], axis=-1)


def fft_coefficient(signals: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.rfft(signals)[..., list(FFT_COEFFICIENTS)])


def large_standard_deviation(signals: np.ndarray) -> np.ndarray:
    spread = np.ptp(signals, axis=-1, keepdims=True)
    return (signals.std(axis=-1, keepdims=True) > np.array(RANGE_SHARES) * spread).astype(float)


def quantile(signals: np.ndarray) -> np.ndarray:
    return np.moveaxis(np.quantile(signals, QUANTILES, axis=-1), 0, -1)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, np.inf, bottom)


FAMILIES = (
    agg_autocorrelation,
    change_quantiles,
    c3,
    cid_ce,
    fft_aggregated,
    fft_coefficient,
    large_standard_deviation,
    quantile,
)
PAPER = Block(_parts)
