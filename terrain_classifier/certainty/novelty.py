"""The novelty check: was the ground underfoot taught at all?"""

import math

import numpy as np

from ..arrays import Arrays
from ..numerics import chance, log_odds
from ..reasons import Fault, Reason
from .smoothing import RunningMean

# Seconds over which the ground's evidence is forgotten.
GROUND_SECONDS = 15.0
# Beyond these shares of the vote, more or less says nothing about whether the ground was taught.
LEAST_TELLING_VOTE, MOST_TELLING_VOTE = 0.02, 0.99
# Seconds for which ground must stay strange to become `unknown`. A change of surface is strange for less.
STRANGE_PATIENCE = 3.0


class Centres:
    """Where a window lies from each surface's centre, in the directions that tell recordings apart.

    Directions that tell surfaces apart would drop the very ones in which a new surface differs.
    """

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._centres = arrays.numbers("centres", classes, None)
        self._projection = arrays.numbers("projection", width, self._centres.size)

    def offsets(self, table: np.ndarray) -> np.ndarray:
        """(n, width) -> (n, classes, directions), in units of that surface's own spread."""
        return table.dot(self._projection).reshape(len(table), *self._centres.shape) - self._centres


class Familiarity:
    """How like its leader the ground has been since that took over. Earlier windows say nothing of the new ground."""

    def __init__(self, hop_seconds: float) -> None:
        self._hop_seconds, self._leader = hop_seconds, -1
        self.mean = RunningMean(hop_seconds, GROUND_SECONDS)

    def update(self, leader: int, vote: np.ndarray, offsets: np.ndarray) -> tuple[float, float, float]:
        """The terms of the score: the mean vote's log odds, the log of the mean offset's squared length, and 1."""
        if leader != self._leader:
            self._leader, self.mean = leader, RunningMean(self._hop_seconds, GROUND_SECONDS)
        share, *offset = self.mean.update(np.array([vote.item(leader), *offsets[leader].tolist()])).tolist()
        telling_vote = min(max(share, LEAST_TELLING_VOTE), MOST_TELLING_VOTE)
        return log_odds(telling_vote), math.log(math.hypot(*offset) ** 2 / len(offset) + 1e-6), 1.0


class NoveltyThresholds:
    def __init__(self, arrays: Arrays, classes: int, all_taught: bool) -> None:
        self.coefficients: list[float] = arrays.numbers("coefficients", 3, dtype=float).tolist()
        """Of the terms that `Familiarity.update` gives."""
        self.strange_below = float(arrays.between("strange_below", low=0, high=1))
        """Ground is strange while its probability of being taught, before any shift, is less than this."""
        # Only format 3 lowers that probability further: its log odds by the leader, and the whole by a factor.
        lowered = "shifts" in arrays or "ceiling" in arrays
        self.shifts = arrays.numbers("shifts", classes, dtype=float).tolist() if lowered else [0.0] * classes
        self.ceiling = float(arrays.between("ceiling", low=0, high=1)) if lowered and not all_taught else 1.0
        self.all_taught = all_taught


class NoveltyCheck:
    def __init__(self, limits: NoveltyThresholds, hop_seconds: float) -> None:
        self._limits, self._hop_seconds, self._familiarity = limits, hop_seconds, Familiarity(hop_seconds)
        self._strange_for = 0.0

    def wait(self) -> None:
        self._familiarity.mean.wait()
        self._strange_for = max(0.0, min(self._strange_for, STRANGE_PATIENCE) - self._hop_seconds)

    def update(self, leader: int, vote: np.ndarray, offsets: np.ndarray) -> float | Fault:
        """The chance that the ground was taught, or the refusal of ground that has stayed strange."""
        if self._limits.all_taught:
            return 1.0
        limits, terms = self._limits, self._familiarity.update(leader, vote, offsets)
        strange = chance(limits.coefficients, terms) < limits.strange_below
        self._strange_for = self._strange_for + self._hop_seconds if strange else 0.0
        if self._strange_for >= STRANGE_PATIENCE:
            return Reason.STRANGE_GROUND.fault()
        return limits.ceiling * chance(limits.coefficients, terms, limits.shifts[leader])
