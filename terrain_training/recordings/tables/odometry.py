"""The speed and the pose that go with a table of samples: from its own columns, or from a table beside it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier import InputError
from terrain_classifier.labels import words_only

from ...options import TIME_UNITS, ReadOptions
from .. import sheet
from ..pose import USUAL_FRAME, NoPose, Pose, from_readings, starts_afresh
from ..recording import Recording
from ..sheet import Heading
from ..speed import NoSpeed, at_samples
from .columns import ECHOED_ODOMETRY, echoed_header, time_columns

_IN_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_IN_METRES_PER_SECOND = {
    **{f"{unit}/s": metres for unit, metres in _IN_METRES.items()},
    **{unit: metres / 3600 for unit, metres in {"km/h": 1000, "mph": 1609.344, "knots": 1852}.items()},
    "ms": _IN_METRES["m"],  # In a name such as speed_ms, ms is no time.
}
_SPEED = r"((ground|linear|forward|odom|gps|robot|vehicle)_?)?(speed|velocity|vel)"
_WHEELS = (("vell", "velr"), ("vel_l", "vel_r"), ("vel_left", "vel_right"), ("speed_left", "speed_right"))
_TWIST = "twist_twist_linear_x"
# What stands before the x: in an exported pose message, or in a table that someone made.
_MESSAGE_POSITION = r"(?P<topic>.*?)(pose_)?pose_position_"
_PLAIN_POSITION = r"((map|odom|robot|world|base|base_link|utm)_)?((pose|pos|position)_?)?"
_YAW = ("yaw", "heading", "theta")
# What takes the place of imu in the name of a table beside it, and the topics that bagpy names such tables after.
_COMPANION_WORDS = ("pro", "odom", "pose")
_COMPANION_TOPICS = ("amcl_pose", "odom", "odometry-filtered")


class SpeedColumns(NamedTuple):
    forward: list[Heading]
    """One column, or the left and the right wheel's."""
    sideways: list[Heading]
    turning: list[Heading]


class PoseColumns(NamedTuple):
    xy: list[Heading]
    orientation: list[Heading]
    """One angle, a quaternion, or nothing."""
    frame_id: list[Heading]
    is_message: bool
    """Whether they are an exported pose, and not just two columns called x and y."""
    frame: str
    """As the names suggest it."""


class Odometry:
    """One table's columns of speed and pose. Several sets of either are an error only when that is asked for."""

    def __init__(self, headings: list[Heading], options: ReadOptions) -> None:
        self.speeds = [] if options.imu_only else _speed_columns(headings, options)
        # The pose also shows whether the speed is alive.
        self.poses = _pose_columns(headings, options) if options.with_pose or self.speeds else []
        groups = [*(group for each in self.speeds for group in each), *(g for each in self.poses for g in each[:3])]
        self._kept = sorted({each.column for group in groups for each in group})
        self.blocks: list[pd.DataFrame] = []

    def add(self, frame: pd.DataFrame, index: np.ndarray) -> None:
        """`index` is each row's time, or its sample's number until the times are known."""
        if self._kept:
            self.blocks.append(frame[self._kept].set_axis(index).dropna(how="all"))

    def speeds_at(self, stamps: np.ndarray) -> np.ndarray:
        if len(self.speeds) > 1:
            names = ", ".join(each.forward[0].cell for each in self.speeds)
            raise NoSpeed(f"several columns could be it ({names}): choose with --speed-column")
        if odd := [each for each in self.speeds[0].forward if each.unit and each.unit not in _IN_METRES_PER_SECOND]:
            raise NoSpeed(f"{odd[0].cell} is not in m/s, cm/s, mm/s, km/h, mph or knots")
        rows = pd.concat(self.blocks)
        forward, sideways, turning = (_in_si(rows, group, _IN_METRES_PER_SECOND) for group in self.speeds[0])
        times, speeds = rows.index.to_numpy(float), np.hypot(np.mean(forward, axis=0), sum(sideways))
        largest = float(np.fmax.reduce(np.abs([*forward, *sideways, *turning]), axis=None, initial=0))
        has_message = len(self.poses) == 1 and self.poses[0].is_message
        xy = np.column_stack(_in_si(rows, self.poses[0].xy, _IN_METRES)) if has_message else None
        return at_samples(stamps, times, speeds, largest, xy)

    def pose_at(self, stamps: np.ndarray, map_frame: str | None) -> Pose:
        if len(self.poses) > 1:
            names = ", ".join(sorted(each.xy[0].cell for each in self.poses))
            raise NoPose(f"several columns could be its x ({names}): keep one, or name its topic with --pose-topic")
        columns, rows = self.poses[0], pd.concat(self.blocks)
        if any(each.unit and each.unit not in _IN_METRES for each in columns.xy):
            raise NoPose(f"{columns.xy[0].cell} is not in m, cm or mm: convert it")
        named = (str(cell).strip().lstrip("/") for each in columns.frame_id for cell in rows[each.column].dropna())
        frame = next(named, "") or columns.frame
        rows = rows[np.isfinite(sheet.numbers(rows[columns.xy[0].column]))]
        x, y = _in_si(rows, columns.xy, _IN_METRES)
        places = np.column_stack([x, y, _yaw(rows, columns.orientation, x + 1j * y)])
        return from_readings(stamps, rows.index.to_numpy(float), places, frame, map_frame)


