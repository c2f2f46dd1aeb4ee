"""From a table's first lines to the meaning of its columns."""

from dataclasses import dataclass

import pandas as pd

from terrain_classifier.errors import InputError

from .. import sheet
from ..recording import ACCELERATION_UNITS, GYRO_UNITS, ReadOptions
from . import echo
from .channels import ACCELEROMETER, GYRO, Triple, the_best, triples
from .clocks import Clock, clocks_among
from .headings import Heading, headings_of
from .misfits import why_no_imu_table

_LABELS = ("label", "surface", "terrain", "class", "truth", "terrain_truth_data")
_COUNTERS = ("packetcounter", "packet_counter", "counter")
# As rostopic, ros2 and PlotJuggler write covariance[0].
_FIRST_COVARIANCE = ("covariance0", "covariance_0", "covariance_0_0")


@dataclass
class Layout:
    gyro: Triple
    accelerations: list[Triple]
    """A phone gives it with and without gravity, which only the values tell apart."""
    clocks: list[Clock]
    counter: int | None
    absent_marks: list[int | None]
    """The columns of the gyro's and the accelerometer's covariance[0]."""
    headings: list[Heading]
    label: int | None = None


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
    layout = Layout(gyro, accelerations, clocks_among(headings, prefix, options), first(*_COUNTERS), marks, headings)
    if not options.imu_only:
        layout.label = _column_called(headings, options.label_column) if options.label_column else first(*_LABELS)
    return layout


def _column_called(headings: list[Heading], name: str) -> int | None:
    return next((each.column for each in headings if each.is_called(name)), None)


def _headerless(lines: list[str], options: ReadOptions) -> tuple[sheet.Head, Layout]:
    """The layout of `ros2 topic echo --csv`, or else the reason why this is no IMU table."""
    if (head := echo.head_for(lines, echo.IMU)) and (layout := _layout(head.cells, ReadOptions())):
        return head, layout
    raise why_no_imu_table(lines, options)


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
