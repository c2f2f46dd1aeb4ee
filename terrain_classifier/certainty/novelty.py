"""The novelty check: was the ground underfoot taught at all?"""

import math
from collections.abc import Iterable
from itertools import repeat

from ..arrays import Arrays
from ..imu import Array
from ..numerics import chance, log_odds
from ..reasons import Fault, Reason

# Seconds over which the ground's evidence is forgotten.
GROUND_SECONDS = 15.0
# Beyond these shares of the vote, more or less says nothing about whether the ground was taught.
LEAST_TELLING_VOTE, MOST_TELLING_VOTE = 0.02, 0.99
# Seconds for which ground must stay strange to become `unknown`. A change of surface is strange for less.
STRANGE_PATIENCE = 3.0
# Coefficients whose chance rounds to 1.
NO_DOUBT = (0.0, 0.0, 100.0)


class Centres:
    """Where a window lies from each surface's centre, in the directions that tell recordings apart.

    Directions that tell surfaces apart would drop the very ones in which a new surface differs.
    """

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._centres = arrays.numbers("centres", classes, None)
        self._projection = arrays.numbers("projection", width, self._centres.size)

    def offsets(self, table: Array) -> Array:
        """(n, width) -> (n, classes, directions), in units of that surface's own spread."""
        return table.dot(self._projection).reshape(len(table), *self._centres.shape) - self._centres


class RunningMean:
    """The mean window since the leader took over. Earlier windows say nothing about the new ground."""

    def __init__(self, hop_seconds: float) -> None:
        self._memory = math.exp(-hop_seconds / GROUND_SECONDS)
        self.reset()

    def reset(self) -> None:
        self._leader, self._weight, self._vote = -1, 0.0, 0.0
        self._offset: Iterable[float] = repeat(0.0)

    def wait(self) -> None:
        self._weight *= self._memory

    def update(self, leader: int, vote: Array, offsets: Array) -> tuple[float, float, float]:
        """The terms of the familiarity score: the vote's log odds, the log of the squared distance, and 1."""
        if leader != self._leader:
            self.reset()
        self._leader, self._weight = leader, self._memory * self._weight + 1
        share = 1 / self._weight
        self._vote += share * (vote.item(leader) - self._vote)
        # Plain floats, because there are too few directions for NumPy to pay.
        offset = [old + share * (new - old) for old, new in zip(self._offset, offsets[leader].tolist(), strict=False)]
        self._offset = offset
        telling_vote = min(max(self._vote, LEAST_TELLING_VOTE), MOST_TELLING_VOTE)
        return log_odds(telling_vote), math.log(math.hypot(*offset) ** 2 / len(offset) + 1e-6), 1.0


class NoveltyThresholds:
    def __init__(self, arrays: Arrays, classes: int, all_taught: bool) -> None:
        self.coefficients: list[float] = arrays.numbers("coefficients", 3, dtype=float).tolist()
        """Of the terms that `RunningMean.update` gives."""
        self.strange_below = float(arrays.between("strange_below", low=0, high=1))
        """Ground is strange while its probability of being taught, before any shift, is less than this."""
        # Only format 3 lowers that probability further: its log odds by the leader, and the whole by a factor.
        self.shifts: list[float] = [0.0] * classes
        self.ceiling = 1.0
        if "shifts" in arrays or "ceiling" in arrays:
            self.shifts = arrays.numbers("shifts", classes, dtype=float).tolist()
            self.ceiling = float(arrays.between("ceiling", low=0, high=1))
        if all_taught:
            self.coefficients, self.ceiling = list(NO_DOUBT), 1.0


class NoveltyCheck:
    def __init__(self, limits: NoveltyThresholds, hop_seconds: float) -> None:
        self._limits, self._hop_seconds, self._running_mean = limits, hop_seconds, RunningMean(hop_seconds)
        self.reset()

    def reset(self) -> None:
        self._running_mean.reset()
        self._strange_for = 0.0

    def wait(self) -> None:
        self._running_mean.wait()
        self._strange_for = max(0.0, min(self._strange_for, STRANGE_PATIENCE) - self._hop_seconds)

    def update(self, leader: int, vote: Array, offsets: Array) -> float | Fault:
        """The chance that the ground was taught, or the refusal of ground that has stayed strange."""
        limits, terms = self._limits, self._running_mean.update(leader, vote, offsets)
        strange = chance(limits.coefficients, terms) < limits.strange_below
        self._strange_for = self._strange_for + self._hop_seconds if strange else 0.0
        if self._strange_for >= STRANGE_PATIENCE:
            return Reason.STRANGE_GROUND.fault()
        return limits.ceiling * chance(limits.coefficients, terms, limits.shifts[leader])
