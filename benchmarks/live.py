"""Feeds a real recording to a process over DDS, and watches what that costs the process."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from tools.isolation import isolated

NODE = [str(Path(sys.executable).with_name("classifier_node")), "--ros-args", "--log-level", "error"]
EMPTY_SUBSCRIBER = [
    sys.executable,
    "-c",
    "import rclpy; from rclpy.qos import qos_profile_sensor_data as qos; from sensor_msgs.msg import Imu;"
    "rclpy.init(); node = rclpy.create_node('empty'); node.create_subscription(Imu, 'imu/data', lambda _: None, qos);"
    "rclpy.spin(node)",
]
EMPTY_NODE = [sys.executable, "-c", "import rclpy; rclpy.init(); rclpy.spin(rclpy.create_node('empty'))"]


@dataclass
class Heard:
    """Seconds from a window's last sample being sent to its classification, and the last diagnostics."""

    latencies: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    diagnostics: dict[str, str] = field(default_factory=dict)
    first_at: float = 0.0


def cpu_seconds(pid: int) -> float:
    """Over all threads, the middleware's included."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def at_rate(samples: np.ndarray, rate: int) -> np.ndarray:
    return resample_poly(samples, rate // 100, 1, axis=0, padtype="line")


class Feeder:
    def __init__(self, node: Any) -> None:
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import Imu
        from vision_msgs.msg import Classification

        self.heard, self.sent = Heard(), 0
        self._sent_at: dict[int, float] = {}
        self._publisher = node.create_publisher(Imu, "imu/data", 10)
        node.create_subscription(Classification, "terrain/classification", self._on_estimate, 10)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def feed(self, samples: np.ndarray, rate: int, seconds: float) -> None:
        from terrain_classifier.ros.common import to_imu

        started = time.monotonic()
        for index in range(round(seconds * rate)):
            message = to_imu(1 + self.sent / rate, samples[self.sent % len(samples)], "imu")
            time.sleep(max(0.0, started + index / rate - time.monotonic()))
            self._sent_at[round(1e4 * (1 + self.sent / rate))] = time.monotonic()
            self._publisher.publish(message)
            self.sent += 1

    def _on_estimate(self, message: Any) -> None:
        now, stamp = time.monotonic(), message.header.stamp
        self.heard.first_at = self.heard.first_at or now
        if sent_at := self._sent_at.get(round(1e4 * stamp.sec + stamp.nanosec / 1e5)):
            self.heard.latencies.append(now - sent_at)
            self.heard.labels.append(message.results[0].class_id)

    def _on_diagnostics(self, message: Any) -> None:
        self.heard.diagnostics = {entry.key: entry.value for entry in message.status[0].values}


@contextmanager
def fed(command: list[str]) -> Iterator[tuple[Feeder, int, float]]:
    """A feeder, the process's id and when it was started, once discovery has had its time."""
    with isolated():
        import rclpy

        from terrain_classifier.ros.common import spinning

        rclpy.init(args=[])
        node = rclpy.create_node("feeder")
        feeder, started = Feeder(node), time.monotonic()
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            with spinning(node):
                time.sleep(4)
                yield feeder, process.pid, started
        finally:
            process.terminate()
            process.wait()
            rclpy.shutdown()


def percentile_ms(seconds: list[float], share: float) -> float:
    return float(1e3 * np.quantile(seconds, share))
