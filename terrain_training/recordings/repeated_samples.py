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
# A sensor is slower than its topic if this share of its values repeat, in runs so short that it has not frozen.
_HELD_SHARE, _LONGEST_HOLD = 0.15, 64
# Of one IMU's messages that come by two ways, half are repeats.
_RELAYED_SHARE = 0.25


def repeated(stamps: Array, samples: Array) -> Array:
    """A (n,) mask of exact repeats, by the stream's own rule."""
    # After a clock starts over, as when a bag loops, the same samples are a new lap.
    laps = pairwise([0, *(steps_back(stamps) + 1).tolist(), len(stamps)])
    return ~np.concatenate([first_copies(stamps[start:stop], samples[start:stop]) for start, stop in laps])


def shared_samples(stamps: Array, samples: Array, senders: tuple[Array, Array] | None = None) -> Array | None:
    """As `mixed_samples`, but None if there are none, or if they are one IMU's and merely came by two ways."""
    mixed = mixed_samples(stamps, samples, senders)
    return mixed if mixed.any() and repeated(stamps[mixed], samples[mixed]).mean() <= _RELAYED_SHARE else None


def without_repeated_samples(recording: Recording) -> Recording:
    """Also drops samples that have no stamp."""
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
        stamps=recording.stamps[kept],
        samples=recording.samples[kept],
        spans=spans,
        notes=(*recording.notes, *notes),
        **recording.beside_samples(kept),
    )


def held_values(recording: Recording) -> list[str]:
    """A note if a slow sensor's values are published again and again, under fresh stamps."""
    sensors = {"gyro": recording.samples[:, GYRO], "accelerometer": recording.samples[:, ACCELERATION]}
    shares = {sensor: share for sensor, values in sensors.items() if (share := _held_share(values)) > _HELD_SHARE}
    if not shares or not recording.rate:
        return []
    share = max(shares.values())
    return [
        f"{share:.0%} of its samples repeat the one before, so its {' and '.join(shares)} gave only "
        f"{float(f'{recording.rate * (1 - share):.2g}'):g} Hz of new values: set the sensor to the topic's rate"
    ]


def _held_share(values: Array) -> float:
    # Column by column, since NumPy is slow to reduce short rows.
    runs = np.diff(np.flatnonzero(np.any([axis[1:] != axis[:-1] for axis in values.T], axis=0)))
    runs = runs[runs <= _LONGEST_HOLD]
    # A coarse sensor at rest repeats too, but for uneven times.
    is_even = len(runs) > 8 and (np.abs(runs - runs.mean()) <= max(1, runs.mean() / 4)).mean() > 0.9
    return 1 - 1 / runs.mean() if is_even else 0.0
