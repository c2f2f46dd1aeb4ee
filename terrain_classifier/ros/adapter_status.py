"""Tells people what the gait adapter does and why, in `/diagnostics` and in the log."""

import math
from enum import Enum

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from ..gait.evidence import Results
from ..gait.governor import Governor
from ..gait.policy import Cause
from ..labels import RESERVED
from .diagnostics import Diagnostics

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# Seconds. A problem stays in the status for this long after it was last seen ...
LINGER = 1.5
# ... and is logged again only after it has been away for this long.
LOG_THROTTLE = 10.0
RESULTS_SHOWN = 3
_LEVELS = {Cause.START: WARN, Cause.SILENCE: WARN, Cause.NO_DATA: WARN, Cause.UNKNOWN: WARN}


class Problem(Enum):
    """Its level in `/diagnostics`, and what to say."""

    INPUT_TYPE = ERROR, "type mismatch on {topic}: the adapter takes {kind}, so it cannot hear {nodes}; see `stamped`"
    OUTPUT_TYPE = (
        ERROR,
        "type mismatch on {topic}: the adapter sends {kind}, which cannot reach {nodes}; give both ends one type",
    )
    NO_CLOCK = ERROR, "use_sim_time is set but no /clock comes, so commands are dropped"
    STALE_COMMAND = (
        WARN,
        "dropped a stale command, stamped {age:.1f} s ago: synchronise the clocks, and check use_sim_time",
    )
    SLOW_COMMANDS = (
        WARN,
        "commands come more than command_timeout ({timeout:g} s) apart, so each starts from rest: "
        "publish them at a higher rate, or raise command_timeout",
    )
    STUCK_STAMPS = WARN, "ignoring classifications whose stamp does not advance: fill in header.stamp"
    LATE_CLASSIFICATION = WARN, "ignoring classifications that were held up: check the network and the CPU load"
    STALLED = WARN, "the adapter stalled, so it dropped the messages that had queued: check the CPU load"
    BAD_ANNOUNCEMENT = WARN, "keeping the cautious speed, as the model's announcement is unreadable: {error}"
    NOT_IN_MODEL = WARN, "the model lacks {names}, so these profiles are never used"
    WITHOUT_PROFILE = WARN, "there is no profile for {names}, which get the cautious one"
    NOT_ANNOUNCED = OK, "the classifier announces no model on {topic}, so no limit is held to trained speeds"
    WITHOUT_SPEEDS = OK, "the model knows no trained speeds for {names}, so they cap no limit: train with odometry"
    CAPPED = OK, "held to the trained speeds: {caps}. Record faster drives, or set cap_to_trained_speeds to false"

    def __init__(self, level: bytes, text: str) -> None:
        self.level, self.text = level, text


class AdapterStatus:
    def __init__(self, node: Node, governor: Governor) -> None:
        self._logger, self._clock, self._governor = node.get_logger(), node.get_clock(), governor
        self._diagnostics = Diagnostics(node, "gait")
        self._problems: dict[Problem, tuple[float, str]] = {}
        self.results: Results = []
        self.command_type = ""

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
        if self._diagnostics.is_due(now):
            self._publish(now)

    def _summary(self) -> str:
        profile = self._governor.profile
        return f"gait {profile.gait}, up to {profile.max_speed:.2f} m/s: {self._why()}"

    def _why(self) -> str:
        governor, shown = self._governor, self.results[:RESULTS_SHOWN]
        why = governor.cause.value
        if shown and governor.cause not in (Cause.SILENCE, Cause.TIME_JUMP, Cause.NEW_SETTINGS):
            why += f" ({', '.join(label if label in RESERVED else f'{label} {score:.2f}' for label, score in shown)})"
        if governor.is_capped:
            why += f"; training does not cover the profile's {governor.uncapped.max_speed:.2f} m/s"
        return why

    def _publish(self, now: float) -> None:
        governor = self._governor
        present = {problem: text for problem, (seen_at, text) in self._problems.items() if now - seen_at < LINGER}
        values = {
            "gait": governor.profile.gait,
            "cause": governor.cause.value,
            "max_speed": f"{governor.profile.max_speed:.2f}",
            "profile_max_speed": f"{governor.uncapped.max_speed:.2f}",
            "command_type": self.command_type,
            **{problem.name.lower(): text for problem, text in present.items()},
        }
        faults = [problem for problem in Problem if problem in present and problem.level != OK]
        level = max([_LEVELS.get(governor.cause, OK), *(problem.level for problem in faults)])
        message = ". ".join([*(present[problem] for problem in faults), self._summary()])
        self._diagnostics.publish(self._clock.now().to_msg(), level, message, values)
