"""Behind the launch argument `bag:=`: runs `ros2 bag play` once the classifier listens, and never beside a real IMU."""

import signal
import subprocess
import sys
import time
from dataclasses import dataclass

from rclpy.node import Node

from ..errors import InputError
from .main import Running, executable
from .parameters import declare, parameter
from .rivals import RIVAL_CHECK, refuse_rivals, wait_until_clear


@dataclass(frozen=True)
class Settings:
    bag: str = parameter("", "Path of the bag")
    bag_topic: str = parameter("imu/data", "The IMU topic's name in the bag")
    clock: bool = parameter(False, "Publish /clock too")


def bag_play_command(bag: str, recorded_topic: str, listened_topic: str, clock: bool) -> list[str]:
    """Plays one topic only, so a recorded `cmd_vel` can never reach a robot."""
    recorded = "/" + recorded_topic.lstrip("/")
    # The delay lets discovery finish before the first message.
    command = ["ros2", "bag", "play", bag, "--topics", recorded, "--delay", "1", "--disable-keyboard-controls"]
    if recorded != listened_topic:
        command += ["--remap", f"{recorded}:={listened_topic}"]
    return [*command, "--clock"] if clock else command


def serve(running: Running) -> None:
    node = Node("terrain_bag_player", start_parameter_services=False)
    settings, topic = declare(node, Settings), node.resolve_topic_name("imu/data")

    def classifier_listens() -> bool:
        listeners = node.get_subscriptions_info_by_topic("imu/data")
        return any(each.node_name == "terrain_classifier" for each in listeners)

    wait_until_clear(node, topic, 0, classifier_listens, running)
    if not running():
        return
    with subprocess.Popen(bag_play_command(settings.bag, settings.bag_topic, topic, settings.clock)) as player:
        try:
            while running() and player.poll() is None:
                refuse_rivals(node, topic, own_publishers=1)
                time.sleep(RIVAL_CHECK)
        finally:
            player.send_signal(signal.SIGINT)
    if running() and player.returncode:
        raise InputError(f"`ros2 bag play` failed with exit code {player.returncode}")


if __name__ == "__main__":
    sys.exit(executable("bag_play")())
