"""The command line's options."""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from terrain_classifier import __version__
from terrain_classifier.classifier import DEFAULT_HOP
from terrain_classifier.features import LONGEST_WINDOW, SHORTEST_WINDOW
from terrain_classifier.smoothing import DEFAULT_SMOOTHING

from ..options import DISCRETIZERS, SEARCHES
from ..presets import PRESETS
from ..recordings.recording import ACCELERATION_UNITS, GYRO_UNITS, TIME_UNITS

T = TypeVar("T")
_DATA = "folders with one subfolder per surface, or recordings with --labels, a label column or a label topic"
_MODEL = "a model file (default: the shipped Husky A200 model)"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="terrain", description="Train, score and run IMU terrain models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    train = command("train", "Train a model, and score it on held-out drives.")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz")
    _add_training(train)

    evaluate = command("evaluate", "Cross-validate the training procedure, or score a model.")
    evaluate.add_argument("--model", type=Path, help="score this model instead of training")
    evaluate.add_argument(
        "--split", choices=("recordings", "windows"), help="windows: the paper's shuffled, optimistic protocol"
    )
    evaluate.add_argument("--json", action="store_true")
    _add_training(evaluate)

    classify = command("classify", "Print what the node would publish for recordings, as CSV.")
    classify.add_argument("recordings", type=Path, nargs="+", help="bags, tables, or folders of them")
    classify.add_argument("--model", type=Path, help=_MODEL)
    classify.add_argument("-o", "--output", type=Path, metavar="OUT.csv", help="with several recordings, a folder")
    classify.add_argument(
        "--plot", type=Path, metavar="OUT.png", help="draw labels over the vibration; with several, a folder"
    )
    classify.add_argument("--roughness", action="store_true", help="add a column of vertical shaking, in m/s²")
    classify.add_argument("--hop", type=int, default=DEFAULT_HOP, help="samples between estimates")
    classify.add_argument("--smoothing", type=float, default=DEFAULT_SMOOTHING, metavar="SECONDS")
    classify.add_argument("--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar=("ROLL", "PITCH", "YAW"))

    inspect = command("inspect", "Describe a model, or check recordings before training.")
    inspect.add_argument("paths", type=Path, nargs="+", help="a model file; or bags, tables, or folders of them")
    inspect.add_argument("--json", action="store_true")

    replay = command("replay", "Publish a recording's samples on imu/data.")
    replay.add_argument("recording", type=Path)
    replay.add_argument("--speed", type=_within(float, 0.01, 100), default=1.0)
    replay.add_argument("--loop", action="store_true")
    replay.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="such as -r __ns:=/trial")

    for each in (train, evaluate, classify):
        each.add_argument("--force", action="store_true", help="replace a file that is not an earlier output")
    for each in (train, evaluate, classify, inspect, replay):
        _add_reading(each)
    for each in (train, evaluate, classify, inspect):
        each.add_argument("--labels", type=Path, metavar="FILE", help="a table of recording,start,end,label")
    for each in (train, evaluate, inspect):
        _add_speed(each)
    return parser


def chosen(arguments: argparse.Namespace, options: type[T]) -> T:
    """A dataclass of options from those that were given."""
    names = [field.name for field in dataclasses.fields(options)]  # type: ignore[arg-type]
    return options(**{name: value for name in names if (value := getattr(arguments, name, None)) is not None})


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help=_DATA)
    parser.add_argument("--report", type=Path, metavar="DIR", help="write DIR/report.html, and test on untaught ground")
    parser.add_argument(
        "--folds", type=Path, metavar="FILE", help="a table of recording,fold, to hold out days or sites"
    )
    parser.add_argument(
        "--gait-profiles", type=Path, metavar="FILE", help="forecast what the gait adapter would do with this YAML file"
    )
    add = parser.add_argument_group("training").add_argument
    add("--preset", choices=PRESETS, help="paper: NHEL as published")
    add("--search", choices=SEARCHES, help="how the members are weighted (default: ga-cg)")
    add("--discretize", choices=DISCRETIZERS, help="cut features into intervals: a smaller, weaker model")
    add(
        "--rate",
        type=_within(float, 10, 10_000),
        metavar="HZ",
        help="the model's rate (default: 100, or the slowest recording's)",
    )
    add("--window", type=_within(int, SHORTEST_WINDOW, LONGEST_WINDOW), metavar="N", help="samples (default: 128)")
    add("--stillness", type=_within(float, 0, 100), metavar="X", help="scales what counts as standing (default: 1)")
    add("--seed", type=_within(int, 0, 2**31), metavar="N")
    add(
        "--jobs", type=lambda text: _within(int, -1, 1024)(text) or -1, metavar="N", help="default: every core, up to 4"
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading recordings").add_argument
    add("--topic", help="the Imu topic (default: the only one, or /imu/data)")
    add("--input-rate", type=_within(float, 0.1, 100_000), metavar="HZ", help="for recordings without usable times")
    add("--columns", type=_six_names, metavar="WX,WY,WZ,AX,AY,AZ", help="the gyro and acceleration columns")
    add("--time-column", metavar="NAME")
    add("--time-unit", choices=TIME_UNITS)
    add("--gyro-unit", choices=GYRO_UNITS)
    add("--accel-unit", choices=ACCELERATION_UNITS)
    add("--label-folder", choices=("outer", "inner"), help="which of nested folders is the surface")
    add("--label-column", metavar="NAME", help="default: label, surface, terrain, class or truth")
    add("--label-topic", metavar="TOPIC", help="a std_msgs/String topic (default: terrain/truth)")
    add("--label-margin", type=_within(float, 0, 600), metavar="SECONDS", help="trimmed around a change (default: 1)")


def _add_speed(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the robot's speed").add_argument
    add("--odom-topic", metavar="TOPIC", help="a nav_msgs/Odometry topic (default: the only one, or /odom)")
    add("--speed-column", metavar="NAME", help="in m/s unless its heading names a unit (default: speed)")


def _within(kind: Callable[[str], Any], low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be {low} to {high}")
        return value

    return number


def _six_names(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if len(names) != 6 or len(set(names)) != 6:
        raise argparse.ArgumentTypeError("needs six different names: gyro x, y, z, then acceleration x, y, z")
    return names
