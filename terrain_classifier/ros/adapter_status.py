"""Tells people what the gait adapter does and why, in `/diagnostics` and in the log."""

import math
import time
from enum import Enum

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from ..gait.adapter import Adapter
from ..gait.evidence import Results
from ..gait.governor import Cause
from ..labels import RESERVED
from .common import Diagnostics, RecentShares

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# Seconds. A problem stays in the status for this long after it was last seen ...
LINGER = 1.5
# ... and is logged again only after it has been away for this long.
LOG_THROTTLE = 10.0
RESULTS_SHOWN = 3
_WARNING_CAUSES = (Cause.START, Cause.SILENCE, Cause.NO_DATA, Cause.UNKNOWN, Cause.UNANNOUNCED)
_WITHOUT_RESULTS = (Cause.SILENCE, Cause.TIME_JUMP, Cause.NO_CLOCK, Cause.NEW_SETTINGS)


class Problem(Enum):
    """Its level in `/diagnostics`, and what to say."""

    INPUT_TYPE = ERROR, "type mismatch on {topic}: the adapter takes {kind}, so it cannot hear {nodes}; see `stamped`"
    OUTPUT_TYPE = (
        ERROR,
        "type mismatch on {topic}: the adapter sends {kind}, which cannot reach {nodes}; give both ends one type",
    )
    NO_CLOCK = (
        ERROR,
        "use_sim_time is set but no /clock comes, so commands are dropped: run the simulation, or unset it",
    )
    PERCENT_OF_WHAT = (
        ERROR,
        "{topic} gives a percentage, which is taken of the cautious speed: set nav2_max_speed",
    )
    BLOCKED = (
        WARN,
        "{limit} {value:g} holds the robot back: raise it in the profile of this ground and set `profiles` again, "
        "or move the robot by other means",
    )
    BLOCKED_FROM_OUTSIDE = WARN, "{topic} holds the robot still: publish a higher limit there, or 0 for none"
    STOPPED_DOWNSTREAM = (
        WARN,
        "the base gets no motion on {topic}, so commands stay at the start of their ramp: clear the collision "
        "monitor's zone, or check that this is the base's topic",
    )
    BAD_SPEED_LIMIT = WARN, "ignored the limit {value} on {topic}: it must be 0 or more"
    RIVAL_SPEED_LIMIT = WARN, "the limits that {nodes} publishes on {topic} get erased: send them to {remedy} instead"
    STALE_COMMAND = (
        WARN,
        "dropped a stale command, stamped {age:.1f} s ago: synchronise the clocks, and check use_sim_time",
    )
    STUCK_COMMAND = (
        WARN,
        "dropped a command that keeps coming under one stamp: if Nav2's velocity smoother repeats it, set its "
        "velocity_timeout to 1 s or less",
    )
    SLOW_COMMANDS = (
        WARN,
        "commands come more than command_timeout ({timeout:g} s) apart, so each starts from rest: "
        "publish them at a higher rate, or raise command_timeout",
    )
    STUCK_STAMPS = WARN, "ignoring classifications whose stamp does not advance: fill in header.stamp"
    LATE_CLASSIFICATION = (
        WARN,
        "ignoring classifications that were held up: check the network and the CPU load. If a bag was paused, "
        "set classifier_timeout again to accept the delay",
    )
    STALLED = WARN, "the adapter stalled, so it dropped the messages that had queued: check the CPU load"
    BAD_ANNOUNCEMENT = WARN, "raising no limit, as the model's announcement is unreadable: {error}"
    UNSAFE_MODEL = (
        WARN,
        "raising no limit, as the verdict on model {id} is unsafe: train a better one, or set allow_unsafe_model",
    )
    # Notes on what the user may well have meant. They are logged, and leave the status as it is.
    UNSAFE_ALLOWED = OK, "the verdict on model {id} is unsafe, and allow_unsafe_model lets it raise limits"
    HELD_BACK = OK, "slower ground is often taken for these, so off a trusted map they get its profile: {names}"
    NO_SITE_LIMIT = (
        OK,
        "no value has come on {topic}. If the robot is on its map, restart Nav2: it sends each only once",
    )
    NOT_IN_MODEL = OK, "the model lacks {names}, so these profiles are never used"
    WITHOUT_PROFILE = OK, "there is no profile for {names}, which get the cautious one"
    MODEST = OK, "the model is never sure of {names}, so only a trusted map raises the limit there: record more drives"
    NOT_ANNOUNCED = OK, "the classifier announces no model on {topic}, so no limit is held to trained speeds"
    WITHOUT_SPEEDS = OK, "the model knows no trained speeds for {names}, so they cap no limit: train with odometry"
    CAPPED = (
        OK,
        "held to the trained speeds: {caps}. On a trusted map, only a surface's own count. "
        "To lift that, drive {remedy} and train again, "
        "or set cap_to_trained_speeds to false",
    )
    TURNS_CAPPED = OK, "held to the trained turn rates: {caps}. To lift that, turn {remedy} and train again"

    def __init__(self, level: bytes, text: str) -> None:
        self.level, self.text = level, text


