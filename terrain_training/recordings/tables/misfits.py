"""What to say of a table in which no IMU's columns were found. No remedy names an option that cannot help."""

import re

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import words_only

from .. import sheet
from ..recording import NotImu, ReadOptions
from . import echo
from .channels import ACCELEROMETER, GYRO, plain_columns
from .headings import headings_of

# Apps whose columns the usual names miss: gyro and acceleration but for the axis, and the acceleration is in g.
_APPS = {"Physics Toolbox": ("w", "gF"), "SensorLog": ("gyroRotation", "accelerometerAcceleration")}


def why_no_imu_table(lines: list[str], options: ReadOptions) -> InputError:
    content = [line.strip() for line in lines if line.strip()]
    if not content:
        return InputError("it is empty: record it again, or remove it")
    if known := sheet.find_header(lines, _known_layout):
        return InputError(known[1])
    if partly := sheet.find_header(lines, lambda cells: _missing_channels(cells, options)):
        head, missing = partly
        naming = ", or name them with --columns" if len(head.cells) >= len(CHANNELS) else ""
        return InputError(f"it has no column for {', '.join(missing)}: export them too{naming}")
    if any("does not appear to be published" in line for line in content):
        return InputError(f"the capture failed and holds only a warning ({content[0]}): record it again")
    if echo.head_for(lines, echo.ODOMETRY):
        return NotImu("it holds odometry, and no gyro or acceleration")
    wide = [head for head in sheet.heads(lines) if len(head.cells) >= len(CHANNELS)]
    if wide and wide[0] == next(sheet.heads(lines)) and all(re.fullmatch(r"[-+\d.,eE]+", c) for c in wide[0].cells):
        return InputError("it has numbers but no header: add a first line such as time,wx,wy,wz,ax,ay,az")
    naming = ": if it has them, name them with --columns" if wide else ""
    return NotImu(f"no gyro or acceleration columns in {content[0][:60]!r}{naming}")


def _missing_channels(cells: list[str], options: ReadOptions) -> list[str] | None:
    found = [at for sensor in (GYRO, ACCELEROMETER) for at in plain_columns(headings_of(cells), sensor, options)]
    missing = [name for name, at in zip(options.columns or CHANNELS, found, strict=True) if not at]
    return missing if len(missing) <= 4 else None


def _known_layout(cells: list[str]) -> str | None:
    names = {heading.name for heading in headings_of(cells)}
    if {"topic", "value"} <= names:
        return "it has one value per row, as Foxglove's plot download does, which cannot be read: give the bag itself"
    for app, stems in _APPS.items():
        columns = [stem + axis for stem in stems for axis in ("XYZ" if len(stem) > 2 else "xyz")]
        present = [words_only(column) in names for column in columns]
        if all(present):
            return f"it is from {app}: give --columns {','.join(columns)} --accel-unit g"
        if all(present[3:]):
            return f"it is from {app}, and has no gyro: record the gyroscope together with the accelerometer"
    return None
