"""WHAVE: a hierarchical search for which members vote, under an adaptive weight exponent."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.numerics import normalised

from .weights import VoteFitness


class Step(NamedTuple):
    exponent: float
    members: tuple[int, ...]
    accuracy: float


def member_weights(accuracies: Array, members: tuple[int, ...], exponent: float) -> Array:
    """(1 - accuracy) ** -exponent for the chosen members: equal at 0, favouring the accurate as it grows."""
    chosen = np.isin(np.arange(len(accuracies)), members)
    return normalised(chosen * np.maximum(1 - accuracies, 1e-6) ** -exponent)


@dataclass
class Whave:
    """After `fit`: `weights_`, `fitness_` (accuracy), `exponent_`, `members_`, `path_` and `trace_`."""

    exponent_step: float = 0.25
    max_exponent: float = 10.0

    def fit(self, opinions: Array, y: Array) -> "Whave":
        """`opinions` is (n, members, classes) of out-of-fold probabilities, `y` (n,)."""
        self.trace_ = VoteFitness(opinions, y, "accuracy")
        self._accuracies = self.trace_.of_members()
        alone = Step(0.0, (int(self._accuracies.argmax()),), float(self._accuracies.max()))
        self.path_ = [alone]
        best, previous = alone, -1.0
        for exponent in np.arange(0, self.max_exponent + 1e-9, self.exponent_step):
            ensemble = self._climb(alone, float(exponent))
            if ensemble is None or ensemble.accuracy <= previous:
                break
            previous = ensemble.accuracy
            best = max(best, ensemble, key=lambda step: step.accuracy)
        self.exponent_, self.members_, self.fitness_ = best
        self.weights_ = member_weights(self._accuracies, best.members, best.exponent)
        return self

    def _climb(self, alone: Step, exponent: float) -> Step | None:
        """The best ensemble at one exponent: a trio, then one more member at a time while that helps."""
        best = self._extend(alone, 2, exponent)
        while best is not None and best.accuracy > alone.accuracy:
            larger = self._extend(best, 1, exponent)
            if larger is None or larger.accuracy <= best.accuracy:
                break
            best = larger
        return best

    def _extend(self, base: Step, count: int, exponent: float) -> Step | None:
        others = [member for member in range(len(self._accuracies)) if member not in base.members]
        groups = [(*base.members, *added) for added in combinations(others, count)]
        if not groups:
            return None
        tried = [Step(exponent, g, self.trace_(member_weights(self._accuracies, g, exponent))) for g in groups]
        self.path_.append(max(tried, key=lambda step: step.accuracy))
        return self.path_[-1]
