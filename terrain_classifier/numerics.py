"""Small array helpers: batches, means, extremes, probabilities and runs of equal values."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from operator import mul
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


@cache
def averager(length: int, dtype: type = float) -> np.ndarray:
    """A product with this costs a fifth of `mean` on arrays this small."""
    return np.full(length, 1 / length, dtype)


def least(values: np.ndarray) -> float:
    return values.item(values.argmin())


def largest(values: np.ndarray) -> float:
    return values.item(values.argmax())


# The confidence from which an estimate counts as sure. By default, the gait adapter relaxes there.
SURE = 0.8


def has_halved(share: float, held_out: float) -> bool:
    """The sign that a model no longer fits its robot: it is sure half as often as on held-out drives."""
    return share < held_out / 2


def softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / np.add.reduce(weights, axis=-1, keepdims=True)


def log_odds(share: float) -> float:
    share = min(max(share, 1e-4), 1 - 1e-4)
    return math.log(share / (1 - share))


def chance(coefficients: Sequence[float], values: Sequence[float], shift: float = 0.0) -> float:
    """The logistic function of a weighted sum."""
    return 0.5 + 0.5 * math.tanh((shift + sum(map(mul, coefficients, values))) / 2)


def runs(values: np.ndarray) -> list[slice]:
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


def true_runs(mask: np.ndarray) -> list[slice]:
    return [run for run in runs(mask) if mask[run.start]]
