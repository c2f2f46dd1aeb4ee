"""Tells news from repeats and backlogs, without comparing a device's clock with the host's."""

import math
from enum import Enum, auto

# Seconds. A backlog arrives in one rush, which is over within this time.
BACKLOG_RUSH = 0.3
# Seconds a second by which a device's clock may run slow. A crystal is good to a fifth of this.
DRIFT = 5e-4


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
        self._least_lag = math.inf

    def judge(self, now: float, stamp: float, tolerance: float) -> Age:
        step, self._last, lag = stamp - self._last, stamp, now - stamp
        if step == 0:
            return Age.REPEATED
        if step < 0:
            # A long way back is another clock. A short way must not excuse a delay.
            if -step > tolerance:
                self._least_lag = lag
            return Age.REWOUND
        if lag - self._least_lag > tolerance:
            return Age.LATE
        self._least_lag = min(lag, self._least_lag + DRIFT * step)
        return Age.FRESH


class ClockWatch:
    """Notices that a simulation's clock has stopped, so that nothing would ever time out by it."""

    def __init__(self) -> None:
        self._reading, self._ticked_at = 0.0, -math.inf

    def stands(self, wall_time: float, reading: float, longest_pause: float) -> bool:
        if reading != self._reading:
            self._reading, self._ticked_at = reading, wall_time
        return reading == 0 or wall_time - self._ticked_at > longest_pause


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
