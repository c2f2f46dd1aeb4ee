"""Leaves out the recordings that do not belong in a model with the others, and stops if too many do not."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from terrain_classifier import imu
from terrain_classifier.errors import InputError
from terrain_classifier.imu import angle_between, nearest_axis
from terrain_classifier.labels import STATIONARY
from terrain_classifier.reasons import Reason

from ..messages import say_all
from .collect import Collection, Unusable, collect
from .copies import without_repeats
from .health import SHORTEST_SAMPLES, STRONG_GYRO, gravity_problem, why_unusable
from .recording import LeftOut, ReadOptions, Recording

Problems = Iterator[tuple[Recording, str]]
# Where this share of the files, or half of the time, differs from the rest, nothing tells which side is right.
_AMBIGUOUS_FILES = 1 / 3
# rad/s of gyro steps for each m/s² of acceleration steps. Robots give less, and the same in deg/s gives more.
_MOST_SI_RATIO = 1.0


def load_recordings(data: Sequence[Path], reading: ReadOptions) -> list[Recording]:
    found = screened(collect(data, reading))
    say_all(found.skipped, "skipped ")
    return found.recordings


def screened(found: Collection) -> Collection:
    """Without scraps, copies and whatever would spoil the model. All of that, and the unreadable, is then `skipped`."""
    short = [LeftOut(each.name, "too short") for each in found.recordings if len(each.stamps) < SHORTEST_SAMPLES]
    recordings = [each for each in found.recordings if len(each.stamps) >= SHORTEST_SAMPLES]
    if not recordings:
        raise InputError("every recording is too short: record at least a minute on each surface")
    unusable = list(found.unreadable)
    for check in (_faults, _other_units):
        recordings = _without(dict(check(recordings)), recordings, unusable)
    recordings, repeated = without_repeats(recordings, SHORTEST_SAMPLES)
    for check in (_other_gravity, _other_gyro):
        outliers = dict(check(recordings))
        _refuse_ambiguous(outliers, recordings)
        recordings = _without(outliers, recordings, unusable)
    return Collection(recordings, [*found.skipped, *short, *repeated, *(each.why for each in unusable)], [])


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


def _faults(recordings: Sequence[Recording]) -> Problems:
    return ((recording, problem) for recording in recordings if (problem := why_unusable(recording)))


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
        elif (tilt := float(angle_between(recording.gravity, central))) > imu.MOUNTING_TOLERANCE:
            axes = f"gravity on {nearest_axis(recording.gravity)}, not {nearest_axis(central)}"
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
