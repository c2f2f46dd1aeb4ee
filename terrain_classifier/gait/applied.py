"""Follows the command that finally reaches the base, so that a robot which a later stage held back starts gently."""

import math
from collections import deque

# Seconds. What reaches the base may be a command that was sent this long ago.
LONGEST_DELAY = 0.5
# Seconds. A command may be this far along its ramp ahead of what the base last got.
LEAD = 0.1
# Speeds or turn rates that differ by less are the same.
SAME = 1e-4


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
            self._passes_a_share = True
        return before + acceleration * LEAD if released else math.inf

    def ceiling(self, now: float, acceleration: float) -> float:
        waiting = self._is_short(now) and not self._passes_a_share
        return self._applied + acceleration * LEAD if waiting else math.inf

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
