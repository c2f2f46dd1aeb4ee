"""What `terrain inspect` finds in recordings: the health of each, and what training would make of them together."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.features import SHORTEST_WINDOW
from terrain_classifier.imu import CHANNELS, nearest_axis
from terrain_classifier.labels import normalise
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.numerics import true_runs
from terrain_classifier.stream.rate import LONGEST_BRIDGED_GAP, jumps, measure
from terrain_classifier.stream.windows import broken_channel

from ..messages import condensed, listed, progress, quiet
from ..options import ReadOptions, TrainOptions
from ..recordings import Recording
from ..recordings.collect import NO_LABEL, Collection, screened
from ..recordings.health import PIECE, repeated, unit_warnings, why_unusable
from ..recordings.label_spans import labelled_spans
from .cutter import USUAL_RATE, nominal, why_too_slow

# The rate is counted over this many seconds, which bursts do not disturb, and has dropped if it is below this share.
_RATE_SECONDS, _DROPPED_SHARE = 2.0, 0.8
# The smallest ranges that IMUs are sold with, in rad/s and m/s². Below them, a repeated peak is chance.
_LEAST_GYRO_RANGE, _LEAST_ACCEL_RANGE = 2.0, 19.0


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


@dataclass(frozen=True)
class SurfaceTotals:
    recordings: int
    minutes: float
    stationary_seconds: float


@dataclass(frozen=True)
class Inspection:
    """The fields are the keys of `terrain inspect --json`."""

    surfaces: dict[str, SurfaceTotals]
    recordings: list[Health]
    skipped: list[str]
    unreadable: list[str]
    notes: list[str]
    model_rate: float | None
    problem: str
    """Why training would stop. Empty if it would not."""


def inspect_recording(path: Path, reading: ReadOptions) -> Health:
    found = Collection([path], reading)
    if not found.whole:
        raise found.nothing_read()
    (recording,) = found.whole
    too_slow = why_too_slow(nominal(recording.rate)) if recording.rate else None
    warnings = [*found.notes, *filter(None, [found.misnamed, found.unused_label_option, too_slow])]
    # With one surface, or none, it is no more than a part of what will be trained on.
    if len({part.label for part in found.recordings}) > 1:
        notes, _, problem = _dry_run(found)
        warnings += [f"training would leave out {each}" for each in found.skipped] + notes
        warnings += [f"training would stop: {problem}"] if problem else []
    health = _health(recording, reading)
    return replace(health, warnings=health.warnings + warnings)


def inspect_recordings(paths: Sequence[Path], reading: ReadOptions) -> Inspection:
    found = Collection(paths, reading)
    if not found.whole:
        found.require_labels()  # It stops, and says why there is nothing.
    notes, rate, problem = _dry_run(found)
    recordings, healths = [*found.recordings, *found.unlabelled], []
    with progress("checking", sum(len(recording.stamps) for recording in recordings)) as advance:
        for recording in recordings:
            healths.append(_health(recording, reading))
            advance(len(recording.stamps))
    surfaces = {}
    for label in sorted({recording.label for recording in found.recordings}):
        own = [each for each in healths if each.label == label]
        surfaces[label] = SurfaceTotals(len(own), sum(h.minutes for h in own), sum(h.stationary_seconds for h in own))
    skipped, unreadable = list(map(str, found.skipped)), [str(each.why) for each in found.unreadable]
    return Inspection(surfaces, healths, skipped, unreadable, found.notes + notes, rate, problem)


def _dry_run(found: Collection) -> tuple[list[str], float | None, str]:
    """Narrows it as training would, up to the features. Gives the notes, and the model's rate or the problem."""
    if not (found.recordings or found.unreadable or found.misnamed):
        return [], None, f"each recording has {NO_LABEL}"
    from .examples import cut_for_training, require_enough  # SciPy is slow to load, and one recording does without it.

    notes = []
    try:
        found.require_labels()
        # A terminal gets a progress bar. A log needs no line about this step.
        with quiet(not sys.stderr.isatty()):
            examples = cut_for_training(screened(found).recordings, TrainOptions())
        found.skipped += examples.left_out
        notes = condensed(examples.notes)
        require_enough(examples)
    except InputError as error:
        return notes, None, str(error)
    found.recordings = examples.recordings
    return notes, examples.cutter.rate, ""


def _health(recording: Recording, reading: ReadOptions) -> Health:
    rate, samples, pose, start = recording.rate, recording.samples, recording.pose, recording.seconds_in
    gap_times, lost = _gaps(recording.stamps, rate, start) if rate else ([], 0)
    drops = list(_rate_drops(recording.stamps, rate, start)) if rate else []
    labels: Counter[str] = Counter()
    for label, first, stop in recording.spans:
        labels[normalise(label)] += stop - first
    # Training needs no pose, so its lack is a warning only for one who asks about it.
    not_placed = recording.why_not_placed if reading.pose_topic or reading.map_frame else None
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
        stationary_seconds=_still_seconds(samples, rate) if rate else 0.0,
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
        warnings=[
            *recording.notes,
            *_warnings(recording),
            *_timing_warnings(drops, gap_times),
            *filter(None, [not_placed]),
        ],
    )


def _warnings(recording: Recording) -> list[str]:
    if len(recording.stamps) < SHORTEST_WINDOW:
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
        for start in np.unique(late // PIECE) * PIECE:
            piece = run[start : start + PIECE + 1]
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
        for low in true_runs(rates < least):
            start, end = (first_time + edges[[low.start, low.stop]]).tolist()
            yield RateDrop(start, end, float(np.median(rates[low])))


def _still_seconds(samples: np.ndarray, rate: float) -> float:
    """Judged in windows as long as a usual model's."""
    length = max(8, round(TrainOptions.window / USUAL_RATE * rate))
    windows = samples[: len(samples) // length * length].reshape(-1, length, len(CHANNELS))
    # A window of broken values has no finite spread, and so is not still.
    with np.errstate(all="ignore"):
        return length * int((motion_states(windows) != Motion.MOVING).sum()) / rate


def _clipped(samples: np.ndarray) -> int:
    """Samples at a channel's ceiling: a large peak that is reached again and again."""
    clipped = np.zeros(len(samples), dtype=bool)
    for channel, least_range in zip(samples.T, np.repeat([_LEAST_GYRO_RANGE, _LEAST_ACCEL_RANGE], 3), strict=True):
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
