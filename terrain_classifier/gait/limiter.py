"""Scales velocity commands into a profile, and follows what reaches the base, so that a robot starts gently."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from .profiles import Profile

# Seconds. A command may be this far along its ramp ahead of rest, or of what the base last got.
LEAD = 0.1
# Commands are a slow stream, not separate pushes, after this many gaps in a row that each outlast the timeout ...
SLOW_GAPS = 2
# ... by less than this many seconds.
LONGEST_SLOW_GAP = 5.0
# In m/s and rad/s. A robot that is sent less might as well stand.
CRAWL = 0.01


class Velocity(NamedTuple):
    forward: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0

    @property
    def speed(self) -> float:
        return math.hypot(self.forward, self.sideways)

    def scaled(self, factor: float) -> "Velocity":
        return Velocity(*(factor * value for value in self))

    def or_stop(self) -> "Velocity":
        """A stop in place of what is not a number."""
        return self if all(map(math.isfinite, self)) else Velocity()


class Limiter:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._standing = False
        self._commanded_at = self._sent_at = -math.inf
        self._sent = Velocity()
        self._slow_gaps = 0

    def command(self, now: float, wish: Velocity, profile: Profile) -> Velocity:
        """What to send for a new command. One that is not a number means stop."""
        elapsed = now - self._commanded_at
        slow = any(wish) and self.timeout < elapsed < self.timeout + LONGEST_SLOW_GAP
        self._slow_gaps = self._slow_gaps + 1 if slow else 0
        if not self._is_fresh(now):
            self._sent, elapsed = Velocity(), LEAD
        self._standing, self._commanded_at = True, now
        self._sent = limited(wish.or_stop(), self._sent, self._while_braking(now, profile), elapsed)
        self._sent_at = now
        return self._sent

    def rescaled(self, now: float, profile: Profile) -> Velocity | None:
        """What to resend, if the last command is still fresh and exceeds this profile."""
        slower = _within_speeds(self._sent, self._while_braking(now, profile))
        if not self._is_fresh(now) or math.dist(slower, self._sent) < 1e-9:
            return None
        self._sent, self._sent_at = slower, now
        return slower

    def has_expired(self, now: float) -> bool:
        """Whether commands have stopped coming, and the last one still stands."""
        return self._standing and not self._is_fresh(now)

    def cancel(self) -> bool:
        """Forgets the last command. True if it still stood, so that a zero is due."""
        stood, self._standing = self._standing, False
        return stood

    def is_starved(self, now: float) -> bool:
        """Whether commands keep coming, but so rarely that each times out and the robot starts from rest."""
        return self._slow_gaps >= SLOW_GAPS and now - self._commanded_at < self.timeout + LONGEST_SLOW_GAP

    def _while_braking(self, now: float, profile: Profile) -> Profile:
        """The profile's speeds, or those to which `max_deceleration` can have brought the robot by now."""
        if profile.max_deceleration == math.inf or not self._sent.speed:
            return profile
        left = self._sent.scaled(max(0.0, 1 - profile.max_deceleration * (now - self._sent_at) / self._sent.speed))
        return replace(
            profile,
            max_speed=max(profile.max_speed, left.speed),
            max_sideways_speed=max(profile.max_sideways_speed, abs(left.sideways)),
            max_turn_rate=max(profile.max_turn_rate, abs(left.turn)),
        )

    def _is_fresh(self, now: float) -> bool:
        return self._standing and 0 <= now - self._commanded_at <= self.timeout


def limited(wish: Velocity, sent: Velocity, profile: Profile, elapsed: float) -> Velocity:
    """The velocity to send `elapsed` seconds after `sent`. Slowing down is never held back."""
    target = _within_speeds(wish, profile)
    speed_step = profile.max_acceleration * elapsed
    under_way = _speed_along(target, sent)
    target = target.scaled(_share(under_way + speed_step, target.speed))

    # Only a turn the wished way counts: reversing is a free stop, then a start from rest.
    turning = abs(sent.turn) if sent.turn * target.turn > 0 else 0.0
    turn_share = _share(turning + profile.max_turn_acceleration * elapsed, abs(target.turn))
    # Slowing down by the same share keeps the curvature. Braking for that is gentle, so a sudden turn starts wider.
    speed_share = max(turn_share, _share(under_way - speed_step, target.speed) if target.speed else 0.0)
    return target.scaled(speed_share)._replace(turn=target.turn * turn_share)


