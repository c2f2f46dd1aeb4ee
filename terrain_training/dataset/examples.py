"""Labelled windows with their features: what training and scoring work on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.features import BLOCKS, CORE, Features, describe
from terrain_classifier.imu import mean_acceleration, turn_rates
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import BATCH, MAX_SURFACES
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.numerics import batched
from terrain_classifier.reasons import Fault

from ..messages import say, say_all
from ..options import TrainOptions
from ..parallel import run_tasks
from ..recordings import LeftOut, Recording
from .cutter import Cutter, cutter_for, slow_rate_notes
from .drives import drives_of

MAX_WINDOWS = 350_000
# What is kept of each window besides its features.
FACTS = np.dtype(
    [
        *[("number", int), ("start", int), ("end", int)],
        *[("gravity", float, 3), ("speed", float), ("turn_rate", float), ("moving", bool)],
    ]
)


@dataclass(frozen=True)
class Examples:
    """One row per window, in order of recording and time."""

    recordings: list[Recording]
    classes: list[str]
    cutter: Cutter
    features: Features
    facts: np.ndarray
    """Of the type FACTS."""
    recording: np.ndarray
    """Each row's index in `recordings`."""
    drive: np.ndarray
    y: np.ndarray
    disjoint: np.ndarray
    """A mask of windows that do not overlap. Scores count these."""
    left_out: Sequence[LeftOut] = ()
    """The recordings that gave no window."""
    notes: Sequence[str] = ()
    """On the cutting, for the user."""

    @property
    def moving(self) -> np.ndarray:
        return self.facts["moving"]

    @property
    def everything(self) -> np.ndarray:
        return np.ones(len(self.y), dtype=bool)

    def features_of(self, rows: np.ndarray) -> Features:
        return {block: features[rows] for block, features in self.features.items()}

    def samples_of(self, rows: np.ndarray) -> np.ndarray:
        """(n, window, 6) for rising rows. They are cut again, because keeping them would double the memory."""
        numbers, owners = self.facts["number"][rows], self.recording[rows]
        return np.concatenate(
            [self.cutter.samples(self.recordings[i], numbers[owners == i]) for i in np.unique(owners)]
        )

    def unbroken(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rising rows, split wherever the next window does not follow on by one hop."""
        follows = (np.diff(self.recording[rows]) == 0) & (np.diff(self.facts["number"][rows]) == 1)
        return np.split(rows, np.flatnonzero(~follows) + 1) if len(rows) else []

    def numbered_by(self, classes: Sequence[str]) -> "Examples":
        """With other classes. Rows of any class that these lack get -1, and must be left out by the caller."""
        numbers = np.array([classes.index(label) if label in classes else -1 for label in self.classes])
        return replace(self, classes=list(classes), y=numbers[self.y])


def training_examples(
    recordings: Sequence[Recording], options: TrainOptions, drives: np.ndarray | None = None, with_features: bool = True
) -> Examples:
    """Stops if there is too little to train on. `drives` numbers each recording's drive, where the caller knows it."""
    examples = _announced(cut_for_training(recordings, options, drives))
    require_enough(examples)
    examples = _with_features(examples, options.recipe.blocks if with_features else (), options.jobs)
    say(
        f"{len(examples.recordings)} labelled stretches from {len(np.unique(examples.drive))} drives, of "
        f"{', '.join(examples.classes)} at {examples.cutter.rate:g} Hz: {examples.disjoint.sum()} windows, "
        f"of which {(examples.disjoint & ~examples.moving).sum()} are still and left out of training"
    )
    return examples


def make_examples(
    recordings: Sequence[Recording],
    cutter: Cutter,
    blocks: Sequence[str],
    stillness: float,
    jobs: int,
    drives: np.ndarray | None = None,
) -> Examples:
    return _with_features(_announced(_cut(recordings, cutter, stillness, jobs, drives)), blocks, jobs)


def cut_for_training(
    recordings: Sequence[Recording], options: TrainOptions, drives: np.ndarray | None = None
) -> Examples:
    """As yet without features."""
    cutter = cutter_for(recordings, options.rate, options.window)
    examples = _cut(recordings, cutter, options.stillness, options.jobs, drives)
    if STATIONARY in _shortfalls(examples) and len(examples.classes) > 1:
        kept = [index for index, recording in enumerate(recordings) if recording.label != STATIONARY]
        examples = cut_for_training([recordings[i] for i in kept], options, None if drives is None else drives[kept])
        note = "stationary: too few windows with motion to learn idling from; standing still is recognised anyway"
        return replace(examples, notes=[*examples.notes, note])
    rate_notes = [] if options.rate else slow_rate_notes(recordings, cutter.rate)
    return replace(examples, notes=[*rate_notes, *examples.notes])


def _announced(examples: Examples) -> Examples:
    say_all(examples.notes)
    say_all(examples.left_out, "skipped ")
    return examples


def _cut(
    recordings: Sequence[Recording], cutter: Cutter, stillness: float, jobs: int, drives: np.ndarray | None
) -> Examples:
    """Stops if most recordings give no window, or all those of a surface."""
    if (count := int(sum(recording.seconds for recording in recordings) / cutter.hop_seconds)) > MAX_WINDOWS:
        raise InputError(f"the recordings give {count:,} windows and the limit is {MAX_WINDOWS:,}: use fewer")
    found = run_tasks([partial(_facts, each, cutter, stillness) for each in recordings], jobs, "cutting windows")
    kept = [index for index, (facts, _) in enumerate(found) if len(facts)]
    classes = sorted({recordings[index].label for index in kept}, key=lambda label: (label == STATIONARY, label))
    left_out, notes = [], []
    for recording, (facts, faults) in zip(recordings, found, strict=True):
        cause = faults.most_common(1)[0][0] if faults else None
        if len(facts):
            notes += [f"{recording.name}: {faults.total()} of its windows left out: {cause}"] if cause else []
        elif not cause:
            left_out.append(LeftOut(recording.name, "shorter than one window"))
        elif recording.label in classes and 2 * len(kept) > len(recordings):
            left_out.append(LeftOut(recording.name, f"it has no usable window: {cause}"))
        else:
            raise InputError(f"{recording.path}: it has no usable window: {cause}")
    if not kept:
        raise InputError("every recording is shorter than one window: record at least a minute on each surface")

    drives = (drives_of(recordings) if drives is None else drives)[kept]
    recordings, rows = [recordings[index] for index in kept], [found[index][0] for index in kept]
    owner = np.repeat(np.arange(len(kept)), [len(each) for each in rows])
    y = np.array([classes.index(recording.label) for recording in recordings])[owner]
    disjoint = np.concatenate([_not_overlapping(each["number"], cutter.per_window) for each in rows])
    return Examples(
        recordings, classes, cutter, {}, np.concatenate(rows), owner, drives[owner], y, disjoint, left_out, notes
    )


def _facts(recording: Recording, cutter: Cutter, stillness: float) -> tuple[np.ndarray, Counter[Fault]]:
    """The FACTS of its usable windows, and why the others are not usable."""
    facts, faults = [np.empty(0, dtype=FACTS)], Counter[Fault]()
    for batch in batched(cutter.usable(recording, faults), BATCH):
        samples, rows = np.array([window.samples for _, window in batch]), np.empty(len(batch), dtype=FACTS)
        rows["number"], rows["start"], rows["end"] = np.array([(n, window.start, window.end) for n, window in batch]).T
        rows["gravity"], rows["moving"] = mean_acceleration(samples), motion_states(samples, stillness) == Motion.MOVING
        rows["speed"] = [recording.mean_speed(window.start, window.end) for _, window in batch]
        rows["turn_rate"] = turn_rates(samples)
        facts.append(rows)
    return np.concatenate(facts), faults


def _with_features(examples: Examples, blocks: Sequence[str], jobs: int) -> Examples:
    """Cuts the windows again and writes their features in place. Joining parts would need the memory twice."""
    if not blocks:
        return examples
    features = {block: np.empty((len(examples.y), BLOCKS[block].width), dtype=np.float32) for block in (CORE, *blocks)}

    def fill(index: int) -> None:
        row = examples.recording.searchsorted(index)
        for batch in batched(examples.cutter.usable(examples.recordings[index], Counter()), BATCH):
            for block, values in describe(np.array([window.samples for _, window in batch]), blocks).items():
                features[block][row : row + len(batch)] = values
            row += len(batch)

    run_tasks([partial(fill, index) for index in range(len(examples.recordings))], jobs, "computing features")
    return replace(examples, features=features)


def _not_overlapping(numbers: np.ndarray, step: int) -> np.ndarray:
    chosen, free_from = np.zeros(len(numbers), dtype=bool), 0
    for index, number in enumerate(numbers.tolist()):
        if number >= free_from:
            chosen[index], free_from = True, number + step
    return chosen


def _shortfalls(examples: Examples) -> dict[str, float]:
    """Seconds of motion that each class lacks."""
    have = np.bincount(examples.y[examples.moving & examples.disjoint], minlength=len(examples.classes))
    seconds = (examples.cutter.least_windows - have) * examples.cutter.window_seconds
    return {label: float(lack) for label, lack in zip(examples.classes, seconds, strict=True) if lack > 0}


def require_enough(examples: Examples) -> None:
    surfaces = [label for label in examples.classes if label != STATIONARY]
    if len(surfaces) < 2:
        remedy = "record a second surface, or name the folder whose subfolders are the surfaces"
        raise InputError(f"only {', '.join(surfaces) or 'stationary'} is labelled: {remedy}")
    if len(surfaces) > MAX_SURFACES:
        raise InputError(f"{len(surfaces)} surfaces, and the limit is {MAX_SURFACES}: check the labels")
    if lacking := _shortfalls(examples):
        more = ", ".join(f"{np.ceil(seconds) + 2:.0f} s more of {label}" for label, seconds in lacking.items())
        still = " (still windows do not count; if the robot was moving, lower --stillness)"
        hint = still if examples.moving.mean() < 0.8 else ""
        raise InputError(f"too little motion to train on{hint}: record at least {more}; minutes are better")
