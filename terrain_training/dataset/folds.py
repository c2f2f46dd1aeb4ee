"""Nested cross-validation by whole drives: what each model trains on, is tuned on and is scored on."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from terrain_classifier import InputError
from terrain_classifier.labels import normalise

from ..messages import say, say_all
from ..options import TrainOptions
from ..recordings import Recording
from ..recordings.label_table import as_key, keys_of
from ..recordings.sheet import named_columns
from ..recordings.sources import named_in_errors
from .drives import certain_drives
from .examples import Examples

FOLDS = 5
# Rows in neither side of any split: outside the data, or in the gap between two blocks of time.
UNUSED = -1


@dataclass(frozen=True)
class Split:
    """Two masks over the examples."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Folds:
    of_row: np.ndarray
    unsplittable: list[int]
    """Classes of which one drive lies in several folds, because they have too few drives to hold one out."""

    def splits(self) -> list[Split]:
        used = self.of_row != UNUSED
        return [Split(used & (self.of_row != fold), self.of_row == fold) for fold in np.unique(self.of_row[used])]


def by_drive(examples: Examples, rows: np.ndarray, count: int, given: np.ndarray | None = None) -> Folds:
    """Folds of the masked rows: as `given` for each row, or else of whole drives, balanced within each surface."""
    of_row = np.where(rows, _balanced(examples, rows, count) if given is None else given, UNUSED)
    used = len(np.unique(of_row[rows]))
    unsplittable = _uncovered(examples, of_row, least=_gap(examples) * 4 or 2)
    blocks = used if used > 1 and len(unsplittable) < len(examples.classes) else count
    for label in unsplittable:
        own = np.flatnonzero(rows & (examples.y == label))
        of_row[own] = _blocks(examples.moving[own], blocks, _gap(examples))
    return Folds(of_row, unsplittable)


def within(examples: Examples, folds: Folds, rows: np.ndarray) -> Folds:
    """The folds that remain inside a training side. Reusing them lets two outer folds share one fit."""
    of_row = np.where(rows, folds.of_row, UNUSED)
    used = of_row != UNUSED
    of_row[used] = np.unique(of_row[used], return_inverse=True)[1] % FOLDS
    return (
        by_drive(examples, rows, FOLDS) if _uncovered(examples, of_row, least=1) else Folds(of_row, folds.unsplittable)
    )


def by_window(examples: Examples, rows: np.ndarray, count: int, seed: int) -> Folds:
    """Shuffled, stratified folds of windows. Neighbours land on both sides, so scores are optimistic."""
    of_row, random = np.full(len(rows), UNUSED), np.random.default_rng(seed)
    for label in range(len(examples.classes)):
        own = random.permutation(np.flatnonzero(rows & (examples.y == label)))
        of_row[own] = np.arange(len(own)) % count
    return Folds(of_row, list(range(len(examples.classes))))


def _balanced(examples: Examples, rows: np.ndarray, count: int) -> np.ndarray:
    of_row, own = np.zeros(len(rows), dtype=int), np.flatnonzero(rows)
    y, drive = examples.y[own], examples.drive[own]
    # No more folds than the best-covered surface has drives, so that each fold holds more than one surface.
    count = min(count, np.bincount(y).max(), max(len(np.unique(drive[y == label])) for label in np.unique(y)))
    if count > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # `_uncovered` deals with those.
            for fold, (_, test) in enumerate(StratifiedGroupKFold(int(count)).split(own, y, drive)):
                of_row[own[test]] = fold
    return of_row


def _uncovered(examples: Examples, of_row: np.ndarray, least: int) -> list[int]:
    """Classes of which some fold would leave fewer than `least` rows to train on."""
    usable = (of_row != UNUSED) & examples.moving
    counts = [np.bincount(of_row[usable & (examples.y == c)], minlength=1) for c in range(len(examples.classes))]
    return [label for label, per_fold in enumerate(counts) if per_fold.sum() - per_fold.max() < least]


def _gap(examples: Examples) -> int:
    """Rows dropped between blocks, so that most of a window's length lies between them."""
    return 2 * (examples.cutter.per_window - 1)