def with_odometry(recording: Recording, own: Odometry, per_second: float | None, options: ReadOptions) -> Recording:
    """`per_second` is of the table's time column, if its stamps come from that."""
    own.blocks = [block.set_axis(recording.stamps.take(block.index, mode="clip")) for block in own.blocks]
    for_speed, for_pose, problem = (own if own.speeds else None), (own if own.poses else None), ""
    for path in _companions(recording.path, options):
        if not per_second:
            problem = problem or f"it has no times of its own to match with those of {path.name}"
        elif not (for_speed or options.imu_only) or (options.with_pose and not for_pose):
            try:
                beside = _read_companion(path, per_second, options)
                for_speed = for_speed or (beside if beside.speeds else None)
                for_pose = for_pose or (beside if beside.poses else None)
                if beside in (for_speed, for_pose):
                    recording = replace(recording, companions=(*recording.companions, path))
            except (InputError, OSError) as error:
                problem = f"{path.name} cannot be used ({error})"

    def speeds() -> np.ndarray | None:
        if not (for_speed or options.imu_only) and (problem or options.speed_column):
            raise NoSpeed(problem or f"it has no column {options.speed_column!r}: check --speed-column")
        return for_speed.speeds_at(recording.stamps) if for_speed else None

    def pose() -> Pose:
        if not for_pose:
            raise NoPose(problem or "it has no x and y columns, and no table beside it has: export the pose too")
        return for_pose.pose_at(recording.stamps, options.map_frame)

    recording = recording.with_speeds(speeds)
    return recording.with_pose(pose) if options.with_pose else recording


def _companions(path: Path, options: ReadOptions) -> list[Path]:
    """As pro_07.csv and odom_07.csv belong to imu_07.csv, and odom.csv to bagpy's imu-data.csv."""
    names = [path.name.replace("imu", word, 1) for word in _COMPANION_WORDS]
    if by_topic := re.fullmatch(r"(.*)imu([-_]data([-_]raw)?)?", path.stem):
        chosen = [topic.strip("/").replace("/", "-") for topic in (options.odom_topic, options.pose_topic) if topic]
        names = [stem + path.suffix for stem in (*chosen, *(by_topic[1] + each for each in _COMPANION_TOPICS))] + names
    return [each for each in map(path.with_name, dict.fromkeys(names)) if each != path and each.is_file()]


def _read_companion(path: Path, per_second: float, options: ReadOptions) -> Odometry:
    lines = sheet.first_lines(path)
    for header in filter(None, [*sheet.possible_headers(lines), echoed_header(lines, ECHOED_ODOMETRY)]):
        table = Odometry(header.headings, replace(options, with_pose=True))
        if table.speeds or table.poses:
            break
    else:
        named = f"column {options.speed_column!r}" if options.speed_column else "speed column"
        raise InputError(f"it has no {named}: name one with --speed-column")
    if not (times := time_columns(header.headings, "", options)):
        raise InputError("it has no time column")
    for frame in sheet.frames(path, header):
        table.add(frame, times[0].read(frame) / TIME_UNITS.get(times[0].unit or "", per_second))
    # Plain x and y are taken to be in the map, but not those of a table of odometry.
    if "pose" not in path.stem:
        table.poses = [
            each if each.xy[0].name.startswith("map") else each._replace(frame="odom") for each in table.poses
        ]
    return table


