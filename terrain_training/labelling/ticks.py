"""A recording as evenly spaced ticks, each with a window around it.

The node's stream refuses windows with gaps or odd stamps. Here every moment needs one, so only the samples count.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier.imu import Array
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.numerics import runs
from terrain_classifier.stream import LARGEST_VALUE
from terrain_classifier.stream.resample import FILTER_REACH, decimate

from ..dataset.cutter import USUAL_RATE
from ..recordings import Recording

TICKS_IN_WINDOW = 4
# Hz. Below this, a window has half as many samples, or it would be longer than a flight of stairs.
FULL_WINDOW_RATE = 70.0
WINDOW = 128
# Seconds. A shorter halt stays part of its stretch, and a longer silence ends one.
SHORTEST_STOP, LONGEST_SILENCE = 2.0, 2.0
# m/s and rad/s. A robot that reports less stands, however much it shakes.
STANDING_SPEED, STANDING_TURN = 0.02, 0.05
_BATCH = 128


@dataclass(frozen=True, eq=False)
class Ticks:
    recording: Recording
    samples: Array
    """(n, 6) at about 100 Hz, or at the recording's rate if that is lower."""
    ratio: float
    """The recording's samples for each one of these."""

    @classmethod
    def of(cls, recording: Recording) -> "Ticks":
        ratio, samples = max(1, round(4 * recording.rate / USUAL_RATE) / 4), _mended(recording.samples)
        if ratio > 1:
            reach = round(FILTER_REACH * ratio)
            samples = decimate(np.pad(samples, ((reach, reach + 1), (0, 0)), "edge"), ratio)
        return cls(recording, samples, ratio)

    @property
    def rate(self) -> float:
        return self.recording.rate / self.ratio

    @property
    def window(self) -> int:
        return WINDOW if self.rate >= FULL_WINDOW_RATE else WINDOW // 2

    @property
    def hop(self) -> int:
        return self.window // TICKS_IN_WINDOW

    @property
    def seconds(self) -> float:
        """From one tick to the next."""
        return self.hop / self.rate

    def __len__(self) -> int:
        return len(self.samples) // self.hop

    @cached_property
    def starts(self) -> Array:
        """(ticks + 1,) the recording's first sample in each tick, and its length."""
        starts = (np.arange(len(self)) * self.hop * self.ratio).astype(int)
        # What follows a silence begins a tick.
        resumed = np.flatnonzero(np.diff(self.recording.elapsed) > LONGEST_SILENCE) + 1
        starts[starts.searchsorted(resumed, "right") - 1] = resumed
        return np.concatenate([[0], starts[1:], [len(self.recording.stamps)]])

    @property
    def middles(self) -> Array:
        return (self.starts[:-1] + self.starts[1:]) // 2

    def windows(self, chosen: Array | None = None) -> Iterator[Array]:
        """(n, window, 6) around these ticks, or around all, a batch at a time."""
        every = sliding_window_view(self.samples, self.window, axis=0).swapaxes(1, 2)
        ticks = np.arange(len(self)) if chosen is None else chosen
        firsts = (ticks * self.hop - (self.window - self.hop) // 2).clip(0, len(every) - 1)
        for start in range(0, len(firsts), _BATCH):
            yield np.ascontiguousarray(every[firsts[start : start + _BATCH]])

    @cached_property
    def moving(self) -> Array:
        """(ticks,) False within a stop."""
        states = np.concatenate([motion_states(windows) for windows in self.windows()])
        calm = states != Motion.MOVING
        if self.recording.speeds is not None:
            speeds = self.recording.speeds[self.middles]
            turns = np.concatenate([np.linalg.norm(each[..., :3].mean(axis=1), axis=1) for each in self.windows()])
            # A crawl on ice only hums, and legs trot in place.
            calm &= (states == Motion.STILL) | ~(speeds > STANDING_SPEED)
            calm |= (speeds <= STANDING_SPEED) & (turns < STANDING_TURN)
        moving = np.ones(len(self), dtype=bool)
        for run in runs(calm):
            moving[run] = calm[run].sum() * self.seconds < SHORTEST_STOP
        return moving

    def legs(self) -> list[tuple[int, int]]:
        """The ticks from each stop or silence to the next."""
        silences = self.times[:-1] - self.time_of(self.starts[:-1] - 1) > LONGEST_SILENCE
        return [(run.start, run.stop) for run in runs(2 * np.cumsum(silences) + self.moving) if self.moving[run.start]]

    @cached_property
    def times(self) -> Array:
        """(ticks + 1,) seconds from the recording's start to each of `starts`."""
        return self.time_of(self.starts)

    def time_of(self, samples: Array) -> Array:
        """As a table of labels counts it. The recording ends one period after its last sample."""
        elapsed = self.recording.elapsed
        return elapsed.take(samples, mode="clip") + (samples >= len(elapsed)) / self.recording.rate


def _mended(samples: Array) -> Array:
    """A sample that is no measurement repeats the one before."""
    if samples.min() > -LARGEST_VALUE and samples.max() < LARGEST_VALUE:
        return samples
    sound = (np.abs(samples) < LARGEST_VALUE).all(axis=1)
    return samples[np.maximum.accumulate(np.where(sound, np.arange(len(samples)), sound.argmax()))]
