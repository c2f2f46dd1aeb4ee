"""The two public data sets, and their nested evaluations."""

from functools import cache
from pathlib import Path

import numpy as np
from terrain_training.workflow import training_examples

from terrain_classifier.imu import Array
from terrain_training.dataset.examples import Examples
from terrain_training.dataset.folds import FOLDS
from terrain_training.dataset.splicing import samples_of
from terrain_training.options import TrainOptions
from terrain_training.recordings import ReadOptions, Recording
from terrain_training.recordings.collect import collect
from terrain_training.recordings.consistency import screened
from terrain_training.recordings.fold_table import read_folds
from terrain_training.scoring.evaluation import Evaluation, cross_validate

from .common import cached

NAMES = {"borealtc": "BorealTC", "dogsurf": "DogSurf"}


@cache
def recordings(data: Path, name: str) -> list[Recording]:
    return screened(collect([data / name], ReadOptions())).recordings


def evaluated(
    data: Path, name: str, preset: str = "default", split: str = "recordings", shuffle: int = 0
) -> Evaluation:
    """On the data set's folds file; or, with `shuffle`, on another assignment of recordings to folds."""

    def compute() -> Evaluation:
        options = TrainOptions(preset=preset, split=split)
        examples = training_examples(recordings(data, name), options)
        listed = read_folds(data / f"{name}-folds.csv", examples.recordings)
        return cross_validate(examples, options, random_folds(examples, shuffle) if shuffle else listed)

    return cached(f"{name}-{preset}-{split}-{shuffle}", compute)


def random_folds(examples: Examples, seed: int) -> Array:
    """In random order, each recording goes to the fold that has the least of its surface."""
    random, folds = np.random.default_rng(seed), np.zeros(len(examples.recordings), dtype=int)
    for label in examples.classes:
        load = random.random(FOLDS)
        for unit in random.permutation([i for i, each in enumerate(examples.recordings) if each.label == label]):
            folds[unit] = load.argmin()
            load[folds[unit]] += len(examples.recordings[unit].stamps)
    return folds


def windows_of(examples: Examples, rows: Array) -> Array:
    return np.array([samples_of(examples, rows[[index]]) for index in range(len(rows))])
