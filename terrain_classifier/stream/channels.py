"""Finds channels that carry no measurement."""

import numpy as np

from ..extremes import largest, least
from ..imu import CHANNELS, Array
from ..reasons import Fault, Reason

# Far beyond any IMU's range, and small enough that no feature overflows.
LARGEST_VALUE = 1e5


def broken_channel(samples: Array) -> Fault | None:
    """Why (n, 6) samples cannot be trusted, if they cannot."""
    if not -LARGEST_VALUE < least(samples) <= largest(samples) < LARGEST_VALUE:
        sound = (np.abs(samples) < LARGEST_VALUE).all(axis=0)
        return Reason.CHANNEL_INVALID.fault(channel=CHANNELS[int(sound.argmin())])
    quarter = len(samples) // 4
    quarters = samples[-4 * quarter :].reshape(4, quarter, len(CHANNELS))
    # Most windows are cleared by two samples of each quarter.
    if not np.count_nonzero(quarters[:, 0] == quarters[:, -1]):
        return None
    held = (quarters == quarters[:, :1]).all(axis=1)
    # One coarse channel may rest for a while; all six at once never do.
    frozen = (held[1:] & held[:-1]).any(axis=0) | held.all(axis=1).any()
    if frozen.any():
        name = "every channel" if frozen.all() else CHANNELS[int(frozen.argmax())]
        return Reason.CHANNEL_FROZEN.fault(channel=name)
    return None


def suspect_samples(samples: Array, window: int) -> Array:
    """A (n,) mask. `broken_channel` finds nothing in `window` samples or more, unless one of them is marked."""
    # Any quarter of a window holds a whole block.
    length = window // 8
    blocks = samples[: len(samples) // length * length].reshape(-1, length, len(CHANNELS))
    values = blocks.reshape(len(blocks), -1)
    suspect = ~((values.min(axis=1) > -LARGEST_VALUE) & (values.max(axis=1) < LARGEST_VALUE))
    block, channel = (blocks[:, 0] == blocks[:, -1]).nonzero()
    suspect[block[(blocks[block, :, channel] == blocks[block, :1, channel]).all(axis=1)]] = True
    return np.concatenate([suspect.repeat(length), np.ones(len(samples) % length, dtype=bool)])
