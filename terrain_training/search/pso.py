"""Particle swarm optimisation in a box."""

from collections.abc import Callable

import numpy as np

# Clerc and Kennedy's constriction values.
INERTIA, ACCELERATION = 0.7298, 1.496
PARTICLES, STEPS = 12, 12


def particle_swarm(
    objective: Callable[[np.ndarray], float], low: np.ndarray, high: np.ndarray, seed: int
) -> np.ndarray:
    """Where `objective` is largest between two (dimensions,) corners."""
    random = np.random.default_rng(seed)
    positions = random.uniform(low, high, (PARTICLES, len(low)))
    velocities = np.zeros_like(positions)
    bests, scores = positions.copy(), np.full(PARTICLES, -np.inf)
    for _ in range(STEPS):
        now = np.array([objective(position) for position in positions])
        better = now > scores
        bests[better], scores[better] = positions[better], now[better]
        cognitive, social = ACCELERATION * random.random((2, *positions.shape))
        velocities = (
            INERTIA * velocities + cognitive * (bests - positions) + social * (bests[scores.argmax()] - positions)
        )
        positions = np.clip(positions + velocities, low, high)
    return bests[scores.argmax()]
