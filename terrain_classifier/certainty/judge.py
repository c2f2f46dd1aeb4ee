"""Joins the gate, the smoothing, the novelty check and the sensor check into probabilities, or a reason for none."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Arrays
from ..features import CORE, Features
from ..motion import Motion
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
    """None if its gravity is wrong, since its features are then not worked out."""


Finding = Fault | Motion | Outlier | Observation
"""That the samples are unusable, that the robot is not moving, that the gate refuses, or what the model sees."""

# In windows. A bump stays in sight for one window and a little more.
LASTING = 2.0
# A fault that has been there from the start interrupted nothing, so it is named sooner.
FROM_THE_START = 0.7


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
        return fault if tally >= min(LASTING, max(age, FROM_THE_START)) else Reason.UNFAMILIAR.fault()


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


# Hum differs little from a crawl, so it must last this many seconds to count as standing.
HUM_PATIENCE = 1.5


class Judge:
    """A confidence is the product of three chances: the sensor is sound, the ground was taught, the label is right.

    The first is the lesser of the sensor check and the gate's margin. A modest surface's ceiling scales the product.
    """

    def __init__(self, certainty: Certainty, smoothing: float, hop_seconds: float, window_seconds: float) -> None:
        self._gate, self._sensor, calibration = certainty.gate, certainty.sensor, certainty.calibration
        self._coefficients, self._ceilings = calibration.coefficients(smoothing), calibration.ceilings
        self._belief = ForwardFilter(len(self._ceilings), smoothing, hop_seconds, calibration.seconds_per_vote)
        self._novelty, self._drift = NoveltyCheck(certainty.novelty, hop_seconds), Drift(hop_seconds)
        self._distance = RunningMean(hop_seconds, SENSOR_SECONDS)
        self._debouncer = Debouncer(hop_seconds, window_seconds)
        self._hop_seconds, self._quiet_for = hop_seconds, 0.0

    def weigh(self, finding: Finding) -> list[float] | Fault:
        """A probability for each class, or why there is none. Their sum lacks the chance that none is underfoot."""
        quiet_for, self._quiet_for = self._quiet_for, 0.0
        if isinstance(finding, Observation):
            return self._accept(finding)
        if isinstance(finding, Outlier) and finding.departures is not None:
            return self._refuse(finding.fault, finding.departures)
        # A hop passes without features to judge, and all evidence ages.
        for part in (self._belief, self._novelty, self._drift, self._distance):
            part.wait()
        if isinstance(finding, Motion):
            self._debouncer.wait()
            self._quiet_for = HUM_PATIENCE if finding is Motion.STILL else quiet_for + self._hop_seconds
            return (Reason.BARELY_MOVING if self._quiet_for < HUM_PATIENCE else Reason.NOT_MOVING).fault()
        return self._debouncer.update(finding.fault) if isinstance(finding, Outlier) else finding

    def _refuse(self, fault: Fault, departures: np.ndarray) -> Fault:
        self._belief.wait()
        self._novelty.wait()
        # No window counts as farther than the threshold, so that a bump is soon forgotten.
        self._distance.update(self._gate.threshold)
        return self._debouncer.update(self._sensor.explain(fault, departures, self._drift))

    def _accept(self, seen: Observation) -> list[float] | Fault:
        self._belief.update(seen.vote)
        sound = self._sensor.soundness(self._drift.update(seen.departures))
        near = self._gate.margin(self._distance.update(min(seen.distance, self._gate.threshold)))
        taught = self._novelty.update(self._belief.leader, seen.vote, seen.offsets)
        if isinstance(sound, Fault):
            return self._debouncer.update(sound)
        self._debouncer.wait()
        if isinstance(taught, Fault):
            return taught
        scale = min(sound, near) * taught * self._ceilings[self._belief.leader]
        return [scale * share for share in self._belief.calibrated(self._coefficients)]
