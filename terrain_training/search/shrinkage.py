"""Keeps a search from fitting noise: a gain counts only as far as it repeats across groups of rows."""

import numpy as np

from terrain_classifier.imu import Array

from .fitness import VoteFitness

# The searched weights are the best of many tries, so luck alone gives them a standard error or two.
STANDARD_ERRORS = 2.0
RESAMPLES = 300


def shrunk(weights: Array, prior: Array, fitness: VoteFitness, groups: Array, seed: int) -> Array:
    """Moves from `prior` towards `weights` by the share of the gain that is not noise."""
    numbers = np.unique(groups, return_inverse=True)[1]
    count = int(numbers.max()) + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    gains = fitness.resampled(weights, numbers, draws) - fitness.resampled(prior, numbers, draws)
    gain, noise = fitness(weights) - fitness(prior), STANDARD_ERRORS * gains.std()
    share = gain**2 / (gain**2 + noise**2) if gain > 0 else 0.0
    return prior + share * (weights - prior)
