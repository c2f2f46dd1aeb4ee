"""The table behind `--folds`: which recordings are held out together."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import normalise

from . import text
from .recording import Recording

MAX_FOLDS = 30


def read_folds(path: Path, recordings: Sequence[Recording]) -> Array:
    """A fold number for each recording, from a table whose names are stretches, files or folders."""
    try:
        lines, columns = text.named_columns(path, [("recording", "file", "name"), ("fold", "group", "day", "site")])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: check --folds") from error
    listed: dict[str, str] = {}
    for line, name, fold in zip(lines, *columns, strict=True):
        name, fold = PurePosixPath(name.replace("\\", "/")).as_posix().lower(), normalise(fold)
        if not fold or listed.setdefault(name, fold) != fold:
            raise InputError(f"{path}: line {line} gives {name} no fold, or a second one: give it exactly one")

    def fold_of(recording: Recording) -> str:
        file = PurePosixPath(recording.name.lower().partition("#")[0])
        whole = PurePosixPath(recording.path.resolve().as_posix().lower())
        endings = [PurePosixPath(*p.parts[i:]) for p in (whole, *whole.parents) for i in range(len(p.parts))]
        for name in (recording.name.lower(), file, *endings):
            if str(name) in listed:
                return listed[str(name)]
        raise InputError(f"{path} does not list {recording.name}: add a line for it, or for its folder")

    names, numbers = np.unique([fold_of(recording) for recording in recordings], return_inverse=True)
    if not 2 <= len(names) <= MAX_FOLDS:
        raise InputError(f"{path} puts the recordings in {len(names)} folds: use 2 to {MAX_FOLDS}")
    return numbers
