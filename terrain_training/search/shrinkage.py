"""Keeps a search from fitting noise: a gain counts only as far as it repeats across groups of rows."""

import numpy as np

from terrain_classifier.imu import Array

from .fitness import VoteFitness

# The searched weights are the best of many tries, so luck alone gives them a standard error or two.
STANDARD_ERRORS = 2.5
RESAMPLES = 300


def shrunk(weights: Array, anchor: Array, fitness: VoteFitness, groups: Array, seed: int) -> Array:
    """Moves from `anchor` towards `weights` by the James-Stein share of the gain that is not noise."""
    numbers = np.unique(groups, return_inverse=True)[1]
    count = int(numbers.max()) + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    gains = fitness.resampled(weights, numbers, draws) - fitness.resampled(anchor, numbers, draws)
    gain, noise = fitness(weights) - fitness(anchor), STANDARD_ERRORS * gains.std()
    share = 1 - (noise / gain) ** 2 if gain > noise else 0.0
    return anchor + share * (weights - anchor)
