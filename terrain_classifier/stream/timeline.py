"""Turns messages as they arrive into one run of distinct samples in stamp order, or says what breaks the run."""

import numpy as np

from ..extremes import largest, least
from ..imu import Array
from ..reasons import Fault, Reason
from . import clock
from .order import Buffer, clock_went_back

# Seconds; 30,000 years after any epoch.
LARGEST_STAMP = 1e12
# The rest are counted in windows.
# Longer than any burst that shares one stamp.
STUCK_AFTER = 0.5
LONGEST_HOLD = 0.25
DISORDER_MEMORY = 25
# One clock may be set back once. This many steps back, so close together, are two clocks taking turns.
TURNS, TURNS_WITHIN = 3, 4


class Timeline:
    def __init__(self) -> None:
        self.buffer = Buffer()
        self.count = 0
        """Distinct samples since the last restart."""
        self.hold = 0
        """The newest samples, which a late message may yet precede. None are held until one has come late."""
        self.copies = 1
        """Messages per distinct sample, of late."""
        self.restarts = 0
        self._hold_until = self._last_new = 0
        self._steps_back: list[int] = []

    def settle(self, window: int) -> Fault | None:
        """Takes in the buffer's fresh samples. `window` is a window's length in raw samples."""
        buffer, arrived = self.buffer, self.buffer.fresh
        if buffer.pushed > self._hold_until:
            self.hold = 0
        if _rise_smoothly(buffer.stamps):
            self._count(arrived, arrived)
            return None
        if not np.abs(buffer.stamps).max() < LARGEST_STAMP:
            return self._restart(0, Reason.STAMPS_INVALID.fault())
        self._count(arrived, arrived - buffer.drop_duplicates())
        if (buffer.stamps[1:] < buffer.stamps[:-1]).any():
            if clock_went_back(buffer.stamps):
                return self._step_back(window)
            self.hold = max(self.hold, min(2 * buffer.sort() + 1, int(LONGEST_HOLD * window)))
            self._hold_until = buffer.pushed + DISORDER_MEMORY * window
        return self._jump() or self._stuck(window)

    @property
    def is_plain(self) -> bool:
        """Whether each message has of late come once, and in its turn."""
        return self.hold == 0 and self.copies == 1

    def take_steady(self, stamps: Array, samples: Array, kept: int) -> None:
        """Takes in samples that are known to carry on the run, and forgets all but the last `kept`."""
        self.buffer.pushed += max(0, len(stamps) - kept)
        self.buffer.append(stamps[-kept:], samples[-kept:])
        self.buffer.keep(kept)
        self._count(len(stamps), len(stamps))

    def _count(self, arrived: int, new: int) -> None:
        self.count += new
        self.copies = arrived // new if new else 2 * arrived
        self.buffer.fresh = 0
        if new:
            self._last_new = self.buffer.pushed

    def _step_back(self, window: int) -> Fault:
        """Tells a clock that was set back from one that runs backwards, and from two clocks."""
        buffer = self.buffer
        intervals = np.diff(buffer.stamps[np.argsort(buffer.indices)])
        if len(intervals) > TURNS and (intervals < 0).mean() > 0.9:
            return self._restart(0, Reason.STAMPS_BACKWARDS.fault())
        steps = buffer.indices[1:][np.diff(buffer.stamps) < -clock.BACKWARD_JUMP]
        self._steps_back = [*self._steps_back, *steps.tolist()][-TURNS:]
        if len(self._steps_back) == TURNS and buffer.pushed - self._steps_back[0] < TURNS_WITHIN * window:
            return self._restart(0, Reason.SECOND_IMU.fault())
        return self._jump() or self._restart(0, Reason.STAMPS_BACKWARDS.fault())

    def _jump(self) -> Fault | None:
        stamps = self.buffer.stamps
        if not len(jumps := clock.jumps(stamps)):
            return None
        last = int(jumps[-1])
        return self._restart(len(stamps) - last, Reason.STAMPS_JUMPED.fault(seconds=stamps[last] - stamps[last - 1]))

    def _stuck(self, window: int) -> Fault | None:
        buffer, length = self.buffer, int(STUCK_AFTER * window)
        alike = buffer.stamps[-length:]
        one_stamp = len(alike) > 1 and alike[0] == alike[-1] and (alike[0] == 0 or len(alike) == length)
        only_copies = buffer.pushed - self._last_new > window
        if not (one_stamp or only_copies):
            return None
        if one_stamp:
            buffer.keep(length)
        return (Reason.STAMPS_ZERO if alike[-1] == 0 else Reason.STAMPS_STUCK).fault()

    def _restart(self, kept: int, cause: Fault) -> Fault:
        self.buffer.keep(kept)
        self.buffer.sort()
        self.count, self.buffer.fresh = kept, 0
        self.restarts += 1
        return cause


def _rise_smoothly(stamps: Array) -> bool:
    """The cheap test that clean streams pass: nothing to drop, sort or restart."""
    if not (len(stamps) > 1 and least(stamps) > -LARGEST_STAMP and largest(stamps) < LARGEST_STAMP):
        return False
    intervals = stamps[1:] - stamps[:-1]
    return least(intervals) > 0 and largest(intervals) <= clock.FORWARD_JUMP
