"""Joins the answers into the probabilities that are published, or into a reason to name no surface."""

from collections.abc import Mapping

from ..arrays import Arrays
from ..imu import Array
from ..reasons import Fault
from .belief import Belief, Calibration
from .blame import Blame
from .gate import Gate
from .ground import Ground, GroundLimits
from .observation import Measures, Misfit, Observation
from .sensor import Sensor, SensorLimits


class Limits:
    """What training set on drives that the members never saw."""

    def __init__(self, arrays: Mapping[str, Array], measures: Measures, classes: int, all_ground_taught: bool) -> None:
        self.gate = Gate(Arrays(arrays, "gate"), measures.signature)
        self.calibration = Calibration(Arrays(arrays, "calibration"), classes)
        self.ground = GroundLimits(Arrays(arrays, "ground"), classes, all_ground_taught)
        self.sensor = SensorLimits(Arrays(arrays, "sensor"), measures.baseline.width)


class Judge:
    """A confidence is the product of three chances: the sensor is sound, the ground was taught, the label is right."""

    def __init__(self, limits: Limits, smoothing: float, hop_seconds: float, window_seconds: float) -> None:
        calibration = limits.calibration
        self._coefficients, self._ceilings = calibration.coefficients(smoothing), calibration.ceilings
        self._belief = Belief(len(self._ceilings), smoothing, hop_seconds, calibration.seconds_per_vote)
        self._ground, self._sensor = Ground(limits.ground, hop_seconds), Sensor(limits.sensor, hop_seconds)
        self._blame = Blame(hop_seconds, window_seconds)

    def reset(self) -> None:
        for part in (self._belief, self._ground, self._sensor, self._blame):
            part.reset()

    def wait(self) -> None:
        """A hop passes without a window to judge, and all evidence ages."""
        for part in (self._belief, self._ground, self._sensor):
            part.wait()

    def stand(self) -> None:
        """A hop passes at rest, with gravity as it should be."""
        self.wait()
        self._blame.wait()

    def refuse(self, misfit: Misfit) -> Fault:
        fault, departures = misfit
        if departures is None:
            self.wait()
            return self._blame.update(fault)
        self._belief.wait()
        self._ground.wait()
        return self._blame.update(self._sensor.explain(fault, departures))

    def update(self, seen: Observation) -> list[float] | Fault:
        """A probability for each class. What is missing from their sum is the chance that none of them is underfoot."""
        self._belief.update(seen.vote)
        leader = self._belief.leader
        sound, taught = self._sensor.update(seen.departures), self._ground.update(leader, seen.vote, seen.offsets)
        if isinstance(sound, Fault):
            return self._blame.update(sound)
        self._blame.wait()
        if isinstance(taught, Fault):
            return taught
        scale = sound * taught * self._ceilings[leader]
        return [scale * share for share in self._belief.calibrated(self._coefficients)]
