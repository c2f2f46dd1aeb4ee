"""Which columns of a table hold the IMU's samples, their times and their labels, or why none do.

Exports differ only in the names and patterns at the top. To read another, add its names there.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier import InputError, imu
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import words_only

from ...options import ACCELERATION_UNITS, GYRO_UNITS, TIME_UNITS, ReadOptions
from .. import sheet
from ..recording import NotImu
from ..sheet import Heading, Line


class SensorNames(NamedTuple):
    letters: str
    """Names that are too short to count unless they stand beside the axis, or first."""
    words: str
    channels: slice
    units: Mapping[str, float]
    unit_option: str


GYRO = SensorNames(
    "w|g|as",
    r"gyr|gyro|gyroscope|omega|ang(?:ular)?_?(?:vel(?:ocity)?|rate|speed)|rate_?of_?turn|rotation_?rate|角速度",
    imu.GYRO,
    GYRO_UNITS,
    "--gyro-unit",
)
ACCELEROMETER = SensorNames(
    "a",
    r"acc|accel|acceleration|accelerometer|lin(?:ear)?_?acc(?:el(?:eration)?)?|加速度",
    imu.ACCELERATION,
    ACCELERATION_UNITS,
    "--accel-unit",
)
_NOT_A_READING = (
    r"(^|_)(free|bias|offset|cov|covariance|var|variance|std|stddev|error|delta|integral|clip|clipping|cmd|setpoint"
    r"|angular_acc[a-z]*)(_|$)"
)
_LABELS = ("label", "surface", "terrain", "class", "truth", "terrain_truth_data")
_COUNTERS = ("packetcounter", "packet_counter", "counter")
# As rostopic, ros2 and PlotJuggler write covariance[0].
_FIRST_COVARIANCE = ("covariance0", "covariance_0", "covariance_0_0")

# In order of trust: a message's own stamp before the time at which it was logged.
_SPLIT_STAMPS = (("sec", "nanosec"), ("sec", "nsec"), ("secs", "nsecs"))
_TIMES = (
    *("header_stamp", "stamp", "timestamp", "time_stamp", "time", "t", "seconds", "datetime", "date_time"),
    *("elapsed", "elapsed_time", "unix_time", "date"),
)
XSENS_TICKS = "sampletimefine"
_OTHER_TIMES = r"time|stamp|elapsed|epoch|millis|micros|时间"
_LOGGERS_TIMES = r"host|log|rec[ve]|sys|wall|pc|ros|arriv"
_NOT_A_TIME = r"(^|_)(dt|delta|diff|step|period|relative|offset|zone)(_|$)|sampletime(fine|coarse)"

_MATRIX_3X3 = range(9)
_MATRIX_6X6 = range(36)
# `ros2 topic echo --csv` writes a message's values in order, without a header. Each field, with its parts:
ECHOED_IMU: dict[str, Sequence[object]] = {
    "header.": ("stamp.sec", "stamp.nanosec", "frame_id"),
    "orientation.": "xyzw",
    "orientation_covariance": _MATRIX_3X3,
    "angular_velocity.": "xyz",
    "angular_velocity_covariance": _MATRIX_3X3,
    "linear_acceleration.": "xyz",
    "linear_acceleration_covariance": _MATRIX_3X3,
}
ECHOED_ODOMETRY: dict[str, Sequence[object]] = {
    "header.": ("stamp.sec", "stamp.nanosec", "frame_id"),
    "child_": ("frame_id",),
    "pose.pose.position.": "xyz",
    "pose.pose.orientation.": "xyzw",
    "pose_covariance": _MATRIX_6X6,
    "twist.twist.linear.": "xyz",
    "twist.twist.angular.": "xyz",
    "twist_covariance": _MATRIX_6X6,
}
# For exports that cannot be read as they are, by the names that they have.
_ADVICE = {
    "topic value": "it has one value per row, as Foxglove's plot download does, which cannot be read: "
    "give the bag itself",
    "gfx gfy gfz wx wy wz": "it is from Physics Toolbox: give --columns wx,wy,wz,gFx,gFy,gFz --accel-unit g",
    "gfx gfy gfz": "it is from Physics Toolbox, and has no gyro: record the gyroscope together with the g-force",
}


class Axes(NamedTuple):
    """Columns that could be a sensor's x, y and z."""

    xyz: tuple[Heading, ...]
    is_plain: bool
    """Whether they are named by sensor and axis alone, with at most a topic in front."""


