"""Scores of windows and of drives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from terrain_classifier.classifier import Estimate
from terrain_classifier.imu import Array
from terrain_classifier.labels import RESERVED

from ..dataset.splicing import Drive

SETTLING_SECONDS = 5.0
CONFIDENT = 0.9


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Rows are true classes."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def scores(truth: Array, predicted: Array, classes: Sequence[str]) -> dict[str, Any]:
    """Averages are over the classes that occur in `truth`."""
    matrix = confusion(truth, predicted, len(classes))
    hits, actual, claimed = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    per_class = {
        "precision": hits / np.maximum(claimed, 1),
        "recall": hits / np.maximum(actual, 1),
        "f1": 2 * hits / np.maximum(actual + claimed, 1),
        "specificity": 1 - (claimed - hits) / np.maximum(len(truth) - actual, 1),
    }
    present = np.flatnonzero(actual)
    return {
        "accuracy": float(hits.sum() / len(truth)),
        "macro_f1": float(per_class["f1"][present].mean()),
        **{f"weighted_{key}": float(per_class[key] @ actual / len(truth)) for key in ("precision", "recall", "f1")},
        "sensitivity": float(per_class["recall"][present].mean()),
        "specificity": float(per_class["specificity"][present].mean()),
        "surfaces": {
            classes[i]: {**{key: float(values[i]) for key, values in per_class.items()}, "windows": int(actual[i])}
            for i in present
        },
    }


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


def bootstrap(truth: Array, predicted: Array, unit: Array, classes: int, seed: int = 0) -> dict[str, list[float]]:
    """95% intervals from resampling whole recordings within each surface."""
    matrices = np.array([confusion(truth[unit == u], predicted[unit == u], classes) for u in np.unique(unit)])
    surface, random = matrices.sum(axis=2).argmax(axis=1), np.random.default_rng(seed)
    drawn = np.zeros((1000, classes, classes))
    for label in np.unique(surface):
        own = matrices[surface == label]
        drawn += np.tensordot(random.multinomial(len(own), np.full(len(own), 1 / len(own)), len(drawn)), own, 1)
    hits = drawn.diagonal(axis1=1, axis2=2)
    f1 = 2 * hits / np.maximum(drawn.sum(axis=1) + drawn.sum(axis=2), 1)
    samples = {
        "accuracy": hits.sum(axis=1) / drawn.sum(axis=(1, 2)),
        "macro_f1": f1[:, np.unique(surface)].mean(axis=1),
    }
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in samples.items()}


def drive_scores(runs: Sequence[tuple[Drive, list[Estimate]]]) -> dict[str, Any] | None:
    """Scores the estimates that name a surface; None if none does."""
    right, confidence, settled, delays = [], [], [], []
    flips = reserved = 0
    for drive, estimates in runs:
        named = [estimate for estimate in estimates if estimate.label not in RESERVED]
        reserved += len(estimates) - len(named)
        stamps, labels = np.array([e.stamp for e in named]), np.array([e.label for e in named], dtype=str)
        changed = np.concatenate([[False], labels[1:] != labels[:-1]])[: len(labels)]
        starts = np.concatenate([[0], np.flatnonzero(drive.truth[1:] != drive.truth[:-1]) + 1])
        for start, stop in zip(starts, [*starts[1:], len(drive.truth)], strict=True):
            inside = np.flatnonzero((stamps >= start / drive.rate) & (stamps < stop / drive.rate))
            hits, elapsed = labels[inside] == drive.truth[start], stamps[inside] - start / drive.rate
            right += hits.tolist()
            confidence += [named[index].confidence for index in inside]
            settled += (elapsed >= SETTLING_SECONDS).tolist()
            # Every change of label is a flip, except the first arrival at the true surface.
            flips += int(changed[inside].sum()) - int(hits.any() and changed[inside][hits.argmax()])
            if start:
                delays.append(elapsed[hits.argmax()] if hits.any() else (stop - start) / drive.rate)
    if not any(settled):
        return None
    correct, claimed = np.array(right), np.array(confidence)
    minutes = sum(len(drive.truth) / drive.rate for drive, _ in runs) / 60
    return {
        "estimates": len(correct),
        "reserved_share": reserved / (reserved + len(correct)),
        "changes": len(delays),
        "accuracy": float(correct[settled].mean()),
        "overall_accuracy": float(correct.mean()),
        "median_delay": float(np.median(delays)),
        "p95_delay": float(np.quantile(delays, 0.95)),
        "flips_per_minute": flips / minutes,
        "ece": calibration_error(claimed, correct),
        "confident_share": float((claimed >= CONFIDENT).mean()),
        "confident_error": float((~correct & (claimed >= CONFIDENT)).sum() / max((claimed >= CONFIDENT).sum(), 1)),
        "reliability": [part.tolist() for part in reliability(claimed, correct)],
    }
