"""Refuses recordings that do not belong in one model."""

from collections.abc import Sequence

import numpy as np

from terrain_classifier import units
from terrain_classifier.errors import InputError
from terrain_classifier.imu import angle_between, nearest_axis
from terrain_classifier.labels import STATIONARY
from terrain_classifier.reasons import Reason

from .collect import Collection
from .duplicates import without_repeats
from .faults import SHORTEST_SAMPLES, for_files, why_unusable
from .recording import Recording


def screened(found: Collection) -> Collection:
    """Drops scraps and copies, and stops on anything that would spoil the model."""
    skipped = found.skipped + [f"{r.name}: too short" for r in found.recordings if len(r.stamps) < SHORTEST_SAMPLES]
    recordings = [recording for recording in found.recordings if len(recording.stamps) >= SHORTEST_SAMPLES]
    if not recordings:
        raise InputError("every recording is too short: record at least a minute on each surface")
    for recording in recordings:
        if problem := why_unusable(recording):
            raise InputError(f"{recording.path}: {problem}")
    recordings, repeated = without_repeats(recordings, SHORTEST_SAMPLES)
    skipped += repeated
    _check_gravity(recordings)
    _check_gyro([recording for recording in recordings if recording.label != STATIONARY])
    return Collection(recordings, skipped)


def _check_gravity(recordings: Sequence[Recording]) -> None:
    gravities = np.array([recording.gravity for recording in recordings])
    sizes = np.linalg.norm(gravities, axis=1)
    usual_size = float(np.median(sizes))
    weighty = np.array([units.has_gravity(size) for size in sizes])
    # The most central recording, because a mean of two mountings is neither.
    central = gravities[(gravities @ gravities.mean(axis=0) / np.maximum(sizes, 1e-9) * weighty).argmax()]
    # Free acceleration is allowed if every recording has it. Its mean may then pass for gravity in g.
    usual_fault = units.gravity_fault(usual_size)
    if not weighty.any() and usual_fault and usual_fault.reason is Reason.NO_GRAVITY:
        return
    for recording, size in zip(recordings, sizes, strict=True):
        if fault := units.gravity_fault(size):
            raise InputError(f"{recording.path}: {for_files(fault)}")
    for recording, size in zip(recordings, sizes, strict=True):
        if max(size / usual_size, usual_size / size) > units.SCALE_TOLERANCE:
            problem = f"gravity reads {size:.1f}, and {usual_size:.1f} in the others: check the accelerometer's scale"
        elif (tilt := float(angle_between(recording.gravity, central))) > units.MOUNTING_TOLERANCE:
            problem = (
                f"its IMU is mounted differently, {tilt:.0f}° from the others (gravity on "
                f"{nearest_axis(recording.gravity)}, not {nearest_axis(central)}): record with one mounting"
            )
        else:
            continue
        raise InputError(f"{recording.path}: {problem}")


def _check_gyro(recordings: Sequence[Recording]) -> None:
    """By steps between samples, which turning does not move. Rough ground raises both sensors; degrees, one."""
    if not recordings:
        return
    starts = [np.nan_to_num(recording.samples[:200_000], posinf=0, neginf=0) for recording in recordings]
    steps = np.array([np.abs(np.diff(samples, axis=0)).mean(axis=0).reshape(2, 3).sum(axis=1) for samples in starts])
    gyro, acceleration = (steps + 1e-12).T
    sizes = np.column_stack([gyro, gyro / acceleration])
    against_others = sizes / np.sort(sizes, axis=0)[(len(sizes) - 1) // 2]
    for recording, (size, ratio) in zip(recordings, against_others, strict=True):
        if units.gyro_fault(recording.samples) or (ratio > units.DEGREES_RATIO and size > 3):
            raise InputError(f"{recording.path}: {for_files(Reason.IN_DEGREES.fault())}")
        if 1e-6 < ratio < 1 / units.DEGREES_RATIO and size < 1 / 3:
            raise InputError(f"{recording.path}: its gyro is far weaker than the others': convert them from deg/s")
