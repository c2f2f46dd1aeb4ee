"""Time-domain features: lagged partial correlations, responses to random filters, and quantiles."""

from functools import cache, partial

import numpy as np

from ..imu import CHANNELS
from ..numerics import averager
from .block import RIDGE, Block, Signals

LAGS = (0, 1, 2, 4, 8)
_SIZE = len(LAGS) * len(CHANNELS)
_RIDGE_MATRIX = RIDGE * np.eye(_SIZE)[None]
_BELOW_DIAGONAL = np.flatnonzero(np.tri(_SIZE, k=-1))
_ROWS, _COLUMNS = np.divmod(_BELOW_DIAGONAL, _SIZE)


def _coupling(signals: Signals) -> dict[str, np.ndarray]:
    """Partial correlations of the delayed channels: what ties two of them once all others are accounted for."""
    length, longest = signals.standard.shape[2], max(LAGS)
    delayed = np.concatenate([signals.standard[..., longest - lag : length - lag] for lag in LAGS], axis=1)
    covariance = delayed @ delayed.swapaxes(1, 2)
    covariance *= 1 / delayed.shape[2]
    covariance += _RIDGE_MATRIX
    precision = np.linalg.inv(covariance)
    predictability = np.sqrt(precision.diagonal(axis1=1, axis2=2))
    spreads = predictability.take(_ROWS, axis=1) * predictability.take(_COLUMNS, axis=1)
    return {
        "partial_correlation": precision.reshape(len(precision), -1).take(_BELOW_DIAGONAL, axis=1) / spreads,
        "predictability": np.log(predictability),
        "rms": signals.log_rms,
    }


COUPLING = Block(_coupling)


COUNT, TAPS = 192, 5
# The chances that a filter reads a further channel, and that it ignores that channel's slow changes.
CHANNEL_CHANCE, LEVEL_FREE_CHANCE = 0.4, 0.7
# Responses of each filter that fit in the processor's cache together.
AT_ONCE = 512


def _filters(stride: int, signals: Signals) -> dict[str, np.ndarray]:
    """Each filter is applied at every `stride`-th sample."""
    count, _, length = signals.standard.shape
    delayed = signals.standard.astype(np.float32).reshape(count, -1).take(_taps(length, stride), axis=1)
    mean, step = averager(delayed.shape[2], np.float32), max(1, AT_ONCE // delayed.shape[2])
    sizes, positive = np.empty((count, COUNT), np.float32), np.empty((count, COUNT), np.float32)
    for start in range(0, count, step):
        some = slice(start, start + step)
        responses = _bank() @ delayed[some]
        np.matmul((responses > 0).astype(np.float32), mean, positive[some])
        np.matmul(np.abs(responses, responses), mean, sizes[some])
    return {"size": np.log(sizes + 1e-3), "share_positive": positive}


@cache
def _taps(length: int, stride: int) -> np.ndarray:
    """(taps * channels, responses): what each response reads of a window's (6, length) samples."""
    firsts = np.add.outer(np.arange(TAPS), length * np.arange(len(CHANNELS)))
    return firsts.reshape(-1, 1) + np.arange(0, length - TAPS + 1, stride)


@cache
def _bank() -> np.ndarray:
    """(filters, taps * channels). NumPy promises that RandomState's numbers never change."""
    random = np.random.RandomState(0)
    read = random.random_sample((COUNT, 1, len(CHANNELS))) < CHANNEL_CHANCE
    read[np.arange(COUNT), 0, np.arange(COUNT) % len(CHANNELS)] = True
    bank = random.standard_normal((COUNT, TAPS, len(CHANNELS))) * read
    bank -= bank.mean(axis=1, keepdims=True) * (random.random_sample((COUNT, 1, 1)) < LEVEL_FREE_CHANCE)
    return bank.reshape(COUNT, -1).astype(np.float32)


FILTERS, STRIDED_FILTERS = Block(partial(_filters, 1)), Block(partial(_filters, 2))


SIGNED_SHARES = (0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 1)
SIZE_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1)
LEAST_SIZE = 1e-5


def _quantiles(signals: Signals) -> dict[str, np.ndarray]:
    return {"values_and_slopes": _ranked(signals.differences[:, :2], SIGNED_SHARES)}


def _magnitudes(signals: Signals) -> dict[str, np.ndarray]:
    """On a log scale, where the quiet part of a stride counts as much as its impact."""
    return {"values_slopes_and_bends": np.log(_ranked(np.abs(signals.differences), SIZE_SHARES) + LEAST_SIZE)}


def _ranked(differences: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """(n, orders, 6, window) -> (n, orders, 6, shares)."""
    count, orders, _, length = differences.shape
    return np.sort(differences).reshape(count, -1).take(_places(orders, length, shares), axis=1)


@cache
def _places(orders: int, length: int, shares: tuple[float, ...]) -> np.ndarray:
    """Among one window's sorted differences. Each order has one value less, and the padding is sorted last."""
    ranks = np.rint(np.outer(length - 1 - np.arange(orders), shares)).astype(np.intp)
    return length * np.arange(orders * len(CHANNELS)).reshape(orders, -1, 1) + ranks[:, None]


QUANTILES, MAGNITUDES = Block(_quantiles), Block(_magnitudes)
