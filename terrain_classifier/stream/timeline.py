"""Turns messages as they arrive into one run of distinct samples in stamp order, or says what breaks the run."""

import numpy as np

from ..imu import CHANNELS
from ..numerics import largest, least
from ..reasons import Fault, Reason
from .rate import BACKWARD_JUMP, FORWARD_JUMP, jumps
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
    latest = largest(lateness)
    if not BACKWARD_JUMP < latest <= FORWARD_JUMP:
        return latest > FORWARD_JUMP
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


# Seconds; 30,000 years after any epoch.
LARGEST_STAMP = 1e12
# The rest are counted in windows.
# Longer than any burst that shares one stamp.
STUCK_AFTER = 0.5
LONGEST_HOLD = 0.25
DISORDER_MEMORY = 25


class Timeline:
    """The latest samples. Once settled, they are distinct and, but for jitter, in stamp order.

    A `window` is a window's length in raw samples.
    """

    def __init__(self) -> None:
        self.stamps, self.samples = np.empty(0), np.empty((0, len(CHANNELS)))
        self.indices = np.empty(0, dtype=np.int64)
        """Each sample's place among all that were pushed."""
        self.pushed = 0
        self.count = 0
        """Distinct samples since the last restart."""
        self.hold = 0
        """The newest samples, which a late message may yet precede. None are held until one has come late."""
        self.copies = 1
        """Messages per distinct sample, of late."""
        self._settled = self._hold_until = self._last_new = 0
        self._steps_back: list[int] = []

    def append(self, stamps: np.ndarray, samples: np.ndarray) -> None:
        self.stamps = np.concatenate([self.stamps, stamps])
        self.samples = np.concatenate([self.samples, samples])
        self.indices = np.concatenate([self.indices, np.arange(self.pushed, self.pushed + len(stamps))])
        self.pushed += len(stamps)

    def keep(self, count: int) -> None:
        """Forgets all but the last `count` samples."""
        self._select(slice(max(0, len(self.stamps) - count), None))

    def settle(self, window: int) -> Fault | None:
        """Takes in the samples appended since the last call. If the run must start afresh, says why."""
        arrived, self._settled = self.pushed - self._settled, self.pushed
        if self.pushed > self._hold_until:
            self.hold = 0
        if not -LARGEST_STAMP < least(self.stamps) <= largest(self.stamps) < LARGEST_STAMP:
            return self._restart(Reason.STAMPS_INVALID.fault())
        intervals = self.stamps[1:] - self.stamps[:-1]
        clean = len(intervals) and least(intervals) > 0 and largest(intervals) <= FORWARD_JUMP
        new = arrived if clean else arrived - self._drop_duplicates()
        self.count += new
        self.copies = arrived // new if new else 2 * arrived
        if new:
            self._last_new = self.pushed
        return None if clean else self._put_in_order(window)

    def stuck(self, window: int) -> Fault | None:
        """Why the stamps do not advance, if they do not. That needs no restart."""
        length = int(STUCK_AFTER * window)
        alike = self.stamps[-length:]
        if len(alike) > 1 and alike[0] == alike[-1] and (alike[0] == 0 or len(alike) == length):
            self.keep(length)
        elif self.pushed - self._last_new <= window:
            return None
        return (Reason.STAMPS_ZERO if alike[-1] == 0 else Reason.STAMPS_STUCK).fault()

    def _drop_duplicates(self) -> int:
        """Returns how many there were."""
        kept = first_copies(self.stamps, self.samples)
        if dropped := len(kept) - int(np.count_nonzero(kept)):
            self._select(kept)
        return dropped

    def _put_in_order(self, window: int) -> Fault | None:
        if (self.stamps[1:] < self.stamps[:-1]).any():
            if clock_went_back(self.stamps):
                return self._step_back(window)
            if self.hold or _was_overtaken(self.stamps):
                self.hold = max(self.hold, min(2 * self._sort() + 1, int(LONGEST_HOLD * window)))
                self._hold_until = self.pushed + DISORDER_MEMORY * window
        return self._jump()

    def _step_back(self, window: int) -> Fault:
        """Tells a clock that was set back from one that runs backwards, and from two clocks."""
        intervals = np.diff(self.stamps[np.argsort(self.indices)])
        if len(intervals) > CLOCK_TURNS and (intervals < 0).mean() > 0.9:
            return self._restart(Reason.STAMPS_BACKWARDS.fault())
        steps = self.indices[1:][np.diff(self.stamps) < -BACKWARD_JUMP]
        self._steps_back = [*self._steps_back, *steps.tolist()][-CLOCK_TURNS:]
        if clocks_take_turns([self.pushed - step for step in self._steps_back], window):
            return self._restart(Reason.SECOND_IMU.fault())
        return self._jump() or self._restart(Reason.STAMPS_BACKWARDS.fault())

    def _jump(self) -> Fault | None:
        if not len(found := jumps(self.stamps)):
            return None
        last = int(found[-1])
        cause = Reason.STAMPS_JUMPED.fault(seconds=self.stamps[last] - self.stamps[last - 1])
        return self._restart(cause, kept=len(self.stamps) - last)

    def _restart(self, cause: Fault, kept: int = 0) -> Fault:
        self.keep(kept)
        self._sort()
        self.count = kept
        return cause

    def _sort(self) -> int:
        """Returns the most places by which a sample was late."""
        order = np.argsort(self.stamps, kind="stable")
        self._select(order)
        return int((order - np.arange(len(order))).max(initial=0))

    def _select(self, rows: np.ndarray | slice) -> None:
        self.stamps, self.samples, self.indices = self.stamps[rows], self.samples[rows], self.indices[rows]
