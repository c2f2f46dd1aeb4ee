"""`gait_adapter_node`: limits `cmd_vel_in` onto `cmd_vel` by the surface, and names the gait."""

import math
import os
import signal
import time
from collections.abc import Collection

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from vision_msgs.msg import Classification

from ..gait.adapter import Adapter, Age
from ..gait.governor import Governor
from ..gait.profiles import Profiles
from ..gait.settings import AdapterSettings
from .adapter_status import AdapterStatus
from .announced_model import AnnouncedModel
from .commands import Commands
from .common import (
    CLASSIFICATION,
    FAREWELL,
    QUEUE,
    SURVEY_PERIOD,
    WARN,
    declare,
    on_parameter_change,
    to_seconds,
    uses_sim_time,
)
from .main import Running
from .speed_limit import SpeedLimits

# Seconds of wall time between checks of the timeouts.
WATCH_PERIOD = 0.05


class GaitAdapterNode(Node):
    def __init__(self) -> None:
        super().__init__("gait_adapter")
        self._settings = settings = declare(self, AdapterSettings)
        self._governor = Governor(settings.load_profiles(), settings.thresholds, card=None)
        # The adapter and the commands call each other, so one is named before it is made.
        self.adapter = Adapter(
            self._governor,
            settings.command_timeout,
            send=lambda velocity: self._commands.send(velocity),
            stop=lambda: self._commands.stop(),
        )
        self._status = AdapterStatus(self, self.adapter)
        self._commands: Commands = Commands(self, self.adapter, self._status, settings.stamped, self._advance)
        self._speed_limits = SpeedLimits(self, self.adapter, self._status, settings.nav2_max_speed)
        self._model = AnnouncedModel(self, self._status, lambda: self._configure(self._governor.profiles))
        self.create_subscription(Classification, CLASSIFICATION, self._on_classification, QUEUE)
        self._configure(self._governor.profiles)
        on_parameter_change(self, settings, self._apply)
        self._surveyed_at = -math.inf
        self._status.tell_changes(time.monotonic())

    def watch(self) -> None:
        """Follows each callback, and the lack of one."""
        now = time.monotonic()
        self._advance()
        self._speed_limits.enforce(now)
        self._status.tell_changes(now)
        if now - self._surveyed_at >= SURVEY_PERIOD:
            self._surveyed_at = now
            self._commands.survey()
            self._speed_limits.survey()
            self._model.survey(self._governor.profiles, self._settings)
            self._status.report(now)

    def _advance(self) -> None:
        wall_time = time.monotonic()
        self.adapter.advance(wall_time, self.get_clock().now().nanoseconds / 1e9 if uses_sim_time(self) else wall_time)
        if self.adapter.stalled:
            self._status.note(
                WARN, "stalled", "the adapter stalled, so it dropped the messages that had queued: check the CPU load"
            )

    def _on_classification(self, message: Classification) -> None:
        self._advance()
        self._status.results = results = [(result.class_id, result.score) for result in message.results]
        self._model.note_classification([label for label, _ in results])
        age = self.adapter.hear(to_seconds(message.header.stamp), results)
        if age is Age.REPEATED:
            self._status.note(
                WARN, "stuck_stamps", "ignoring classifications whose stamp does not advance: fill in header.stamp"
            )
        elif age is Age.LATE:
            self._status.note(
                WARN,
                "late_classification",
                "ignoring classifications that were held up: check the network and the CPU load. If a bag was paused, "
                "set classifier_timeout again to accept the delay",
            )

    def _apply(self, settings: AdapterSettings, names: Collection[str]) -> None:
        # Setting the same path again reads the file again.
        profiles = settings.load_profiles() if "profiles" in names else self._governor.profiles
        self._settings, self.adapter.limiter.timeout = settings, settings.command_timeout
        if "classifier_timeout" in names:
            self.adapter.accept_delay()
        self._configure(profiles)

    def _configure(self, profiles: Profiles) -> None:
        self._governor.configure(profiles, self._settings.thresholds, self._model.card(self._settings))


def serve(running: Running) -> None:
    node, executor = GaitAdapterNode(), SingleThreadedExecutor()
    executor.add_node(node)
    suspensions: list[int] = []
    signal.signal(signal.SIGTSTP, lambda number, _: suspensions.append(number))
    try:
        while running():
            executor.spin_once(timeout_sec=WATCH_PERIOD)
            node.watch()
            if suspensions:  # Ctrl-Z would leave the last command standing, too.
                suspensions.clear()
                _leave_stopped(node)
                os.kill(os.getpid(), signal.SIGSTOP)
    finally:
        _leave_stopped(node)
        executor.shutdown()
        node.destroy_node()


def _leave_stopped(node: GaitAdapterNode) -> None:
    node.adapter.stop_robot()
    time.sleep(FAREWELL)
