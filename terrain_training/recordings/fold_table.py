"""The table behind `--folds`: which recordings are held out together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import normalise

from .label_table import as_key, keys_of
from .recording import Recording
from .sheet import named_columns
from .sources import named_in_errors

MAX_FOLDS = 30
_COLUMNS = ("recording file name", "fold group day site")


def read_folds(path: Path, recordings: Sequence[Recording]) -> Array:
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
