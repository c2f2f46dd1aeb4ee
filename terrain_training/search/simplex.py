"""Keeps voting weights inside their bounds."""

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.probability import normalised


def bounded(weights: Array, least: float, most: float) -> Array:
    """Weights that sum to 1 and lie within the bounds. Those that no bound holds keep their proportions."""
    weights = normalised(np.maximum(weights, 0) + (1e-9 if least or not (weights > 0).any() else 0))
    if least <= weights.min() and weights.max() <= most:
        return weights
    # The sum of the clipped weights rises with their scale, in straight lines between the scales at which one is freed.
    scales = np.sort(np.outer([least, most], 1 / weights[weights > 0]).ravel())
    sums = np.clip(np.outer(scales, weights), least, most).sum(axis=1)
    return np.clip(np.interp(1, sums, scales) * weights, least, most)
