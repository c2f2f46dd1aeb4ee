"""Behind the launch argument `bag:=`: runs `ros2 bag play` once the classifier listens, and never beside a real IMU."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from ..errors import InputError
from ..settings import parameter
from .common import PERIOD
from .main import Running, executable
from .parameters import declare
from .player import RIVAL_CHECK, refuse_rivals, wait_until_clear

# Seconds: for an answer from either node, and for the two to find each other.
ANSWER_PATIENCE, PATIENCE = 2.5 * PERIOD, 60.0


class PausedBag:
    """That this node has discovered both does not mean that they have discovered each other.

    So the first sample is played alone, until the classifier's diagnostics count it.
    """

    def __init__(self, node: Node, player: str, classifier: str, running: Running) -> None:
        self._node, self._classifier, self._running = node, classifier, running
        self._received: int | None = None
        from rosbag2_interfaces.srv import PlayNext, Resume, Seek  # Only once rosbag2 is known to be there.

        services = {"seek": Seek, "play_next": PlayNext, "resume": Resume}
        self._clients = {name: node.create_client(kind, f"/{player}/{name}") for name, kind in services.items()}
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def start(self) -> None:
        self._insist(lambda: self._waited(lambda: self._received is not None))
        before = self._received
        # An empty request seeks to time 0, which is the start of the bag.
        self._insist(
            lambda: (
                self._called("seek") and self._called("play_next") and self._waited(lambda: self._received != before)
            )
        )
        self._insist(lambda: self._called("resume"))

    def _insist(self, attempt: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._running() and not attempt():
            if time.monotonic() > deadline:
                raise InputError(f"the bag's messages did not reach {self._classifier} within {PATIENCE:g} s")

    def _called(self, service: str) -> bool:
        client = self._clients[service]
        return self._waited(client.service_is_ready) and self._waited(client.call_async(client.srv_type.Request()).done)

    def _waited(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + ANSWER_PATIENCE
        while not condition() and self._running() and time.monotonic() < deadline:
            rclpy.spin_once(self._node, timeout_sec=0.05)
        return condition()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {entry.key: entry.value for entry in status.values}
            if status.hardware_id == self._classifier and "received_samples" in values:
                self._received = int(values["received_samples"])


CLASSIFIER, IMU_TYPE = "terrain_classifier", "sensor_msgs/msg/Imu"


@dataclass(frozen=True)
class PlaybackSettings:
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
    settings, topic = declare(node, PlaybackSettings), node.resolve_topic_name("imu/data")
    recorded = imu_topic(recorded_types(settings.bag), settings.bag_topic)

    def classifier_listens() -> bool:
        return any(each.node_name == CLASSIFIER for each in node.get_subscriptions_info_by_topic("imu/data"))

    wait_until_clear(node, topic, 0, classifier_listens, running)
    if not running():
        return
    # A name of its own, so that no other player takes our requests.
    name = f"terrain_rosbag2_player_{os.getpid()}"
    command = bag_play_command(settings.bag, recorded, topic, settings.clock, name)
    node.get_logger().info(f"playing {recorded} of {settings.bag} on {topic}")
    # From Kilted on, its standard output is a progress bar. Its log goes to standard error.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as player:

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
