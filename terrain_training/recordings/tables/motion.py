"""The speed and the pose that go with a table of samples: from its own columns, or from a table beside it."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from .. import sheet
from ..pose import NoPose, from_readings
from ..recording import TIME_UNITS, Growing, ReadOptions, Recording
from ..speed import NoSpeed, alive, at_samples
from . import echo
from .clocks import clocks_among
from .headings import Heading, headings_of
from .places import place_columns
from .speeds import speed_columns

_COMPANION_WORDS = ("pro", "odom", "pose")


class Motion:
    """One table's speeds and places. Each reading is kept under a key, which is its time or its sample's number."""

    def __init__(self, headings: list[Heading], options: ReadOptions) -> None:
        self.speed_columns, self.place_columns = None, None
        self.no_speed: NoSpeed | None = None
        self.no_pose: NoPose | None = None
        self.frame: str | None = None
        """Of the places, where more than the names of their columns tells it."""
        self._readings, self._largest_twist = Growing(5), 0.0
        """Key, m/s, x, y and heading."""
        try:
            self.speed_columns = None if options.imu_only else speed_columns(headings, options)
        except NoSpeed as reason:
            self.no_speed = reason
        try:
            # The pose also shows whether the speed is alive.
            self.place_columns = place_columns(headings, options) if options.with_pose or self.speed_columns else None
        except NoPose as reason:
            self.no_pose = reason

    @property
    def tells_speed(self) -> bool:
        return bool(self.speed_columns or self.no_speed)

    @property
    def tells_pose(self) -> bool:
        return bool(self.place_columns or self.no_pose)

    def add(self, rows: pd.DataFrame, keys: Array) -> None:
        if not (self.speed_columns or self.place_columns):
            return
        readings = np.full((len(rows), 5), np.nan)
        readings[:, 0] = keys
        if self.speed_columns:
            readings[:, 1], largest = self.speed_columns.read(rows)
            self._largest_twist = max(self._largest_twist, largest)
        if self.place_columns:
            readings[:, 2:] = self.place_columns.read(rows)
            self.frame = self.frame or self.place_columns.frame_in(rows)
        self._readings.extend(readings[np.isfinite(readings[:, 1:3]).any(axis=1)])

    def keys_to_times(self, stamps: Array) -> None:
        keys = self._readings.finished()[:, 0]
        keys[:] = stamps[keys.astype(int).clip(max=len(stamps) - 1)]

    def speeds_at(self, stamps: Array) -> Array:
        if self.no_speed:
            raise self.no_speed
        readings = self._readings.finished()
        times, speeds = readings[:, 0], readings[:, 1]
        xy = readings[:, 2:4] if self.place_columns and self.place_columns.is_message else None
        return at_samples(stamps, times, alive(times, speeds, self._largest_twist, xy))

    def places(self) -> tuple[Array, Array, str]:
        """Their times, each one's x, y and heading, and their frame."""
        if self.no_pose or not self.place_columns:
            raise self.no_pose or NoPose("it has no x and y columns, and no table beside it has: export the pose too")
        readings = self._readings.finished()
        readings = readings[np.isfinite(readings[:, 2])]
        return readings[:, 0], self.place_columns.in_radians(readings[:, 2:]), self.frame or self.place_columns.frame


def with_motion(recording: Recording, own: Motion, per_second: float | None, options: ReadOptions) -> Recording:
    """`per_second` is of the table's time column, if its stamps come from that."""
    own.keys_to_times(recording.stamps)
    needs_speed, needs_pose = not options.imu_only, options.with_pose
    speed_from, pose_from = (own if own.tells_speed else None), (own if own.tells_pose else None)
    companions, problem = _companions(recording.path, options), ""
    for path in companions:
        if per_second and ((needs_speed and not speed_from) or (needs_pose and not pose_from)):
            try:
                beside = _read_companion(path, per_second, options)
            except (InputError, OSError) as error:
                problem = f"{path.name} cannot be used ({error})"
                continue
            speed_from = speed_from or (beside if beside.tells_speed else None)
            pose_from = pose_from or (beside if beside.tells_pose else None)
            if beside in (speed_from, pose_from):
                recording = replace(recording, companions=(*recording.companions, path))
    if companions and not per_second:
        problem = f"it has no times of its own to match with those of {companions[0].name}"
    if needs_speed:
        recording = _with_speeds(recording, speed_from, problem or _unmatched(options))
    return _with_pose(recording, pose_from or own, "" if pose_from else problem, options) if needs_pose else recording


def _with_speeds(recording: Recording, motion: Motion | None, problem: str) -> Recording:
    try:
        if problem and not motion:
            raise NoSpeed(problem)
        return replace(recording, speeds=motion.speeds_at(recording.stamps)) if motion else recording
    except NoSpeed as reason:
        return replace(recording, notes=(*recording.notes, reason.note))


def _with_pose(recording: Recording, motion: Motion, problem: str, options: ReadOptions) -> Recording:
    try:
        if problem:
            raise NoPose(problem)
        return replace(recording, pose=from_readings(recording.stamps, *motion.places(), options.map_frame))
    except NoPose as reason:
        return replace(recording, no_pose=str(reason))


def _unmatched(options: ReadOptions) -> str:
    return f"it has no column {options.speed_column!r}: check --speed-column" if options.speed_column else ""


def _companions(path: Path, options: ReadOptions) -> list[Path]:
    """As pro_07.csv and odom_07.csv belong to imu_07.csv. bagpy names each table after its topic: imu-data.csv."""
    names = [path.name.replace("imu", word, 1) for word in _COMPANION_WORDS]
    if by_topic := re.fullmatch(r"(.*)imu([-_]data([-_]raw)?)?", path.stem):
        chosen = [topic.strip("/").replace("/", "-") for topic in (options.odom_topic, options.pose_topic) if topic]
        stems = [*chosen, *(by_topic[1] + topic for topic in ("amcl_pose", "odom", "odometry-filtered"))]
        names = [*(stem + path.suffix for stem in stems), *names]
    found = (path.with_name(name) for name in dict.fromkeys(names) if name != path.name)
    return [each for each in found if each.is_file()]


def _read_companion(path: Path, per_second: float, options: ReadOptions) -> Motion:
    def understood(cells: list[str]) -> Motion | None:
        motion = Motion(headings_of(cells), replace(options, with_pose=True))
        return motion if motion.tells_speed or motion.tells_pose else None

    lines = sheet.first_lines(path)
    found = sheet.find_header(lines, understood)
    if not found and (head := echo.head_for(lines, echo.ODOMETRY)) and (motion := understood(head.cells)):
        found = head, motion
    if not found:
        named = f"column {options.speed_column!r}" if options.speed_column else "speed column"
        raise InputError(f"it has no {named}: name one with --speed-column")
    head, motion = found
    clocks = []
    # --time-column names the IMU's, which this table need not have.
    for each in (replace(options, time_column=None), options):
        with suppress(InputError):
            clocks = clocks_among(headings_of(head.cells), "", each)
    if not clocks:
        raise InputError("it has no time column")
    for rows in sheet.frames(path, head):
        motion.add(rows, clocks[0].read(rows) / (TIME_UNITS[clocks[0].unit] if clocks[0].unit else per_second))
    # Plain x and y are taken to be in the map, but not those of a table of odometry.
    if motion.place_columns and not motion.place_columns.xy[0].name.startswith("map") and "pose" not in path.stem:
        motion.frame = motion.frame or "odom"
    return motion
