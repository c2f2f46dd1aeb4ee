"""Drops messages that were sent twice, and rows that a polling logger wrote again. Names values that are held."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from terrain_classifier.imu import ACCELERATION, GYRO, Array
from terrain_classifier.stream.rate import steps_back
from terrain_classifier.stream.second_imu import mixed_samples
from terrain_classifier.stream.timeline import first_copies

from .recording import Recording, Span

# Fewer repeats move no rate, and are left to the stream. The samples then keep the hash that older models know.
NEGLIGIBLE_SHARE = 0.001
_BLOCK, _OVERLAP, _JUDGED = 1 << 15, 1 << 10, 1 << 12
# A sensor is slower than its topic if this share of its values repeat, in runs so short that it has not frozen.
_HELD_SHARE, _LONGEST_HOLD = 0.15, 64
# Of one IMU's messages that come by two ways, half are repeats.
_RELAYED_SHARE = 0.25


def repeated(stamps: Array, samples: Array) -> Array:
    """A (n,) mask of exact repeats, by the stream's own rule. It goes block by block, to need little memory."""
    mask = np.zeros(len(stamps), dtype=bool)
    # After a clock starts over, as when a bag loops, the same samples are a new lap.
    for first, last in pairwise([0, *(steps_back(stamps) + 1).tolist(), len(stamps)]):
        for start in range(first, last, _BLOCK):
            block = slice(max(first, start - _OVERLAP), min(last, start + _BLOCK))
            mask[block] |= ~first_copies(stamps[block], samples[block])
    return mask


def shared_samples(stamps: Array, samples: Array, senders: tuple[Array, Array] | None = None) -> Array | None:
    """As `mixed_samples`, but None if there are none, or if they are one IMU's and merely came by two ways."""
    mixed = mixed_samples(stamps, samples, senders)
    return mixed if mixed.any() and repeated(stamps[mixed], samples[mixed]).mean() <= _RELAYED_SHARE else None


def without_repeated_samples(recording: Recording) -> Recording:
    """Also drops samples that have no stamp. The recording's arrays are reused, so it must be freshly read."""
    repeats = repeated(recording.stamps, recording.samples)
    if repeats.sum() < NEGLIGIBLE_SHARE * len(repeats):
        repeats[:] = False
    kept = np.isfinite(recording.stamps) & ~repeats
    if kept.all():
        return recording
    dropped = np.flatnonzero(~kept)
    spans = [
        Span(label, start - int(dropped.searchsorted(start)), stop - int(dropped.searchsorted(stop)))
        for label, start, stop in recording.spans
    ]
    notes = [f"left out {repeats.sum()} exact repeats of a sample and its stamp"] if repeats.any() else []
    return replace(
        recording,
        stamps=_compacted(recording.stamps, kept),
        samples=_compacted(recording.samples, kept),
        spans=spans,
        notes=(*recording.notes, *notes),
        **recording.beside_samples(kept),
    )


def held_values(recording: Recording) -> list[str]:
    """A note if a slow sensor's values are published again and again, under fresh stamps."""
    shares: dict[str, float] = {}
    for sensor, channels in (("gyro", GYRO), ("accelerometer", ACCELERATION)):
        pieces = (recording.samples[start:][:_JUDGED, channels] for start in range(0, len(recording.samples), _BLOCK))
        share = float(np.median([_held_share(piece) for piece in pieces] or 0))
        if share > _HELD_SHARE:
            shares[sensor] = share
    if not shares or not recording.rate:
        return []
    share = max(shares.values())
    return [
        f"{share:.0%} of its samples repeat the one before, so its {' and '.join(shares)} gave only "
        f"{float(f'{recording.rate * (1 - share):.2g}'):g} Hz of new values: set the sensor to the topic's rate"
    ]


def _held_share(values: Array) -> float:
    runs = np.diff(np.flatnonzero((values[1:] != values[:-1]).any(axis=1)))
    runs = runs[runs <= _LONGEST_HOLD]
    # A coarse sensor at rest repeats too, but for uneven times.
    is_even = len(runs) > 8 and (np.abs(runs - runs.mean()) <= max(1, runs.mean() / 4)).mean() > 0.9
    return 1 - 1 / runs.mean() if is_even else 0.0


def _compacted(rows: Array, kept: Array) -> Array:
    """`rows[kept]`, in place: a copy of an hour's samples would double the memory that reading takes."""
    count = 0
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK][kept[start : start + _BLOCK]]
        rows[count : count + len(block)] = block
        count += len(block)
    return rows[:count]