class TimeColumn(NamedTuple):
    heading: Heading
    unit: str | None
    """One of `TIME_UNITS`, or `XSENS_TICKS`."""
    nanoseconds: Heading | None = None
    """Set where a stamp is split into whole seconds and nanoseconds."""

    def read(self, frame: pd.DataFrame) -> np.ndarray:
        """In the column's own unit. NaN where a cell is blank or no time."""
        cells = frame[self.heading.column]
        has_dates = sheet.is_text(cells) and any(sheet.is_date_or_time(str(cell)) for cell in cells.iloc[:10])
        values = sheet.seconds(sheet.texts(cells)) if has_dates else sheet.numbers(cells)
        return values + sheet.numbers(frame[self.nanoseconds.column]) / 1e9 if self.nanoseconds else values


class ImuColumns(NamedTuple):
    header: Line
    gyro: Axes
    accelerations: list[Axes]
    """A phone gives it with and without gravity, which only the values tell apart."""
    times: list[TimeColumn]
    """The most trusted first. Only the values tell which of them run."""
    counter: Heading | None
    covariances: list[Heading | None]
    """The gyro's and the accelerometer's covariance[0]."""
    label: Heading | None


def find_columns(lines: list[str], options: ReadOptions) -> ImuColumns:
    for header in sheet.possible_headers(lines):
        if columns := _columns(header, options):
            return _columns(_with_units_row(lines, columns), options) or columns
    if (echoed := echoed_header(lines, ECHOED_IMU)) and (columns := _columns(echoed, ReadOptions())):
        return columns
    raise _why_no_imu_table(lines, options)


def echoed_header(lines: list[str], message: Mapping[str, Sequence[object]]) -> Line | None:
    """The header that would stand above the first line that holds this message."""
    names = [f"{field}{part}" for field, parts in message.items() for part in parts]
    rows = (row for row in sheet.split_lines(lines) if len(row.cells) == len(names))
    return next((Line(number - 1, at, names) for number, at, cells in rows if all(map(str.isdigit, cells[:2]))), None)


