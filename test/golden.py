"""Golden drives: a stored input for each stored model, with every estimate that it gave when it was released.

    python test/golden.py test/formats/MODEL.npz

records the drive of a new model with the `terrain_classifier` that Python finds. A recorded drive is never replaced.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from support import ROOT, vibration

from terrain_classifier import Classifier, Model

FORMATS = ROOT / "test" / "formats"
# Samples are stored as whole counts of these steps, and stamps as whole microseconds, so every NumPy reads the same.
STEPS = np.array([1e-4] * 3 + [1e-3] * 3)
START = 1000.0


def stored_models():
    return sorted(FORMATS.glob("*.npz"))


def input_path(model_path):
    return FORMATS / "drives" / f"{model_path.stem}.npz"


def estimates_path(model_path):
    return FORMATS / "drives" / f"{model_path.stem}.csv"


def read_input(model_path):
    """(n,) stamps and (n, 6) samples."""
    with np.load(input_path(model_path)) as drive:
        return START + np.cumsum(drive["microseconds"]) / 1e6, drive["counts"] * STEPS


def read_estimates(model_path, release=None):
    """Rows of stamp, label and confidence: as first released, or as a later release gave them."""
    path = estimates_path(model_path)
    with (path.with_suffix(f".{release}.csv") if release else path).open(newline="") as file:
        return [(float(row["stamp"]), row["label"], float(row["confidence"])) for row in csv.DictReader(file)]


def make_drive(model):
    """Intervals in seconds and samples: each surface, a stop, three kinds of gap, then four times the rate."""
    first, second = model.labels[:2]
    legs = [(label, 7) for label in model.labels] + [("stationary", 4), (first, 8), (second, 8)]
    parts = [vibration(model, label, round(seconds * model.rate), seed) for seed, (label, seconds) in enumerate(legs)]
    samples = np.concatenate(parts)
    intervals = np.full(len(samples), 1 / model.rate)
    for seconds_before_end, lost in ((13, 2), (11, 15), (5, 200)):
        intervals[-round(seconds_before_end * model.rate)] += lost / model.rate

    slow = vibration(model, first, round(5 * model.rate), len(legs))
    fast = 4 * np.fft.irfft(np.fft.rfft(slow, axis=0), 4 * len(slow), axis=0)
    fast_intervals = np.r_[1.0, np.full(len(fast) - 1, 1 / (4 * model.rate))]
    return np.r_[intervals, fast_intervals], np.concatenate([samples, fast])


def record(model_path):
    if estimates_path(model_path).exists():
        sys.exit(f"{estimates_path(model_path)} exists: a released model's answers must not change")
    model = Model.load(model_path)
    intervals, samples = make_drive(model)
    input_path(model_path).parent.mkdir(exist_ok=True)
    microseconds, counts = np.rint(intervals * 1e6), np.rint(samples / STEPS)
    np.savez_compressed(input_path(model_path), microseconds=microseconds.astype("<i4"), counts=counts.astype("<i4"))
    estimates = Classifier(model).push(*read_input(model_path))
    rows = [f"{estimate.stamp:.6f},{estimate.label},{estimate.confidence:.5f}\n" for estimate in estimates]
    estimates_path(model_path).write_text("stamp,label,confidence\n" + "".join(rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(Path(sys.argv[1]))
