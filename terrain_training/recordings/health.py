"""What `terrain inspect` says of one recording."""

from collections import Counter
from typing import Any

import numpy as np

from terrain_classifier import units
from terrain_classifier.imu import CHANNELS, Array, nearest_axis
from terrain_classifier.labels import normalise
from terrain_classifier.stillness import Motion, motion_states
from terrain_classifier.stream import LARGEST_VALUE, broken_channel, clock

from . import Recording
from .consistency import for_files

STILL_SECONDS = 1.28
# Below the smallest ranges that IMUs are sold with, in rad/s and m/s², a repeated peak is chance.
_LEAST_RANGES = np.array([2.0] * 3 + [19.0] * 3)


def health(recording: Recording) -> dict[str, Any]:
    rate, samples = recording.rate, recording.samples
    gaps, lost = _gaps(recording.stamps) if rate else (0, 0)
    length = max(8, round(STILL_SECONDS * rate))
    windows = samples[: len(samples) // length * length].reshape(-1, length, len(CHANNELS))
    sound = np.abs(windows).max(axis=(1, 2)) < LARGEST_VALUE
    still = int((motion_states(windows[sound]) != Motion.MOVING).sum())
    labels: Counter[str] = Counter()
    for label, start, stop in recording.spans:
        labels[normalise(label)] += stop - start
    return {
        "name": recording.name,
        "label": recording.label,
        "samples": len(samples),
        "minutes": recording.seconds / 60,
        "rate": rate,
        "gaps": gaps,
        "lost_samples": lost,
        "stationary_seconds": still * length / rate if rate else 0.0,
        "clipped_samples": _clipped(samples),
        "gravity": float(np.linalg.norm(recording.gravity)),
        "gravity_axis": nearest_axis(recording.gravity),
        "labels": {label: count / rate for label, count in labels.items() if label and rate},
        "warnings": _warnings(recording),
    }


def _gaps(stamps: Array) -> tuple[int, int]:
    """Interruptions too long to bridge, and samples lost in the shorter ones too."""
    runs = np.split(stamps, clock.jumps(stamps))
    gaps, lost = len(runs) - 1, 0
    for piece in (run[start : start + 257] for run in runs for start in range(0, len(run), 256)):
        if len(piece) > 8 and piece[-1] > piece[0]:
            rate, steps, _ = clock.measure(piece)
            if steps is not None:
                lost += int((steps - 1).sum())
                gaps += int((((steps - 1) / rate > clock.LONGEST_BRIDGED_GAP) & (steps > 2)).sum())
    return gaps, lost


def _clipped(samples: Array) -> int:
    """Samples at a channel's ceiling: a large peak that is reached again and again."""
    size = np.abs(np.nan_to_num(samples))
    peak = size.max(axis=0, initial=0)
    at_peak = (size >= 0.9995 * peak) & (peak > _LEAST_RANGES)
    visits = (at_peak[1:] & ~at_peak[:-1]).sum(axis=0)
    return int(at_peak[:, visits >= 3].any(axis=1).sum())


def _warnings(recording: Recording) -> list[str]:
    if len(recording.stamps) < 8:
        return ["too short"]
    warnings = [str(broken_channel(recording.samples) or "")]
    if not recording.rate:
        warnings.append(f"stamps {'do not advance' if recording.stamps.any() else 'are all zero'}: fix the driver")
    faults = units.gravity_fault(float(np.linalg.norm(recording.gravity))), units.gyro_fault(recording.samples)
    warnings += [for_files(fault) for fault in faults if fault]
    return [warning for warning in warnings if warning]