Finding = tuple[Problem, dict[str, object]]
"""A problem, with the figures for its text."""


class AdapterStatus:
    def __init__(self, node: Node, adapter: Adapter) -> None:
        self._logger, self._clock, self._adapter = node.get_logger(), node.get_clock(), adapter
        self._diagnostics = Diagnostics(node, "gait")
        self._problems: dict[Problem, tuple[float, str]] = {}
        self.results: Results = []
        self.command_type = self.limiting_topic = ""
        self._cautious_for, self._counted_at = RecentShares[Cause | None](), time.monotonic()
        self._counted_under = adapter.governor.card

    def note(self, now: float, problem: Problem, **figures: object) -> None:
        """Call it for as long as the problem lasts."""
        text = problem.text.format_map(figures)
        seen_at, before = self._problems.get(problem, (-math.inf, ""))
        self._problems[problem] = now, text
        # An age differs from one message to the next, without being news.
        if now - seen_at > LOG_THROTTLE or (text != before and problem is not Problem.STALE_COMMAND):
            self._logger.warning(text)

    def note_change(self, now: float) -> None:
        self._logger.info(self._summary())
        self._publish(now)

    def report(self, now: float) -> None:
        governor, elapsed, self._counted_at = self._adapter.governor, now - self._counted_at, now
        if governor.card != self._counted_under:
            self._cautious_for, self._counted_under = RecentShares(), governor.card
        if governor.cause is not Cause.STATIONARY:
            self._cautious_for.add(elapsed, governor.cause if governor.uncapped == governor.profiles.cautious else None)
        if self._diagnostics.is_due(now):
            self._publish(now)

    def _summary(self) -> str:
        profile = self._adapter.profile
        return f"gait {profile.gait}, up to {profile.max_speed:.2f} m/s: {self._why()}"

    def _why(self) -> str:
        governor, shown = self._adapter.governor, self.results[:RESULTS_SHOWN]
        why = governor.cause.value
        if shown and governor.cause not in _WITHOUT_RESULTS:
            why += f" ({', '.join(label if label in RESERVED else f'{label} {score:.2f}' for label, score in shown)})"
        if governor.profile.max_speed < governor.uncapped.max_speed:
            why += f"; training does not cover the profile's {governor.uncapped.max_speed:.2f} m/s"
        if self._adapter.outside_limit < governor.profile.max_speed:
            why += f"; {self.limiting_topic} asks for less"
        return why

    def _publish(self, now: float) -> None:
        governor, profile = self._adapter.governor, self._adapter.profile
        present = {problem: text for problem, (seen_at, text) in self._problems.items() if now - seen_at < LINGER}
        cautious = {cause: share for cause, share in self._cautious_for.shares().items() if cause}
        values = {
            "gait": profile.gait,
            "cause": governor.cause.value,
            "max_speed": f"{profile.max_speed:.2f}",
            "max_turn_rate": f"{profile.max_turn_rate:.2f}",
            "profile_max_speed": f"{governor.uncapped.max_speed:.2f}",
            "command_type": self.command_type,
            "cautious_share": f"{sum(cautious.values()):.2f}",
            "cautious_because": max(cautious, key=cautious.__getitem__).value if cautious else "",
            **{problem.name.lower(): text for problem, text in present.items()},
        }
        faults = [problem for problem in Problem if problem in present and problem.level != OK]
        level = max([WARN if governor.cause in _WARNING_CAUSES else OK, *(problem.level for problem in faults)])
        message = ". ".join([self._summary(), *(present[problem] for problem in faults)])
        self._diagnostics.publish(self._clock.now().to_msg(), level, message, values)
