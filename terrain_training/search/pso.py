"""Particle swarm optimisation in a box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Clerc and Kennedy's constriction values.
INERTIA, ACCELERATION = 0.7298, 1.496


@dataclass
class ParticleSwarm:
    """After `fit`: `best_` and `fitness_`."""

    particles: int = 12
    steps: int = 12
    seed: int = 0

    def fit(self, objective: Callable[[np.ndarray], float], low: np.ndarray, high: np.ndarray) -> "ParticleSwarm":
        """Maximises `objective` between two (dimensions,) corners."""
        random = np.random.default_rng(self.seed)
        positions = random.uniform(low, high, (self.particles, len(low)))
        velocities = np.zeros_like(positions)
        bests, scores = positions.copy(), np.full(self.particles, -np.inf)
        for _ in range(self.steps):
            now = np.array([objective(position) for position in positions])
            better = now > scores
            bests[better], scores[better] = positions[better], now[better]
            cognitive, social = ACCELERATION * random.random((2, *positions.shape))
            velocities = (
                INERTIA * velocities + cognitive * (bests - positions) + social * (bests[scores.argmax()] - positions)
            )
            positions = np.clip(positions + velocities, low, high)
        self.best_, self.fitness_ = bests[scores.argmax()], float(scores.max())
        return self
