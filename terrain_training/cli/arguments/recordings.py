"""The options of the commands that check and replay recordings."""

import argparse
from pathlib import Path

from .shared import NewCommand, add_labels, add_pose, add_reading, add_speed, within


def declare(command: NewCommand) -> None:
    inspect = command("inspect", "Describe a model, or check recordings before training.")
    inspect.add_argument("paths", type=Path, nargs="+", help="a model file; or bags, tables, or folders of them")
    inspect.add_argument("--json", action="store_true")
    add_labels(inspect)
    add_reading(inspect)
    add_speed(inspect)
    add_pose(inspect)

    replay = command("replay", "Publish a recording's samples on imu/data.")
    replay.add_argument("recording", type=Path)
    replay.add_argument("--speed", type=within(float, 0.01, 100), default=1.0)
    replay.add_argument("--loop", action="store_true")
    replay.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="such as -r __ns:=/trial")
    add_reading(replay)
