"""How large the values in a window are, in whatever order they come: the shape of a stride or a jolt."""

from functools import cache

import numpy as np

from ..imu import CHANNELS, Array
from .block import Block, Signals

SIGNED_SHARES = (0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 1)
SIZE_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1)
LEAST_SIZE = 1e-5


def _quantiles(signals: Signals) -> dict[str, Array]:
    return {"values_and_slopes": _ranked(signals.differences[:, :2], SIGNED_SHARES)}


def _magnitudes(signals: Signals) -> dict[str, Array]:
    """On a log scale, where the quiet part of a stride counts as much as its impact."""
    return {"values_slopes_and_bends": np.log(_ranked(np.abs(signals.differences), SIZE_SHARES) + LEAST_SIZE)}


def _ranked(differences: Array, shares: tuple[float, ...]) -> Array:
    """(n, orders, 6, window) -> (n, orders, 6, shares)."""
    count, orders, _, length = differences.shape
    return np.sort(differences).reshape(count, -1).take(_places(orders, length, shares), axis=1)


@cache
def _places(orders: int, length: int, shares: tuple[float, ...]) -> Array:
    """Among one window's sorted differences. Each order has one value less, and the padding is sorted last."""
    ranks = np.rint(np.outer(length - 1 - np.arange(orders), shares)).astype(np.intp)
    return length * np.arange(orders * len(CHANNELS)).reshape(orders, -1, 1) + ranks[:, None]


QUANTILES, MAGNITUDES = Block(_quantiles), Block(_magnitudes)
