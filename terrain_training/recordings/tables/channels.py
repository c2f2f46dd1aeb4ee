"""Which columns hold the gyro and the accelerometer."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import words_only

from ..recording import ReadOptions
from .headings import Heading, split_unit

USUAL_TOPIC = "imu/data"


class Sensor(NamedTuple):
    letters: str
    """Names that are too short to count unless they stand beside the axis, or first."""
    words: str
    channels: Sequence[str]


GYRO = Sensor(
    "w|g|as",
    r"gyr|gyro|gyroscope|omega|ang(?:ular)?_?(?:vel(?:ocity)?|rate|speed)|rate_?of_?turn|rotation_?rate|角速度",
    CHANNELS[:3],
)
ACCELEROMETER = Sensor(
    "a", r"acc|accel|acceleration|accelerometer|lin(?:ear)?_?acc(?:el(?:eration)?)?|加速度", CHANNELS[3:]
)
_NOT_A_READING = re.compile(
    r"(^|_)(free|bias|offset|cov|covariance|var|variance|std|stddev|error|delta|integral|clip|clipping|cmd|setpoint"
    r"|angular_acc[a-z]*)(_|$)"
)


class Triple(NamedTuple):
    """Columns that could be a sensor's x, y and z."""

    headings: tuple[Heading, ...]
    plain: bool
    """Whether they are named by sensor and axis alone, with at most a topic in front."""

    @property
    def columns(self) -> list[int]:
        return [heading.column for heading in self.headings]


def plain_columns(headings: list[Heading], sensor: Sensor, options: ReadOptions) -> list[list[Heading]]:
    """For x, y and z, the columns that --columns names, or else those with a usual name."""
    if options.columns:
        names = options.columns[:3] if sensor is GYRO else options.columns[3:]
        return [[each for each in headings if each.cell == name] or _called(headings, name) for name in names]
    topic, name = words_only(options.topic or USUAL_TOPIC) + "_", f"(?:{sensor.letters}|{sensor.words})"
    found = []
    for axis in "xyz":
        pattern = re.compile(rf"(?P<prefix>(?:.*_)??)(?:{name}_?{axis}|{axis}_?{name})")
        matches = [(each, match["prefix"]) for each in headings if (match := pattern.fullmatch(each.name))]
        matches = [(each, prefix) for each, prefix in matches if not re.search(r"(^|_)(free|bias|angular)_$", prefix)]
        found.append([each for each, prefix in matches if prefix == topic] or [each for each, _ in matches])
    return found


def triples(headings: list[Heading], sensor: Sensor, options: ReadOptions) -> list[Triple]:
    """Every three columns that could be this sensor."""
    by_axis = plain_columns(headings, sensor, options)
    if all(by_axis) and len({len(rivals) for rivals in by_axis}) > 1:
        axis = max(range(3), key=lambda axis: len(by_axis[axis]))
        raise several(sensor.channels[axis], by_axis[axis])
    plain = [Triple(three, True) for three in zip(*by_axis, strict=False)]
    if options.columns:
        return plain
    taken = {column for triple in plain for column in triple.columns}
    return plain + _decorated([each for each in headings if each.column not in taken], sensor)


def the_best(rivals: list[Triple], sensor: Sensor, merit: Callable[[Triple], int] = lambda triple: 0) -> Triple:
    """By `merit`, then calibrated before uncalibrated, then by the plainer name. A tie is the user's to settle."""
    ranks = [(merit(each), "uncal" not in each.headings[0].name, each.plain) for each in rivals]
    best = [each for each, rank in zip(rivals, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1:
        raise several(sensor.channels[0], [each.headings[0] for each in best])
    return best[0]


def several(channel: str, rivals: list[Heading]) -> InputError:
    names = ", ".join(each.cell for each in rivals)
    topic = "--topic or " if any("/" in re.sub(r"[(\[].*", "", each.cell) for each in rivals) else ""
    return InputError(f"several columns could be {channel} ({names}): choose with {topic}--columns")


def _called(headings: list[Heading], name: str) -> list[Heading]:
    return [each for each in headings if each.is_called(name)]


def _decorated(headings: list[Heading], sensor: Sensor) -> list[Triple]:
    """Names that also hold a chip, a frame or a unit, as gyroscope_bmi160.x, w_RS_S_x and gyro_rad[0] do.

    They count only where three differ in nothing but the axis.
    """
    is_sensor = re.compile(rf"^({sensor.letters})(_|$)|(^|_)({sensor.words})\d*(_|$)")
    by_stem: dict[str, list[tuple[str, Heading]]] = {}
    for heading in headings:
        stem, axis, unit = _stem_and_axis(heading, sensor)
        if axis and is_sensor.search(stem) and not _NOT_A_READING.search(stem):
            by_stem.setdefault(stem, []).append((axis, heading._replace(unit=unit)))
    ordered = [tuple(zip(*sorted(group), strict=True)) for group in by_stem.values()]
    return [Triple(three, False) for axes, three in ordered if "".join(axes) in ("xyz", "012", "123")]


def _stem_and_axis(heading: Heading, sensor: Sensor) -> tuple[str, str, str | None]:
    """'gyroRawX' -> ('gyro_raw', 'x', None); 'accel_m_s2[1]' -> ('accel', '1', 'm/s2')."""
    name = split_unit(re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", heading.cell))[0]
    name = re.sub(rf"(?<![a-z])({sensor.letters}|{sensor.words})(?=[xyz](?![a-z]))", r"\1_", name)
    match = re.fullmatch(r"(.+)_([xyz])(?![a-z])(.*)", name) or re.fullmatch(r"(.+?)_?(\d)()", name)
    if match is None:
        return name, "", None
    stem, unit = split_unit(match[1] + match[3])
    return stem, match[2], heading.unit or unit
