"""Behind the launch arguments `bag:=` and `record:=`: runs and watches `ros2 bag play` or `ros2 bag record`."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path

from rclpy.node import Node

from ..errors import InputError
from .common import SURVEY_PERIOD, uses_sim_time
from .main import Running, executable
from .player import LISTENER_PATIENCE, refuse_rivals, wait_until_clear

CLASSIFIER, IMU_TYPE = "terrain_classifier", "sensor_msgs/msg/Imu"


def bag_play_command(bag: str, recorded_topic: str, listened_topic: str, clock: bool) -> list[str]:
    """Plays one topic only, so a recorded `cmd_vel` can never reach a robot.

    The player does not wait for a listener, and what it sends before one has matched is lost. Hence the delay.
    """
    command = ["ros2", "bag", "play", bag, "--topics", recorded_topic, "--delay", f"{LISTENER_PATIENCE:g}"]
    command += ["--disable-keyboard-controls", "--remap", f"{recorded_topic}:={listened_topic}"]
    return [*command, "--clock"] if clock else command


def recorded_types(bag: str) -> dict[str, str]:
    """The type of each topic that has messages."""
    if Path(bag).is_dir() and not Path(bag, "metadata.yaml").exists():
        raise InputError(
            f"{bag} has no metadata.yaml. If its recorder was killed, run: ros2 bag reindex {shlex.quote(bag)}"
        )
    try:
        from rosbag2_py import Info

        topics = Info().read_metadata(bag, "").topics_with_message_count
    except (ImportError, RuntimeError) as error:
        raise InputError(f"rosbag2 cannot read {bag}: {error}") from error
    return {each.topic_metadata.name: each.topic_metadata.type for each in topics if each.message_count}


def imu_topic(types: Mapping[str, str], wanted: str) -> str:
    """The full name of `wanted`, if it is an IMU's topic among these."""
    topic = "/" + wanted.lstrip("/")
    if types.get(topic) == IMU_TYPE:
        return topic
    problem = f"{topic} is {types[topic]}, not an IMU" if topic in types else f"the bag has no messages on {topic}"
    choices = " or ".join(f"bag_topic:={name}" for name, kind in sorted(types.items()) if kind == IMU_TYPE)
    raise InputError(f"{problem}: give {choices}" if choices else f"{problem}, and no topic is {IMU_TYPE}")


def play(running: Running, bag: str, bag_topic: str) -> None:
    """Begins once the classifier listens, and never plays beside a real IMU."""
    node = Node("terrain_bag_player", start_parameter_services=False)
    topic = node.resolve_topic_name("imu/data")
    recorded = imu_topic(recorded_types(bag), bag_topic)

    def classifier_listens() -> bool:
        return any(each.node_name == CLASSIFIER for each in node.get_subscriptions_info_by_topic("imu/data"))

    wait_until_clear(node, topic, 0, classifier_listens, running)
    if running():
        node.get_logger().info(f"playing {recorded} of {bag} on {topic}")
        command = bag_play_command(bag, recorded, topic, clock=uses_sim_time(node))
        if (status := _supervise(command, running, lambda: refuse_rivals(node, topic, own_publishers=1))) and running():
            raise InputError(f"`ros2 bag play` failed with exit code {status}")


def _supervise(command: list[str], running: Running, check: Callable[[], None]) -> int:
    """Runs it until it ends, we do, or `check` raises. Gives its exit code."""
    # From Kilted on, the player's standard output is a progress bar. The log goes to standard error.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            while running() and process.poll() is None:
                check()
                time.sleep(SURVEY_PERIOD)
        finally:
            process.send_signal(signal.SIGINT)
    return process.returncode


# Left free on the disk.
RESERVE_GIB = 1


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
    if shutil.disk_usage(folder).free < RESERVE_GIB * 2**30:
        raise InputError(f"not recording, as under {RESERVE_GIB} GB are free in {folder}: move some bags elsewhere")


def record(running: Running, path: str, further_topics: str) -> None:
    """Into a new bag in that folder, for as long as the disk has room. Commas separate the topics."""
    node = Node("terrain_bag_recorder", start_parameter_services=False)
    names = ["imu/data", "terrain/truth", *further_topics.replace(",", " ").split()]
    folder, topics = Path(path).expanduser(), list(map(node.resolve_topic_name, names))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"not recording, as {folder} cannot be made: {error.strerror}") from error
    require_room(folder)
    command = record_command(bag := new_bag(folder), node.get_namespace(), topics, uses_sim_time(node))
    node.get_logger().info(f"recording to {bag}")
    status = _supervise(command, running, lambda: require_room(folder))
    if running():
        raise InputError(f"no longer recording: `ros2 bag record` ended with exit code {status}")


if __name__ == "__main__":
    # `play` or `record`, and its two arguments. Those of ROS follow.
    sys.exit(executable("bags", *sys.argv[1:4])())
