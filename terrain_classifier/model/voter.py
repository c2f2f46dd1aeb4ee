"""The weighted vote."""

from collections.abc import Mapping

import numpy as np

from ..imu import Array
from .arrays import Arrays
from .members import MEMBERS
from .view import View


class Voter:
    def __init__(self, arrays: Mapping[str, Array], weights: Mapping[str, float], features: int, classes: int) -> None:
        self.view = View(Arrays(arrays, "view"), features)
        voting = [name for name, weight in weights.items() if weight > 0]
        self.members = {name: MEMBERS[name](Arrays(arrays, name), self.view.width, classes) for name in voting}
        self._weights = np.array([weights[name] for name in voting]) / sum(weights.values())

    def opinions(self, features: Array) -> Array:
        """(n, features) -> (n, members, classes)."""
        view = self.view(features)
        return np.array([member(view) for member in self.members.values()]).swapaxes(0, 1)

    def __call__(self, features: Array) -> Array:
        """(n, features) -> (n, classes)."""
        return self._weights @ self.opinions(features)
