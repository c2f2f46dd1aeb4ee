"""Plans the models of a nested evaluation: what each trains on, tunes on and is scored on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from ..messages import say_all
from ..options import TrainOptions
from ..recordings.fold_table import read_folds
from . import folds
from .examples import Examples
from .folds import FOLDS, Folds, Split

# The NHEL paper's protocol: repeated random splits of windows, with these three tenths scored.
SHUFFLED_REPEATS, SCORED_TENTHS = 3, (1, 4, 8)


@dataclass(frozen=True)
class Plan:
    """One model to make."""

    split: Split
    inner: Folds
    """Inside the training side. Views are chosen, weights searched and confidence calibrated on these."""


@dataclass(frozen=True)
class Holdout:
    everything: Plan
    plans: list[Plan]
    """One for each outer fold."""
    optimistic: str
    """Why the scores will flatter, if they will."""
    untestable: list[int]
    """Classes that are trained on and not scored, because they have too few drives while others have enough."""
    shuffled: bool


def hold_out(examples: Examples, options: TrainOptions, given: Path | Array | None = None) -> Holdout:
    """`given` is a table of folds, or a fold number for each recording."""
    if options.split == "windows":
        if given is not None:
            raise InputError("--folds holds out recordings and --split windows shuffles them: choose one")
        return _shuffled(examples, options)
    if isinstance(given, Path):
        given = read_folds(given, examples.recordings)
    outer = folds.by_drive(examples, examples.everything, FOLDS, None if given is None else _whole(examples, given))

    def plan(split: Split) -> Plan:
        if count := options.recipe.inner_folds:
            return Plan(split, folds.by_drive(examples, split.train, count))
        return Plan(split, folds.within(examples, outer, split.train))

    optimistic, untestable = "", outer.leaky
    if len(examples.classes) - len(outer.leaky) < 2:
        cause = "too few drives to hold one out" if given is None else "--folds leaves no other drive to train on"
        optimistic, untestable = f"{cause}, so blocks of the same drives were scored", []
    return Holdout(plan(_unsplit(examples)), [plan(split) for split in outer.splits()], optimistic, untestable, False)


def _whole(examples: Examples, of_recording: Array) -> Array:
    """Each row's fold, with every drive in the one fold that was given most of it."""
    of_row, moved = of_recording[examples.recording], []
    for drive in np.unique(examples.drive):
        rows = np.flatnonzero(examples.drive == drive)
        fold = np.bincount(of_row[rows]).argmax()
        other = examples.recordings[examples.recording[rows[of_row[rows] == fold][0]]]
        strays = np.unique(examples.recording[rows[of_row[rows] != fold]])
        moved += [f"{examples.recordings[i].name}: held out with {other.name!r}, as they are one drive" for i in strays]
        of_row[rows] = fold
    say_all(moved)
    return of_row


def _shuffled(examples: Examples, options: TrainOptions) -> Holdout:
    def plan(split: Split) -> Plan:
        count = options.recipe.inner_folds or FOLDS
        return Plan(split, folds.by_window(examples, split.train & examples.moving, count, options.seed))

    plans = []
    for repeat in range(SHUFFLED_REPEATS):
        test = np.isin(
            folds.by_window(examples, examples.side_by_side, 10, options.seed + repeat).of_row, SCORED_TENTHS
        )
        plans.append(plan(Split(examples.side_by_side & ~test, test)))
    optimistic = "windows are shuffled, so neighbours of each scored window were trained on"
    return Holdout(plan(_unsplit(examples)), plans, optimistic, [], True)


def _unsplit(examples: Examples) -> Split:
    return Split(examples.everything, ~examples.everything)
