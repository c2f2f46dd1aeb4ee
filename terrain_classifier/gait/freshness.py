"""Tells news from repeats and backlogs, without comparing a device's clock with the host's."""

import math
from enum import Enum, auto

# Seconds. A backlog arrives in one rush, which is over within this time.
BACKLOG_RUSH = 0.3


class Age(Enum):
    FRESH = auto()
    REPEATED = auto()
    """The stamp is that of the message before."""
    REWOUND = auto()
    """The stamp is earlier, as when a bag loops."""
    LATE = auto()
    """The message was held up on its way."""


class Stamps:
    """Judges each stamp by those before it."""

    def __init__(self) -> None:
        self._last = -math.inf
        self._usual_lag = math.inf
        self._late_since = math.inf

    def judge(self, now: float, stamp: float, tolerance: float) -> Age:
        before, self._last = self._last, stamp
        if stamp == before:
            return Age.REPEATED
        # The lag holds the unknown offset between the clocks, so only its changes mean anything.
        lag = now - stamp
        if stamp > before and lag - self._usual_lag > tolerance:
            self._late_since = min(self._late_since, now)
            # A lag that stays is a new offset, as after a bag was paused.
            if now - self._late_since <= tolerance:
                return Age.LATE
        self._usual_lag, self._late_since = lag, math.inf
        return Age.FRESH if stamp > before else Age.REWOUND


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
