"""A recording as overlapping windows, one hop apart.

The node's stream refuses windows with gaps or odd stamps. Here every moment needs one, so only the samples count.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_opening

from terrain_classifier.model.model import BATCH
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.numerics import runs
from terrain_classifier.stream.rate import FILTER_REACH, decimate
from terrain_classifier.stream.windows import LARGEST_VALUE

from ..dataset.cutter import USUAL_RATE
from ..recordings import Recording

WINDOW, HOPS_IN_WINDOW = 128, 4
# Hz. Below this, a window has half as many samples, or it would be longer than a flight of stairs.
FULL_WINDOW_RATE = 70.0
# Seconds. A shorter halt, or gap in the samples, stays part of its stretch.
SHORTEST_STOP = 2.0
# m/s and rad/s. A robot that reports less stands, however much it shakes.
STANDING_SPEED, STANDING_TURN = 0.02, 0.05


class Windowed:
    """Each window stands for the hop at its middle."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.ratio = max(1, round(4 * recording.rate / USUAL_RATE) / 4)
        """The recording's samples for each one of `samples`."""
        self.samples = _without_bad_values(recording.samples)
        """(n, 6) at about 100 Hz, or at the recording's rate if that is lower."""
        if self.ratio > 1:
            reach = round(FILTER_REACH * self.ratio)
            self.samples = decimate(np.pad(self.samples, ((reach, reach + 1), (0, 0)), "edge"), self.ratio)
        self.rate = recording.rate / self.ratio
        self.window = WINDOW if self.rate >= FULL_WINDOW_RATE else WINDOW // 2
        self.hop = self.window // HOPS_IN_WINDOW
        self.hop_seconds = self.hop / self.rate

    def __len__(self) -> int:
        return len(self.samples) // self.hop

    @cached_property
    def starts(self) -> np.ndarray:
        """(windows + 1,) the recording's first sample in each hop, and its length."""
        starts = (np.arange(len(self)) * self.hop * self.ratio).astype(int)
        # What follows a gap begins a hop.
        resumed = np.flatnonzero(np.diff(self.recording.elapsed) > SHORTEST_STOP) + 1
        starts[starts.searchsorted(resumed, "right") - 1] = resumed
        return np.concatenate([[0], starts[1:], [len(self.recording.stamps)]])

    @property
    def middles(self) -> np.ndarray:
        return (self.starts[:-1] + self.starts[1:]) // 2

    def windows(self, chosen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """(n, window, 6): those with these numbers, or all, a batch at a time."""
        every = sliding_window_view(self.samples, self.window, axis=0).swapaxes(1, 2)
        numbers = np.arange(len(self)) if chosen is None else chosen
        firsts = (numbers * self.hop - (self.window - self.hop) // 2).clip(0, len(every) - 1)
        for start in range(0, len(firsts), BATCH):
            yield np.ascontiguousarray(every[firsts[start : start + BATCH]])

    @cached_property
    def moving(self) -> np.ndarray:
        """(windows,) False within a stop."""
        states = np.concatenate([motion_states(windows) for windows in self.windows()])
        calm = states != Motion.MOVING
        if self.recording.speeds is not None:
            speeds = self.recording.speeds[self.middles]
            turns = np.concatenate([np.linalg.norm(each[..., :3].mean(axis=1), axis=1) for each in self.windows()])
            # A crawl on ice only hums, and legs trot in place.
            calm &= (states == Motion.STILL) | ~(speeds > STANDING_SPEED)
            calm |= (speeds <= STANDING_SPEED) & (turns < STANDING_TURN)
        # An opening drops the calm runs that are too short.
        return ~binary_opening(calm, np.ones(int(np.ceil(SHORTEST_STOP / self.hop_seconds))))

    def moving_runs(self) -> list[slice]:
        """The windows from each stop or gap to the next."""
        gaps = self.time_of(self.starts[:-1]) - self.time_of(self.starts[:-1] - 1) > SHORTEST_STOP
        return [run for run in runs(2 * np.cumsum(gaps) + self.moving) if self.moving[run.start]]

    def time_of(self, samples: np.ndarray | list[int]) -> np.ndarray:
        """Seconds from the start, as a table of labels counts them. The end is one period after the last sample."""
        elapsed, numbers = self.recording.elapsed, np.asarray(samples, dtype=int)
        return elapsed.take(numbers, mode="clip") + (numbers >= len(elapsed)) / self.recording.rate


def _without_bad_values(samples: np.ndarray) -> np.ndarray:
    """A sample that is no measurement repeats the one before."""
    sound = ((samples > -LARGEST_VALUE) & (samples < LARGEST_VALUE)).all(axis=1)
    if sound.all():
        return samples  # A copy would double the memory.
    return samples[np.maximum.accumulate(np.where(sound, np.arange(len(samples)), sound.argmax()))]
