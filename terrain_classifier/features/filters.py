"""Responses to a fixed bank of short random filters across channels: patterns that no spectrum shows."""

from functools import cache

import numpy as np

from ..imu import CHANNELS, Array
from .block import Block, Signals, averager

COUNT, TAPS = 192, 5
# The chances that a filter reads a further channel, and that it ignores that channel's slow changes.
CHANNEL_CHANCE, LEVEL_FREE_CHANCE = 0.4, 0.7
# Windows whose responses fit in the processor's cache together.
AT_ONCE = 4


def _parts(signals: Signals) -> dict[str, Array]:
    standard = signals.standard.astype(np.float32)
    length = standard.shape[2] - TAPS + 1
    delayed = np.concatenate([standard[..., tap : tap + length] for tap in range(TAPS)], axis=1)
    mean = averager(length, np.float32)
    sizes, positive = np.empty((2, len(standard), COUNT), dtype=np.float32)
    for some in (slice(start, start + AT_ONCE) for start in range(0, len(standard), AT_ONCE)):
        responses = _bank() @ delayed[some]
        positive[some] = (responses > 0).astype(np.float32) @ mean
        sizes[some] = np.abs(responses, out=responses) @ mean
    return {"size": np.log(sizes + 1e-3), "share_positive": positive}


@cache
def _bank() -> Array:
    """(filters, taps * channels). NumPy promises that RandomState's numbers never change."""
    random = np.random.RandomState(0)
    read = random.random_sample((COUNT, 1, len(CHANNELS))) < CHANNEL_CHANCE
    read[np.arange(COUNT), 0, np.arange(COUNT) % len(CHANNELS)] = True
    bank = random.standard_normal((COUNT, TAPS, len(CHANNELS))) * read
    bank -= bank.mean(axis=1, keepdims=True) * (random.random_sample((COUNT, 1, 1)) < LEVEL_FREE_CHANCE)
    return bank.reshape(COUNT, -1).astype(np.float32)


FILTERS = Block(_parts)
