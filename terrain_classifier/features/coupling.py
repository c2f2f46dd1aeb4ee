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
    ridge, below_diagonal, rows, columns = _constants(delayed.shape[1])
    covariance = delayed @ delayed.swapaxes(1, 2)
    covariance *= 1 / delayed.shape[2]
    covariance += ridge
    precision = np.linalg.inv(covariance)
    predictability = np.sqrt(precision.diagonal(axis1=1, axis2=2))
    spreads = predictability.take(rows, axis=1) * predictability.take(columns, axis=1)
    return {
        "partial_correlation": precision.reshape(len(precision), -1).take(below_diagonal, axis=1) / spreads,
        "predictability": np.log(predictability),
        "rms": signals.log_rms,
    }


@cache
def _constants(size: int) -> tuple[Array, ...]:
    below_diagonal = np.flatnonzero(np.tri(size, k=-1))
    return RIDGE * np.eye(size)[None], below_diagonal, *np.divmod(below_diagonal, size)


COUPLING = Block(_parts)