def blocking_limit(wish: Velocity, profile: Profile) -> str:
    """The name of the limit that leaves nothing of the wish, or nothing of its turn; '' if none does."""
    if profile.max_speed < CRAWL:
        return "max_speed"
    if abs(wish.turn) >= CRAWL > profile.max_turn_rate:
        return "max_turn_rate"
    if max(map(abs, wish)) >= CRAWL > max(map(abs, _within_speeds(wish, profile))):
        shares = _shares(wish, profile)
        return min(shares, key=shares.__getitem__)
    return ""


def _within_speeds(wish: Velocity, profile: Profile) -> Velocity:
    # A robot that may not step sideways, or not turn, should not be halted by a joystick's stray y or yaw.
    sideways, turn = wish.sideways if profile.max_sideways_speed else 0.0, wish.turn if profile.max_turn_rate else 0.0
    wish = Velocity(wish.forward, sideways, turn)
    return wish.scaled(min(_shares(wish, profile).values()))


def _shares(wish: Velocity, profile: Profile) -> dict[str, float]:
    wanted = {"max_speed": wish.speed, "max_sideways_speed": abs(wish.sideways), "max_turn_rate": abs(wish.turn)}
    return {limit: _share(getattr(profile, limit), size) for limit, size in wanted.items()}


def _speed_along(wish: Velocity, sent: Velocity) -> float:
    """How fast the robot already moves the wished way."""
    along = sent.forward * wish.forward + sent.sideways * wish.sideways
    return max(0.0, along / wish.speed) if wish.speed else 0.0


def _share(allowed: float, wanted: float) -> float:
    """The part of `wanted` that `allowed` leaves, at most 1."""
    return min(1.0, allowed / wanted) if wanted else 1.0


# Seconds. What reaches the base may be a command that was sent this long ago.
LONGEST_DELAY = 0.5
# Speeds or turn rates that differ by less are the same.
SAME = 1e-4
# In m/s and rad/s. A base may ignore anything slower, so one that keeps reporting zero is offered this much.
DEAD_BAND = 0.1


class Shortfall:
    """Of the speed, or of the turn rate, as sizes without a sign.

    A stage that stops or clamps the robot can be waited for: the command stays just above what gets through. One that
    passes a share of the command would bring that to a crawl, so there the command falls back only on its release.
    """

    def __init__(self) -> None:
        self._sent = deque([(-math.inf, 0.0)])
        self._applied, self._applied_at = 0.0, -math.inf
        self._was_short = self._passes_a_share = False

    def note_sent(self, now: float, size: float) -> None:
        self._sent.append((now, size))
        self._forget_until(now - LONGEST_DELAY)

    def note_applied(self, now: float, size: float, acceleration: float) -> float:
        """The size that the command must fall back to at once; infinite if there is no need."""
        before, self._applied = self._applied, size
        elapsed, self._applied_at = now - self._applied_at, now
        released = self._passes_a_share and size > before + acceleration * (min(elapsed, LONGEST_DELAY) + LEAD)
        was_short, self._was_short = self._was_short, self._is_short(now)
        if size < SAME or size > self._sent[-1][1] - SAME:
            self._passes_a_share = False
        elif was_short and self._was_short and abs(size - before) > SAME:
            # Under a steady command it was the stage that changed, and it may clamp now.
            self._passes_a_share = len({size for _, size in self._sent}) > 1
        return before + acceleration * LEAD if released else math.inf

    def ceiling(self, now: float, acceleration: float) -> float:
        waiting = self._is_short(now) and not self._passes_a_share
        least = DEAD_BAND if self._applied < SAME and now - self._applied_at <= LONGEST_DELAY else 0.0
        return max(self._applied + acceleration * LEAD, least) if waiting else math.inf

    def is_stopped(self, now: float) -> bool:
        return self._is_short(now) and self._applied < SAME

    def _is_short(self, now: float) -> bool:
        """Whether the base gets less than any command that could still be on its way."""
        self._forget_until(now - LONGEST_DELAY)
        if now - self._applied_at > LONGEST_DELAY:
            # A stage that falls silent, such as a locked twist_mux, lets nothing through.
            self._applied, self._passes_a_share = 0.0, False
        return self._applied < min(size for _, size in self._sent) - SAME

    def _forget_until(self, time: float) -> None:
        while len(self._sent) > 1 and self._sent[1][0] <= time:
            self._sent.popleft()
