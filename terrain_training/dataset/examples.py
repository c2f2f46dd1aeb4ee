"""Cuts recordings into windows with the robot's own stream, and keeps their features."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import delayed

from terrain_classifier.errors import InputError
from terrain_classifier.features import FEATURE_SETS, spectral_features
from terrain_classifier.features.spectral import SIGNATURE
from terrain_classifier.imu import CHANNELS, Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import BATCH, MAX_SURFACES
from terrain_classifier.reasons import Fault, Reason
from terrain_classifier.stillness import Motion, motion_states
from terrain_classifier.stream import Stream, broken_channel
from terrain_classifier.stream.rate import resampling_ratio

from ..options import LEAST_READY_CUT, LEAST_WINDOWS
from ..parallel import run_all
from ..recordings import Recording

MAX_WINDOWS = 350_000


@dataclass(frozen=True)
class Examples:
    """One row per window, in order of recording and time."""

    recordings: list[Recording]
    factors: Array
    """By how much each recording is decimated."""
    classes: list[str]
    rate: float
    window: int
    hop: int
    features: Array
    signatures: Array
    gravity: Array
    moving: Array
    scored: Array
    """The windows that do not overlap."""
    ends: Array
    """Where each window ends in its recording's samples."""
    unit: Array
    """The index of its recording."""
    y: Array
    notes: list[str]

    @property
    def per_window(self) -> int:
        """Rows by which one must step to reach a window that does not overlap."""
        return -(-self.window // self.hop)

    def without_recordings(self) -> "Examples":
        """For workers: joblib shares the large arrays, but would copy every recording into each task."""
        return replace(self, recordings=[])


def make_examples(
    recordings: Sequence[Recording], rate: float, window: int, feature_set: str, stillness: float, jobs: int
) -> Examples:
    ready_cut = {recording.ready_cut for recording in recordings}
    if ready_cut - {0} and ready_cut != {window}:
        raise InputError(
            f"ready-cut windows of {max(ready_cut)} samples cannot mix with other data or another --window"
        )
    divisors = (hop for hop in range(window // 4, window // 8, -1) if window % hop == 0)
    hop = window if any(ready_cut) else next(divisors, window // 4)
    if (count := int(sum(recording.seconds for recording in recordings) * rate / hop)) > MAX_WINDOWS:
        raise InputError(f"the recordings give {count:,} windows and the limit is {MAX_WINDOWS:,}: use fewer")

    tasks = [delayed(_describe)(recording, rate, window, hop, feature_set, stillness) for recording in recordings]
    kept, parts, notes = [], [], []
    for recording, (part, faults) in zip(recordings, run_all(tasks, jobs, "cutting windows"), strict=True):
        cause = faults.most_common(1)[0][0] if faults else ""
        if not part and faults:
            raise InputError(f"{recording.path}: it has no usable window: {cause}")
        if not part:
            notes.append(f"skipped {recording.name}: shorter than one window")
            continue
        if faults:
            notes.append(f"{recording.name}: {faults.total()} windows left out: {cause}")
        kept.append(recording)
        parts.append(part)
    if not kept:
        raise InputError("every recording is shorter than one window: record at least a minute on each surface")

    classes = sorted({recording.label for recording in kept}, key=lambda label: (label == STATIONARY, label))
    unit = np.repeat(np.arange(len(kept)), [len(part["ends"]) for part in parts])
    y = np.array([classes.index(recording.label) for recording in kept])[unit]
    joined = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    joined.setdefault("signatures", joined["features"][:, :SIGNATURE])
    factors = np.array([resampling_ratio(recording.rate, rate) for recording in kept])
    return Examples(kept, factors, classes, rate, window, hop, unit=unit, y=y, notes=notes, **joined)


def shortfalls(examples: Examples) -> dict[str, float]:
    """Seconds of motion that each class lacks."""
    least = LEAST_READY_CUT if examples.recordings[0].ready_cut else LEAST_WINDOWS
    have = np.bincount(examples.y[examples.moving & examples.scored], minlength=len(examples.classes))
    seconds = (least - have) * examples.window / examples.rate
    return {label: float(lack) for label, lack in zip(examples.classes, seconds, strict=True) if lack > 0}


def require_enough(examples: Examples) -> None:
    surfaces = [label for label in examples.classes if label != STATIONARY]
    if len(surfaces) < 2:
        remedy = "record a second surface, or name the folder whose subfolders are the surfaces"
        raise InputError(f"only {', '.join(surfaces) or 'stationary'} is labelled: {remedy}")
    if len(surfaces) > MAX_SURFACES:
        raise InputError(f"{len(surfaces)} surfaces, and the limit is {MAX_SURFACES}: check the labels")
    if lacking := shortfalls(examples):
        more = ", ".join(f"{np.ceil(seconds) + 2:.0f} s more of {label}" for label, seconds in lacking.items())
        still = " (still windows do not count; if the robot was moving, lower --stillness)"
        hint = still if examples.moving.mean() < 0.8 else ""
        raise InputError(f"too little motion to train on{hint}: record at least {more}; minutes are better")


def _describe(
    recording: Recording, rate: float, window: int, hop: int, feature_set: str, stillness: float
) -> tuple[dict[str, Array], Counter[Fault]]:
    faults: Counter[Fault] = Counter()
    stream = _windows(recording, rate, window, hop, faults)
    batches = []
    while batch := [cut for _, cut in zip(range(BATCH), stream, strict=False)]:
        windows = np.array([samples for _, samples in batch])
        described = {
            "features": FEATURE_SETS[feature_set](windows),
            "gravity": windows[:, :, 3:].mean(axis=1),
            "moving": motion_states(windows, stillness) == Motion.MOVING,
            "ends": np.array([end for end, _ in batch]),
        }
        if feature_set != "spectral":
            described["signatures"] = spectral_features(windows)[:, :SIGNATURE]
        batches.append(described)
    if not batches:
        return {}, faults
    part = {name: np.concatenate([described[name] for described in batches]) for name in batches[0]}
    part["scored"] = _not_overlapping(part["ends"], window * resampling_ratio(recording.rate, rate))
    return part, faults


def _windows(
    recording: Recording, rate: float, window: int, hop: int, faults: Counter[Fault]
) -> Iterator[tuple[int, Array]]:
    if recording.ready_cut:
        for index, samples in enumerate(recording.samples.reshape(-1, window, len(CHANNELS)), 1):
            if fault := broken_channel(samples):
                faults[fault] += 1
            else:
                yield index * window, samples
        return
    for cut in Stream(rate, window, hop).push(recording.stamps, recording.samples):
        if cut.samples is not None:
            yield cut.end, cut.samples
        elif cut.fault and cut.fault.reason is not Reason.FILLING:
            faults[cut.fault] += 1


def _not_overlapping(ends: Array, length: float) -> Array:
    chosen, free_from = np.zeros(len(ends), dtype=bool), 0
    for index, end in enumerate(ends.tolist()):
        if end - length >= free_from:
            chosen[index], free_from = True, end
    return chosen
