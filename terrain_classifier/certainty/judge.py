"""Joins the gate, the smoothing, the novelty check and the sensor check into probabilities, or a reason for none."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Arrays
from ..features import CORE, Features
from ..reasons import Fault, Reason
from .gate import Gate, Signature
from .novelty import Centres, NoveltyCheck, NoveltyThresholds
from .sensor import SENSOR_SECONDS, Baseline, Drift, SensorCheck, sensor_traits
from .smoothing import Calibration, ForwardFilter, RunningMean


class Observation(NamedTuple):
    vote: np.ndarray
    """(classes,)"""
    distance: float
    """From the robot's `Signature`."""
    offsets: np.ndarray
    """(classes, directions), from the surfaces' `Centres`."""
    departures: np.ndarray
    """From the sensor's `Baseline`."""


class Outlier(NamedTuple):
    """A window that the gate refuses."""

    fault: Fault
    departures: np.ndarray | None = None


# In windows. A bump stays in sight for one window and a little more.
LASTING = 2.0
# A fault that has been there from the start interrupted nothing, so it is named sooner.
FROM_THE_START = 0.7

_BLAMELESS = (Reason.UNFAMILIAR, Reason.STRANGE_GROUND)


class Debouncer:
    """Each reason's tally is the time in which it was found, less the time in which it was not."""

    def __init__(self, hop_seconds: float, window_seconds: float) -> None:
        self._step = hop_seconds / window_seconds
        self._tallies: dict[Reason, float] = {}
        self._age = 0.0

    def wait(self) -> None:
        """A hop passes without a fault."""
        self._age = math.inf
        self._tallies = {reason: tally - self._step for reason, tally in self._tallies.items() if tally > self._step}

    def update(self, fault: Fault) -> Fault:
        """The fault if it has lasted, and until then a reason that blames nothing."""
        tally, age = min(self._tallies.get(fault.reason, 0.0) + self._step, 2 * LASTING), self._age + self._step
        self.wait()
        self._tallies[fault.reason], self._age = tally, age
        lasted = tally >= min(LASTING, max(self._age, FROM_THE_START))
        return fault if lasted or fault.reason in _BLAMELESS else Reason.UNFAMILIAR.fault()


class Certainty:
    """A model's measures of a window, and the thresholds that training set for them on held-out drives."""

    def __init__(self, arrays: Mapping[str, np.ndarray], width: int, classes: int, all_ground_taught: bool) -> None:
        """`width` is that of the views' table."""
        self.signature = Signature(Arrays(arrays, "gate"))
        self.gate = Gate(Arrays(arrays, "gate"), self.signature)
        self.centres = Centres(Arrays(arrays, "ground"), width, classes)
        self.novelty = NoveltyThresholds(Arrays(arrays, "ground"), classes, all_ground_taught)
        self.baseline = Baseline(Arrays(arrays, "sensor"))
        self.sensor = SensorCheck(Arrays(arrays, "sensor"), self.baseline.width)
        self.calibration = Calibration(Arrays(arrays, "calibration"), classes)

    def observe(
        self, votes: np.ndarray, features: Features, table: np.ndarray, gravities: np.ndarray
    ) -> list[Observation]:
        """Of n windows, given also their (n, 3) mean accelerations."""
        distances = self.signature.distances(features[CORE]).tolist()
        departures = self.baseline.departures(sensor_traits(features, gravities))
        return list(map(Observation, votes, distances, self.centres.offsets(table), departures))


class Judge:
    """A confidence is the product of three chances: the sensor is sound, the ground was taught, the label is right."""

    def __init__(self, certainty: Certainty, smoothing: float, hop_seconds: float, window_seconds: float) -> None:
        self._gate, self._sensor, calibration = certainty.gate, certainty.sensor, certainty.calibration
        self._coefficients, self._ceilings = calibration.coefficients(smoothing), calibration.ceilings
        self._belief = ForwardFilter(len(self._ceilings), smoothing, hop_seconds, calibration.seconds_per_vote)
        self._novelty, self._drift = NoveltyCheck(certainty.novelty, hop_seconds), Drift(hop_seconds)
        self._distance = RunningMean(hop_seconds, SENSOR_SECONDS)
        self._debouncer = Debouncer(hop_seconds, window_seconds)

    def wait(self) -> None:
        """A hop passes without a window to judge, and all evidence ages."""
        for part in (self._belief, self._novelty, self._drift, self._distance):
            part.wait()

    def stand(self) -> None:
        """A hop passes at rest, with gravity as it should be."""
        self.wait()
        self._debouncer.wait()

    def refuse(self, outlier: Outlier) -> Fault:
        if outlier.departures is None:
            self.wait()
            return self._debouncer.update(outlier.fault)
        self._belief.wait()
        self._novelty.wait()
        # No window counts as farther than the threshold, so that a bump is soon forgotten.
        self._distance.update(self._gate.cut)
        return self._debouncer.update(self._sensor.explain(outlier.fault, outlier.departures, self._drift))

    def update(self, seen: Observation) -> list[float] | Fault:
        """A probability for each class. What is missing from their sum is the chance that none of them is underfoot."""
        self._belief.update(seen.vote)
        sound = self._sensor.soundness(self._drift.update(seen.departures))
        near = self._gate.margin(self._distance.update(min(seen.distance, self._gate.cut)))
        taught = self._novelty.update(self._belief.leader, seen.vote, seen.offsets)
        if isinstance(sound, Fault):
            return self._debouncer.update(sound)
        self._debouncer.wait()
        if isinstance(taught, Fault):
            return taught
        scale = min(sound, near) * taught * self._ceilings[self._belief.leader]
        return [scale * share for share in self._belief.calibrated(self._coefficients)]
