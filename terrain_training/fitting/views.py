"""Fits the view, and says which of its columns each member reads."""

import numpy as np
from scipy.linalg import eigh

from terrain_classifier.features.spectral import handed_features
from terrain_classifier.imu import Array
from terrain_classifier.model.members import MEMBERS

from .sampling import interleaved_folds

COMPONENTS = 96
PLAIN_FEATURES = 256
SHRINKAGE = 0.03
# The accuracy that handed features must add to be kept.
HANDED_GAIN = 0.01
# The SVM sees the discriminants at this weight beside the components, and finds the rest itself.
SVM_DISCRIMINANT_GAIN = 0.2

FittedView = tuple[dict[str, Array], dict[str, Array]]


def standardising_view(features: Array) -> FittedView:
    """Every member reads every standardised feature."""
    scale = features.std(axis=0, dtype=float)
    arrays = {"mean": features.mean(axis=0, dtype=float), "scale": np.where(scale > 1e-9, scale, 1.0)}
    return {name: array.astype(np.float32) for name, array in arrays.items()}, dict.fromkeys(
        MEMBERS, np.arange(features.shape[1])
    )


def discrete_view(cut_features: Array, cuts: Array) -> FittedView:
    """Every member reads the interval numbers of the features that have a cut."""
    arrays: dict[str, Array] = {"cut_features": cut_features.astype(np.uint16), "cuts": cuts.astype(np.float32)}
    return arrays, dict.fromkeys(MEMBERS, np.arange(len(np.unique(cut_features))))


def projecting_view(features: Array, y: Array, unit: Array) -> FittedView:
    """Linear discriminants, and principal components of the features that persist through a recording."""
    arrays, _ = standardising_view(features)
    standard = ((features - arrays["mean"]) / arrays["scale"]).astype(float)
    handed = handed_features()
    used = np.flatnonzero(~handed | _handedness_tells(standard, y, unit, handed))
    standard = standard[:, used]
    total = standard.T @ standard / len(standard)

    def unit_variance(directions: Array) -> Array:
        return directions / np.sqrt(max(float((directions * (total @ directions)).sum()), 1e-12))

    # A feature that changes from window to window as much as from drive to drive is mostly noise.
    drives, shares = _means(standard, unit)
    persistence = shares @ drives**2 + 1e-3
    centres, shares = _means(standard, y)
    within = total - (centres.T * shares) @ centres + np.diag(SHRINKAGE * persistence.mean() / persistence)
    discriminants = unit_variance(_leading(np.cov(centres.T, bias=True), len(centres) - 1, within))
    emphasis = persistence**0.75
    components = unit_variance(_leading(total * np.outer(emphasis, emphasis), COMPONENTS) * emphasis[:, None])

    parts = [discriminants, SVM_DISCRIMINANT_GAIN * discriminants, components]
    sizes = np.cumsum([part.shape[1] for part in parts])
    arrays["projection"] = np.zeros((len(handed), sizes[-1]), dtype=np.float32)
    arrays["projection"][used] = np.hstack(parts)
    strong, faint, leading = np.split(np.arange(sizes[-1]), sizes[:-1])
    plain = sizes[-1] + used[np.argsort(-persistence, kind="stable")[:PLAIN_FEATURES]]
    columns = {
        "naive_bayes": strong,
        "svm": np.concatenate([faint, leading]),
        "knn": np.concatenate([strong, leading[:32]]),
        "decision_tree": np.concatenate([strong, leading[:8]]),
        "random_forest": np.concatenate([strong, leading[:16]]),
        # Without the discriminants, so that its mistakes are not everyone else's.
        "xgboost": np.concatenate([leading[:32], plain]),
    }
    return arrays, columns


def _handedness_tells(standard: Array, y: Array, unit: Array, handed: Array) -> bool:
    """Whether the features that a mirror would flip help on other recordings.

    On a symmetric robot they only record which way a drive turned or leant. On a lopsided one they carry signal.
    """
    folds, gain = interleaved_folds(y, unit, 4), 0
    for test in (folds == fold for fold in np.unique(folds)):
        train = standard[~test]
        centres, shares = _means(train, y[~test])
        within = train.T @ train / len(train) - (centres.T * shares) @ centres + SHRINKAGE * np.eye(len(handed))
        for sign, used in ((1, np.ones(len(handed), dtype=bool)), (-1, ~handed)):
            directions = np.linalg.solve(within[used][:, used], centres[:, used].T)
            margins = standard[test][:, used] @ directions - 0.5 * (centres[:, used] * directions.T).sum(axis=1)
            gain += sign * int((np.unique(y[~test])[margins.argmax(axis=1)] == y[test]).sum())
    return gain > HANDED_GAIN * len(y)


def _means(rows: Array, groups: Array) -> tuple[Array, Array]:
    """Each group's mean row, and its share of the rows."""
    names, counts = np.unique(groups, return_counts=True)
    return np.array([rows[groups == name].mean(axis=0) for name in names]), counts / len(rows)


def _leading(matrix: Array, count: int, metric: Array | None = None) -> Array:
    return eigh(matrix, metric, subset_by_index=[len(matrix) - count, len(matrix) - 1])[1][:, ::-1]
