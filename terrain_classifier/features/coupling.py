"""How each channel follows every other, at once and a few samples later: the way the body rings."""

from functools import cache

import numpy as np

from ..imu import Array
from .block import Block, Signals

LAGS = (0, 1, 2, 4, 8)
# Keeps the inverse from resting on directions that hold only noise.
RIDGE = 0.01


def _parts(signals: Signals) -> dict[str, Array]:
    """Partial correlations of the delayed channels: what ties two of them once all others are accounted for."""
    length, longest = signals.standard.shape[2], max(LAGS)
    delayed = np.concatenate([signals.standard[..., longest - lag : length - lag] for lag in LAGS], axis=1)
    ridge, below_diagonal = _constants(delayed.shape[1])
    precision = np.linalg.inv(delayed @ delayed.swapaxes(1, 2) / delayed.shape[2] + ridge)
    predictability = np.sqrt(precision.diagonal(axis1=1, axis2=2))
    partial = precision / (predictability[:, :, None] * predictability[:, None, :])
    return {
        "partial_correlation": partial.reshape(len(partial), -1).take(below_diagonal, axis=1),
        "predictability": np.log(predictability),
        "rms": np.log(signals.rms),
    }


@cache
def _constants(size: int) -> tuple[Array, Array]:
    return RIDGE * np.eye(size), np.flatnonzero(np.tri(size, k=-1))


COUPLING = Block(_parts)
