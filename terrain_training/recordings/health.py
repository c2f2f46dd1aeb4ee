"""What is wrong with a recording, alone or beside the others, in the same words for every command."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier import InputError, imu
from terrain_classifier.features import SHORTEST_WINDOW
from terrain_classifier.labels import STATIONARY
from terrain_classifier.reasons import Reason
from terrain_classifier.stream.rate import steps_back
from terrain_classifier.stream.second_imu import mixed_samples
from terrain_classifier.stream.timeline import first_copies
from terrain_classifier.stream.windows import broken_channel

from .recording import LeftOut, Recording, Span

# Fewer repeats move no rate, and are left to the stream. The samples then keep the hash that older models know.
NEGLIGIBLE_SHARE = 0.001
# A sensor is slower than its topic if this share of its values repeat.
_HELD_SHARE = 0.15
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
    sensors = {"gyro": recording.samples[:, imu.GYRO], "accelerometer": recording.samples[:, imu.ACCELERATION]}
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
    runs = runs[runs <= SHORTEST_WINDOW]  # In a longer one it has frozen.
    # A coarse sensor at rest repeats too, but for uneven times.
    is_even = len(runs) > 8 and (np.abs(runs - runs.mean()) <= max(1, runs.mean() / 4)).mean() > 0.9
    return 1 - 1 / runs.mean() if is_even else 0.0


STRONG_GYRO = (
    f"{Reason.IN_DEGREES.text} or mrad/s: convert it, or give --gyro-unit deg/s or mrad/s if every recording is"
)
# Samples that are checked together, for dead channels and for loss.
PIECE = 256


def why_unusable(recording: Recording) -> str | None:
    """What leaves nothing of a recording to train on, whatever the others are like."""
    if recording.shared is not None and recording.shared.any():
        return _second_imu(recording, np.flatnonzero(recording.shared))
    if not recording.rate:
        state = "not advancing" if recording.stamps.any() else "all zero"
        return f"its stamps are {state}: fix the driver, or give --input-rate"
    fault = None
    for start in range(0, len(recording.samples) - PIECE, PIECE):
        if not (fault := broken_channel(recording.samples[start : start + PIECE])):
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


Problems = Iterator[tuple[Recording, str]]
# Where this share of the files, or half of the time, differs from the rest, nothing tells which side is right.
_AMBIGUOUS_FILES = 1 / 3
# rad/s of gyro steps for each m/s² of acceleration steps. Robots give less, and the same in deg/s gives more.
_MOST_SI_RATIO = 1.0


class Unusable(NamedTuple):
    """A recording that is left out for a fault. Too many of these stop training."""

    path: Path
    why: LeftOut
    surfaces: frozenset[str]
    """Those that it is known to hold."""


def fit_for_training(
    recordings: Sequence[Recording], unreadable: Sequence[Unusable]
) -> tuple[list[Recording], list[LeftOut]]:
    """Without scraps, copies and whatever would spoil the model; and why each of those, or the unreadable, is out."""
    from .copies import without_repeats  # SciPy is slow to load.

    short = [LeftOut(each.name, "too short") for each in recordings if len(each.stamps) < SHORTEST_WINDOW]
    kept, unusable = [each for each in recordings if len(each.stamps) >= SHORTEST_WINDOW], list(unreadable)
    if not kept:
        raise InputError("every recording is too short: record at least a minute on each surface")
    kept = _without({each: problem for each in kept if (problem := why_unusable(each))}, kept, unusable)
    kept = _without(dict(_other_units(kept)), kept, unusable)
    kept, copies = without_repeats(kept, SHORTEST_WINDOW)
    for check in (_other_gravity, _other_gyro):
        outliers = dict(check(kept))
        _refuse_ambiguous(outliers, kept)
        kept = _without(outliers, kept, unusable)
    return kept, [*short, *copies, *(each.why for each in unusable)]


def _without(problems: dict[Recording, str], recordings: list[Recording], unusable: list[Unusable]) -> list[Recording]:
    """Adds them to `unusable`, and stops if too little is left."""
    unusable += [Unusable(each.path, _left_out(each, why), frozenset([each.label])) for each, why in problems.items()]
    kept = [recording for recording in recordings if recording not in problems]
    paths, surfaces = {each.path for each in kept}, {each.label for each in kept} | {STATIONARY}
    if len(lost := {each.path for each in unusable} - paths) > len(paths):
        others = f" ({len(lost)} of {len(lost) + len(paths)} recordings cannot be used)" if len(lost) > 1 else ""
        raise InputError(f"{unusable[0].why}{others}")
    for each in unusable:
        if gone := each.surfaces - surfaces:
            raise InputError(f"{each.why} (without it, nothing is left of {', '.join(sorted(gone))})")
    return kept


def _left_out(recording: Recording, problem: str) -> LeftOut:
    where = f", from {recording.seconds_in:.0f} s" if recording.offset else ""
    return LeftOut(f"{recording.path}{where}", problem)


def _refuse_ambiguous(outliers: dict[Recording, str], recordings: Sequence[Recording]) -> None:
    files = {each.path for each in recordings}
    # A few stretches of a file do not make it an outlier.
    odd_files = files - {each.path for each in recordings if each not in outliers}
    seconds, odd_seconds = (sum(each.seconds for each in some) for some in (recordings, outliers))
    if outliers and (len(odd_files) >= _AMBIGUOUS_FILES * len(files) or 2 * odd_seconds >= seconds):
        raise InputError(str(_left_out(*next(iter(outliers.items())))))


def _other_units(recordings: Sequence[Recording]) -> Problems:
    sizes = np.linalg.norm([recording.gravity for recording in recordings], axis=1)
    # Free acceleration is allowed if every recording has it. Its mean may then pass for gravity in g.
    usual_fault = imu.gravity_fault(float(np.median(sizes)))
    is_free = usual_fault and usual_fault.reason is Reason.NO_GRAVITY and not any(map(imu.has_gravity, sizes))
    for recording in recordings:
        if not is_free and (problem := gravity_problem(recording)):
            yield recording, problem
        elif recording.label != STATIONARY and imu.gyro_fault(recording.samples):
            yield recording, STRONG_GYRO


def _other_gravity(recordings: Sequence[Recording]) -> Problems:
    gravities = np.array([recording.gravity for recording in recordings])
    sizes = np.linalg.norm(gravities, axis=1)
    if not imu.has_gravity(usual_size := float(np.median(sizes))):
        return
    # The most central recording, because a mean of two mountings is neither.
    central = gravities[(gravities @ gravities.mean(axis=0) / sizes).argmax()]
    for recording, size in zip(recordings, sizes, strict=True):
        if max(size / usual_size, usual_size / size) > imu.SCALE_TOLERANCE:
            problem = f"gravity reads {size:.1f}, and {usual_size:.1f} in the others: check the accelerometer's scale"
            yield recording, problem
        elif (tilt := float(imu.angle_between(recording.gravity, central))) > imu.MOUNTING_TOLERANCE:
            axes = f"gravity on {imu.nearest_axis(recording.gravity)}, not {imu.nearest_axis(central)}"
            problem = f"its IMU is mounted differently, {tilt:.0f}° from the others ({axes}): record with one mounting"
            yield recording, problem


def _other_gyro(recordings: Sequence[Recording]) -> Problems:
    """By steps between samples, which turning does not move. Rough ground raises both sensors; degrees, one."""
    if not (recordings := [recording for recording in recordings if recording.label != STATIONARY]):
        return
    finite = (np.nan_to_num(recording.samples, posinf=0, neginf=0) for recording in recordings)
    steps = np.array([np.abs(np.diff(samples, axis=0)).mean(axis=0).reshape(2, 3).sum(axis=1) for samples in finite])
    gyro, acceleration = (steps + 1e-12).T
    sizes = np.column_stack([gyro, gyro / acceleration])
    usual = np.quantile(sizes, 0.5, axis=0, method="lower")
    for recording, (size, ratio) in zip(recordings, sizes / usual, strict=True):
        if ratio > imu.DEGREES_RATIO and size > 3:
            yield recording, STRONG_GYRO
        elif 1e-6 < ratio < 1 / imu.DEGREES_RATIO and size < 1 / 3:
            problem = "its gyro is far weaker than the others'"
            if usual[1] > _MOST_SI_RATIO:
                raise InputError(str(_left_out(recording, f"{problem}: convert them from deg/s")))
            yield recording, f"{problem}: check its unit and scale"
