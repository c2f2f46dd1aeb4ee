"""Where the robot was at each IMU sample, from poses that have their own times."""

import re
from dataclasses import dataclass, replace

import numpy as np

from terrain_classifier.imu import Array

USUAL_FRAME = "map"
WHAT_TO_RECORD = "record /tf and /tf_static while the robot is localised in a map, as by AMCL"
# Frames that begin wherever the robot was switched on. camera_init is that of LOAM and FAST-LIO.
_STARTS_AFRESH = re.compile(r"odom|camera_init", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Pose:
    xy: Array
    """(n, 2) metres; NaN where it is unknown."""
    heading: Array
    """(n,) float32 radians from x towards y, within ±π; NaN where it is unknown."""
    frame: str
    lasts: bool
    """Whether the same x and y are the same place in another recording with this frame."""

    def __getitem__(self, samples: slice | Array) -> "Pose":
        return replace(self, xy=self.xy[samples], heading=self.heading[samples])

    @property
    def known(self) -> Array:
        """(n,) which samples have a position."""
        return np.isfinite(self.xy[:, 0])


class NoPose(Exception):
    """Why a recording has no pose, and what to do about it."""


def is_lasting(frame: str) -> bool:
    return bool(frame) and not _STARTS_AFRESH.search(frame)
