"""Finds recordings that share samples, even if one was trimmed, rounded or saved in another format."""

from collections.abc import Sequence

import numpy as np

from terrain_classifier.imu import Array

from .recording import Recording

SPAN = 64
KEEP_ONE_IN = 61


def overlaps(recordings: Sequence[Recording]) -> list[tuple[Recording, Recording, int]]:
    """(longer, shorter, where in the longer the shorter starts) for each that repeats part of a longer one."""
    seen: dict[int, tuple[Recording, int]] = {}
    pairs = []
    for recording in sorted(recordings, key=lambda each: -len(each.stamps)):
        prints = _fingerprints(recording.samples)
        for fingerprint, start in prints.items():
            if fingerprint in seen and _same(*seen[fingerprint], recording, start):
                pairs.append((seen[fingerprint][0], recording, seen[fingerprint][1] - start))
                break
        else:
            seen.update({fingerprint: (recording, start) for fingerprint, start in prints.items()})
    return pairs


def _fingerprints(samples: Array) -> dict[int, int]:
    """Patterns of 64 rises and falls, chosen by their own value so that trimming does not change the choice."""
    rises = (samples[1:, 5] > samples[:-1, 5]).astype(np.uint64)
    if len(rises) < SPAN:
        return {}
    for shift in (1, 2, 4, 8, 16, 32):
        rises = (rises[:-shift] << np.uint64(shift)) | rises[shift:]
    starts = np.flatnonzero((rises % np.uint64(KEEP_ONE_IN) == 1) | (np.arange(len(rises)) == 0))
    return dict(zip(rises[starts].tolist(), starts.tolist(), strict=True))


def _same(first: Recording, first_start: int, second: Recording, second_start: int) -> bool:
    a, b = first.samples[first_start : first_start + SPAN, 3:], second.samples[second_start : second_start + SPAN, 3:]
    return bool(np.isfinite(a).all() and np.abs(a - b).max() < 0.01 * a.std(axis=0).max())
