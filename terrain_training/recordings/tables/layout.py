"""From a table's first lines to the meaning of its columns."""

import re
from dataclasses import dataclass, field

import pandas as pd

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS

from .. import sheet
from ..recording import ACCELERATION_UNITS, GYRO_UNITS, NotImu, ReadOptions
from ..speed import NoSpeed
from .channels import ACCELEROMETER, GYRO, Triple, plain_columns, the_best, triples
from .clocks import Clock, clocks_among
from .headings import Heading, headings_of
from .speeds import SpeedColumns, speed_columns

_LABELS = ("label", "surface", "terrain", "class", "truth", "terrain_truth_data")
_COUNTERS = ("packetcounter", "packet_counter", "counter")
# As rostopic, ros2 and PlotJuggler write covariance[0].
_FIRST_COVARIANCE = ("covariance0", "covariance_0", "covariance_0_0")
# `ros2 topic echo --csv` writes no header, only an Imu's 40 values in order.
_ECHO_HEADER = [
    *("header.stamp.sec", "header.stamp.nanosec", "header.frame_id"),
    *(
        f"{part}{ending}"
        for part, axes in (("orientation", "xyzw"), ("angular_velocity", "xyz"), ("linear_acceleration", "xyz"))
        for ending in (*(f".{axis}" for axis in axes), *(f"_covariance{index}" for index in range(9)))
    ),
]


@dataclass
class Layout:
    gyro: Triple
    accelerations: list[Triple]
    """A phone gives it with and without gravity, which only the values tell apart."""
    clocks: list[Clock]
    counter: int | None
    absent_marks: list[int | None]
    """The columns of the gyro's and the accelerometer's covariance[0]."""
    label: int | None = None
    speed: SpeedColumns | None = None
    notes: list[str] = field(default_factory=list)


def find_layout(lines: list[str], options: ReadOptions) -> tuple[sheet.Head, Layout]:
    head, layout = sheet.find_header(lines, lambda cells: _layout(cells, options)) or _headerless(lines, options)
    return _with_units_row(lines, head, layout, options)


def written_unit(triple: Triple, kind: str) -> str | None:
    """The unit in the headings. `kind` is gyro or accel, as in the options."""
    written = {heading.unit for heading in triple.headings} - {None}
    if len(written) > 1 or written - set(GYRO_UNITS if kind == "gyro" else ACCELERATION_UNITS):
        raise InputError(f"the unit of {triple.headings[0].cell} is mixed or unknown: name it with --{kind}-unit")
    return written.pop() if written else None


def _layout(cells: list[str], options: ReadOptions) -> Layout | None:
    """None if these cells are not the header of an IMU table."""
    headings = headings_of(cells)
    gyros, accelerations = (triples(headings, sensor, options) for sensor in (GYRO, ACCELEROMETER))
    if not (gyros and accelerations):
        return None
    gyro = the_best(gyros, GYRO)
    prefix = gyro.headings[0].name.removesuffix("angular_velocity_x")

    def first(*names: str) -> int | None:
        wanted = [whole for name in names for whole in (prefix + name, name)]
        return next((each.column for name in wanted for each in headings if each.name == name), None)

    marks = [
        first(*(f"{part}_{end}" for end in _FIRST_COVARIANCE)) for part in ("angular_velocity", "linear_acceleration")
    ]
    layout = Layout(gyro, accelerations, clocks_among(headings, prefix, options), first(*_COUNTERS), marks)
    if not options.imu_only:
        layout.label = _column_called(headings, options.label_column) if options.label_column else first(*_LABELS)
        try:
            layout.speed = speed_columns(headings, options)
        except NoSpeed as reason:
            layout.notes.append(reason.note)
    return layout


def _column_called(headings: list[Heading], name: str) -> int | None:
    return next((each.column for each in headings if each.is_called(name)), None)


def _headerless(lines: list[str], options: ReadOptions) -> tuple[sheet.Head, Layout]:
    """The layout of `ros2 topic echo --csv`, or else the reason why this is no IMU table."""
    heads = list(sheet.heads(lines))
    for head in heads:
        is_echo = len(head.cells) == len(_ECHO_HEADER) and head.cells[0].isdigit() and head.cells[1].isdigit()
        if is_echo and (layout := _layout(_ECHO_HEADER, ReadOptions())):
            return sheet.Head(head.separator, head.line - 1, _ECHO_HEADER), layout

    def missing_channels(cells: list[str]) -> list[str] | None:
        found = [at for sensor in (GYRO, ACCELEROMETER) for at in plain_columns(headings_of(cells), sensor, options)]
        missing = [name for name, at in zip(options.columns or CHANNELS, found, strict=True) if not at]
        return missing if len(missing) <= 4 else None

    if partly := sheet.find_header(lines, missing_channels):
        raise InputError(f"it has no column for {', '.join(partly[1])}: export them too, or name them with --columns")
    content = [line.strip() for line in lines if line.strip()]
    if not content:
        raise InputError("it is empty: record it again, or remove it")
    if any("does not appear to be published" in line for line in content):
        raise InputError(f"the capture failed and holds only a warning ({content[0]}): record it again")
    if any(
        len(head.cells) >= len(CHANNELS) and all(re.fullmatch(r"[-+\d.,eE]+", c) for c in head.cells)
        for head in heads[:1]
    ):
        raise InputError("it has numbers but no header: add a first line such as time,wx,wy,wz,ax,ay,az")
    raise NotImu(f"no gyro or acceleration columns in {content[0][:60]!r}: if it has them, name them with --columns")


def _with_units_row(
    lines: list[str], head: sheet.Head, layout: Layout, options: ReadOptions
) -> tuple[sheet.Head, Layout]:
    """Joins a row of units under the header to the names above it."""
    rows = ((number, sheet.cells_of(line, head.separator)) for number, line in enumerate(lines, 1))
    number, cells = next(((number, cells) for number, cells in rows if number > head.line and any(cells)), (0, []))
    if len(cells) != len(head.cells) or cells == head.cells:
        return head, layout
    if not sheet.is_word(pd.Series([cells[column] for column in layout.gyro.columns])).all():
        return head, layout
    units = [cell.strip(" -()[]") for cell in cells]
    names = [f"{name} ({unit})" if unit else name for name, unit in zip(head.cells, units, strict=True)]
    return head._replace(line=number), _layout(names, options) or layout
