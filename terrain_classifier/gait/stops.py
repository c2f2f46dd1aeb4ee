"""Remembers the profile that a robot drove with until it stopped, so that it need not earn it again."""

import math
from collections import deque

from .profiles import Profile, loosest, strictest

# Seconds. After a stop up to this long, the robot is taken to be on the same ground ...
SHORT_STOP = 60.0
# ... until it has moved for this long.
MOVING_OFF = 3.0
# Windows that hold the braking are doubtful or `unknown`, so the memory reaches back this far from the standstill.
BRAKING = 4.0


class StopMemory:
    def __init__(self) -> None:
        self._driven: deque[tuple[float, Profile]] = deque()
        self._before_stop: Profile | None = None
        self._stopped_at = self._stood_at = -math.inf

    def note_driving(self, now: float, profile: Profile) -> None:
        self._forget_until(now - BRAKING)
        if self._driven and self._driven[-1][1] == profile:
            self._driven.pop()
        self._driven.append((now, profile))

    def note_standing(self, now: float) -> None:
        self._forget_until(now - BRAKING)
        if self._driven or now - self._stood_at > MOVING_OFF:
            held = [profile for _, profile in self._driven]
            self._before_stop, self._stopped_at = loosest(*held) if held else None, now
            self._driven.clear()
        if now - self._stopped_at > SHORT_STOP:
            self._before_stop = None
        self._stood_at = now

    def limit_to(self, underfoot: Profile) -> None:
        """A robot that braked on ice has no faster profile to go back to."""
        self._driven = deque((time, strictest(profile, underfoot)) for time, profile in self._driven)
        if self._before_stop is not None:
            self._before_stop = strictest(self._before_stop, underfoot)

    def resumable(self, now: float) -> Profile | None:
        return self._before_stop if now - self._stood_at <= MOVING_OFF else None

    def _forget_until(self, time: float) -> None:
        while self._driven and self._driven[0][0] < time:
            self._driven.popleft()
