"""The Tampere data of the NHEL paper, in its Kaggle and Zenodo layouts: ready-cut windows in groups."""

from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import normalise

from . import text, values
from .recording import Recording

# None is published; this is what the quaternions' steps against the gyro give.
RATE = 400.0
_CHANNELS = [f"{sensor}_{axis}" for sensor in ("angular_velocity", "linear_acceleration") for axis in "xyz"]


def is_tampere(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("X_train.csv", "X_data.npy", "groups.npy"))


def read_tampere(folder: Path, rate: float | None) -> list[Recording]:
    """One recording per group."""
    try:
        windows, labels, groups = _kaggle(folder) if (folder / "X_train.csv").is_file() else _zenodo(folder)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder}: not a whole Tampere download ({error}): unpack it again") from error
    recordings = []
    for group, label in sorted(set(zip(groups.tolist(), labels.tolist(), strict=True))):
        samples = windows[(groups == group) & (labels == label)].reshape(-1, 6)
        stamps = np.arange(len(samples)) / (rate or RATE)
        name = f"{normalise(label)}/group_{group}"
        recordings.append(Recording(folder, stamps, samples, name=name, label=label, ready_cut=windows.shape[1]))
    return recordings


def _kaggle(folder: Path) -> tuple[Array, Array, Array]:
    lines, cells = _columns(folder / "X_train.csv", ["series_id", "measurement_number", *_CHANNELS])
    table = np.column_stack([values.numbers(column, lines, "X_train.csv") for column in cells])
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    series, lengths = np.unique(table[:, 0].astype(int), return_counts=True)
    if len(set(lengths)) != 1:
        raise ValueError("the series of X_train.csv differ in length")
    _, (ids, groups, surfaces) = _columns(folder / "y_train.csv", ["series_id", "group_id", "surface"])
    row_of = {int(series_id): row for row, series_id in enumerate(ids)}
    if missing := [int(series_id) for series_id in series if series_id not in row_of]:
        raise ValueError(f"y_train.csv has no series {missing[0]}")
    rows = [row_of[series_id] for series_id in series]
    return table[:, 2:].reshape(len(series), -1, 6), np.array(surfaces)[rows], np.array(groups, dtype=int)[rows]


def _zenodo(folder: Path) -> tuple[Array, Array, Array]:
    data, groups = (np.load(folder / name, allow_pickle=False) for name in ("X_data.npy", "groups.npy"))
    if (folder / "details.csv").is_file():
        labels = np.array(_columns(folder / "details.csv", ["surface"])[1][0])
    else:
        labels = np.load(folder / "label.npy", allow_pickle=False).ravel().astype(str)
    if data.ndim != 3 or data.shape[2] != 10 or not len(data) == groups.size == len(labels):
        raise ValueError(f"X_data.npy is {data.shape}, not ({len(labels)}, 128, 10)")
    return data[:, :, 4:].astype(float), labels, groups.ravel().astype(int)


def _columns(path: Path, names: list[str]) -> tuple[list[int], list[list[str]]]:
    return text.named_columns(path, [(name,) for name in names])
