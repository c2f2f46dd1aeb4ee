"""Puts messages in stamp order, and drops those that came twice."""

import numpy as np

from ..imu import CHANNELS, Array
from .clock import BACKWARD_JUMP

# Seconds by which a message may be overtaken and still be put in its place.
LONGEST_DELAY = 0.25


def first_copies(stamps: Array, samples: Array) -> Array:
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


def clock_went_back(stamps: Array) -> bool:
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


class Buffer:
    """The latest samples. All but the `fresh` ones at the end are distinct and in stamp order."""

    def __init__(self) -> None:
        self.stamps, self.samples = np.empty(0), np.empty((0, len(CHANNELS)))
        self.indices = np.empty(0, dtype=np.int64)
        """Each sample's place among all that were pushed."""
        self.pushed = self.fresh = 0

    def __len__(self) -> int:
        return len(self.stamps)

    def append(self, stamps: Array, samples: Array) -> None:
        self.stamps = np.concatenate([self.stamps, stamps])
        self.samples = np.concatenate([self.samples, np.ascontiguousarray(samples)])
        self.indices = np.concatenate([self.indices, np.arange(self.pushed, self.pushed + len(stamps))])
        self.pushed += len(stamps)
        self.fresh += len(stamps)

    def drop_duplicates(self) -> int:
        """Returns how many there were."""
        old = len(self) - self.fresh
        start = int(self.stamps[:old].searchsorted(self.stamps[old:].min()))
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

    def _select(self, rows: Array | slice) -> None:
        self.stamps, self.samples, self.indices = self.stamps[rows], self.samples[rows], self.indices[rows]
