"""Scores of single windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix, precision_recall_fscore_support

from terrain_classifier.imu import Array

RESAMPLES = 1000


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Rows are true classes."""
    return confusion_matrix(truth, predicted, labels=np.arange(classes))


@dataclass(frozen=True)
class SurfaceScores:
    precision: float
    recall: float
    f1: float
    specificity: float
    windows: int


@dataclass(frozen=True)
class WindowScores:
    """Averages are over the classes that occur."""

    accuracy: float
    macro_f1: float
    weighted_precision: float
    weighted_recall: float
    weighted_f1: float
    sensitivity: float
    specificity: float
    surfaces: dict[str, SurfaceScores]


def scores(truth: Array, predicted: Array, classes: Sequence[str]) -> WindowScores:
    present = np.unique(truth)
    precision, recall, f1, windows = precision_recall_fscore_support(
        truth, predicted, labels=present, average=None, zero_division=0
    )
    others = multilabel_confusion_matrix(truth, predicted, labels=present)[:, 0]
    specificity = 1 - others[:, 1] / np.maximum(others.sum(axis=1), 1)
    columns = (column.tolist() for column in (precision, recall, f1, specificity, windows))
    return WindowScores(
        accuracy=float((truth == predicted).mean()),
        macro_f1=float(f1.mean()),
        weighted_precision=float(np.average(precision, weights=windows)),
        weighted_recall=float(np.average(recall, weights=windows)),
        weighted_f1=float(np.average(f1, weights=windows)),
        sensitivity=float(recall.mean()),
        specificity=float(specificity.mean()),
        surfaces=dict(zip((classes[label] for label in present), map(SurfaceScores, *columns), strict=True)),
    )


def reliability(confidence: Array, right: Array) -> tuple[Array, Array, Array]:
    """Count, mean confidence and share right in each occupied tenth of confidence."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    counts = np.bincount(bins)
    used = counts > 0
    means = (np.bincount(bins, values)[used] / counts[used] for values in (confidence, right))
    return counts[used], next(means), next(means)


def calibration_error(confidence: Array, right: Array) -> float:
    counts, claimed, observed = reliability(confidence, right)
    return float(counts @ np.abs(claimed - observed) / counts.sum())


def bootstrap(truth: Array, predicted: Array, drive: Array, classes: int, seed: int = 0) -> dict[str, list[float]]:
    """95% intervals from resampling whole drives, among those that are mostly of the same surface."""
    drives = np.unique(drive, return_inverse=True)[1]
    matrices = np.zeros((drives.max() + 1, classes, classes))
    np.add.at(matrices, (drives, truth, predicted), 1)
    surface, random = matrices.sum(axis=2).argmax(axis=1), np.random.default_rng(seed)
    drawn = np.zeros((RESAMPLES, classes, classes))
    for label in np.unique(surface):
        own = matrices[surface == label]
        drawn += np.tensordot(random.multinomial(len(own), np.full(len(own), 1 / len(own)), RESAMPLES), own, 1)
    hits = drawn.diagonal(axis1=1, axis2=2)
    f1 = 2 * hits / np.maximum(drawn.sum(axis=1) + drawn.sum(axis=2), 1)
    samples = {"accuracy": hits.sum(axis=1) / drawn.sum(axis=(1, 2)), "macro_f1": f1[:, np.unique(truth)].mean(axis=1)}
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in samples.items()}
