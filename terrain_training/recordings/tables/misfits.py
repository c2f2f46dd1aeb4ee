"""What to say of a table in which no IMU's columns were found. No remedy names an option that cannot help."""

import re

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS

from .. import sheet
from ..recording import NotImu, ReadOptions
from . import echo
from .channels import ACCELEROMETER, GYRO, plain_columns, triples
from .headings import headings_of


def why_no_imu_table(lines: list[str], options: ReadOptions) -> InputError:
    content = [line.strip() for line in lines if line.strip()]
    if not content:
        return InputError("it is empty: record it again, or remove it")
    if known := sheet.find_header(lines, known_layout):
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
    headings, found = headings_of(cells), list[object]()
    for sensor in (GYRO, ACCELEROMETER):
        found += [True] * 3 if triples(headings, sensor, options) else plain_columns(headings, sensor, options)
    missing = [name for name, at in zip(options.columns or CHANNELS, found, strict=True) if not at]
    return missing if len(missing) <= 4 else None


def known_layout(cells: list[str]) -> str | None:
    names = {heading.name for heading in headings_of(cells)}
    if {"topic", "value"} <= names:
        return "it has one value per row, as Foxglove's plot download does, which cannot be read: give the bag itself"
    if not {"gfx", "gfy", "gfz"} <= names:
        return None
    if {"wx", "wy", "wz"} <= names:
        return "it is from Physics Toolbox: give --columns wx,wy,wz,gFx,gFy,gFz --accel-unit g"
    return "it is from Physics Toolbox, and has no gyro: record the gyroscope together with the g-force"
