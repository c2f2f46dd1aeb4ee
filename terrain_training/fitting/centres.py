"""Fits each surface's centre, in the directions that tell recordings apart."""

import numpy as np

from terrain_classifier.imu import Array

from .sampling import group_means, pieces
from .spreads import PIECE_WINDOWS, whitener, with_loads
from .views import leading_directions

GROUND_DIRECTIONS = 10
# The least share of a surface's spread that is taken from the other surfaces'.
POOLED_SHARE = 0.2


def fit_centres(table: Array, y: Array, recording: Array, load: Array) -> dict[str, Array]:
    """`load` is the table's response to one."""
    directions = _telling_recordings_apart(table.astype(float), recording)
    piece = pieces(recording, PIECE_WINDOWS)
    means, _ = group_means(table @ directions, piece)
    surface = y[np.unique(piece, return_index=True)[1]]
    centres, _ = group_means(means, surface)
    residuals, size = means - centres[surface], directions.shape[1]
    # A piece's mean varies at least as the mean of its windows must.
    pooled = residuals.T @ residuals / len(residuals) + np.eye(size) / PIECE_WINDOWS / (1 + len(means) / size)

    whiteners = []
    for own in (residuals[surface == label] for label in range(len(centres))):
        borrowed = max(POOLED_SHARE, size / (size + len(own)))
        covariance = (1 - borrowed) * own.T @ own / len(own) + borrowed * pooled
        whiteners.append(whitener(with_loads(covariance, load @ directions)))
    return {
        "projection": np.hstack([directions @ each for each in whiteners]).astype(np.float32),
        "centres": np.array([centre @ each for centre, each in zip(centres, whiteners, strict=True)], dtype=np.float32),
    }


def _telling_recordings_apart(table: Array, recording: Array) -> Array:
    """Discriminants of recordings, or of pieces of them where they are too few to span the directions."""
    enough = 2 * GROUND_DIRECTIONS
    if len(np.unique(recording)) <= GROUND_DIRECTIONS:
        recording = pieces(recording, max(len(table) // enough, PIECE_WINDOWS))
    centres, shares = group_means(table, recording)
    residuals = table - centres[np.unique(recording, return_inverse=True)[1]]
    within = residuals.T @ residuals / len(table)
    ridge = (1e-3 + (len(within) / len(table)) ** 2) * max(within.trace() / len(within), 1e-9)
    between = np.cov(centres.T, aweights=shares**0.5, bias=True)
    return leading_directions(between, GROUND_DIRECTIONS, within + ridge * np.eye(len(within)))