def _blocks(moving: np.ndarray, count: int, gap: int) -> np.ndarray:
    """Blocks of time with equal amounts of motion."""
    total = int(moving.sum())
    count = max(2, min(count, total // max(2 * gap, 1)))
    blocks = np.maximum(np.cumsum(moving) - 1, 0) * count // max(total, 1)
    for start in np.flatnonzero(np.diff(blocks)) + 1:
        blocks[max(0, start - gap) : start] = UNUSED
    return blocks


# The NHEL paper's protocol: repeated random splits of windows, with these three tenths scored.
SHUFFLED_REPEATS, SCORED_TENTHS = 3, (1, 4, 8)


@dataclass(frozen=True)
class NestedSplit:
    """One model to make."""

    split: Split
    inner: Folds
    """Inside the training side. Views are chosen, weights searched and confidence calibrated on these."""


@dataclass(frozen=True)
class Holdout:
    everything: NestedSplit
    nested_splits: list[NestedSplit]
    """One for each outer fold. Unless the scores are optimistic, none is tested on a drive that it trains on."""
    optimistic: str
    """Why the scores will flatter, if they will."""
    untestable: list[int]
    """Classes that are trained on and not scored, because none of their drives can be held out whole."""
    shuffled: bool
    drive: np.ndarray
    """Each row's drive. Where given folds divide what the stamps joined, there are more than in the examples."""


def hold_out(examples: Examples, options: TrainOptions, given: Path | np.ndarray | None = None) -> Holdout:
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
    outer = by_drive(examples, examples.everything, FOLDS, given)

    def nested(split: Split) -> NestedSplit:
        if count := options.recipe.inner_folds:
            return NestedSplit(split, by_drive(examples, split.train, count))
        return NestedSplit(split, within(examples, outer, split.train))

    splits, optimistic = _on_unseen_drives(examples, outer), ""
    tested = {label for split in splits for label in np.unique(examples.y[split.test]).tolist()}
    untestable = [label for label in range(len(examples.classes)) if label not in tested]
    if len(tested) < 2:
        cause = "too few drives to hold one out" if given is None else "--folds leaves no other drive to train on"
        splits, optimistic, untestable = outer.splits(), f"{cause}, so blocks of the same drives were scored", []
    return Holdout(nested(_unsplit(examples)), list(map(nested, splits)), optimistic, untestable, False, examples.drive)


def _on_unseen_drives(examples: Examples, outer: Folds) -> list[Split]:
    """Every fold trains on the drive of a surface that has no other. So no surface of that drive can be scored."""
    trained_on_by_all = np.isin(examples.drive, examples.drive[np.isin(examples.y, outer.unsplittable)])
    splits = [Split(split.train, split.test & ~trained_on_by_all) for split in outer.splits()]
    return [split for split in splits if split.test.any()]


def _whole(examples: Examples, given: np.ndarray) -> np.ndarray:
    """Each row's fold. Recordings that share a file or samples all go to the fold that was given most of them."""
    names, drives = [each.name for each in examples.recordings], certain_drives(examples.recordings)
    windows = np.zeros((drives.max() + 1, given.max() + 1))
    np.add.at(windows, (drives[examples.recording], given[examples.recording]), 1)
    folds = windows.argmax(axis=1)[drives]
    stayed = {drives[index]: names[index] for index in reversed(np.flatnonzero(folds == given))}
    say_all(
        f"{names[index]}: held out with {stayed[drives[index]]!r} despite --folds, as they share a file or samples"
        for index in np.flatnonzero(folds != given)
    )
    return folds[examples.recording]


def _divided(examples: Examples, fold_of_row: np.ndarray) -> Examples:
    """What the user put in two folds is two drives, whatever the stamps suggest."""
    drives, drive = np.unique(examples.drive * (fold_of_row.max() + 1) + fold_of_row, return_inverse=True)
    if len(drives) > len(np.unique(examples.drive)):
        say(f"--folds separates recordings whose stamps follow on, which makes {len(drives)} drives")
    return replace(examples, drive=drive)


def _shuffled(examples: Examples, options: TrainOptions) -> Holdout:
    def nested(split: Split) -> NestedSplit:
        count = options.recipe.inner_folds or FOLDS
        return NestedSplit(split, by_window(examples, split.train & examples.moving, count, options.seed))

    nested_splits = []
    for repeat in range(SHUFFLED_REPEATS):
        test = np.isin(by_window(examples, examples.disjoint, 10, options.seed + repeat).of_row, SCORED_TENTHS)
        nested_splits.append(nested(Split(examples.disjoint & ~test, test)))
    optimistic = "windows are shuffled, so neighbours of each scored window were trained on"
    return Holdout(nested(_unsplit(examples)), nested_splits, optimistic, [], True, examples.drive)


def _unsplit(examples: Examples) -> Split:
    return Split(examples.everything, ~examples.everything)


MAX_FOLDS = 30
_COLUMNS = ("recording file name", "fold group day site")


def read_folds(path: Path, recordings: Sequence[Recording]) -> np.ndarray:
    """A fold number for each recording, from a table whose names are stretches, files or folders."""
    listed = listed_folds(path)

    def fold_of(recording: Recording) -> str:
        file = recording.path.absolute()
        for name in (as_key(recording.name), *(key for each in (file, *file.parents) for key in keys_of(each))):
            if name in listed:
                return listed[name]
        raise InputError(f"{path} does not list {recording.name}: add a line for it, or for its folder")

    names, numbers = np.unique([fold_of(recording) for recording in recordings], return_inverse=True)
    if not 2 <= len(names) <= MAX_FOLDS:
        raise InputError(f"{path} puts the recordings in {len(names)} folds: use 2 to {MAX_FOLDS}")
    return numbers


def listed_folds(path: Path) -> dict[str, str]:
    listed: dict[str, str] = {}
    with named_in_errors(path):
        for line, name, fold in named_columns(path, _COLUMNS).itertuples():
            name, fold = as_key(name), normalise(fold)
            if not fold or listed.setdefault(name, fold) != fold:
                raise InputError(f"line {line} gives {name} no fold, or a second one: give it exactly one")
    return listed
