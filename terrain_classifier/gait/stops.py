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

    Only the commands tell that from a finding about the ground, so without them every `unknown` counts.
    """

    def __init__(self) -> None:
        self._kept: CappedProfile | None = None
        self._moving = False
        self._kept_at = self._stood_at = self._blurred_until = -math.inf

    def forget(self) -> None:
        self._kept = None
        self._stood_at = self._blurred_until = -math.inf

    def note_command(self, now: float, moving: bool) -> None:
        if moving != self._moving:
            self._moving, self._blurred_until = moving, now + (MOVING_OFF if moving else BRAKING)

    def note_standing(self, now: float) -> None:
        self._stood_at = now
        if now - self._kept_at > SHORT_STOP:
            self._kept = None

    def note_unknown(self, now: float) -> None:
        if now > self._blurred_until:
            self._kept = None

    def note_warning(self, demanded: CappedProfile) -> None:
        """A robot that braked on what may be ice has no faster profile to go back to."""
        if self._kept is not None:
            self._kept = strictest(self._kept, demanded)

    def note_driving(self, now: float, profile: CappedProfile) -> None:
        around_a_stop = now <= max(self._blurred_until, self._stood_at + MOVING_OFF)
        if around_a_stop and self._kept is not None and profile.is_stricter_than(self._kept):
            self._kept = loosest(self._kept, profile)
        else:
            self._kept, self._kept_at = profile, now

    def resumable(self, now: float) -> CappedProfile | None:
        return self._kept if now - self._stood_at <= MOVING_OFF else None
