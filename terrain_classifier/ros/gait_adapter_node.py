"""`gait_adapter_node`: limits `cmd_vel_in` onto `cmd_vel` by the surface, and names the gait."""

import math
import os
import signal
import time
from collections.abc import Collection

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String
from vision_msgs.msg import Classification

from ..gait.freshness import Age, StallWatch, Stamps
from ..gait.governor import Governor
from ..gait.limiter import Limiter, Velocity
from ..gait.policy import Cause
from ..gait.profiles import Profiles
from ..labels import NO_DATA, UNKNOWN
from .adapter_settings import Settings
from .adapter_status import AdapterStatus, Problem
from .announced_model import AnnouncedModel
from .commands import Commands
from .main import Running
from .messages import to_seconds
from .outputs import CLASSIFICATION, LATCHED
from .parameters import declare, follow, uses_sim_time
from .speed_limit import SpeedLimit

# Seconds of wall time: between checks of the timeouts, between looks at the ROS graph, and the least that is a stall.
WATCH_PERIOD, SURVEY_PERIOD, SHORTEST_STALL = 0.05, 0.25, 0.25
# Seconds for the last zero to leave before the process goes.
FAREWELL = 0.1


class GaitAdapterNode(Node):
    def __init__(self) -> None:
        super().__init__("gait_adapter")
        self._settings = settings = declare(self, Settings)
        self._governor = Governor(settings.load_profiles(), settings.thresholds, speeds=None)
        self._profile = self._governor.profile
        self._limiter = Limiter(settings.command_timeout)
        self._stamps, self._stalls = Stamps(), StallWatch()
        self._latest_time = self._surveyed_at = -math.inf

        self._speed_limit = SpeedLimit(self, settings.nav2_max_speed) if settings.nav2_max_speed else None
        stamped = settings.stamped if isinstance(settings.stamped, bool) else None
        self._commands = Commands(self, stamped, self._accepts_command, self._on_command)
        self._status = AdapterStatus(self, self._governor)
        self._gait = self.create_publisher(String, "terrain/gait", LATCHED)
        self._model = AnnouncedModel(self, lambda: self._configure(self._governor.profiles))
        self.create_subscription(Classification, CLASSIFICATION, self._on_classification, 10)
        self._configure(self._governor.profiles)
        follow(self, settings, self._apply)
        self._gait.publish(String(data=self._profile.gait))
        self._status.note_change(time.monotonic())

    def watch(self) -> None:
        """Acts on what has failed to arrive."""
        self._in_backlog()
        now, wall_time = self._now(), time.monotonic()
        self._governor.check_silence(now)
        if self._limiter.expired(now):
            self._commands.stop()
        self._follow_governor(now)
        if self._speed_limit is not None:
            self._speed_limit.update(wall_time, self._profile.max_speed)
        if wall_time - self._surveyed_at >= SURVEY_PERIOD:
            self._surveyed_at = wall_time
            self._survey(now, wall_time)

    def stop_robot(self) -> None:
        if self._limiter.cancel():
            self._commands.stop()

    def _on_classification(self, message: Classification) -> None:
        if self._in_backlog():
            return
        now, results = self._now(), [(result.class_id, result.score) for result in message.results]
        age = self._stamps.judge(now, to_seconds(message.header.stamp), self._settings.classifier_timeout)
        # These two can only tighten, so they count whatever their stamp.
        if age is Age.FRESH or (results and results[0][0] in (NO_DATA, UNKNOWN)):
            self._model.note_classification([label for label, _ in results])
            self._status.results = results
            self._governor.observe(now, results)
        elif age is Age.REWOUND:
            self._governor.start_over(Cause.TIME_JUMP)
        else:
            problem = Problem.LATE_CLASSIFICATION if age is Age.LATE else Problem.STUCK_STAMPS
            self._status.note(time.monotonic(), problem)
        self._follow_governor(now)

    def _accepts_command(self, age: float) -> bool:
        if age > self._settings.command_timeout:
            self._status.note(time.monotonic(), Problem.STALE_COMMAND, age=age)
            return False
        return not (self._in_backlog() or self._awaits_clock())

    def _on_command(self, wish: Velocity) -> None:
        self._commands.send(self._limiter.command(self._now(), wish, self._profile))

    def _follow_governor(self, now: float) -> None:
        before, self._profile = self._profile, self._governor.profile
        if self._profile == before:
            return
        if self._profile.is_stricter_than(before):
            velocity = self._limiter.rescaled(now, self._profile)
            if velocity is not None:
                self._commands.send(velocity)
        if self._profile.gait != before.gait:
            self._gait.publish(String(data=self._profile.gait))
        self._status.note_change(time.monotonic())

    def _apply(self, settings: Settings, names: Collection[str]) -> None:
        # Setting the same path again reads the file again.
        profiles = settings.load_profiles() if "profiles" in names else self._governor.profiles
        self._settings, self._limiter.timeout = settings, settings.command_timeout
        self._configure(profiles)

    def _configure(self, profiles: Profiles) -> None:
        speeds = self._model.speeds if self._settings.cap_to_trained_speeds else {}
        self._governor.configure(profiles, self._settings.thresholds, speeds)

    def _now(self) -> float:
        """Seconds on the clock that the robot moves by."""
        now = self.get_clock().now().nanoseconds / 1e9 if uses_sim_time(self) else time.monotonic()
        if now < self._latest_time:
            self._start_over(Cause.TIME_JUMP)
        self._latest_time = now
        return now

    def _awaits_clock(self) -> bool:
        """Before the first tick, a command would never time out."""
        return self._now() == 0

    def _in_backlog(self) -> bool:
        wall_time, settings = time.monotonic(), self._settings
        longest_pause = max(min(settings.command_timeout, settings.classifier_timeout), SHORTEST_STALL)
        if stalled := self._stalls.in_backlog(wall_time, longest_pause):
            self._start_over(Cause.SILENCE)
            self._status.note(wall_time, Problem.STALLED)
        return stalled

    def _start_over(self, cause: Cause) -> None:
        self.stop_robot()
        self._governor.start_over(cause)

    def _survey(self, now: float, wall_time: float) -> None:
        """Follows the type of the commands, and reports what is wired or set wrongly."""
        commands, status = self._commands, self._status
        if (kind := commands.wanted_kind()) is not commands.kind:
            self.stop_robot()
            self.get_logger().info(f"commands are {kind.__name__}")
        commands.connect(kind)
        status.command_type = kind.__name__
        if nodes := commands.unheard_publishers():
            status.note(wall_time, Problem.INPUT_TYPE, topic=commands.input, kind=kind.__name__, nodes=nodes)
        if nodes := commands.deaf_subscribers():
            status.note(wall_time, Problem.OUTPUT_TYPE, topic=commands.output, kind=kind.__name__, nodes=nodes)
        if self._awaits_clock():
            status.note(wall_time, Problem.NO_CLOCK)
        if self._limiter.is_starved(now):
            status.note(wall_time, Problem.SLOW_COMMANDS, timeout=self._settings.command_timeout)
        for problem, figures in self._model.problems(self._governor, self._settings.cap_to_trained_speeds):
            status.note(wall_time, problem, **figures)
        status.report(wall_time)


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
    node.stop_robot()
    time.sleep(FAREWELL)
