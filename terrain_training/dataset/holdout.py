"""Lays out the models of a nested evaluation: what each trains on, tunes on and is scored on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from ..messages import say, say_all
from ..options import TrainOptions
from ..recordings.fold_table import read_folds
from . import folds
from .drives import certain_drives
from .examples import Examples
from .folds import FOLDS, Folds, Split

# The NHEL paper's protocol: repeated random splits of windows, with these three tenths scored.
SHUFFLED_REPEATS, SCORED_TENTHS = 3, (1, 4, 8)


@dataclass(frozen=True)
class Blueprint:
    """One model to make."""

    split: Split
    inner: Folds
    """Inside the training side. Views are chosen, weights searched and confidence calibrated on these."""


@dataclass(frozen=True)
class Holdout:
    everything: Blueprint
    blueprints: list[Blueprint]
    """One for each outer fold. Unless the scores are optimistic, none is tested on a drive that it trains on."""
    optimistic: str
    """Why the scores will flatter, if they will."""
    untestable: list[int]
    """Classes that are trained on and not scored, because none of their drives can be held out whole."""
    shuffled: bool
    drive: Array
    """Each row's drive. Where given folds divide what the stamps joined, there are more than in the examples."""


def hold_out(examples: Examples, options: TrainOptions, given: Path | Array | None = None) -> Holdout:
    """`given` is a table of folds, or a fold number for each recording."""
    if options.split == "windows":
        if given is not None:
            raise InputError("--folds holds out recordings and --split windows shuffles them: choose one")
        return _shuffled(examples, options)
    if isinstance(given, Path):
        given = read_folds(given, examples.recordings)
    if given is not None:
        given = _whole(examples, given)
        examples = _divided(examples, given)
    outer = folds.by_drive(examples, examples.everything, FOLDS, given)

    def blueprint(split: Split) -> Blueprint:
        if count := options.recipe.inner_folds:
            return Blueprint(split, folds.by_drive(examples, split.train, count))
        return Blueprint(split, folds.within(examples, outer, split.train))

    splits, optimistic = _on_unseen_drives(examples, outer), ""
    tested = {label for split in splits for label in np.unique(examples.y[split.test]).tolist()}
    untestable = [label for label in range(len(examples.classes)) if label not in tested]
    if len(tested) < 2:
        cause = "too few drives to hold one out" if given is None else "--folds leaves no other drive to train on"
        splits, optimistic, untestable = outer.splits(), f"{cause}, so blocks of the same drives were scored", []
    return Holdout(
        blueprint(_unsplit(examples)), list(map(blueprint, splits)), optimistic, untestable, False, examples.drive
    )


def _on_unseen_drives(examples: Examples, outer: Folds) -> list[Split]:
    """Every fold trains on the drive of a surface that has no other. So no surface of that drive can be scored."""
    trained_on_by_all = np.isin(examples.drive, examples.drive[np.isin(examples.y, outer.leaky)])
    splits = [Split(split.train, split.test & ~trained_on_by_all) for split in outer.splits()]
    return [split for split in splits if split.test.any()]


def _whole(examples: Examples, of_recording: Array) -> Array:
    """Each row's fold. Recordings that share a file or samples all go to the fold that was given most of them."""
    of_row, moved = of_recording[examples.recording], []
    drives = certain_drives(examples.recordings)[examples.recording]
    for drive in np.unique(drives):
        rows = np.flatnonzero(drives == drive)
        fold = np.bincount(of_row[rows]).argmax()
        other = examples.recordings[examples.recording[rows[of_row[rows] == fold][0]]]
        for stray in np.unique(examples.recording[rows[of_row[rows] != fold]]):
            name = examples.recordings[stray].name
            moved.append(f"{name}: held out with {other.name!r} despite --folds, as they share a file or samples")
        of_row[rows] = fold
    say_all(moved)
    return of_row


def _divided(examples: Examples, fold_of_row: Array) -> Examples:
    """What the user put in two folds is two drives, whatever the stamps suggest."""
    drives, drive = np.unique(examples.drive * (fold_of_row.max() + 1) + fold_of_row, return_inverse=True)
    if len(drives) > len(np.unique(examples.drive)):
        say(f"--folds separates recordings whose stamps follow on, which makes {len(drives)} drives")
    return replace(examples, drive=drive)


def _shuffled(examples: Examples, options: TrainOptions) -> Holdout:
    def blueprint(split: Split) -> Blueprint:
        count = options.recipe.inner_folds or FOLDS
        return Blueprint(split, folds.by_window(examples, split.train & examples.moving, count, options.seed))

    blueprints = []
    for repeat in range(SHUFFLED_REPEATS):
        test = np.isin(
            folds.by_window(examples, examples.side_by_side, 10, options.seed + repeat).of_row, SCORED_TENTHS
        )
        blueprints.append(blueprint(Split(examples.side_by_side & ~test, test)))
    optimistic = "windows are shuffled, so neighbours of each scored window were trained on"
    return Holdout(blueprint(_unsplit(examples)), blueprints, optimistic, [], True, examples.drive)


def _unsplit(examples: Examples) -> Split:
    return Split(examples.everything, ~examples.everything)