def _speed_columns(headings: list[Heading], options: ReadOptions) -> list[SpeedColumns]:
    if options.speed_column:
        return [SpeedColumns([each], [], []) for each in sheet.called(headings, options.speed_column)[:1]]

    def named(*names: str) -> list[Heading]:
        return [each for each in headings if each.name in names]

    usual = named(f"{words_only(options.odom_topic or 'odom')}_{_TWIST}")
    return (
        [
            SpeedColumns([each], named(each.name[:-1] + "y"), named(each.name.replace("linear_x", "angular_z")))
            for each in usual or [each for each in headings if each.name.endswith(_TWIST)]
        ]
        or [SpeedColumns([each], [], []) for each in headings if re.fullmatch(_SPEED, each.name)]
        or [SpeedColumns(named(*pair), [], []) for pair in _WHEELS if len(named(*pair)) == 2]
    )


def _pose_columns(headings: list[Heading], options: ReadOptions) -> list[PoseColumns]:
    """Those in a frame that may last, if there are any."""
    by_name, found = {each.name.removesuffix("_m"): each for each in reversed(headings)}, []

    def named(*names: str) -> list[Heading]:
        return [by_name[name] for name in names if name in by_name]

    for prefix in (name[:-1] for name in by_name if name.endswith("x") and f"{name[:-1]}y" in by_name):
        xy = named(f"{prefix}x", f"{prefix}y")
        frame = "odom" if starts_afresh(prefix) else options.map_frame or USUAL_FRAME
        if message := re.fullmatch(_MESSAGE_POSITION, prefix):
            topic, wanted = message["topic"], options.pose_topic
            if not wanted or topic in ("", "field_") or prefix.startswith(f"{words_only(wanted)}_"):
                quaternion = named(*(f"{prefix.removesuffix('position_')}orientation_{axis}" for axis in "xyzw"))
                frame_id = named(f"{topic}header_frame_id", f"{topic}pose_header_frame_id")[:1]
                has_twist = any(name.startswith(f"{topic}twist_twist_") for name in by_name)
                orientation = quaternion if len(quaternion) == 4 else []
                found.append(PoseColumns(xy, orientation, frame_id, True, "odom" if has_twist else frame))
        elif re.fullmatch(_PLAIN_POSITION, prefix):
            stems = (prefix, re.sub("(pose|pos|position)_?$", "", prefix), "")
            angles = named(*(stem + word + unit for stem in stems for word in _YAW for unit in ("", "_deg")))
            found.append(PoseColumns(xy, angles[:1], [], False, frame))
    return [each for each in found if not starts_afresh(each.frame)] or found


def _in_si(rows: pd.DataFrame, headings: list[Heading], factors: dict[str, float]) -> list[np.ndarray]:
    return [sheet.numbers(rows[each.column]) * factors.get(each.unit or "", 1.0) for each in headings]


def _yaw(rows: pd.DataFrame, orientation: list[Heading], path: np.ndarray) -> np.ndarray:
    """Radians, or NaN. `path` is x + iy."""
    if not orientation:
        return np.full(len(rows), np.nan)
    if len(orientation) == 4:
        x, y, z, w = sheet.matrix(rows, orientation).T
        return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    # A lone angle may be in degrees, or a compass's, so it is kept only if it points along the path, either way.
    angles, every = sheet.numbers(rows[orientation[0].column]), 1 + len(path) // 2000
    if re.search("deg|°", orientation[0].cell.lower()) or (np.abs(angles) > 2 * np.pi + 0.1).any():
        angles = np.radians(angles)
    steps = np.diff(path[::every])
    along = np.nansum(np.abs((steps * np.exp(-1j * angles[::every][:-1])).real))
    return angles if along >= 0.8 * np.nansum(np.abs(steps)) else np.full(len(rows), np.nan)
