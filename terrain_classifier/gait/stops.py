"""Remembers the profile that a robot drove with until it stopped, so that it need not earn it again."""

import math

from .profiles import loosest, strictest
from .trained_speeds import CappedProfile

# Seconds. After a stop up to this long, the robot is taken to be on the same ground ...
SHORT_STOP = 60.0
# ... until it has moved for this long.
MOVING_OFF = 3.0
# Seconds from the command to stop until the classifier can tell that the robot stands.
BRAKING = 4.0


class StopMemory:
    """A window that is part motion and part rest is doubtful or `unknown` on any ground.

    Only the commands tell that from a finding about the ground. So it is excused only between the command to stop and
    the resumption, and only if the classifier felt the robot stand.
    """

    def __init__(self) -> None:
        self._kept: CappedProfile | None = None
        self._moving = False
        self._kept_at = self._stood_at = self._excused_until = -math.inf

    def forget(self) -> None:
        self._kept = None
        self._stood_at = self._excused_until = -math.inf

    def note_command(self, now: float, moving: bool, held: CappedProfile) -> None:
        was_moving, self._moving = self._moving, moving
        if was_moving and not moving:
            self._excused_until = now + BRAKING
        elif moving and not was_moving:
            if self._has_stood(now):
                self._excused_until = now + MOVING_OFF
            else:
                self._drive_on(now, held)

    def note_standing(self, now: float) -> None:
        self._stood_at = now
        if now - self._kept_at > SHORT_STOP:
            self._kept = None

    def note_unknown(self, now: float) -> None:
        if now > self._excused_until:
            self._kept = None

    def note_warning(self, demanded: CappedProfile) -> None:
        """A robot that braked on what may be ice has no faster profile to go back to."""
        if self._kept is not None:
            self._kept = strictest(self._kept, demanded)

    def note_driving(self, now: float, held: CappedProfile) -> None:
        braking = now <= self._excused_until and not self._moving
        if self._kept is not None and held.is_stricter_than(self._kept) and (braking or self._has_stood(now)):
            self._kept = loosest(self._kept, held)
        elif braking:
            self._kept, self._kept_at = held, now
        else:
            self._drive_on(now, held)

    def resumable(self, now: float) -> CappedProfile | None:
        return self._kept if self._has_stood(now) else None

    def _has_stood(self, now: float) -> bool:
        return now - self._stood_at <= MOVING_OFF

    def _drive_on(self, now: float, held: CappedProfile) -> None:
        """The stop is over, or there was none."""
        self.forget()
        self._kept, self._kept_at = held, now
