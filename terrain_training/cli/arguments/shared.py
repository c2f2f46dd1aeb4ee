"""Options that several commands take."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...recordings.recording import ACCELERATION_UNITS, GYRO_UNITS, TIME_UNITS

NewCommand = Callable[[str, str], argparse.ArgumentParser]
"""Makes a command's parser from its name and summary."""


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that is not an earlier output")


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a table of recording,start,end,label")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading recordings").add_argument
    add("--topic", help="the Imu topic (default: the only one, or /imu/data)")
    add("--input-rate", type=within(float, 0.1, 100_000), metavar="HZ", help="for recordings without usable times")
    add("--columns", type=_six_names, metavar="WX,WY,WZ,AX,AY,AZ", help="the gyro and acceleration columns")
    add("--time-column", metavar="NAME")
    add("--time-unit", choices=TIME_UNITS)
    add("--gyro-unit", choices=GYRO_UNITS)
    add("--accel-unit", choices=ACCELERATION_UNITS)
    add("--label-folder", choices=("outer", "inner"), help="which of nested folders is the surface")
    add("--label-column", metavar="NAME", help="default: label, surface, terrain, class or truth")
    add("--label-topic", metavar="TOPIC", help="a std_msgs/String topic (default: terrain/truth)")
    add("--label-margin", type=within(float, 0, 600), metavar="SECONDS", help="trimmed around a change (default: 1)")


def add_speed(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the robot's speed").add_argument
    add("--odom-topic", metavar="TOPIC", help="a nav_msgs/Odometry topic (default: the only one, or /odom)")
    add("--speed-column", metavar="NAME", help="in m/s unless its heading names a unit (default: speed)")


def add_pose(parser: argparse.ArgumentParser) -> None:
    """Also has the command read the pose, which the others do not spend time on."""
    parser.set_defaults(with_pose=True)
    add = parser.add_argument_group("reading the robot's pose").add_argument
    add("--pose-topic", metavar="TOPIC", help="a PoseStamped, PoseWithCovarianceStamped or Odometry (default: /tf)")
    add("--map-frame", metavar="FRAME", help="the frame that is the same in every recording (default: map)")


def add_camera(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image-topic", metavar="TOPIC", help="a CompressedImage or Image (default: a colour camera)")


def within(kind: Callable[[str], Any], low: float, high: float) -> Callable[[str], Any]:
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
