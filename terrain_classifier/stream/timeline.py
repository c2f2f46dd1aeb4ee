"""Turns messages as they arrive into one run of distinct samples in stamp order, or says what breaks the run."""

import numpy as np

from ..imu import CHANNELS
from ..numerics import largest, least
from ..reasons import Fault, Reason
from .rate import BACKWARD_JUMP, FORWARD_JUMP, LONGEST_DELAY, jumps
from .second_imu import CLOCK_TURNS, clocks_take_turns


def first_copies(stamps: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """A (n,) mask, false where a row repeats both the stamp and all the values of an earlier row.

    Rows that share only their stamp are a burst, and rows that share only their values are a slow sensor.
    """
    kept = np.ones(len(stamps), dtype=bool)
    if (stamps[1:] > stamps[:-1]).all():
        return kept
    # Compared as bits, so that a NaN equals its copy.
    stamps, samples = np.asarray(stamps, dtype=float), np.asarray(samples, dtype=float)
    checksums = np.einsum("ij->i", samples.view(np.uint64)) + stamps.view(np.uint64)
    checksums.sort()
    if (checksums[1:] == checksums[:-1]).any():
        rows = np.ascontiguousarray(np.column_stack([stamps, samples]))
        whole_rows = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        kept[:] = False
        kept[np.unique(whole_rows, return_index=True)[1]] = True
    return kept


def clock_went_back(stamps: np.ndarray) -> bool:
    """Whether (n,) stamps, in order of arrival, fall back further than overtaken messages explain."""
    lateness = np.maximum.accumulate(stamps) - stamps
    latest = lateness.max()
    if not BACKWARD_JUMP < latest <= LONGEST_DELAY:
        return bool(latest > LONGEST_DELAY)
    # An overtaken message fills the hole that it left. After a step of the clock there is no hole to fill.
    order = np.argsort(stamps, kind="stable")
    ordered, very_late = stamps[order], lateness[order] > BACKWARD_JUMP
    room = (ordered[2:] - ordered[:-2])[very_late[1:-1]]
    punctual = np.diff(stamps[lateness == 0])
    return len(punctual) > 0 and bool((room < 1.5 * np.quantile(punctual, 0.25)).any())


def _was_overtaken(stamps: np.ndarray) -> bool:
    """An overtaken message is a sample period late. Stamps that cross by under half of that only jitter."""
    period = (largest(stamps) - least(stamps)) / (len(stamps) - 1)
    return least(stamps[1:] - stamps[:-1]) < -period / 2


class Buffer:
    """The latest samples. All but the `fresh` ones at the end are distinct and, but for jitter, in stamp order."""

    def __init__(self) -> None:
        self.stamps, self.samples = np.empty(0), np.empty((0, len(CHANNELS)))
        self.indices = np.empty(0, dtype=np.int64)
        """Each sample's place among all that were pushed."""
        self.pushed = self.fresh = 0

    def __len__(self) -> int:
        return len(self.stamps)

    def append(self, stamps: np.ndarray, samples: np.ndarray) -> None:
        self.stamps = np.concatenate([self.stamps, stamps])
        self.samples = np.concatenate([self.samples, np.ascontiguousarray(samples)])
        self.indices = np.concatenate([self.indices, np.arange(self.pushed, self.pushed + len(stamps))])
        self.pushed += len(stamps)
        self.fresh += len(stamps)

    def drop_duplicates(self) -> int:
        """Returns how many there were."""
        start = int((self.stamps >= least(self.stamps[-self.fresh :])).argmax())
        kept = first_copies(self.stamps[start:], self.samples[start:])
        dropped = len(kept) - int(np.count_nonzero(kept))
        if dropped:
            self._select(np.concatenate([np.ones(start, dtype=bool), kept]))
        return dropped

    def sort(self) -> int:
        """Returns the most places by which a sample was late."""
        if not (self.stamps[1:] < self.stamps[:-1]).any():
            return 0
        order = np.argsort(self.stamps, kind="stable")
        self._select(order)
        return int((order - np.arange(len(order))).max())

    def keep(self, count: int) -> None:
        """Forgets all but the last `count` samples."""
        self._select(slice(max(0, len(self) - count), None))

    def _select(self, rows: np.ndarray | slice) -> None:
        self.stamps, self.samples, self.indices = self.stamps[rows], self.samples[rows], self.indices[rows]


# Seconds; 30,000 years after any epoch.
LARGEST_STAMP = 1e12
# The rest are counted in windows.
# Longer than any burst that shares one stamp.
STUCK_AFTER = 0.5
LONGEST_HOLD = 0.25
DISORDER_MEMORY = 25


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
            if self.hold or _was_overtaken(buffer.stamps):
                self.hold = max(self.hold, min(2 * buffer.sort() + 1, int(LONGEST_HOLD * window)))
                self._hold_until = buffer.pushed + DISORDER_MEMORY * window
        return self._jump() or self._stuck(window)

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
        if len(intervals) > CLOCK_TURNS and (intervals < 0).mean() > 0.9:
            return self._restart(0, Reason.STAMPS_BACKWARDS.fault())
        steps = buffer.indices[1:][np.diff(buffer.stamps) < -BACKWARD_JUMP]
        self._steps_back = [*self._steps_back, *steps.tolist()][-CLOCK_TURNS:]
        if clocks_take_turns([buffer.pushed - step for step in self._steps_back], window):
            return self._restart(0, Reason.SECOND_IMU.fault())
        return self._jump() or self._restart(0, Reason.STAMPS_BACKWARDS.fault())

    def _jump(self) -> Fault | None:
        stamps = self.buffer.stamps
        if not len(found := jumps(stamps)):
            return None
        last = int(found[-1])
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


def _rise_smoothly(stamps: np.ndarray) -> bool:
    """The cheap test that clean streams pass: nothing to drop, sort or restart."""
    if not (len(stamps) > 1 and least(stamps) > -LARGEST_STAMP and largest(stamps) < LARGEST_STAMP):
        return False
    intervals = stamps[1:] - stamps[:-1]
    return least(intervals) > 0 and largest(intervals) <= FORWARD_JUMP
