"""What is wrong with one recording, in the same words for every command, and what `terrain inspect` says of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from terrain_classifier import imu
from terrain_classifier.imu import ACCELERATION, CHANNELS, GYRO, nearest_axis
from terrain_classifier.labels import normalise
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.numerics import runs
from terrain_classifier.reasons import Reason
from terrain_classifier.stream.rate import LONGEST_BRIDGED_GAP, jumps, measure, steps_back
from terrain_classifier.stream.second_imu import mixed_samples
from terrain_classifier.stream.timeline import first_copies
from terrain_classifier.stream.windows import broken_channel

from ..messages import listed
from .label_spans import labelled_spans
from .recording import Recording, Span

# Fewer repeats move no rate, and are left to the stream. The samples then keep the hash that older models know.
NEGLIGIBLE_SHARE = 0.001
# A sensor is slower than its topic if this share of its values repeat, in runs so short that it has not frozen.
_HELD_SHARE, _LONGEST_HOLD = 0.15, 64
# Of one IMU's messages that come by two ways, half are repeats.
_RELAYED_SHARE = 0.25


def repeated(stamps: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """A (n,) mask of exact repeats, by the stream's own rule."""
    # After a clock starts over, as when a bag loops, the same samples are a new lap.
    laps = pairwise([0, *(steps_back(stamps) + 1).tolist(), len(stamps)])
    return ~np.concatenate([first_copies(stamps[start:stop], samples[start:stop]) for start, stop in laps])


