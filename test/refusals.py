"""One short drive for each kind of refusal, made by arithmetic from a golden drive, with what the release said of it.

    python test/refusals.py test/formats/MODEL.npz

records them with the `terrain_classifier` that Python finds. A recording is never replaced.
"""

import csv
import sys
from itertools import groupby
from pathlib import Path

import golden
import numpy as np

from terrain_classifier import Classifier, Model
from terrain_classifier.imu import mounting_rotation

UP = np.array([0, 0, 0, 0, 0, 9.81])
COUNT = 1400


def noise(gyro, acceleration):
    """With these norms of three standard deviations. NumPy promises that RandomState's numbers never change."""
    return np.random.RandomState(0).standard_normal((COUNT, 6)) * np.repeat([gyro, acceleration], 3) / 3**0.5


def inputs(model_path):
    """(COUNT, 6) samples by name. The golden drive begins with 7 s of each surface."""
    asphalt, flooring, _, loam, snow = np.tile(golden.read_input(model_path)[1][:3500].reshape(5, 700, 6), (1, 2, 1))
    return {
        "at rest": UP + noise(0.015, 0.06),
        "motor hum": UP + noise(0.0034, 0.21),
        "rocking more than hum": UP + noise(0.0046, 0.21),
        "shaking more than hum": UP + noise(0.0034, 0.29),
        "a smooth turn": UP + noise(0.002, 0.01) + [0, 0, 0.2, 0, 0, 0],
        "in g": snow / np.repeat([1, 9.81], 3),
        "in feet": snow * np.repeat([1, 3.28], 3),
        "free acceleration": snow - snow.mean(axis=0) * [0, 0, 0, 1, 1, 1],
        "in degrees": snow * np.repeat([57.3, 1], 3),
        "upside down": snow @ mounting_rotation([180, 0, 0]),
        "turned": snow @ mounting_rotation([0, 0, -90]),
        "partly turned": snow @ mounting_rotation([0, 0, -60]),
        "another robot": UP + 3 * (snow - UP)[:, [1, 2, 0, 5, 3, 4]],
        "strange ground": UP + (asphalt - UP + loam - UP) / 2,
        "filtered": (snow + np.roll(snow, 1, axis=0)) / 2,
        "noisy": flooring + noise(0.017, 0.17),
        "gyro doubled": snow * np.repeat([2, 1], 3),
        "dead axis": snow * [1, 1, 0, 1, 1, 1] + noise(0.0005, 0),
        "frozen axis": snow * [1, 1, 0, 1, 1, 1],
    }


def answers(model_path):
    """For each drive, the (label or cause, confidence) of every estimate."""
    model, stamps = Model.load(model_path), golden.START + np.arange(COUNT) / 100
    drives = {name: (stamps, samples) for name, samples in inputs(model_path).items()}
    drives["half rate"] = stamps[::2], drives["turned"][1][::2] @ mounting_rotation([0, 0, 90])
    return {
        name: [(each.cause.name if each.cause else each.label, each.confidence) for each in estimates]
        for name, drive in drives.items()
        for estimates in [Classifier(model).push(*drive)]
    }


def recording_path(model_path):
    return golden.FORMATS / "refusals" / f"{model_path.stem}.csv"


def recorded(model_path):
    with recording_path(model_path).open(newline="") as file:
        by_drive = groupby(csv.DictReader(file), key=lambda row: row["drive"])
        return {name: [(row["answer"], float(row["confidence"])) for row in rows] for name, rows in by_drive}


def record(model_path):
    if recording_path(model_path).exists():
        sys.exit(f"{recording_path(model_path)} exists: a released model's answers must not change")
    rows = [f"{name},{said},{sure:.5f}\n" for name, own in answers(model_path).items() for said, sure in own]
    recording_path(model_path).parent.mkdir(exist_ok=True)
    recording_path(model_path).write_text("drive,answer,confidence\n" + "".join(rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(Path(sys.argv[1]))
