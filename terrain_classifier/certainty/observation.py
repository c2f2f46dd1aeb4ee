"""What one window shows, before any limit is applied or any other window is considered."""

from collections.abc import Mapping
from typing import NamedTuple

from ..arrays import Arrays
from ..features import CORE, Features
from ..imu import Array
from ..reasons import Fault
from .gate import Signature
from .ground import Centres
from .sensor import Baseline, sensor_traits


class Observation(NamedTuple):
    vote: Array
    """(classes,)"""
    distance: float
    """From the robot's `Signature`."""
    offsets: Array
    """(classes, directions), from the surfaces' `Centres`."""
    departures: Array
    """From the sensor's `Baseline`."""


class Misfit(NamedTuple):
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
