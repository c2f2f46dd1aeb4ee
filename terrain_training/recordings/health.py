"""What is wrong with one recording, in the same words for every command, and what `terrain inspect` says of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from terrain_classifier import imu
from terrain_classifier.imu import CHANNELS, Array, nearest_axis
from terrain_classifier.labels import normalise
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.reasons import Reason
from terrain_classifier.stream import LARGEST_VALUE, broken_channel
from terrain_classifier.stream.rate import LONGEST_BRIDGED_GAP, jumps, measure

from .label_spans import labelled_spans
from .recording import Recording
from .repeated_samples import repeated

SHORTEST_SAMPLES = 64
_PIECE = 256
# m/s² as the samples were read, if they are in mg.
_IN_MG = (700, 1300)


def why_unusable(recording: Recording) -> str | None:
    """What leaves nothing of a recording to train on, whatever the others are like."""
    if recording.shared is not None and recording.shared.any():
        return _second_imu(recording, np.flatnonzero(recording.shared))
    if not recording.rate:
        state = "not advancing" if recording.stamps.any() else "all zero"
        return f"its stamps are {state}: fix the driver, or give --input-rate"
    pieces = (recording.samples[start : start + _PIECE] for start in range(0, len(recording.samples) - _PIECE, _PIECE))
    fault = None
    for piece in pieces:
        if not (fault := broken_channel(piece)):
            break
    return f"it has no usable window: {fault}" if fault else None


def gravity_problem(recording: Recording) -> str | None:
    """With the remedy for a file rather than for a driver. It names no option that would not help."""
    size = float(np.linalg.norm(recording.gravity))
    if not (fault := imu.gravity_fault(size)):
        return None
    if fault.reason is Reason.NO_GRAVITY:
        return f"{fault.text}: record raw acceleration"
    unit = "g" if fault.reason is Reason.IN_G else "mg" if _IN_MG[0] < size < _IN_MG[1] else None
    return f"{fault.text}: convert it" + (f", or give --accel-unit {unit}" if unit else " to m/s²")


def strong_gyro() -> str:
    return f"{Reason.IN_DEGREES.text} or mrad/s: convert it, or give --gyro-unit deg/s or mrad/s if every recording is"


def unit_warnings(recording: Recording) -> list[str]:
    if not recording.gravity.any() or recording.shared is not None:
        return []
    problems = gravity_problem(recording), strong_gyro() if imu.gyro_fault(recording.samples) else None
    return [problem for problem in problems if problem]


def _second_imu(recording: Recording, shared: Array) -> str:
    fault = Reason.SECOND_IMU.fault()
    if len(shared) > 0.9 * len(recording.stamps):
        return str(fault)
    start, end = (recording.seconds_in + recording.seconds_to(sample) for sample in shared[[0, -1]])
    return f"{fault.text}, between {start:.0f} s and {end:.0f} s: {fault.remedy}"


STILL_SECONDS = 1.28
# The rate is counted over this many seconds, which bursts do not disturb, and has dropped if it is below this share.
RATE_SECONDS, DROPPED_SHARE = 2.0, 0.8
PLACES_NAMED = 3
# Below the smallest ranges that IMUs are sold with, in rad/s and m/s², a repeated peak is chance.
_LEAST_RANGES = np.array([2.0] * 3 + [19.0] * 3)
_WINDOWS_AT_ONCE, _GAP_PIECE = 64, 256


def health(recording: Recording) -> dict[str, Any]:
    """Times are seconds from the recording's start."""
    rate, samples, pose = recording.rate, recording.samples, recording.pose
    gap_times, lost = _gaps(recording.stamps, rate) if rate else ([], 0)
    drops = _rate_drops(recording.stamps, rate) if rate else []
    # A stretch's times count from the start of its file, as a table of labels takes them.
    start = recording.seconds_in
    gap_times = [start + time for time in gap_times]
    drops = [each | {"start": start + each["start"], "end": start + each["end"]} for each in drops]
    labels: Counter[str] = Counter()
    for label, first, stop in recording.spans:
        labels[normalise(label)] += stop - first
    return {
        "name": recording.name,
        "label": recording.label,
        "start": recording.seconds_in,
        "end": recording.seconds_in + recording.seconds_to(len(samples)),
        "samples": len(samples) - int(repeated(recording.stamps, samples).sum() if rate else 0),
        "minutes": recording.seconds / 60,
        "rate": rate,
        "rate_drops": drops,
        "gaps": len(gap_times),
        "gap_times": gap_times,
        "lost_samples": lost,
        "stationary_seconds": _still_samples(samples, max(8, round(STILL_SECONDS * rate))) / rate if rate else 0.0,
        "clipped_samples": _clipped(samples),
        "gravity": float(np.linalg.norm(recording.gravity)),
        "gravity_axis": nearest_axis(recording.gravity),
        "speed_range": _speed_range(recording.speeds),
        "pose": pose and {"frame": pose.frame, "lasts": pose.lasts, "known": float(pose.known.mean())},
        "not_placed": recording.why_not_placed,
        "labels": {label: count / rate for label, count in labels.items() if label and rate},
        "stretches": [
            {"label": normalise(label), "start": recording.seconds_to(start), "end": recording.seconds_to(stop)}
            for label, start, stop in labelled_spans(recording)
        ],
        "warnings": [*recording.notes, *_warnings(recording), *_timing_warnings(drops, gap_times)],
    }


