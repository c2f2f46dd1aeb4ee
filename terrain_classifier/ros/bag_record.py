"""Behind the launch argument `record:=`: runs `ros2 bag record` into a new bag, for as long as the disk has room."""

import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rclpy.node import Node

from ..errors import InputError
from ..settings import parameter
from .main import Running, executable
from .parameters import declare, uses_sim_time

# Bytes that are left free, and seconds between two looks at the disk.
RESERVE, CHECK_PERIOD = 1 << 30, 0.25


@dataclass(frozen=True)
class RecordingSettings:
    folder: str = parameter("", "Each run gets a bag of its own in it")
    topics: str = parameter("", "Further topics, such as a camera's, separated by commas")


def record_command(bag: Path, namespace: str, topics: list[str], sim_time: bool) -> list[str]:
    """These topics, tf, and the namespace's odometry. A pattern also catches those that appear later."""
    inside = re.escape(namespace.rstrip("/"))
    patterns = [*map(re.escape, topics), f"({inside})?/tf(_static)?", f"{inside}/(.*/)?odom(etry)?(/[^/]+)?"]
    command = ["ros2", "bag", "record", "--output", str(bag), "--regex", f"^({'|'.join(patterns)})$"]
    return [*command, "--use-sim-time"] if sim_time else command


def new_bag(folder: Path) -> Path:
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
    bags = (folder / (f"{name}_{number}" if number else name) for number in count())
    return next(bag for bag in bags if not bag.exists())


def require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < RESERVE:
        raise InputError(f"not recording, as under {RESERVE >> 30} GB are free in {folder}: move some bags elsewhere")


def serve(running: Running) -> None:
    node = Node("terrain_bag_recorder", start_parameter_services=False)
    settings = declare(node, RecordingSettings)
    names = ["imu/data", "terrain/truth", *settings.topics.replace(",", " ").split()]
    folder, topics = Path(settings.folder).expanduser(), list(map(node.resolve_topic_name, names))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"not recording, as {folder} cannot be made: {error.strerror}") from error
    require_room(folder)
    command = record_command(bag := new_bag(folder), node.get_namespace(), topics, uses_sim_time(node))
    node.get_logger().info(f"recording to {bag}")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as recorder:
        try:
            while running() and recorder.poll() is None:
                require_room(folder)
                time.sleep(CHECK_PERIOD)
        finally:
            recorder.send_signal(signal.SIGINT)
    if running():
        raise InputError(f"no longer recording: `ros2 bag record` ended with exit code {recorder.returncode}")


if __name__ == "__main__":
    sys.exit(executable("bag_record")())
