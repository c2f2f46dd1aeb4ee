"""The weighted vote of the calibrated members."""

from collections.abc import Mapping

import numpy as np

from ..imu import Array
from ..probability import normalised
from .arrays import Arrays
from .members import MEMBERS
from .views import discretiser


class Voter:
    def __init__(self, arrays: Mapping[str, Array], weights: Mapping[str, float], width: int, classes: int) -> None:
        """`width` is that of the views' table."""
        self._discretised, width = discretiser(arrays, width)
        voting = {name: Arrays(arrays, name) for name, weight in weights.items() if weight > 0}
        self.members = {name: MEMBERS[name](own, width, classes) for name, own in voting.items()}
        self._weights = np.array([weights[name] for name in voting]) / sum(weights.values())
        self._floors = np.array([[own.between("floor", low=0, high=1)] for own in voting.values()])
        self._powers = np.array([[own.between("power", low=0, high=10)] for own in voting.values()])

    def opinions(self, table: Array) -> Array:
        """(n, width) -> (n, members, classes)."""
        table = self._discretised(table)
        raw = np.stack([member(table) for member in self.members.values()], axis=1)
        return calibrated(raw, self._floors, self._powers)

    def __call__(self, table: Array) -> Array:
        """(n, width) -> (n, classes)."""
        return self._weights @ self.opinions(table)


def calibrated(opinions: Array, floor: Array | float, power: Array | float) -> Array:
    """A member's probabilities, made sharper or softer by `power`."""
    return normalised((opinions + floor) ** power)