def best_axes(rivals: list[Axes], sensor: SensorNames, merit: Callable[[Axes], int] = lambda axes: 0) -> Axes:
    """By `merit`, then calibrated before uncalibrated, then by the plainer name. A tie is the user's to settle."""
    ranks = [(merit(each), "uncal" not in each.xyz[0].name, each.is_plain) for each in rivals]
    best = [each for each, rank in zip(rivals, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1:
        raise _ambiguous(CHANNELS[sensor.channels][0], [each.xyz[0] for each in best])
    return best[0]


def written_unit(axes: Axes, sensor: SensorNames) -> str | None:
    written = {each.unit for each in axes.xyz if each.unit}
    if len(written) > 1 or written - set(sensor.units):
        raise InputError(f"the unit of {axes.xyz[0].cell} is mixed or unknown: name it with {sensor.unit_option}")
    return written.pop() if written else None


def advice_on(header: Line) -> str | None:
    names = {each.name for each in header.headings}
    return next((advice for wanted, advice in _ADVICE.items() if names.issuperset(wanted.split())), None)


def time_columns(headings: list[Heading], prefix: str, options: ReadOptions) -> list[TimeColumn]:
    """`prefix` is what stands before the names of the IMU's own fields. A column that the user names comes alone."""
    named = sheet.called(headings, options.time_column)[:1]
    split = [] if named else _split_stamps(headings, prefix)
    usual = [*(whole for name in _TIMES for whole in (prefix + name, name)), XSENS_TICKS]
    others = [each for each in headings if re.search(_OTHER_TIMES, each.name) and not re.search(_NOT_A_TIME, each.name)]
    others.sort(key=lambda each: bool(re.search(_LOGGERS_TIMES, each.name)))
    found = named or dict.fromkeys([each for name in usual for each in headings if each.name == name] + others)

    def unit(heading: Heading) -> str | None:
        if heading.name == XSENS_TICKS and not (named and options.time_unit):
            return XSENS_TICKS
        return options.time_unit or (heading.unit if heading.unit in TIME_UNITS else None)

    taken = [each for stamp in split for each in (stamp.heading, stamp.nanoseconds)]
    return split + [TimeColumn(each, unit(each)) for each in found if each not in taken]


def _split_stamps(headings: list[Heading], prefix: str) -> list[TimeColumn]:
    named = {words_only(each.cell): each for each in headings}
    stamps = {
        stem: TimeColumn(named[name], "s", named[stem + part])
        for name, (whole, part) in product(named, _SPLIT_STAMPS)
        if name.endswith(whole) and (stem := name.removesuffix(whole)) + part in named
    }
    stems = sorted(stamps, key=lambda stem: (stem != f"{prefix}header_stamp_", not stem.endswith("stamp_"), len(stem)))
    return [stamps[stem] for stem in stems]


def _columns(header: Line, options: ReadOptions) -> ImuColumns | None:
    headings = header.headings
    gyros, accelerations = (_possible_axes(headings, sensor, options) for sensor in (GYRO, ACCELEROMETER))
    if not (gyros and accelerations):
        return None
    gyro = best_axes(gyros, GYRO)
    prefix = gyro.xyz[0].name.removesuffix("angular_velocity_x")

    def first(names: Sequence[str], field: str = "") -> Heading | None:
        return sheet.first_named(headings, [start + field + name for name in names for start in (prefix, "")])

    if options.time_column and not sheet.called(headings, options.time_column):
        choices = ", ".join(header.cells)
        raise InputError(f"it has no column {options.time_column!r}: give --time-column one of {choices}")
    label = next(iter(sheet.called(headings, options.label_column)), None) if options.label_column else first(_LABELS)
    return ImuColumns(
        header,
        gyro,
        accelerations,
        time_columns(headings, prefix, options),
        first(_COUNTERS),
        [first(_FIRST_COVARIANCE, field) for field in ("angular_velocity_", "linear_acceleration_")],
        None if options.imu_only else label,
    )


def _with_units_row(lines: list[str], columns: ImuColumns) -> Line:
    """The header, joined with the row of units under it if there is one."""
    header = columns.header
    below = (row for row in sheet.split_lines(lines, header.separator) if row.number > header.number and any(row.cells))
    row = next(below, header)
    fits = row.cells != header.cells and len(row.cells) == len(header.cells)
    if not (fits and sheet.is_word(pd.Series([row.cells[each.column] for each in columns.gyro.xyz])).all()):
        return header
    pairs = zip(header.cells, (cell.strip(" -()[]") for cell in row.cells), strict=True)
    return row._replace(cells=[f"{name} ({unit})" if unit else name for name, unit in pairs])


def _possible_axes(headings: list[Heading], sensor: SensorNames, options: ReadOptions) -> list[Axes]:
    by_axis = _plain_columns(headings, sensor, options)
    if all(by_axis) and len(set(map(len, by_axis))) > 1:
        raise _ambiguous(*max(zip(CHANNELS[sensor.channels], by_axis, strict=True), key=lambda pair: len(pair[1])))
    plain = [Axes(xyz, True) for xyz in zip(*by_axis, strict=False)]
    rest = [each for each in headings if not any(each in axes.xyz for axes in plain)]
    return plain if options.columns else plain + _longer_names(rest, sensor)


def _plain_columns(headings: list[Heading], sensor: SensorNames, options: ReadOptions) -> list[list[Heading]]:
    """For x, y and z, the columns that --columns names, or else those with a usual name."""
    if options.columns:
        return [
            [each for each in headings if each.cell == name] or sheet.called(headings, name)
            for name in options.columns[sensor.channels]
        ]

    def after(prefix: str, axis: str) -> list[Heading]:
        name = f"(?:{sensor.letters}|{sensor.words})"
        pattern = re.compile(rf"({prefix})(?:{name}_?{axis}|{axis}_?{name})")
        matches = [(each, match[1]) for each in headings if (match := pattern.fullmatch(each.name))]
        return [each for each, start in matches if not re.search(r"(^|_)(free|bias|angular)_$", start)]

    return [after(words_only(options.topic or "imu/data") + "_", axis) or after("(?:.*_)??", axis) for axis in "xyz"]


def _longer_names(headings: list[Heading], sensor: SensorNames) -> list[Axes]:
    """Names that also hold a chip, a frame or a unit, as gyroscope_bmi160.x, w_RS_S_x and gyro_rad[0] do.

    They count only where three differ in nothing but the axis.
    """
    is_sensor = rf"^({sensor.letters})(_|$)|(^|_)({sensor.words})\d*(_|$)"
    by_stem: dict[str, list[tuple[str, Heading]]] = {}
    for heading in headings:
        # gyroRawX -> gyro_raw_x, and gyrox_raw -> gyro_x_raw.
        name = sheet.split_unit(re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", heading.cell))[0]
        name = re.sub(rf"(?<![a-z])({sensor.letters}|{sensor.words})(?=[xyz](?![a-z]))", r"\1_", name)
        if parts := re.fullmatch(r"(.+)_([xyz])(?![a-z])(.*)", name) or re.fullmatch(r"(.+?)_?(\d)()", name):
            stem, unit = sheet.split_unit(parts[1] + parts[3])
            if re.search(is_sensor, stem) and not re.search(_NOT_A_READING, stem):
                by_stem.setdefault(stem, []).append((parts[2], heading._replace(unit=heading.unit or unit)))
    groups = [zip(*sorted(group), strict=True) for group in by_stem.values()]
    return [Axes(xyz, False) for axes, xyz in groups if "".join(axes) in ("xyz", "012", "123")]


def _ambiguous(channel: str, rivals: list[Heading]) -> InputError:
    topic = "--topic or " if any("/" in re.sub(r"[(\[].*", "", each.cell) for each in rivals) else ""
    names = ", ".join(each.cell for each in rivals)
    return InputError(f"several columns could be {channel} ({names}): choose with {topic}--columns")


def _why_no_imu_table(lines: list[str], options: ReadOptions) -> InputError:
    """No remedy names an option that cannot help."""
    if not (content := [line.strip() for line in lines if line.strip()]):
        return InputError("it is empty: record it again, or remove it")
    if advice := next(filter(None, map(advice_on, sheet.possible_headers(lines))), None):
        return InputError(advice)
    for header in sheet.possible_headers(lines):
        # A single name such as ax may be chance.
        if len(missing := _missing_channels(header.headings, options)) < len(CHANNELS) - 1:
            naming = ", or name them with --columns" if len(header.cells) >= len(CHANNELS) else ""
            return InputError(f"it has no column for {', '.join(missing)}: export them too{naming}")
    if any("does not appear to be published" in line for line in content):
        return InputError(f"the capture failed and holds only a warning ({content[0]}): record it again")
    if echoed_header(lines, ECHOED_ODOMETRY):
        return NotImu("it holds odometry, and no gyro or acceleration")
    rows = list(sheet.split_lines(lines))
    is_wide = [len(row.cells) >= len(CHANNELS) for row in rows]
    if rows and is_wide[0] and all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in rows[0].cells):
        return InputError("it has numbers but no header: add a first line such as time,wx,wy,wz,ax,ay,az")
    naming = ": if it has them, name them with --columns" if any(is_wide) else ""
    return NotImu(f"no gyro or acceleration columns in {content[0][:60]!r}{naming}")


def _missing_channels(headings: list[Heading], options: ReadOptions) -> list[str]:
    found = [
        bool(plain or _possible_axes(headings, sensor, options))
        for sensor in (GYRO, ACCELEROMETER)
        for plain in _plain_columns(headings, sensor, options)
    ]
    return [name for name, is_found in zip(options.columns or CHANNELS, found, strict=True) if not is_found]
