"""Joins the gate, the smoothing, the novelty check and the sensor check into probabilities, or a reason for none."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..arrays import Arrays
from ..features import CORE, Features
from ..imu import Array
from ..reasons import Fault, Reason
from .gate import DistanceCheck, Gate, Signature
from .novelty import Centres, NoveltyCheck, NoveltyThresholds
from .sensor import Baseline, SensorCheck, SensorThresholds, sensor_traits
from .smoothing import Calibration, ForwardFilter


class Observation(NamedTuple):
    vote: Array
    """(classes,)"""
    distance: float
    """From the robot's `Signature`."""
    offsets: Array
    """(classes, directions), from the surfaces' `Centres`."""
    departures: Array
    """From the sensor's `Baseline`."""


class Outlier(NamedTuple):
    """A window that the gate refuses."""

    fault: Fault
    departures: Array | None = None


class Measures:
    def __init__(self, arrays: Mapping[str, Array], width: int, classes: int) -> None:
        """`width` is that of the views' table."""
        self.signature = Signature(Arrays(arrays, "gate"))
        self.centres = Centres(Arrays(arrays, "ground"), width, classes)
        self.baseline = Baseline(Arrays(arrays, "sensor"))

    def __call__(self, features: Features, table: Array, gravities: Array) -> tuple[Array, Array, Array]:
        """The distances, offsets and departures of n windows, given also their (n, 3) mean accelerations."""
        departures = self.baseline.departures(sensor_traits(features, gravities))
        return self.signature.distances(features[CORE]), self.centres.offsets(table), departures


# In windows. A bump stays in sight for one window and a little more.
LASTING = 2.0
# A fault that has been there from the start interrupted nothing, so it is named sooner.
FROM_THE_START = 0.7

_BLAMELESS = (Reason.UNFAMILIAR, Reason.STRANGE_GROUND)


class Debouncer:
    """Each reason's tally is the time in which it was found, less the time in which it was not."""

    def __init__(self, hop_seconds: float, window_seconds: float) -> None:
        self._step = hop_seconds / window_seconds
        self.reset()

    def reset(self) -> None:
        self._tallies: dict[Reason, float] = {}
        self._age = 0.0

    def wait(self) -> None:
        """A hop passes without a fault."""
        self._age = math.inf
        if self._tallies:
            self._fade()

    def update(self, fault: Fault) -> Fault:
        """The fault if it has lasted, and until then a reason that blames nothing."""
        tally = min(self._tallies.get(fault.reason, 0.0) + self._step, 2 * LASTING)
        self._fade()
        self._tallies[fault.reason], self._age = tally, self._age + self._step
        lasted = tally >= min(LASTING, max(self._age, FROM_THE_START))
        return fault if lasted or fault.reason in _BLAMELESS else Reason.UNFAMILIAR.fault()

    def _fade(self) -> None:
        self._tallies = {reason: tally - self._step for reason, tally in self._tallies.items() if tally > self._step}


class CertaintyThresholds:
    """What training set on drives that the members never saw."""

    def __init__(self, arrays: Mapping[str, Array], measures: Measures, classes: int, all_ground_taught: bool) -> None:
        self.gate = Gate(Arrays(arrays, "gate"), measures.signature)
        self.calibration = Calibration(Arrays(arrays, "calibration"), classes)
        self.ground = NoveltyThresholds(Arrays(arrays, "ground"), classes, all_ground_taught)
        self.sensor = SensorThresholds(Arrays(arrays, "sensor"), measures.baseline.width)


class Judge:
    """A confidence is the product of three chances: the sensor is sound, the ground was taught, the label is right."""

    def __init__(
        self, limits: CertaintyThresholds, smoothing: float, hop_seconds: float, window_seconds: float
    ) -> None:
        calibration = limits.calibration
        self._coefficients, self._ceilings = calibration.coefficients(smoothing), calibration.ceilings
        self._belief = ForwardFilter(len(self._ceilings), smoothing, hop_seconds, calibration.seconds_per_vote)
        self._ground, self._sensor = NoveltyCheck(limits.ground, hop_seconds), SensorCheck(limits.sensor, hop_seconds)
        self._distance = DistanceCheck(limits.gate, hop_seconds)
        self._debouncer = Debouncer(hop_seconds, window_seconds)

    def reset(self) -> None:
        for part in (self._belief, self._ground, self._sensor, self._distance, self._debouncer):
            part.reset()

    def wait(self) -> None:
        """A hop passes without a window to judge, and all evidence ages."""
        for part in (self._belief, self._ground, self._sensor, self._distance):
            part.wait()

    def stand(self) -> None:
        """A hop passes at rest, with gravity as it should be."""
        self.wait()
        self._debouncer.wait()

    def refuse(self, outlier: Outlier) -> Fault:
        fault, departures = outlier
        if departures is None:
            self.wait()
            return self._debouncer.update(fault)
        self._belief.wait()
        self._ground.wait()
        self._distance.update(math.inf)
        return self._debouncer.update(self._sensor.explain(fault, departures))

    def update(self, seen: Observation) -> list[float] | Fault:
        """A probability for each class. What is missing from their sum is the chance that none of them is underfoot."""
        self._belief.update(seen.vote)
        leader = self._belief.leader
        sound, taught = self._sensor.update(seen.departures), self._ground.update(leader, seen.vote, seen.offsets)
        near = self._distance.update(seen.distance)
        if isinstance(sound, Fault):
            return self._debouncer.update(sound)
        self._debouncer.wait()
        if isinstance(taught, Fault):
            return taught
        scale = min(sound, near) * taught * self._ceilings[leader]
        return [scale * share for share in self._belief.calibrated(self._coefficients)]
