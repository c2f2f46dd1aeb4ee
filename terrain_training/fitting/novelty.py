"""Fits the three measures of novelty: the robot's signature, the ground's offsets and the sensor's departures."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from terrain_classifier.features.spectral import SIGNATURE
from terrain_classifier.imu import Array
from terrain_classifier.model.trust import SYMPTOM_REASONS, SYMPTOM_SUBJECTS

from .sampling import group_means, pieces
from .symptoms import symptoms_around
from .views import leading_directions

GROUND_DIRECTIONS = 10
# Consecutive training windows that stand for one running mean.
PIECE_WINDOWS = 6
# The least share of a surface's spread that is taken from the other surfaces'.
POOLED_SHARE = 0.2
# Standard deviations that are allowed however steady training was: of each log PSD bin, and of log gravity.
LEAST_PSD_SPREAD, LEAST_GRAVITY_SPREAD = 0.1, 0.015


def fit_signature(spectral: Array) -> dict[str, Array]:
    signatures = spectral[:, :SIGNATURE].astype(float)
    whitener = _whitener(ledoit_wolf(signatures)[0] + 1e-6 * np.eye(SIGNATURE))
    return {"mean": signatures.mean(axis=0).astype(np.float32), "whitener": np.triu(whitener).astype(np.float32)}


def fit_ground(table: Array, y: Array, recording: Array) -> dict[str, Array]:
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
        whiteners.append(_whitener((1 - borrowed) * own.T @ own / len(own) + borrowed * pooled))
    return {
        "projection": np.hstack([directions @ whitener for whitener in whiteners]).astype(np.float32),
        "centres": np.array([centre @ each for centre, each in zip(centres, whiteners, strict=True)], dtype=np.float32),
    }


def fit_sensor(traits: Array, recording: Array) -> dict[str, Array]:
    """Each symptom gets the filter that best tells it from the ordinary changes of ground and speed."""
    means, _ = group_means(traits, pieces(recording, PIECE_WINDOWS))
    centred = means - means.mean(axis=0)
    covariance = centred.T @ centred / len(means)
    # With fewer pieces than traits, most directions were never seen to vary.
    unseen = min(1.0, len(covariance) / len(means)) ** 2 / 4
    least = np.append(np.full(len(covariance) - 1, LEAST_PSD_SPREAD), LEAST_GRAVITY_SPREAD)
    whitener = _whitener(covariance + np.diag(least**2 + unseen * covariance.diagonal()))
    symptoms = list(symptoms_around(means.mean(axis=0)))
    shapes = np.array([symptom.shape for symptom in symptoms]) @ whitener
    filters = whitener @ (shapes.T / np.linalg.norm(shapes, axis=1))
    return {
        "mean": means.mean(axis=0).astype(np.float32),
        "projection": np.hstack([filters, whitener]).astype(np.float32),
        "reasons": np.array([SYMPTOM_REASONS.index(symptom.reason) for symptom in symptoms]),
        "subjects": np.array([SYMPTOM_SUBJECTS.index(symptom.subject) for symptom in symptoms]),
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


def _whitener(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
