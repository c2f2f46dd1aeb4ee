"""Checked access to a model's arrays, so that a damaged file fails at load and not on the robot."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import InputError

# Keeps float32 arithmetic on the arrays far from overflow.
_LARGEST = 1e12


class Arrays:
    """The arrays named `prefix.*`. None in a shape stands for any length."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str) -> None:
        self._arrays, self._prefix = arrays, prefix

    def __contains__(self, name: str) -> bool:
        return f"{self._prefix}.{name}" in self._arrays

    def numbers(self, name: str, *shape: int | None, dtype: type = np.float32) -> np.ndarray:
        array = self._shaped(name, shape, "fiu")
        self.require(np.abs(array, dtype=float).max() < _LARGEST, f"{name} holds NaN or huge values")
        return np.array(array, dtype=dtype, order="C")

    def positive(self, name: str, *shape: int | None, dtype: type = np.float32) -> np.ndarray:
        array = self.numbers(name, *shape, dtype=dtype)
        self.require((array > 1 / _LARGEST).all(), f"{name} must be positive")
        return array

    def between(self, name: str, *shape: int | None, low: float, high: float) -> np.ndarray:
        array = self.numbers(name, *shape, dtype=float)
        self.require(low <= array.min() <= array.max() <= high, f"{name} must be {low} to {high}")
        return array

    def indices(self, name: str, *shape: int | None, below: int) -> np.ndarray:
        array = self._shaped(name, shape, "iu").astype(np.intp)
        self.require(0 <= array.min() <= array.max() < below, f"{name} has an index out of range")
        return array

    def require(self, holds: bool | np.bool_, problem: str) -> None:
        if not holds:
            raise InputError(f"{self._prefix}: {problem}")

    def _shaped(self, name: str, shape: tuple[int | None, ...], kinds: str) -> np.ndarray:
        self.require(name in self, f"{name} is missing")
        array = self._arrays[f"{self._prefix}.{name}"]
        self.require(array.dtype.kind in kinds, f"{name} has the wrong type, {array.dtype}")
        fits = array.ndim == len(shape) and all(
            have > 0 and want in (None, have) for want, have in zip(shape, array.shape, strict=True)
        )
        self.require(fits, f"{name} has the wrong shape, {array.shape}")
        return array


def rowwise(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, rounded alike however many rows there are, at twice the cost.

    For what feeds a threshold or a choice of neighbours, where a last digit could change a vote by a hundredth.
    """
    return rows.dot(matrix) if len(rows) == 1 else (rows[:, None] @ matrix)[:, 0]


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": np.asarray(array) for name, array in arrays.items()}