def _warnings(recording: Recording) -> list[str]:
    if len(recording.stamps) < SHORTEST_SAMPLES:
        return ["too short"]
    problem = why_unusable(recording)
    if problem is None and not np.isfinite(recording.samples.sum()):
        problem = f"in some samples, {broken_channel(recording.samples)}"
    return [*([problem] if problem else []), *unit_warnings(recording)]


def _timing_warnings(drops: list[dict[str, float]], gap_times: list[float]) -> Iterator[str]:
    def some(places: list[str]) -> str:
        more = len(places) - PLACES_NAMED
        return ", ".join(places[:PLACES_NAMED]) + (f" and {more} more times" if more > 0 else "")

    if drops:
        places = [f"to {each['rate']:.0f} Hz from {each['start']:.0f} s to {each['end']:.0f} s" for each in drops]
        yield f"the rate drops {some(places)}: check the cable and the CPU load"
    if gap_times:
        yield f"samples are missing, or the clock jumps, at {some([f'{time:.1f} s' for time in gap_times])}"


def _gaps(stamps: Array, rate: float) -> tuple[list[float], int]:
    """When interruptions too long to bridge begin, and the samples lost in the shorter ones too."""
    after_jumps = jumps(stamps)
    times, lost = stamps[after_jumps - 1].tolist(), 0
    for run in np.split(stamps, after_jumps):
        late = np.flatnonzero(np.diff(run) > 1.4 / rate)
        for start in np.unique(late // _GAP_PIECE) * _GAP_PIECE:
            piece = run[start : start + _GAP_PIECE + 1]
            if len(piece) > 8 and piece[-1] > piece[0] and (timing := measure(piece)).steps is not None:
                missing = timing.steps - 1
                lost += int(missing.sum())
                times += piece[:-1][(missing / timing.rate > LONGEST_BRIDGED_GAP) & (missing > 1)].tolist()
    return sorted(time - float(stamps[0]) for time in times), lost


def _rate_drops(stamps: Array, rate: float) -> list[dict[str, float]]:
    """Where the rate stays well below what the recording reaches elsewhere."""
    seconds = max(RATE_SECONDS, 20 / rate)
    counted = []
    for run in np.split(stamps, jumps(stamps)):
        edges = run[0] + seconds * np.arange(min((run[-1] - run[0]) // seconds, len(run)) + 1)
        counted.append((edges - stamps[0], np.diff(np.maximum.accumulate(run).searchsorted(edges)) / seconds))
    every_rate = np.concatenate([rates for _, rates in counted])
    least = DROPPED_SHARE * max(rate, np.quantile(every_rate, 0.9, method="lower") if len(every_rate) else 0)
    drops = []
    for edges, rates in counted:
        for is_low, group in groupby(range(len(rates)), (rates < least).__getitem__):
            if is_low:
                low = list(group)
                start, end = edges[[low[0], low[-1] + 1]].tolist()
                drops.append({"start": start, "end": end, "rate": float(np.median(rates[low]))})
    return drops


def _still_samples(samples: Array, length: int) -> int:
    windows = samples[: len(samples) // length * length].reshape(-1, length, len(CHANNELS))
    still = 0
    for start in range(0, len(windows), _WINDOWS_AT_ONCE):
        batch = windows[start : start + _WINDOWS_AT_ONCE]
        sound = np.abs(batch).reshape(len(batch), -1).max(axis=1) < LARGEST_VALUE
        still += int((motion_states(batch if sound.all() else batch[sound]) != Motion.MOVING).sum())
    return still * length


def _clipped(samples: Array) -> int:
    """Samples at a channel's ceiling: a large peak that is reached again and again."""
    clipped = np.zeros(len(samples), dtype=bool)
    for channel, least_range in zip(samples.T, _LEAST_RANGES, strict=True):
        size = np.abs(channel)
        if (peak := np.fmax.reduce(size, initial=0)) > least_range:
            at_peak = size >= 0.9995 * peak
            if (at_peak[1:] & ~at_peak[:-1]).sum() >= 3:
                clipped |= at_peak
    return int(clipped.sum())


def _speed_range(speeds: Array | None) -> list[float] | None:
    """In m/s, without the rarest 5% at each end."""
    if speeds is None or np.isnan(speeds).all():
        return None
    return np.nanquantile(speeds, [0.05, 0.95]).tolist()
