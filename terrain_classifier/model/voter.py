"""The weighted vote of the calibrated members."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Arrays
from ..imu import Array
from ..probability import normalised
from .members import MEMBERS
from .views import discretiser


class Ballot:
    """Turns the members' raw (n, members, classes) probabilities into the vote. Each argument is by member."""

    def __init__(self, weights: ArrayLike, floors: ArrayLike, powers: ArrayLike) -> None:
        self._weights = normalised(np.asarray(weights, dtype=float))
        self._floors, self._powers = np.asarray(floors)[:, None], np.asarray(powers)[:, None]

    def opinions(self, raw: Array) -> Array:
        return calibrated(raw, self._floors, self._powers)

    def __call__(self, raw: Array) -> Array:
        """(n, classes)."""
        return self._weights @ self.opinions(raw)


class Voter:
    def __init__(self, arrays: Mapping[str, Array], weights: Mapping[str, float], width: int, classes: int) -> None:
        """`width` is that of the views' table."""
        self._discretised, width = discretiser(arrays, width)
        voting = {name: Arrays(arrays, name) for name, weight in weights.items() if weight > 0}
        self.members = {name: MEMBERS[name](own, width, classes) for name, own in voting.items()}
        self.ballot = Ballot(
            [weights[name] for name in voting],
            [own.between("floor", low=0, high=1) for own in voting.values()],
            [own.between("power", low=0, high=10) for own in voting.values()],
        )

    def raw(self, table: Array) -> Array:
        """(n, width) -> (n, members, classes), for the ballot."""
        table = self._discretised(table)
        return np.array([member(table) for member in self.members.values()]).swapaxes(0, 1)

    def __call__(self, table: Array) -> Array:
        """(n, width) -> (n, classes)."""
        return self.ballot(self.raw(table))


def calibrated(opinions: Array, floor: Array | float, power: Array | float) -> Array:
    """A member's probabilities, made sharper or softer by `power`."""
    return normalised((opinions + floor) ** power)
