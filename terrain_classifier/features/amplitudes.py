"""How large the values in a window are, in whatever order they come: the shape of a stride or a jolt."""

from functools import cache

import numpy as np

from ..imu import Array
from .block import Block, Signals

SIGNED_SHARES = (0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 1)
SIZE_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1)
LEAST_SIZE = 1e-5


def _quantiles(signals: Signals) -> dict[str, Array]:
    values = signals.centred.astype(np.float32)
    return {"values": _ranked(values, SIGNED_SHARES), "slopes": _ranked(_steps(values), SIGNED_SHARES)}


def _magnitudes(signals: Signals) -> dict[str, Array]:
    """On a log scale, where the quiet part of a stride counts as much as its impact."""
    values = signals.centred.astype(np.float32)
    slopes = _steps(values)
    forms = {"values": values, "slopes": slopes, "bends": _steps(slopes)}
    return {name: np.log(_ranked(np.abs(form), SIZE_SHARES) + LEAST_SIZE) for name, form in forms.items()}


def _steps(values: Array) -> Array:
    return values[..., 1:] - values[..., :-1]


def _ranked(values: Array, shares: tuple[float, ...]) -> Array:
    return np.sort(values).take(_ranks(values.shape[-1], shares), axis=-1)


@cache
def _ranks(length: int, shares: tuple[float, ...]) -> Array:
    return np.rint(np.array(shares) * (length - 1)).astype(np.intp)


QUANTILES, MAGNITUDES = Block(_quantiles), Block(_magnitudes)
