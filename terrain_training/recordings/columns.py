"""Which columns of a table hold time, gyro, acceleration and label, and in which units."""

import re
from dataclasses import dataclass

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import words_only as normalise

from .recording import ReadOptions

_GYRO = r"w|g|gyr|gyro|gyroscope|omega|ang(?:ular)?_?(?:vel(?:ocity)?|rate)|rate_?of_?turn|rotation_?rate"
_ACCELERATION = r"a|acc|accel|acceleration|accelerometer|lin(?:ear)?_?acc(?:el(?:eration)?)?"
_CHANNEL_PATTERNS = [
    re.compile(rf"(?P<prefix>(?:.*_)??)(?:(?:{sensor})_?{axis}|{axis}_?(?:{sensor}))")
    for sensor in (_GYRO, _ACCELERATION)
    for axis in "xyz"
]
# In order of trust: a message's own stamp before the time at which it was logged.
_TIMES = ("header_stamp", "stamp", "timestamp", "time_stamp", "time", "t", "seconds", "datetime", "date_time")
_OTHER_TIMES = ("elapsed", "elapsed_time", "unix_time", "date")
_LABELS = ("label", "surface", "terrain", "class", "truth")
_UNITS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us usec μs micros microseconds",
    "ns": "ns nsec nanos nanoseconds",
    "rad/s": "rad_s rad_sec rad_s_1 rads radps",
    "deg/s": "deg_s deg_sec deg_s_1 degs dps degrees_s",
    "m/s2": "m_s2 m_s_2 m_s_s ms2 ms_2 mps2 m_sec2",
    "g": "g",
    "mg": "mg",
}
_UNIT_OF = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
_KINDS = {"time": ("s", "ms", "us", "ns"), "gyro": ("rad/s", "deg/s"), "accel": ("m/s2", "g", "mg")}


@dataclass(frozen=True)
class Layout:
    channels: list[int]
    time: int | None = None
    nanoseconds: int | None = None
    """Set where a stamp is split into whole seconds and nanoseconds."""
    counter: int | None = None
    ticks: int | None = None
    label: int | None = None
    absent_marks: tuple[int, ...] = ()
    """The columns of the gyro's and the accelerometer's covariance[0]."""
    time_unit: str | None = None
    gyro_unit: str | None = None
    accel_unit: str | None = None


# `ros2 topic echo --csv` writes no header, only an Imu's 40 values in order.
ROS2_ECHO_WIDTH = 40
ROS2_ECHO = Layout([16, 17, 18, 28, 29, 30], time=0, nanoseconds=1, absent_marks=(19, 31))


def split_unit(cell: str) -> tuple[str, str | None]:
    """'Gyro X (deg/s)' -> ('gyro_x', 'deg/s'). A bracketed unit that we do not know comes back as written."""
    cell = cell.replace("°", "deg").replace("º", "deg")
    if bracket := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*[^\d()\[\]][^()\[\]]*)[)\]]", cell):
        return normalise(bracket[1]), _UNIT_OF.get(normalise(bracket[2]), bracket[2])
    name = normalise(cell)
    for start in (match.end() for match in re.finditer("_", name)):
        if name[start:] in _UNIT_OF:
            return name[: start - 1], _UNIT_OF[name[start:]]
    return name, None


def channel_columns(cells: list[str], options: ReadOptions) -> list[list[int]]:
    """For each of the six channels, every column that could be it."""
    if options.columns:
        return [_named(cells, name) for name in options.columns]
    names = [split_unit(cell)[0] for cell in cells]
    found = []
    for pattern in _CHANNEL_PATTERNS:
        matches = [(i, match["prefix"]) for i, name in enumerate(names) if (match := pattern.fullmatch(name))]
        matches = [(i, prefix) for i, prefix in matches if not re.search(r"(^|_)(free|bias|angular)_$", prefix)]
        topic = normalise(options.topic or "imu/data") + "_"
        found.append([i for i, prefix in matches if prefix == topic] or [i for i, _ in matches])
    return found


def layout_of(cells: list[str], options: ReadOptions) -> Layout | None:
    """None if these cells are not the header of an IMU table."""
    candidates = channel_columns(cells, options)
    if not all(candidates):
        return None
    for channel, columns in zip(CHANNELS, candidates, strict=True):
        if len(columns) > 1:
            rivals = ", ".join(cells[column] for column in columns)
            raise InputError(f"several columns could be {channel} ({rivals}): choose with --topic or --columns")
    channels = [columns[0] for columns in candidates]
    names, units = [split_unit(cell)[0] for cell in cells], [split_unit(cell)[1] for cell in cells]
    prefix = re.sub(r"angular_velocity_x$", "", names[channels[0]])

    def first(*wanted: str) -> int | None:
        return next((names.index(n) for name in wanted for n in (prefix + name, name) if n in names), None)

    def unit(kind: str, columns: list[int]) -> str | None:
        if given := getattr(options, f"{kind}_unit"):
            return given
        written = {units[column] for column in columns} - {None}
        if len(written) > 1 or written - set(_KINDS[kind]):
            raise InputError(f"the unit of {cells[columns[0]]} is mixed or unknown: name it with --{kind}-unit")
        return written.pop() if written else None

    time, nanoseconds = _time_columns(cells, prefix)
    if options.time_column:
        time, nanoseconds = _required(cells, options.time_column, "--time-column"), None
    if time is None:
        time = first(*_TIMES, *_OTHER_TIMES)
    marks = (
        first("angular_velocity_covariance0", "angular_velocity_covariance_0"),
        first("linear_acceleration_covariance0", "linear_acceleration_covariance_0"),
    )
    labelled = _named(cells, options.label_column) if options.label_column else [first(*_LABELS)]
    return Layout(
        channels,
        time=time,
        nanoseconds=nanoseconds,
        counter=first("packetcounter", "packet_counter", "counter"),
        ticks=first("sampletimefine"),
        label=labelled[0] if labelled else None,
        absent_marks=() if None in marks else tuple(mark or 0 for mark in marks),
        time_unit=options.time_unit or (units[time] if time is not None and units[time] in _KINDS["time"] else None),
        gyro_unit=unit("gyro", channels[:3]),
        accel_unit=unit("accel", channels[3:]),
    )


def _time_columns(cells: list[str], prefix: str) -> tuple[int | None, int | None]:
    """The columns of a stamp that is split into seconds and nanoseconds."""
    names = [normalise(cell) for cell in cells]
    for stem in (f"{prefix}header_stamp_", "header_stamp_", "stamp_", "time_", ""):
        for whole, part in (("sec", "nanosec"), ("sec", "nsec"), ("secs", "nsecs")):
            if stem + whole in names and stem + part in names:
                return names.index(stem + whole), names.index(stem + part)
    return None, None


def _named(cells: list[str], name: str) -> list[int]:
    return [i for i, cell in enumerate(cells) if normalise(name) in (normalise(cell), split_unit(cell)[0])]


def _required(cells: list[str], name: str, option: str) -> int:
    if not (columns := _named(cells, name)):
        raise InputError(f"it has no column {name!r}: give {option} one of {', '.join(cells)}")
    return columns[0]
