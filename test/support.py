"""Signals and files for tests. They are synthetic, and back no figure of accuracy."""

import itertools
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from terrain_classifier import Classifier
from terrain_classifier.synthetic import Vibration

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
HEADER = "time,wx,wy,wz,ax,ay,az"


def require(present, reason):
    """Skips without something that CI must have."""
    if not present:
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)


def vibration(model, label, count, seed=0):
    samples = Vibration(model.labels, model.arrays, seed).samples(label)
    return np.array(list(itertools.islice(samples, count)))


def classify(model, samples, stamps=None, rate=100, **settings):
    stamps = 1000 + np.arange(len(samples)) / rate if stamps is None else stamps
    return Classifier(model, **settings).push(stamps, samples)


def classify_in_pieces(model, samples, piece=16):
    """As the node does: no call completes more than one window."""
    classifier, stamps = Classifier(model), 1000 + np.arange(len(samples)) / 100
    pieces = [slice(start, start + piece) for start in range(0, len(samples), piece)]
    return [estimate for rows in pieces for estimate in classifier.push(stamps[rows], samples[rows])]


def to_rounding(estimates):
    """What other estimates equal if they differ only as a batch may from the live node."""

    def near(value):
        return pytest.approx(value, abs=1e-4)

    return [replace(e, confidence=near(e.confidence), probabilities=near(e.probabilities)) for e in estimates]


def labels(estimates):
    return [estimate.label for estimate in estimates]


def rumble(kind, seconds, seed, rate=100):
    """A made-up surface: noise with a tone whose pitch depends on `kind`."""
    random, time = np.random.default_rng([kind, seed]), np.arange(round(seconds * rate))[:, None] / rate
    tone = np.sin(2 * np.pi * (5 + 4 * kind) * time + random.uniform(0, 6, 6))
    scale = np.array([0.03] * 3 + [0.5] * 3) * random.uniform(0.8, 1.2)
    return (tone + random.standard_normal((len(time), 6))) * scale + [0, 0, 0, 0, 0, 9.81]


def write_csv(path, samples, rate=100, start=0, **columns):
    """`columns` are further ones, each with a value for every row or one for all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    further = [np.broadcast_to(values, len(samples)).astype(object) for values in columns.values()]
    table = np.column_stack([start + np.arange(len(samples)) / rate, samples, *further])
    np.savetxt(path, table, fmt="%s", delimiter=",", header=",".join([HEADER, *columns]), comments="")
    return path


def write_dataset(folder, counts, seconds=25):
    """`counts` maps each surface to its number of recordings."""
    for kind, (label, count) in enumerate(counts.items()):
        for seed in range(count):
            write_csv(folder / label / f"run{seed}.csv", rumble(kind, seconds, seed))
    return folder