def shared_samples(
    stamps: np.ndarray, samples: np.ndarray, senders: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray | None:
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


def _held_share(values: np.ndarray) -> float:
    # Column by column, since NumPy is slow to reduce short rows.
    runs = np.diff(np.flatnonzero(np.any([axis[1:] != axis[:-1] for axis in values.T], axis=0)))
    runs = runs[runs <= _LONGEST_HOLD]
    # A coarse sensor at rest repeats too, but for uneven times.
    is_even = len(runs) > 8 and (np.abs(runs - runs.mean()) <= max(1, runs.mean() / 4)).mean() > 0.9
    return 1 - 1 / runs.mean() if is_even else 0.0


SHORTEST_SAMPLES = 64
STRONG_GYRO = (
    f"{Reason.IN_DEGREES.text} or mrad/s: convert it, or give --gyro-unit deg/s or mrad/s if every recording is"
)
# Samples that are checked together, for dead channels and for loss.
_PIECE = 256
# Standing still is judged over this many seconds: a window at the usual rate.
_STILL_SECONDS = 1.28
# The rate is counted over this many seconds, which bursts do not disturb, and has dropped if it is below this share.
_RATE_SECONDS, _DROPPED_SHARE = 2.0, 0.8
# The smallest ranges that IMUs are sold with, in rad/s and m/s². Below them, a repeated peak is chance.
_LEAST_RANGES = np.repeat([2.0, 19.0], len(CHANNELS) // 2)


def why_unusable(recording: Recording) -> str | None:
    """What leaves nothing of a recording to train on, whatever the others are like."""
    if recording.shared is not None and recording.shared.any():
        return _second_imu(recording, np.flatnonzero(recording.shared))
    if not recording.rate:
        state = "not advancing" if recording.stamps.any() else "all zero"
        return f"its stamps are {state}: fix the driver, or give --input-rate"
    fault = None
    for start in range(0, len(recording.samples) - _PIECE, _PIECE):
        if not (fault := broken_channel(recording.samples[start : start + _PIECE])):
            break
    return f"it has no usable window: {fault}" if fault else None


def gravity_problem(recording: Recording) -> str | None:
    """With the remedy for a file rather than for a driver. It names no option that would not help."""
    size = float(np.linalg.norm(recording.gravity))
    if not (fault := imu.gravity_fault(size)):
        return None
    if fault.reason is Reason.NO_GRAVITY:
        return f"{fault.text}: record raw acceleration"
    unit = "g" if fault.reason is Reason.IN_G else "mg" if imu.LEAST_IN_G <= size / 1000 <= imu.MOST_IN_G else None
    return f"{fault.text}: convert it" + (f", or give --accel-unit {unit}" if unit else " to m/s²")


def unit_warnings(recording: Recording) -> list[str]:
    if not recording.gravity.any() or recording.shared is not None:
        return []
    problems = gravity_problem(recording), STRONG_GYRO if imu.gyro_fault(recording.samples) else None
    return [problem for problem in problems if problem]


def _second_imu(recording: Recording, shared: np.ndarray) -> str:
    fault = Reason.SECOND_IMU.fault()
    if len(shared) > 0.9 * len(recording.stamps):
        return str(fault)
    start, end = (recording.seconds_in + recording.seconds_to(sample) for sample in shared[[0, -1]])
    return f"{fault.text}, between {start:.0f} s and {end:.0f} s: {fault.remedy}"


@dataclass(frozen=True)
class RateDrop:
    start: float
    end: float
    rate: float


@dataclass(frozen=True)
class LabelledTimes:
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class PoseSummary:
    frame: str
    lasts: bool
    known: float
    """The share of the samples."""


@dataclass(frozen=True)
class Health:
    """The fields are the keys of `terrain inspect --json`. Times are seconds from the file's start."""

    name: str
    label: str
    start: float
    end: float
    samples: int
    minutes: float
    rate: float
    rate_drops: list[RateDrop]
    gaps: int
    gap_times: list[float]
    lost_samples: int
    stationary_seconds: float
    clipped_samples: int
    gravity: float
    gravity_axis: str
    speed_range: list[float] | None
    pose: PoseSummary | None
    not_placed: str | None
    labels: dict[str, float]
    """Seconds of each."""
    stretches: list[LabelledTimes]
    warnings: list[str]


def health(recording: Recording) -> Health:
    rate, samples, pose, start = recording.rate, recording.samples, recording.pose, recording.seconds_in
    gap_times, lost = _gaps(recording.stamps, rate, start) if rate else ([], 0)
    drops = list(_rate_drops(recording.stamps, rate, start)) if rate else []
    labels: Counter[str] = Counter()
    for label, first, stop in recording.spans:
        labels[normalise(label)] += stop - first
    return Health(
        name=recording.name,
        label=recording.label,
        start=start,
        end=start + recording.seconds_to(len(samples)),
        samples=len(samples) - int(repeated(recording.stamps, samples).sum() if rate else 0),
        minutes=recording.seconds / 60,
        rate=rate,
        rate_drops=drops,
        gaps=len(gap_times),
        gap_times=gap_times,
        lost_samples=lost,
        stationary_seconds=_still_samples(samples, max(8, round(_STILL_SECONDS * rate))) / rate if rate else 0.0,
        clipped_samples=_clipped(samples),
        gravity=float(np.linalg.norm(recording.gravity)),
        gravity_axis=nearest_axis(recording.gravity),
        speed_range=_speed_range(recording.speeds),
        pose=PoseSummary(pose.frame, pose.lasts, float(pose.known.mean())) if pose else None,
        not_placed=recording.why_not_placed,
        labels={label: count / rate for label, count in labels.items() if label and rate},
        stretches=[
            LabelledTimes(normalise(label), recording.seconds_to(first), recording.seconds_to(stop))
            for label, first, stop in labelled_spans(recording)
        ],
        warnings=[*recording.notes, *_warnings(recording), *_timing_warnings(drops, gap_times)],
    )


def _warnings(recording: Recording) -> list[str]:
    if len(recording.stamps) < SHORTEST_SAMPLES:
        return ["too short"]
    problem = why_unusable(recording)
    if problem is None and not np.isfinite(recording.samples.sum()):
        problem = f"in some samples, {broken_channel(recording.samples)}"
    return [*([problem] if problem else []), *unit_warnings(recording)]


def _timing_warnings(drops: list[RateDrop], gap_times: list[float]) -> Iterator[str]:

    if drops:
        places = [f"to {each.rate:.0f} Hz from {each.start:.0f} s to {each.end:.0f} s" for each in drops]
        yield f"the rate drops {listed(places)}: check the cable and the CPU load"
    if gap_times:
        yield f"samples are missing, or the clock jumps, at {listed([f'{time:.1f} s' for time in gap_times])}"


def _gaps(stamps: np.ndarray, rate: float, first_time: float) -> tuple[list[float], int]:
    """When interruptions too long to bridge begin, and the samples lost in the shorter ones too."""
    after_jumps = jumps(stamps)
    times, lost = stamps[after_jumps - 1].tolist(), 0
    for run in np.split(stamps, after_jumps):
        late = np.flatnonzero(np.diff(run) > 1.4 / rate)
        for start in np.unique(late // _PIECE) * _PIECE:
            piece = run[start : start + _PIECE + 1]
            if len(piece) > 8 and piece[-1] > piece[0] and (timing := measure(piece)).steps is not None:
                missing = timing.steps - 1
                lost += int(missing.sum())
                times += piece[:-1][(missing / timing.rate > LONGEST_BRIDGED_GAP) & (missing > 1)].tolist()
    return sorted(first_time + (time - float(stamps[0])) for time in times), lost


def _rate_drops(stamps: np.ndarray, rate: float, first_time: float) -> Iterator[RateDrop]:
    """Where the rate stays well below what the recording reaches elsewhere."""
    seconds = max(_RATE_SECONDS, 20 / rate)
    counted = []
    for run in np.split(stamps, jumps(stamps)):
        edges = run[0] + seconds * np.arange(min((run[-1] - run[0]) // seconds, len(run)) + 1)
        counted.append((edges - stamps[0], np.diff(np.maximum.accumulate(run).searchsorted(edges)) / seconds))
    every_rate = np.concatenate([rates for _, rates in counted])
    least = _DROPPED_SHARE * max(rate, np.quantile(every_rate, 0.9, method="lower") if len(every_rate) else 0)
    for edges, rates in counted:
        for low in runs(rates < least):
            if rates[low.start] < least:
                start, end = (first_time + edges[[low.start, low.stop]]).tolist()
                yield RateDrop(start, end, float(np.median(rates[low])))


def _still_samples(samples: np.ndarray, length: int) -> int:
    windows = samples[: len(samples) // length * length].reshape(-1, length, len(CHANNELS))
    # A window of broken values has no finite spread, and so is not still.
    with np.errstate(all="ignore"):
        return length * int((motion_states(windows) != Motion.MOVING).sum())


def _clipped(samples: np.ndarray) -> int:
    """Samples at a channel's ceiling: a large peak that is reached again and again."""
    clipped = np.zeros(len(samples), dtype=bool)
    for channel, least_range in zip(samples.T, _LEAST_RANGES, strict=True):
        size = np.abs(channel)
        if (peak := np.fmax.reduce(size, initial=0)) > least_range:
            at_peak = size >= 0.9995 * peak
            if (at_peak[1:] & ~at_peak[:-1]).sum() >= 3:
                clipped |= at_peak
    return int(clipped.sum())


def _speed_range(speeds: np.ndarray | None) -> list[float] | None:
    """In m/s, without the rarest 5% at each end."""
    if speeds is None or np.isnan(speeds).all():
        return None
    return np.nanquantile(speeds, [0.05, 0.95]).tolist()
