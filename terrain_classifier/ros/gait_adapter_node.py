"""`gait_adapter_node`: limits `cmd_vel_in` onto `cmd_vel` by the surface, and names the gait."""

import math
import os
import signal
import time
from collections.abc import Collection, Iterator

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String
from vision_msgs.msg import Classification

from ..gait.adapter import Adapter, Age
from ..gait.governor import Governor
from ..gait.limiter import Velocity
from ..gait.profiles import Profiles
from ..gait.settings import AdapterSettings
from .adapter_status import AdapterStatus, Finding, Problem
from .announced_model import AnnouncedModel
from .commands import APPLIED, INPUT, Commands
from .common import declare, follow, to_seconds, uses_sim_time
from .main import Running
from .outputs import CLASSIFICATION, LATCHED
from .speed_limit import SpeedLimits

# Seconds of wall time: between checks of the timeouts, and between looks at the ROS graph.
WATCH_PERIOD, SURVEY_PERIOD = 0.05, 0.25
# Seconds for which Nav2's velocity smoother, by default, repeats its last command and stamp before it ramps down.
SMOOTHER_REPEATS = 1.0
# Seconds for the last zero to leave before the process goes.
FAREWELL = 0.1


class GaitAdapterNode(Node):
    def __init__(self) -> None:
        super().__init__("gait_adapter")
        self._settings = settings = declare(self, AdapterSettings)
        self._governor = Governor(settings.load_profiles(), settings.thresholds, card=None)
        stamped = settings.stamped if isinstance(settings.stamped, bool) else None
        self._commands = Commands(self, stamped, self._accepts_command, self._on_command, self._on_applied)
        self.adapter = Adapter(self._governor, settings.command_timeout, self._commands.send, self._commands.stop)
        self._speed_limits = SpeedLimits(self, settings.nav2_max_speed)
        self._status = AdapterStatus(self, self.adapter)
        self._gait = self.create_publisher(String, "terrain/gait", LATCHED)
        self._model = AnnouncedModel(self, lambda: self._configure(self._governor.profiles))
        self.create_subscription(Classification, CLASSIFICATION, self._on_classification, 10)
        self._configure(self._governor.profiles)
        follow(self, settings, self._apply)
        self._told, self._surveyed_at = self.adapter.profile, -math.inf
        self._gait.publish(String(data=self._told.gait))
        self._status.note_change(time.monotonic())

    def watch(self) -> None:
        """Follows each callback, and the lack of one."""
        wall_time = self._advance()
        lowest, self._status.limiting_topic = self._speed_limits.lowest(self._governor.profiles.cautious.max_speed)
        self.adapter.limit_from_outside(lowest, self._speed_limits.site_limit())
        before, self._told = self._told, self.adapter.profile
        if self._told.gait != before.gait:
            self._gait.publish(String(data=self._told.gait))
        if self._told != before:
            self._status.note_change(wall_time)
        self._speed_limits.publish(wall_time, self._governor.profile.max_speed)
        if wall_time - self._surveyed_at >= SURVEY_PERIOD:
            self._surveyed_at = wall_time
            self._follow_wiring()
            self._speed_limits.check_site_publisher()
            for problem, figures in self._problems():
                self._status.note(wall_time, problem, **figures)
            self._status.report(wall_time)

    def _advance(self) -> float:
        wall_time = time.monotonic()
        self.adapter.advance(wall_time, self.get_clock().now().nanoseconds / 1e9 if uses_sim_time(self) else wall_time)
        if self.adapter.stalled:
            self._status.note(wall_time, Problem.STALLED)
        return wall_time

    def _on_classification(self, message: Classification) -> None:
        wall_time, results = self._advance(), [(result.class_id, result.score) for result in message.results]
        self._model.note_classification([label for label, _ in results])
        self._status.results = results
        age = self.adapter.hear(to_seconds(message.header.stamp), results)
        if age in (Age.LATE, Age.REPEATED):
            self._status.note(wall_time, Problem.LATE_CLASSIFICATION if age is Age.LATE else Problem.STUCK_STAMPS)

    def _accepts_command(self, age: float, repeated: bool) -> bool:
        # Before the command's header is taken, since a timeout's zero would restamp it.
        wall_time = self._advance()
        if age <= self._settings.command_timeout + (SMOOTHER_REPEATS if repeated else 0):
            return True
        self._status.note(wall_time, Problem.STUCK_COMMAND if repeated else Problem.STALE_COMMAND, age=age)
        return False

    def _on_command(self, wish: Velocity) -> None:
        self.adapter.command(wish)

    def _on_applied(self, applied: Velocity) -> None:
        self._advance()
        self.adapter.hear_applied(applied)

    def _apply(self, settings: AdapterSettings, names: Collection[str]) -> None:
        # Setting the same path again reads the file again.
        profiles = settings.load_profiles() if "profiles" in names else self._governor.profiles
        self._settings, self.adapter.limiter.timeout = settings, settings.command_timeout
        if "classifier_timeout" in names:
            self.adapter.accept_delay()
        self._configure(profiles)

    def _configure(self, profiles: Profiles) -> None:
        self._governor.configure(profiles, self._settings.thresholds, self._model.card(self._settings))

    def _follow_wiring(self) -> None:
        if (kind := self._commands.wanted_kind()) is not self._commands.kind:
            self.adapter.stop_robot()
            self.get_logger().info(f"commands are {kind.__name__}")
        self._commands.connect(kind)
        self._status.command_type = kind.__name__
        self.adapter.follow_applied(self._commands.hears_applied())

    def _problems(self) -> Iterator[Finding]:
        """What is wired or set wrongly, and whatever holds the robot still."""
        commands, adapter, kind = self._commands, self.adapter, self._commands.kind.__name__
        for name, topic in [(INPUT, commands.input), (APPLIED, commands.applied)]:
            if nodes := commands.unheard_publishers(name):
                yield Problem.INPUT_TYPE, {"topic": topic, "kind": kind, "nodes": nodes}
                break
        if nodes := commands.deaf_subscribers():
            yield Problem.OUTPUT_TYPE, {"topic": commands.output, "kind": kind, "nodes": nodes}
        if adapter.clock_stands:
            yield Problem.NO_CLOCK, {}
        if adapter.limiter.is_starved(adapter.now):
            yield Problem.SLOW_COMMANDS, {"timeout": self._settings.command_timeout}
        if adapter.blocking_limit == "max_speed" and adapter.outside_limit < self._governor.profile.max_speed:
            yield Problem.BLOCKED_FROM_OUTSIDE, {"topic": self._status.limiting_topic}
        elif limit := adapter.blocking_limit:
            yield Problem.BLOCKED, {"limit": limit, "value": getattr(adapter.profile, limit)}
        if adapter.is_stopped_downstream:
            yield Problem.STOPPED_DOWNSTREAM, {"topic": commands.applied}
        yield from self._speed_limits.problems()
        yield from self._model.problems(self._governor.profiles, self._settings)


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
