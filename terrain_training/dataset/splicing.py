"""Pieces of recordings, and their joining into drives that change surface."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.stream.resample import decimate, raw_length

from .examples import Examples

PIECE_SECONDS = 20.0
MAX_PIECES = 60


class Drive(NamedTuple):
    rate: float
    samples: Array
    truth: Array
    """The surface of each sample."""

    @property
    def stamps(self) -> Array:
        return np.arange(len(self.samples)) / self.rate


def stretches(examples: Examples, rows: Array) -> list[Array]:
    """Positions in the sorted `rows`, split wherever the next window does not follow on by one hop."""
    unit = examples.unit[rows]
    strides = examples.hop * examples.factors[unit[1:]]
    follows = (np.diff(unit) == 0) & (np.abs(np.diff(examples.ends[rows]) - strides) < 1)
    return np.split(np.arange(len(rows)), np.flatnonzero(~follows) + 1) if len(rows) else []


def samples_of(examples: Examples, run: Array) -> Array:
    """The samples under a run of consecutive rows, at the model's rate."""
    unit = examples.unit[run[0]]
    recording, factor = examples.recordings[unit], float(examples.factors[unit])
    start = examples.ends[run[0]] - raw_length(examples.window, factor)
    return decimate(recording.samples[start : examples.ends[run[-1]]], factor)


def alternating(labels: Sequence[object], seed: int) -> list[int]:
    """A shuffled order of pieces in which neighbours differ for as long as they can."""
    waiting = np.random.default_rng(seed).permutation(len(labels)).tolist()
    order: list[int] = []
    while waiting:
        different = (i for i, piece in enumerate(waiting) if not order or labels[piece] != labels[order[-1]])
        order.append(waiting.pop(next(different, 0)))
    return order


def spliced_drive(examples: Examples, mask: Array, seed: int) -> Drive | None:
    """One drive from 20 s pieces of the masked windows; None unless it would change surface."""
    length, rows = round(PIECE_SECONDS * examples.rate), np.flatnonzero(mask)
    pieces = []
    for run in stretches(examples, rows):
        label = examples.classes[examples.y[rows[run[0]]]]
        if label != STATIONARY and not examples.recordings[0].ready_cut:
            samples = samples_of(examples, rows[run])
            pieces += [(label, samples[i : i + length]) for i in range(0, len(samples) - length + 1, length)]
    if len({label for label, _ in pieces}) < 2:
        return None
    chosen = [pieces[index] for index in alternating([label for label, _ in pieces], seed)[:MAX_PIECES]]
    truth = np.repeat([label for label, _ in chosen], length)
    return Drive(examples.rate, np.concatenate([samples for _, samples in chosen]), truth)
