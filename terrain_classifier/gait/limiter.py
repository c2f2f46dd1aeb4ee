"""Scales velocity commands into a profile, keeping the path's curvature."""

import math
from typing import NamedTuple

from .profiles import Profile

# The first command after a rest may speed up for this long.
FIRST_STEP = 0.1


class Velocity(NamedTuple):
    forward: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0


class Limiter:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._command: Velocity | None = None
        self._commanded_at = 0.0
        self._sent = Velocity()

    def command(self, now: float, wish: Velocity, profile: Profile) -> Velocity:
        """What to send for a new command. One that is not a number means stop."""
        elapsed = now - self._commanded_at
        if self._command is None or elapsed > self._timeout:
            self._sent, elapsed = Velocity(), FIRST_STEP
        self._command = wish if all(map(math.isfinite, wish)) else Velocity()
        self._commanded_at = now
        return self._limit(self._command, profile, elapsed)

    def rescaled(self, now: float, profile: Profile) -> Velocity | None:
        """What to resend under a tighter profile; None unless the last command is still fresh."""
        if self._command is None or now - self._commanded_at > self._timeout:
            return None
        return self._limit(self._sent, profile, 0.0)

    def expired(self, now: float) -> bool:
        """True once when commands have stopped coming: time to send one zero."""
        if self._command is None or now - self._commanded_at <= self._timeout:
            return False
        self._command = None
        return True

    def _limit(self, wish: Velocity, profile: Profile, elapsed: float) -> Velocity:
        if profile.max_sideways_speed == 0:
            # A robot that cannot step sideways should not be halted by a joystick's stray y.
            wish = wish._replace(sideways=0.0)
        sent, speed = self._sent, math.hypot(wish.forward, wish.sideways)
        # Only motion the wished way counts as under way: reversing is a free stop, then a start from rest.
        moving = max(0.0, sent.forward * wish.forward + sent.sideways * wish.sideways) / speed if speed else 0.0
        turning = abs(sent.turn) if sent.turn * wish.turn > 0 else 0.0
        steering = _ratio(turning + profile.max_turn_acceleration * elapsed, abs(wish.turn))
        scale = min(
            1.0,
            _ratio(min(profile.max_speed, moving + profile.max_acceleration * elapsed), speed),
            _ratio(profile.max_sideways_speed, abs(wish.sideways)),
            _ratio(profile.max_turn_rate, abs(wish.turn)),
            # With the curvature fixed, holding back a new turn means braking, so that is kept gentle.
            max(steering, (moving - profile.max_acceleration * elapsed) / speed if speed else 0.0),
        )
        self._sent = Velocity(*(scale * value for value in wish))
        return self._sent


def _ratio(allowed: float, wanted: float) -> float:
    return allowed / wanted if wanted else math.inf
