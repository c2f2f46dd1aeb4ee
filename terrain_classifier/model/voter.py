"""From blocks of features to the vote: each block's projection, then the weighted mean of the calibrated members."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Arrays, rowwise
from ..features import BLOCKS, Features
from ..numerics import normalised
from .members import MEMBERS


class View:
    """Of one block: projections of its standardised features, then some of those features as they are."""

    def __init__(self, arrays: Arrays, features: int) -> None:
        # As rows, which one window need not be broadcast against.
        self._mean = arrays.numbers("mean", features)[None]
        self._scale = arrays.positive("scale", features)[None]
        self._projection = arrays.numbers("projection", features, None) if "projection" in arrays else None
        self._plain = arrays.indices("plain", None, below=features) if "plain" in arrays else None
        self.width = sum(part.shape[-1] for part in (self._projection, self._plain) if part is not None)
        arrays.require(self.width > 0, "it has neither a projection nor plain features")

    def __call__(self, features: np.ndarray) -> list[np.ndarray]:
        standard = (features - self._mean) / self._scale
        projected = [] if self._projection is None else [rowwise(standard, self._projection)]
        return projected if self._plain is None else [*projected, standard.take(self._plain, axis=1)]


class Views:
    """Each block's view, side by side."""

    def __init__(self, arrays: Mapping[str, np.ndarray], blocks: Sequence[str]) -> None:
        self._views = {name: View(Arrays(arrays, f"view.{name}"), BLOCKS[name].width) for name in blocks}
        self.width = sum(view.width for view in self._views.values())

    def __call__(self, features: Features) -> np.ndarray:
        """float32 (n, width)."""
        return np.concatenate([part for name, view in self._views.items() for part in view(features[name])], axis=1)


def discretiser(arrays: Mapping[str, np.ndarray], width: int) -> tuple[Callable[[np.ndarray], np.ndarray], int]:
    """What turns the table into the members' input, and that input's width. Without cuts it is the table itself."""
    intervals = Arrays(arrays, "intervals")
    if "cuts" not in intervals:
        return np.asarray, width
    cuts = intervals.numbers("cuts", None)
    columns = intervals.indices("columns", len(cuts), below=width)
    intervals.require((np.diff(columns) >= 0).all(), "cuts are out of order")
    first_cuts = np.unique(columns, return_index=True)[1]
    return partial(_cuts_exceeded, cuts, columns, first_cuts), len(first_cuts)


def _cuts_exceeded(cuts: np.ndarray, columns: np.ndarray, first_cuts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each column of the table that has cuts, how many of them a value exceeds."""
    return np.add.reduceat(table.take(columns, axis=1) > cuts, first_cuts, axis=1, dtype=np.float32)


class SoftVote:
    """Turns the members' raw (n, members, classes) probabilities into the vote. Each argument is by member."""

    def __init__(self, weights: ArrayLike, floors: ArrayLike, powers: ArrayLike) -> None:
        self._weights = normalised(np.asarray(weights, dtype=float))
        self._floors, self._powers = np.asarray(floors)[:, None], np.asarray(powers)[:, None]

    def opinions(self, raw: np.ndarray) -> np.ndarray:
        return calibrated(raw, self._floors, self._powers)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """(n, classes)."""
        return self._weights @ self.opinions(raw)


class Voter:
    def __init__(
        self, arrays: Mapping[str, np.ndarray], weights: Mapping[str, float], width: int, classes: int
    ) -> None:
        """`width` is that of the views' table."""
        self._discretised, width = discretiser(arrays, width)
        voting = {name: Arrays(arrays, name) for name, weight in weights.items() if weight > 0}
        self.members = {name: MEMBERS[name](own, width, classes) for name, own in voting.items()}
        self.soft_vote = SoftVote(
            [weights[name] for name in voting],
            [own.between("floor", low=0, high=1) for own in voting.values()],
            [own.between("power", low=0, high=10) for own in voting.values()],
        )

    def raw(self, table: np.ndarray) -> np.ndarray:
        """(n, width) -> (n, members, classes), not yet calibrated."""
        table = self._discretised(table)
        return np.array([member(table) for member in self.members.values()]).swapaxes(0, 1)

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """(n, width) -> (n, classes)."""
        return self.soft_vote(self.raw(table))


def calibrated(opinions: np.ndarray, floor: np.ndarray | float, power: np.ndarray | float) -> np.ndarray:
    """A member's probabilities, made sharper or softer by `power`."""
    return normalised((opinions + floor) ** power)
