"""Behind the launch argument `bag:=`: runs `ros2 bag play` once the classifier listens, and never beside a real IMU."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rclpy.node import Node

from ..errors import InputError
from .main import Running, executable
from .parameters import declare, parameter
from .rivals import RIVAL_CHECK, refuse_rivals, wait_until_clear

CLASSIFIER, IMU_TYPE = "terrain_classifier", "sensor_msgs/msg/Imu"


@dataclass(frozen=True)
class Settings:
    bag: str = parameter("", "Path of the bag")
    bag_topic: str = parameter("imu/data", "The IMU topic's name in the bag")
    clock: bool = parameter(False, "Publish /clock too")


def bag_play_command(bag: str, recorded_topic: str, listened_topic: str, clock: bool, name: str) -> list[str]:
    """Plays one topic only, so a recorded `cmd_vel` can never reach a robot. The player's node gets this `name`."""
    command = ["ros2", "bag", "play", bag, "--topics", recorded_topic, "--start-paused", "--disable-keyboard-controls"]
    command += ["--remap", f"__node:={name}", f"{recorded_topic}:={listened_topic}"]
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


def serve(running: Running) -> None:
    node = Node("terrain_bag_player", start_parameter_services=False)
    settings, topic = declare(node, Settings), node.resolve_topic_name("imu/data")
    recorded = imu_topic(recorded_types(settings.bag), settings.bag_topic)
    from .paused_bag import PausedBag  # Only once rosbag2 is known to be there.

    def classifier_listens() -> bool:
        return any(each.node_name == CLASSIFIER for each in node.get_subscriptions_info_by_topic("imu/data"))

    wait_until_clear(node, topic, 0, classifier_listens, running)
    if not running():
        return
    # A name of its own, so that no other player takes our requests.
    name = f"terrain_rosbag2_player_{os.getpid()}"
    with subprocess.Popen(bag_play_command(settings.bag, recorded, topic, settings.clock, name)) as player:

        def playing() -> bool:
            refuse_rivals(node, topic, own_publishers=1)
            return running() and player.poll() is None

        try:
            PausedBag(node, name, f"{node.get_namespace().rstrip('/')}/{CLASSIFIER}", playing).start()
            while playing():
                time.sleep(RIVAL_CHECK)
        finally:
            player.send_signal(signal.SIGINT)
    if running() and player.returncode:
        raise InputError(f"`ros2 bag play` failed with exit code {player.returncode}")


if __name__ == "__main__":
    sys.exit(executable("bag_play")())
