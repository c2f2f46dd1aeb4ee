"""Everything that the gait adapter decides. Its node only carries messages and tells it the time."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

from ..labels import NO_DATA
from .evidence import Results
from .governor import Cause, Governor, SiteLimit
from .limiter import Limiter, Shortfall, Velocity
from .profiles import Profile

# Seconds. A backlog arrives in one rush, which is over within this time.
BACKLOG_RUSH = 0.3
# Seconds a second by which a device's clock may run slow. A delay that grows faster is a backlog.
DRIFT = 0.02


class Age(Enum):
    FRESH = auto()
    REPEATED = auto()
    """The stamp is that of the message before."""
    REWOUND = auto()
    """The stamp is earlier, as when a bag loops."""
    LATE = auto()
    """The message was held up on its way."""
    UNTIMED = auto()
    """There is no stamp, or no clock, to judge by."""


class Stamps:
    """Judges each stamp by the quickest delivery so far, so a delay counts however slowly it grew or long it lasts."""

    def __init__(self) -> None:
        self._last = -math.inf
        # The lag holds the unknown offset between the clocks, so only its changes mean anything.
        self._last_lag = self._least_lag = math.inf
        self._set_back: tuple[float, float] | None = None

    def note_no_data(self, now: float, stamp: float) -> None:
        """A clock that is set back empties the window, so the step shows only in the stamps of `no_data`."""
        if stamp < self._last and self._set_back is None:
            self._set_back = now, stamp

    def judge(self, now: float, stamp: float, tolerance: float) -> Age:
        lag, set_back, self._set_back = now - stamp, self._set_back, None
        # Without samples, `no_data` is stamped by the host. It counts only if this estimate is on the same clock.
        if set_back and abs(lag - (set_back[0] - set_back[1])) <= tolerance:
            self.judge(*set_back, tolerance)
        step, growth = stamp - self._last, lag - self._last_lag
        self._last, self._last_lag = stamp, lag
        if step == 0:
            return Age.REPEATED
        if step < 0:
            # No delay turns a stamp back. A long way is another clock; a short way keeps the delay that there was.
            self._least_lag = lag if -step > tolerance else self._least_lag + growth
            return Age.REWOUND
        if lag - self._least_lag > tolerance:
            return Age.LATE
        self._least_lag = min(lag, self._least_lag + DRIFT * step)
        return Age.FRESH


class StallWatch:
    """Notices that this process did not run for a while, so that what waits in its queues is old."""

    def __init__(self) -> None:
        self._ran_at = math.inf
        self._rush_ends = -math.inf

    def in_backlog(self, now: float, longest_pause: float) -> bool:
        """True from the end of a stall until its backlog has passed. Call it on every turn of the loop."""
        if now - self._ran_at > longest_pause:
            self._rush_ends = now + BACKLOG_RUSH
        self._ran_at = now
        return now < self._rush_ends


# Seconds of wall time: the least pause, of the process or of its clock, that is a stall.
SHORTEST_STALL = 0.25


class Adapter:
    """Call `advance` before anything else is called, and whenever time may have passed."""

    def __init__(
        self, governor: Governor, command_timeout: float, send: Callable[[Velocity], None], stop: Callable[[], None]
    ) -> None:
        """`send` passes on the latest command, limited. `stop` sends a zero of the adapter's own."""
        self.governor, self.limiter = governor, Limiter(command_timeout)
        self.outside_limit = math.inf
        """In m/s, from another source."""
        self.stalled = self.clock_stands = False
        self.now, self._ticked_at = 0.0, -math.inf
        self.wish = Velocity()
        """The standing command, before it was limited."""
        self._send, self._stop = send, stop
        self._stamps, self._stalls = Stamps(), StallWatch()
        self._applied: list[Shortfall] = []
        """Of the speed and of the turn rate. Empty unless a later stage reports what it lets through."""

    @property
    def profile(self) -> Profile:
        profile = self.governor.profile
        return replace(profile, max_speed=min(profile.max_speed, self.outside_limit))

    @property
    def is_stopped_downstream(self) -> bool:
        return any(each.is_stopped(self.now) for each in self._applied)

    def advance(self, wall_time: float, now: float) -> None:
        """Acts on what has failed to arrive. `now` is on the clock that the robot moves by; 0 before it ticks."""
        longest_pause = max(min(self.limiter.timeout, self.governor.thresholds.classifier_timeout), SHORTEST_STALL)
        before, self.now = self.now, now
        self.stalled = self._stalls.in_backlog(wall_time, longest_pause)
        if now != before:
            self._ticked_at = wall_time
        # A simulation's clock may stop, and nothing would ever time out by it.
        self.clock_stands = now == 0 or wall_time - self._ticked_at > longest_pause
        if self.stalled:
            self._start_over(Cause.SILENCE)
        elif self.clock_stands:
            self._start_over(Cause.NO_CLOCK)
            self.accept_delay()
        if now < before:
            self._start_over(Cause.TIME_JUMP)
            self.accept_delay()
            self._applied = [Shortfall() for _ in self._applied]
        self.governor.check_silence(now)
        if self.limiter.has_expired(now):
            self.stop_robot()
        self._enforce(self.profile)

    def hear(self, stamp: float, results: Results) -> Age:
        """Takes an estimate. Unless it is fresh, it can only tighten."""
        age = Age.UNTIMED
        if results and results[0][0] == NO_DATA:
            self._stamps.note_no_data(self.now, stamp)
        elif not (self.stalled or self.clock_stands):
            age = self._stamps.judge(self.now, stamp, self.governor.thresholds.classifier_timeout)
        if age is Age.REWOUND:
            self.governor.start_over(Cause.TIME_JUMP)
        self.governor.observe(self.now, results, fresh=age is Age.FRESH)
        self._enforce(self.profile)
        return age

    def command(self, wish: Velocity) -> None:
        if self.stalled or self.clock_stands:
            return
        profile = self.profile
        if self._applied:
            speed, turn = self._applied
            ceilings = (
                speed.ceiling(self.now, profile.max_acceleration),
                turn.ceiling(self.now, profile.max_turn_acceleration),
            )
            profile = _no_faster(profile, *ceilings)
        self.wish = wish.or_stop()
        self._pass_on(self.limiter.command(self.now, wish, profile))

    def limit_from_outside(self, speed: float, site: SiteLimit | None = None) -> None:
        """`speed` is the lowest of all other limits, the site map's among them."""
        self.governor.note_site_limit(site)
        self.outside_limit = speed
        self._enforce(self.profile)

    def follow_applied(self, connected: bool) -> None:
        """A stage that has said nothing lets nothing through: a collision monitor is silent while it stops."""
        self._applied = (self._applied or [Shortfall(), Shortfall()]) if connected else []

    def hear_applied(self, applied: Velocity) -> None:
        self.follow_applied(connected=True)
        (speed, turn), profile, applied = self._applied, self.profile, applied.or_stop()
        ceilings = (
            speed.note_applied(self.now, applied.speed, profile.max_acceleration),
            turn.note_applied(self.now, abs(applied.turn), profile.max_turn_acceleration),
        )
        self._enforce(_no_faster(profile, *ceilings))

    def accept_delay(self) -> None:
        """Takes the next estimate to be on time, whatever its stamp."""
        self._stamps = Stamps()

    def stop_robot(self) -> None:
        if self.limiter.cancel():
            self.wish = Velocity()
            self._note_sent(Velocity())
            self._stop()

    def _start_over(self, cause: Cause) -> None:
        self.stop_robot()
        self.governor.start_over(cause)

    def _enforce(self, profile: Profile) -> None:
        if (slower := self.limiter.rescaled(self.now, profile)) is not None:
            self._pass_on(slower)

    def _pass_on(self, velocity: Velocity) -> None:
        self._note_sent(velocity)
        self._send(velocity)
        self.governor.note_command(self.now, moving=any(velocity) and not self.is_stopped_downstream)

    def _note_sent(self, velocity: Velocity) -> None:
        for shortfall, size in zip(self._applied, (velocity.speed, abs(velocity.turn)), strict=False):
            shortfall.note_sent(self.now, size)


def _no_faster(profile: Profile, speed: float, turn_rate: float) -> Profile:
    """At once, since the base already gets no more."""
    if speed == turn_rate == math.inf:
        return profile
    speed, turn_rate = min(profile.max_speed, speed), min(profile.max_turn_rate, turn_rate)
    return replace(profile, max_speed=speed, max_turn_rate=turn_rate, max_deceleration=math.inf)
