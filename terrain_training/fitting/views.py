"""Fits the view, and says which of its columns each member reads."""

import numpy as np
from scipy.linalg import eigh

from terrain_classifier.imu import Array
from terrain_classifier.members import MEMBERS

COMPONENTS = 96
SHRINKAGE = 0.1
# The SVM sees the discriminants at this weight beside the components, and finds the rest itself.
SVM_DISCRIMINANT_GAIN = 0.3

FittedView = tuple[dict[str, Array], dict[str, Array]]


def standardising_view(features: Array) -> FittedView:
    """Every member reads every standardised feature."""
    scale = features.std(axis=0, dtype=float)
    arrays = {"mean": features.mean(axis=0, dtype=float), "scale": np.where(scale > 1e-9, scale, 1.0)}
    return _single_precision(arrays), dict.fromkeys(MEMBERS, np.arange(features.shape[1]))


def discrete_view(cut_features: Array, cuts: Array) -> FittedView:
    """Every member reads the interval numbers of the features that have a cut."""
    arrays = {"cut_features": cut_features.astype(np.uint16), "cuts": cuts.astype(np.float32)}
    return arrays, dict.fromkeys(MEMBERS, np.arange(len(np.unique(cut_features))))


def projecting_view(features: Array, y: Array, unit: Array) -> FittedView:
    """Linear discriminants, and principal components of the features that persist through a recording."""
    arrays, _ = standardising_view(features)
    standard = ((features - arrays["mean"]) / arrays["scale"]).astype(float)
    total = standard.T @ standard / len(standard)

    def unit_variance(directions: Array) -> Array:
        return directions / np.sqrt(max(float((directions * (total @ directions)).sum()), 1e-12))

    centres, shares = _means(standard, y)
    within = total - (centres.T * shares) @ centres + SHRINKAGE * np.eye(len(total))
    discriminants = unit_variance(_leading(np.cov(centres.T, bias=True), len(centres) - 1, within))

    # A feature that changes from window to window as much as from drive to drive is mostly noise.
    drives, shares = _means(standard, unit)
    persistence = np.sqrt(shares @ drives**2)
    components = _leading(total * np.outer(persistence, persistence), COMPONENTS) * persistence[:, None]

    parts = [discriminants, SVM_DISCRIMINANT_GAIN * discriminants, unit_variance(components)]
    arrays |= _single_precision({"projection": np.hstack(parts)})
    sizes = np.cumsum([part.shape[1] for part in parts])
    strong, faint, leading, plain = np.split(np.arange(sizes[-1] + len(total)), sizes)
    telling = plain[np.argsort(-centres.var(axis=0), kind="stable")[:64]]
    columns = {
        "naive_bayes": strong,
        "svm": np.concatenate([faint, leading]),
        "knn": np.concatenate([strong, leading[:32]]),
        "decision_tree": np.concatenate([strong, leading[:8]]),
        "random_forest": np.concatenate([strong, leading[:16]]),
        "xgboost": np.concatenate([strong, leading[:16], telling]),
    }
    return arrays, columns


def _means(rows: Array, groups: Array) -> tuple[Array, Array]:
    """Each group's mean row, and its share of the rows."""
    names, counts = np.unique(groups, return_counts=True)
    return np.array([rows[groups == name].mean(axis=0) for name in names]), counts / len(rows)


def _leading(matrix: Array, count: int, metric: Array | None = None) -> Array:
    return eigh(matrix, metric, subset_by_index=[len(matrix) - count, len(matrix) - 1])[1][:, ::-1]


def _single_precision(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: array.astype(np.float32) for name, array in arrays.items()}
