"""What a user can choose. Each field is declared once, for the command line and for Python's keywords."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from terrain_classifier import InputError
from terrain_classifier.features import LONGEST_WINDOW, SHORTEST_WINDOW
from terrain_classifier.imu import GRAVITY

from .presets import PRESETS, Preset

T = TypeVar("T")
Location = str | os.PathLike[str]

GYRO_UNITS = {"rad/s": 1.0, "deg/s": math.pi / 180, "mrad/s": 0.001}
ACCELERATION_UNITS = {"m/s2": 1.0, "g": GRAVITY, "mg": GRAVITY / 1000}
TIME_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Hz. Anything slower senses no terrain.
LEAST_MODEL_RATE = 10.0

# The headings under which `--help` lists options.
READING, SPEED, POSE = "reading recordings", "reading the robot's speed", "reading the robot's pose"
TRAINING, PAPERS = "training", "the papers' methods (a robot needs none)"


def option(
    group: str = "",
    metavar: str | None = None,
    text: str | None = None,
    convert: Callable[[Any], Any] = str,
    default: Any = None,
    choices: Collection[str] | None = None,
) -> Any:
    """A field that users set. `convert` takes what they typed or passed, and raises InputError if it will not do."""
    shown = {"metavar": metavar, "help": text, "choices": choices}
    return field(default=default, metadata={"group": group, "convert": convert, "shown": shown})


def within(kind: Callable[[str], Any], low: float, high: float = math.inf) -> Callable[[object], Any]:
    def number(given: object) -> Any:
        try:
            value = kind(str(given))
        except ValueError:
            raise InputError(f"invalid number value: {given!r}") from None
        if not (low <= value <= high and value < math.inf):
            raise InputError(f"must be {low:g} to {high:g}" if high < math.inf else f"must be {low:g} or more")
        return value

    return number


def _six_names(given: str | Iterable[object]) -> tuple[str, ...]:
    names = tuple(str(name).strip() for name in (given.split(",") if isinstance(given, str) else given))
    if len(names) != 6 or len(set(names)) != 6:
        raise InputError("needs six different names: gyro x, y, z, then acceleration x, y, z")
    return names


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"name a file or a folder, not a {type(given).__name__}: save a model first")
    return Path(given).expanduser() if str(given).startswith("~/") else Path(given)


def as_paths(given: Location | Iterable[Location]) -> list[Path]:
    return list(map(as_path, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [as_path(given)]


@dataclass(frozen=True)
class ReadOptions:
    labels: Path | None = option("", "FILE", "a table of recording,start,end,label", as_path)
    image_topic: str | None = option("", "TOPIC", "a CompressedImage or Image (default: a colour camera)")
    topic: str | None = option(READING, text="the Imu topic (default: the only one, or /imu/data)")
    input_rate: float | None = option(READING, "HZ", "for recordings without usable times", within(float, 0.1, 100_000))
    columns: tuple[str, ...] | None = option(
        READING, "WX,WY,WZ,AX,AY,AZ", "the gyro and acceleration columns", _six_names
    )
    time_column: str | None = option(READING, "NAME")
    time_unit: str | None = option(READING, choices=TIME_UNITS)
    gyro_unit: str | None = option(READING, choices=GYRO_UNITS)
    accel_unit: str | None = option(READING, choices=ACCELERATION_UNITS)
    label_folder: str | None = option(
        READING, text="which of nested folders is the surface", choices=("outer", "inner")
    )
    label_column: str | None = option(READING, "NAME", "default: label, surface, terrain, class or truth")
    label_topic: str | None = option(READING, "TOPIC", "a std_msgs/String topic (default: terrain/truth)")
    label_margin: float = option(READING, "SECONDS", "trimmed around a change (default: 1)", within(float, 0, 600), 1.0)
    odom_topic: str | None = option(SPEED, "TOPIC", "a nav_msgs/Odometry topic (default: the only one, or /odom)")
    speed_column: str | None = option(SPEED, "NAME", "in m/s unless its heading names a unit (default: speed)")
    pose_topic: str | None = option(
        POSE, "TOPIC", "a PoseStamped, PoseWithCovarianceStamped or Odometry (default: /tf)"
    )
    map_frame: str | None = option(POSE, "FRAME", "the frame that is the same in every recording (default: map)")
    imu_only: bool = False
    """Leaves the labels and speeds inside a file unread."""
    with_pose: bool = False


@dataclass(frozen=True)
class TrainOptions:
    all_ground_taught: bool = option(
        TRAINING, None, "the robot will meet no other surface, so be sure more often", bool, False
    )
    rate: float | None = option(
        TRAINING,
        "HZ",
        "the model's rate (default: 100, or the slowest recording's)",
        within(float, LEAST_MODEL_RATE, 10_000),
    )
    window: int = option(TRAINING, "N", "samples (default: 128)", within(int, SHORTEST_WINDOW, LONGEST_WINDOW), 128)
    stillness: float = option(TRAINING, "X", "scales what counts as standing (default: 1)", within(float, 0, 100), 1.0)
    seed: int = option(TRAINING, "N", None, within(int, 0, 2**31), 0)
    jobs: int = option(TRAINING, "N", "default: every core, up to 4", within(int, -1), -1)
    preset: str = option(PAPERS, text="paper: NHEL as published", default="default", choices=PRESETS)
    search: str = option(
        PAPERS,
        text="how the members are weighted (default: ga-cg)",
        default="ga-cg",
        choices=("ga-cg", "whave", "equal"),
    )
    discretize: str | None = option(
        PAPERS, text="cut features into intervals: a smaller, weaker model", choices=("rlga",)
    )
    split: str = option(
        PAPERS,
        text="windows: the paper's shuffled, optimistic protocol",
        default="recordings",
        choices=("recordings", "windows"),
    )
    adapted: Preset | None = field(default=None, compare=False)
    """Stands in for the named preset, in a fit that only serves to measure something."""

    @property
    def recipe(self) -> Preset:
        return self.adapted or PRESETS[self.preset]


@dataclass(frozen=True)
class ScoreOptions:
    folds: Path | None = option(TRAINING, "FILE", "a table of recording,fold, to hold out days or sites", as_path)
    report: Path | None = option("", "DIR", "write every table and chart to DIR/report.html", as_path)
    gait_profiles: Path | None = option("", "FILE", "forecast the gait adapter under this YAML file", as_path)
    gait_params: Path | None = option("", "FILE", "the gait adapter's ROS parameter file", as_path)
    force: bool = option("", None, "replace a file that is not an earlier output, or a better model", bool, False)


OPTIONS = {each.name: each for kind in (ReadOptions, TrainOptions, ScoreOptions) for each in fields(kind)}


def chosen(given: Mapping[str, Any], options: type[T]) -> T:
    """A dataclass of options, from those of its fields that were given."""
    own = fields(options)  # type: ignore[arg-type]
    return options(**{each.name: _checked(each, given[each.name]) for each in own if given.get(each.name) is not None})


def refuse_unknown(given: Iterable[str], *options: Any) -> None:
    known = {each.name for kind in options for each in fields(kind)}
    if unknown := [flag(name) for name in given if name not in known]:
        raise InputError(f"unrecognized arguments: {' '.join(unknown)}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _checked(option: "Field[Any]", value: Any) -> Any:
    try:
        if (choices := option.metadata.get("shown", {}).get("choices")) and value not in list(choices):
            raise InputError(f"invalid choice: {value!r} (choose from {', '.join(choices)})")
        return option.metadata["convert"](value) if option.metadata else value
    except InputError as error:
        raise InputError(f"argument {flag(option.name)}: {error}") from None
