"""Which columns of a table tell where the robot was."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier.imu import Array
from terrain_classifier.labels import words_only

from .. import sheet
from ..pose import USUAL_FRAME, NoPose, starts_afresh
from ..recording import ReadOptions
from .headings import Heading

_IN_METRES: dict[str | None, float] = {None: 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
# What stands before the x: in an exported pose message, or in a table that someone made.
_MESSAGE = re.compile(r"(?P<topic>.*?)(pose_)?pose_position_")
_PLAIN = re.compile(r"((map|odom|robot|world|base|base_link|utm)_)?((pose|pos|position)_?)?")
_HEADINGS = ("yaw", "heading", "theta")


class PlaceColumns(NamedTuple):
    xy: list[Heading]
    turn: list[Heading]
    """One angle, a quaternion, or nothing."""
    is_message: bool
    """Whether they are an exported pose, and not just two columns called x and y."""
    frame_column: int | None
    frame: str
    """As the names of the columns suggest it."""

    def read(self, rows: pd.DataFrame) -> Array:
        """(n, 3): x and y in metres, and the heading as it is written, or in radians from a quaternion."""
        xy = [sheet.numbers(rows[each.column]) * _IN_METRES[each.unit] for each in self.xy]
        turn = [sheet.numbers(rows[each.column]) for each in self.turn]
        if len(turn) == 4:
            x, y, z, w = turn
            turn = [np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)]
        return np.column_stack([*xy, turn[0] if turn else np.full(len(rows), np.nan)])

    def frame_in(self, rows: pd.DataFrame) -> str | None:
        """As the rows name it."""
        named = [] if self.frame_column is None else rows[self.frame_column].dropna()
        return str(next(iter(named))).strip().lstrip("/") if len(named) else None

    def in_radians(self, places: Array) -> Array:
        """A table's angle may be in degrees, or a compass's, so it is kept only where it points along the path."""
        if len(self.turn) != 1:
            return places
        some = places[:: 1 + len(places) // 2000]
        steps, headings = np.diff(some[:, 0] + 1j * some[:, 1]), some[:-1, 2]
        in_degrees = (
            "deg" in self.turn[0].cell.lower().replace("°", "deg") or (np.abs(headings) > 2 * np.pi + 0.1).any()
        )
        factor = np.pi / 180 if in_degrees else 1.0
        # Forwards or in reverse.
        along = np.nansum(np.abs((steps * np.exp(-1j * factor * headings)).real))
        return places * [1, 1, factor if along >= 0.8 * np.nansum(np.abs(steps)) else np.nan]


def place_columns(headings: list[Heading], options: ReadOptions) -> PlaceColumns | None:
    named = {re.sub("_m$", "", each.name): each for each in reversed(headings)}
    prefixes = [name[:-1] for name in named if name.endswith("x") and f"{name[:-1]}y" in named]
    rivals = [_columns(prefix, named, options) for prefix in prefixes if _is_of_a_pose(prefix, options)]
    if len(rivals) > 1:
        rivals = [each for each in rivals if not starts_afresh(each.frame)] or rivals
    if len(rivals) > 1:
        names = ", ".join(sorted(each.xy[0].cell for each in rivals))
        raise NoPose(f"several columns could be its x ({names}): keep one, or name its topic with --pose-topic")
    if rivals and any(each.unit not in _IN_METRES for each in rivals[0].xy):
        raise NoPose(f"{rivals[0].xy[0].cell} is not in m, cm or mm: convert it")
    return rivals[0] if rivals else None


def _is_of_a_pose(prefix: str, options: ReadOptions) -> bool:
    message = _MESSAGE.fullmatch(prefix)
    if options.pose_topic and message and message["topic"] not in ("", "field_"):
        return prefix.startswith(f"{words_only(options.pose_topic)}_")
    return bool(message or _PLAIN.fullmatch(prefix))


def _columns(prefix: str, named: dict[str, Heading], options: ReadOptions) -> PlaceColumns:
    xy, frame_column = [named[prefix + axis] for axis in "xy"], None
    if message := _MESSAGE.fullmatch(prefix):
        stem = prefix.removesuffix("position_")
        turn = [named[name] for axis in "xyzw" if (name := f"{stem}orientation_{axis}") in named]
        turn = turn if len(turn) == 4 else []
        headers = (f"{topic}header_frame_id" for topic in (message["topic"], f"{message['topic']}pose_"))
        frame_column = next((named[name].column for name in headers if name in named), None)
        is_odometry = any(name.startswith(f"{message['topic']}twist_twist_") for name in named)
    else:
        stems = (prefix, re.sub("(pose|pos|position)_?$", "", prefix), "")
        angles = (stem + word + unit for stem in stems for word in _HEADINGS for unit in ("", "_deg"))
        turn, is_odometry = [named[name] for name in angles if name in named][:1], False
    frame = "odom" if is_odometry or starts_afresh(prefix) else options.map_frame or USUAL_FRAME
    return PlaceColumns(xy, turn, bool(message), frame_column, frame)
