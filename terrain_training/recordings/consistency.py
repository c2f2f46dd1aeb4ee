"""Refuses recordings that do not belong in one model."""

import sys
from collections.abc import Sequence

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.gate import in_g
from terrain_classifier.imu import GRAVITY, angle_between, nearest_axis
from terrain_classifier.labels import STATIONARY
from terrain_classifier.stream import clock

from .collect import Collection
from .duplicates import overlaps
from .recording import Recording

USUAL_RATE = 100.0
LEAST_RATE = 10.0
SHORTEST_SAMPLES = 64
# Degrees. A slope tilts a whole recording by less; another mounting by more.
MOUNTING_TOLERANCE = 35.0
# Gyro over acceleration spread, against the other recordings. Degrees give 57.
GYRO_RATIO = 15.0
# rad/s of spread; no robot body rocks like this, but most do in deg/s.
IMPLAUSIBLE_GYRO = 8.0


def screened(found: Collection) -> Collection:
    """Drops scraps and copies, and stops on anything that would spoil the model."""
    skipped = found.skipped + [f"{r.name}: too short" for r in found.recordings if len(r.stamps) < SHORTEST_SAMPLES]
    recordings = [recording for recording in found.recordings if len(recording.stamps) >= SHORTEST_SAMPLES]
    if not recordings:
        raise InputError("every recording is too short: record at least a minute on each surface")
    for recording in recordings:
        if not recording.rate:
            state = "all zero" if not recording.stamps.any() else "not advancing"
            raise InputError(f"{recording.path}: its stamps are {state}: fix the driver, or give --input-rate")
    while repeats := overlaps(recordings):
        for original, copy, start in repeats:
            skipped.append(_drop_repeat(recordings, original, copy, start))
    _check_gravity(recordings)
    _check_gyro([recording for recording in recordings if recording.label != STATIONARY])
    return Collection(recordings, skipped)


def model_rate(recordings: Sequence[Recording], wanted: float | None) -> float:
    """The wanted rate, or the whole fraction of the recordings' rates that is nearest 100 Hz."""
    slowest = min(recordings, key=lambda recording: recording.rate)
    alike = float(np.median([r.rate for r in recordings if r.rate < 1.1 * slowest.rate]))
    divisor = 1 if any(r.ready_cut for r in recordings) else clock.nearest_factor(alike, USUAL_RATE)
    rate = wanted or _tidy(alike / divisor)
    if rate < LEAST_RATE:
        raise InputError(f"{slowest.path}: {rate:.3g} Hz is too slow to sense terrain: record at 100 Hz or more")
    for recording in recordings:
        undecimated = not recording.ready_cut or clock.nearest_factor(recording.rate, rate) == 1
        if not (clock.is_multiple(recording.rate, rate) and undecimated):
            origin = "" if wanted else f" (from {slowest.name})"
            raise InputError(
                f"{recording.path}: {recording.rate:.4g} Hz cannot be decimated to the model's {rate:g} Hz{origin}: "
                "leave it out, or use a model rate (--rate) that divides every recording's"
            )
    usual = float(np.median([recording.rate for recording in recordings]))
    if not wanted and rate < 0.7 * min(usual, USUAL_RATE):
        print(f"{slowest.name} holds the model down to {rate:g} Hz: leave it out for a faster one", file=sys.stderr)
    return rate


def _drop_repeat(recordings: list[Recording], original: Recording, copy: Recording, start: int) -> str:
    """Keeps only what of `copy` lies outside `original`, and says so."""
    if original.label != copy.label:
        raise InputError(
            f"{original.name} and {copy.name} hold the same samples under two labels, "
            f"{original.label} and {copy.label}: remove the wrong one"
        )
    bounds = (0, -start) if start < 0 else (len(original.stamps) - start, len(copy.stamps))
    rest, place = copy.part(*bounds, copy.name, copy.label), recordings.index(copy)
    kept = [rest] if len(rest.stamps) >= SHORTEST_SAMPLES and not copy.ready_cut else []
    recordings[place : place + 1] = kept
    return f"{'part of ' if kept else ''}{copy.name}: it repeats samples of {original.name}"


def _tidy(rate: float) -> float:
    """99.8 is a drifting 100."""
    rounded = float(f"{rate:.2g}")
    return rounded if abs(rounded / rate - 1) < 0.01 else float(f"{rate:.3g}")


def _check_gravity(recordings: Sequence[Recording]) -> None:
    gravities = np.array([recording.gravity for recording in recordings])
    sizes = np.linalg.norm(gravities, axis=1)
    usual_size = float(np.median(sizes))
    weighty = sizes > GRAVITY / 2
    # The most central recording, because a mean of two mountings is neither.
    central = gravities[(gravities @ gravities.mean(axis=0) / np.maximum(sizes, 1e-9) * weighty).argmax()]
    for recording, size in zip(recordings, sizes, strict=True):
        if in_g(size) and (weighty.any() or in_g(usual_size)):
            problem = f"gravity reads {size:.2f}, so its acceleration is in g: convert it, or give --accel-unit g"
        elif size > 2 * GRAVITY:
            problem = f"gravity reads {size:.0f}, so its acceleration is not in m/s²: check its units and --accel-unit"
        elif weighty.any() and size <= GRAVITY / 2:
            problem = "its acceleration has no gravity, unlike the others: record raw acceleration"
        elif weighty.any() and (tilt := float(angle_between(recording.gravity, central))) > MOUNTING_TOLERANCE:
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
    for recording, samples, (size, ratio) in zip(recordings, starts, against_others, strict=True):
        if np.linalg.norm(samples[:, :3].std(axis=0)) > IMPLAUSIBLE_GYRO or (ratio > GYRO_RATIO and size > 3):
            raise InputError(
                f"{recording.path}: its gyro is far too strong, so it seems to be in deg/s: "
                "convert it, or give --gyro-unit deg/s if every recording is"
            )
        if 1e-6 < ratio < 1 / GYRO_RATIO and size < 1 / 3:
            raise InputError(f"{recording.path}: its gyro is far weaker than the others': convert them from deg/s")
