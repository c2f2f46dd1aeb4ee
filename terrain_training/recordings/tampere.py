"""The Tampere data of the NHEL paper, in its Kaggle and Zenodo layouts: ready-cut windows in groups."""

from pathlib import Path

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import normalise

from ..options import ReadOptions
from .recording import Recording
from .sheet import named_columns

# None is published; this is what the quaternions' steps against the gyro give.
RATE = 400.0
_CHANNELS = [f"{sensor}_{axis}" for sensor in ("angular_velocity", "linear_acceleration") for axis in "xyz"]


def count(folder: Path, options: ReadOptions) -> int:
    return sum(len(recording.stamps) for recording in read(folder, options))


def read(folder: Path, options: ReadOptions) -> list[Recording]:
    """One recording per group. Each is a drive of its own, so it gets a path of its own."""
    try:
        windows, labels, groups = _kaggle(folder) if (folder / "X_train.csv").is_file() else _zenodo(folder)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"not a whole Tampere download ({error}): unpack it again") from error
    recordings = []
    for group, label in sorted(set(zip(groups.tolist(), labels.tolist(), strict=True))):
        samples = windows[(groups == group) & (labels == label)].reshape(-1, len(CHANNELS))
        stamps = np.arange(len(samples)) / (options.input_rate or RATE)
        name = f"{normalise(label)}/group_{group}"
        recordings.append(Recording(folder / name, stamps, samples, name=name, label=label, ready_cut=windows.shape[1]))
    return recordings


def _kaggle(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = named_columns(folder / "X_train.csv", ["series_id", "measurement_number", *_CHANNELS]).to_numpy(float)
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    series, lengths = np.unique(table[:, 0].astype(int), return_counts=True)
    if len(set(lengths)) != 1:
        raise ValueError("the series of X_train.csv differ in length")
    ids, groups, surfaces = named_columns(folder / "y_train.csv", ["series_id", "group_id", "surface"]).to_numpy(str).T
    row_of = {int(series_id): row for row, series_id in enumerate(ids)}
    if missing := [int(series_id) for series_id in series if series_id not in row_of]:
        raise ValueError(f"y_train.csv has no series {missing[0]}")
    rows = [row_of[series_id] for series_id in series]
    return table[:, 2:].reshape(len(series), -1, len(CHANNELS)), surfaces[rows], groups.astype(int)[rows]


def _zenodo(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    data, groups = (np.load(folder / name, allow_pickle=False) for name in ("X_data.npy", "groups.npy"))
    if (folder / "details.csv").is_file():
        labels = named_columns(folder / "details.csv", ["surface"]).to_numpy(str).ravel()
    else:
        labels = np.load(folder / "label.npy", allow_pickle=False).ravel().astype(str)
    if data.ndim != 3 or data.shape[2] != 10 or not len(data) == groups.size == len(labels):
        raise ValueError(f"X_data.npy is {data.shape}, not ({len(labels)}, 128, 10)")
    return data[:, :, 4:].astype(float), labels, groups.ravel().astype(int)
