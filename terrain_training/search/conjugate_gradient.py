"""Polak-Ribière conjugate gradient ascent: equations 10 to 14 of the NHEL paper."""

from collections.abc import Callable

import numpy as np

from terrain_classifier.imu import Array

Objective = Callable[[Array], tuple[float, Array]]


def maximise(objective: Objective, start: Array, steps: int, tolerance: float = 1e-8) -> Array:
    """`objective` returns a value and its gradient."""
    point = start
    value, gradient = objective(point)
    direction = gradient
    for _ in range(steps):
        if np.linalg.norm(gradient) <= tolerance:
            break
        if direction @ gradient <= 0:
            direction = gradient
        found = _line_search(objective, point, value, gradient, direction / np.linalg.norm(direction))
        if found is None:
            break
        point, value, new_gradient = found
        beta = new_gradient @ (new_gradient - gradient) / (gradient @ gradient)
        gradient, direction = new_gradient, new_gradient + max(beta, 0.0) * direction
    return point


def _line_search(
    objective: Objective, point: Array, value: float, gradient: Array, direction: Array
) -> tuple[Array, float, Array] | None:
    """Probes a step, then goes to where the slope would vanish. None if nothing is uphill."""
    slope, length = gradient @ direction, 1.0
    for _ in range(6):
        probe = (point + length * direction, *objective(point + length * direction))
        fall = slope - probe[2] @ direction
        length *= min(slope / fall, 3.0) if fall > 0 else 3.0
        secant = (point + length * direction, *objective(point + length * direction))
        best = max(probe, secant, key=lambda tried: tried[1])
        if best[1] > value:
            return best
        length /= 4
    return None
