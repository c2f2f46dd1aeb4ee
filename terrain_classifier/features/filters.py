"""Responses to a fixed bank of short random filters across channels: patterns that no spectrum shows."""

from functools import cache, partial

import numpy as np

from ..imu import CHANNELS, Array
from .block import Block, Signals, averager

COUNT, TAPS = 192, 5
# The chances that a filter reads a further channel, and that it ignores that channel's slow changes.
CHANNEL_CHANCE, LEVEL_FREE_CHANCE = 0.4, 0.7
# Responses of each filter that fit in the processor's cache together.
AT_ONCE = 512


def _parts(stride: int, signals: Signals) -> dict[str, Array]:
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
def _taps(length: int, stride: int) -> Array:
    """(taps * channels, responses): what each response reads of a window's (6, length) samples."""
    firsts = np.add.outer(np.arange(TAPS), length * np.arange(len(CHANNELS)))
    return firsts.reshape(-1, 1) + np.arange(0, length - TAPS + 1, stride)


@cache
def _bank() -> Array:
    """(filters, taps * channels). NumPy promises that RandomState's numbers never change."""
    random = np.random.RandomState(0)
    read = random.random_sample((COUNT, 1, len(CHANNELS))) < CHANNEL_CHANCE
    read[np.arange(COUNT), 0, np.arange(COUNT) % len(CHANNELS)] = True
    bank = random.standard_normal((COUNT, TAPS, len(CHANNELS))) * read
    bank -= bank.mean(axis=1, keepdims=True) * (random.random_sample((COUNT, 1, 1)) < LEVEL_FREE_CHANCE)
    return bank.reshape(COUNT, -1).astype(np.float32)


FILTERS, STRIDED_FILTERS = Block(partial(_parts, 1)), Block(partial(_parts, 2))
