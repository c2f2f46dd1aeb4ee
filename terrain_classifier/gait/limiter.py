"""Scales velocity commands into a profile, keeping the path's curvature where the limits let it."""

import math
from typing import NamedTuple

from .profiles import Profile

# Seconds. The first command after a rest may speed up for this long.
FIRST_STEP = 0.1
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
        self._commanded_at = -math.inf
        self._sent = Velocity()
        self._slow_gaps = 0

    def command(self, now: float, wish: Velocity, profile: Profile) -> Velocity:
        """What to send for a new command. One that is not a number means stop."""
        elapsed = now - self._commanded_at
        slow = any(wish) and self.timeout < elapsed < self.timeout + LONGEST_SLOW_GAP
        self._slow_gaps = self._slow_gaps + 1 if slow else 0
        if not self._is_fresh(now):
            self._sent, elapsed = Velocity(), FIRST_STEP
        self._standing, self._commanded_at = True, now
        self._sent = limited(wish.or_stop(), self._sent, profile, elapsed)
        return self._sent

    def rescaled(self, now: float, profile: Profile) -> Velocity | None:
        """What to resend, if the last command is still fresh and exceeds this profile."""
        slower = _within_speeds(self._sent, profile)
        if not self._is_fresh(now) or math.dist(slower, self._sent) < 1e-9:
            return None
        self._sent = slower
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
