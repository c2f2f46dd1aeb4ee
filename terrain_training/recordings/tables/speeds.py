"""Which columns of a table hold the robot's speed."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier.imu import Array
from terrain_classifier.labels import words_only

from .. import sheet
from ..recording import ReadOptions
from ..speed import NoSpeed
from .headings import Heading

# In a name such as speed_ms, ms is no time.
_IN_METRES_PER_SECOND: dict[str | None, float] = {
    None: 1.0,
    "m/s": 1.0,
    "ms": 1.0,
    "cm/s": 0.01,
    "mm/s": 0.001,
    "km/h": 1 / 3.6,
    "mph": 0.44704,
    "knots": 1852 / 3600,
}
_SPEED = re.compile(r"((ground|linear|forward|odom|gps|robot|vehicle)_?)?(speed|velocity|vel)")
_WHEELS = (("vell", "velr"), ("vel_l", "vel_r"), ("vel_left", "vel_right"), ("speed_left", "speed_right"))
_ODOMETRY = "twist_twist_linear_"


class SpeedColumns(NamedTuple):
    forward: list[Heading]
    """One column, or the left and the right wheel's."""
    sideways: list[Heading]
    turning: list[Heading]

    def read(self, frame: pd.DataFrame) -> tuple[Array, float]:
        """(n,) m/s, and the largest value in any of the columns."""
        forward, sideways, turning = (
            [sheet.numbers(frame[each.column]) * _IN_METRES_PER_SECOND.get(each.unit, 1.0) for each in headings]
            for headings in self
        )
        largest = np.fmax.reduce(np.abs([*forward, *sideways, *turning]), axis=None, initial=0)
        return np.hypot(np.mean(forward, axis=0), sum(sideways)), float(largest)


def speed_columns(headings: list[Heading], options: ReadOptions) -> SpeedColumns | None:
    rivals = _rivals(headings, options)
    if len(rivals) > 1:
        names = ", ".join(each.forward[0].cell for each in rivals)
        raise NoSpeed(f"several columns could be it ({names}): choose with --speed-column")
    for heading in rivals[0].forward if rivals else []:
        if heading.unit not in _IN_METRES_PER_SECOND:
            raise NoSpeed(f"{heading.cell} is not in m/s, cm/s, mm/s, km/h, mph or knots")
    return rivals[0] if rivals else None


def _rivals(headings: list[Heading], options: ReadOptions) -> list[SpeedColumns]:
    if options.speed_column:
        return [SpeedColumns([each], [], []) for each in headings if each.is_called(options.speed_column)][:1]

    def named(*names: str) -> list[Heading]:
        return [each for each in headings if each.name in names]

    topic = words_only(options.odom_topic or "odom")
    odometry = named(f"{topic}_{_ODOMETRY}x") or [each for each in headings if each.name.endswith(f"{_ODOMETRY}x")]
    return (
        [
            SpeedColumns([each], named(each.name[:-1] + "y"), named(each.name.replace("linear_x", "angular_z")))
            for each in odometry
        ]
        or [SpeedColumns([each], [], []) for each in headings if _SPEED.fullmatch(each.name)]
        or [SpeedColumns(named(*pair), [], []) for pair in _WHEELS if len(named(*pair)) == 2]
    )
