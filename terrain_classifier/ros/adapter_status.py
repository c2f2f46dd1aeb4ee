"""Tells what the gait adapter does and why: on `terrain/gait`, in `/diagnostics` and in the log."""

import math
import time

from rclpy.node import Node
from std_msgs.msg import String

from ..gait.adapter import Adapter
from ..gait.evidence import Results, among_named
from ..gait.governor import Cause
from ..gait.limiter import blocking_limit
from ..gait.profiles import Profile
from ..labels import RESERVED
from .common import ERROR, LATCHED, OK, WARN, Diagnostics, RecentShares

# Seconds. A problem stays in the status for this long after it was last seen ...
LINGER = 1.5
# ... and is logged again only after it has been away for this long.
LOG_THROTTLE = 10.0
RESULTS_SHOWN = 3
_WARNING_CAUSES = (Cause.START, Cause.SILENCE, Cause.NO_DATA, Cause.UNKNOWN, Cause.UNANNOUNCED)
_WITHOUT_RESULTS = (Cause.SILENCE, Cause.TIME_JUMP, Cause.NO_CLOCK, Cause.NEW_SETTINGS)


class AdapterStatus:
    def __init__(self, node: Node, adapter: Adapter) -> None:
        self._logger, self._clock, self._adapter = node.get_logger(), node.get_clock(), adapter
        self._gait = node.create_publisher(String, "terrain/gait", LATCHED)
        self._diagnostics = Diagnostics(node, "gait")
        self._told: Profile | None = None
        self._problems: dict[str, tuple[float, bytes, str]] = {}
        """By name: when each was last seen, its level and its text."""
        self.results: Results = []
        self.command_type = self.limiting_topic = ""
        self._cautious_for, self._counted_at = RecentShares[Cause | None](), time.monotonic()
        self._counted_under = adapter.governor.card

    def note(self, level: bytes, name: str, text: str, varying: bool = False) -> None:
        """Call it for as long as the problem lasts. `name` is its key in `/diagnostics`.

        At level OK it is something that the user may well have meant: it is logged, and leaves the status as it is.
        A `varying` text differs from one message to the next, without being news.
        """
        now = time.monotonic()
        seen_at, _, before = self._problems.get(name, (-math.inf, level, ""))
        self._problems[name] = now, level, text
        if now - seen_at > LOG_THROTTLE or (text != before and not varying):
            self._logger.warning(text)

    def tell_changes(self, now: float) -> None:
        before, self._told = self._told, self._adapter.profile
        if before is None or self._told.gait != before.gait:
            self._gait.publish(String(data=self._told.gait))
        if self._told != before:
            self._logger.info(self._summary())
            self._publish(now)

    def report(self, now: float) -> None:
        self._note_what_holds_the_robot()
        governor, elapsed, self._counted_at = self._adapter.governor, now - self._counted_at, now
        if governor.card != self._counted_under:
            self._cautious_for, self._counted_under = RecentShares(), governor.card
        if governor.cause is not Cause.STATIONARY:
            self._cautious_for.add(elapsed, governor.cause if governor.uncapped == governor.profiles.cautious else None)
        if self._diagnostics.is_due(now):
            self._publish(now)

    def _note_what_holds_the_robot(self) -> None:
        adapter = self._adapter
        if adapter.clock_stands:
            self.note(
                ERROR,
                "no_clock",
                "use_sim_time is set but no /clock comes, so commands are dropped: run the simulation, or unset it",
            )
        limit = blocking_limit(adapter.wish, adapter.profile)
        if limit == "max_speed" and adapter.outside_limit < adapter.governor.profile.max_speed:
            self.note(
                WARN,
                "blocked_from_outside",
                f"{self.limiting_topic} holds the robot still: publish a higher limit there, or 0 for none",
            )
        elif limit:
            self.note(
                WARN,
                "blocked",
                f"{limit} {getattr(adapter.profile, limit):g} holds the robot back: raise it in the profile of this "
                "ground and set `profiles` again, or move the robot by other means",
            )

    def _summary(self) -> str:
        governor, profile = self._adapter.governor, self._adapter.profile
        why = governor.cause.value
        if self.results and governor.cause not in _WITHOUT_RESULTS:
            # A trusted map goes by the named surfaces alone, however unsure the classifier is.
            on_map = governor.cause is Cause.MAP_CONTRADICTED
            shown = (among_named(self.results) if on_map else self.results)[:RESULTS_SHOWN]
            scores = ", ".join(label if label in RESERVED else f"{label} {score:.2f}" for label, score in shown)
            why += f" ({'of the named surfaces: ' * on_map}{scores})"
        if governor.profile.max_speed < governor.uncapped.max_speed:
            why += f"; training does not cover the profile's {governor.uncapped.max_speed:.2f} m/s"
        if profile.max_speed < governor.profile.max_speed:
            why = f"{self.limiting_topic} asks for less than the gait's {governor.profile.max_speed:.2f} m/s; {why}"
        return f"gait {profile.gait}, up to {profile.max_speed:.2f} m/s: {why}"

    def _publish(self, now: float) -> None:
        governor, profile = self._adapter.governor, self._adapter.profile
        present = [(level, name, text) for name, (seen, level, text) in self._problems.items() if now - seen < LINGER]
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
            **{name: text for _, name, text in present},
        }
        worst = max([WARN if governor.cause in _WARNING_CAUSES else OK, *(level for level, _, _ in present)])
        faults = [text for level, _, text in sorted(present, reverse=True) if level != OK]
        self._diagnostics.publish(self._clock.now().to_msg(), worst, ". ".join([self._summary(), *faults]), values)
