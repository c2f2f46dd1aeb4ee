"""Chooses a model's rate, and cuts recordings into the windows that the node would see, with the node's own stream."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.reasons import Fault, Reason
from terrain_classifier.stream.rate import RATE_TOLERANCE, can_resample
from terrain_classifier.stream.windows import Stream, Window, broken_channel

from ..options import LEAST_MODEL_RATE
from ..recordings import Recording

USUAL_RATE = 100.0


def model_rate(recordings: Sequence[Recording], wanted: float | None) -> float:
    """The wanted rate; or 100 Hz if every recording allows it; or else the slowest recording's rate."""
    fast_enough = [recording for recording in recordings if nominal(recording.rate) >= LEAST_MODEL_RATE]
    slowest = min(fast_enough if 2 * len(fast_enough) > len(recordings) else recordings, key=lambda each: each.rate)
    rate = wanted or (USUAL_RATE if slowest.rate >= USUAL_RATE * (1 - RATE_TOLERANCE) else nominal(slowest.rate))
    if problem := why_too_slow(rate):
        raise InputError(f"{slowest.path}: {problem}")
    # A few that do not fit give no window, and are named and left out when they are cut.
    misfits = [recording for recording in recordings if not can_resample(recording.rate, rate)]
    if 2 * len(misfits) >= len(recordings):
        problem = "slow" if misfits[0].rate < rate else "fast"
        raise InputError(
            f"{misfits[0].path}: {misfits[0].rate:.4g} Hz is too {problem} for a model at {rate:g} Hz: "
            "leave it out, or train at another --rate"
        )
    return rate


def why_too_slow(rate: float) -> str | None:
    return f"{rate:.3g} Hz is too slow to sense terrain: record at 100 Hz or more" if rate < LEAST_MODEL_RATE else None


def slow_rate_notes(recordings: Sequence[Recording], rate: float) -> list[str]:
    """Names the recording for whose sake `model_rate` chose a rate well below what most of them allow."""
    if rate >= 0.7 * min(float(np.median([recording.rate for recording in recordings])), USUAL_RATE):
        return []
    slowest = min(recordings, key=lambda recording: abs(recording.rate - rate))
    return [f"{slowest.name} holds the model down to {rate:g} Hz: leave it out for a faster one"]


def nominal(rate: float) -> float:
    """99.8 is a drifting 100."""
    rounded = float(f"{rate:.2g}")
    return rounded if abs(rounded / rate - 1) < 0.01 else float(f"{rate:.3g}")


@dataclass(frozen=True)
class Cutter:
    rate: float
    window: int
    hop: int

    least_windows: ClassVar[int] = 16
    """Of motion, not overlapping, that a surface needs."""
    can_drive: ClassVar[bool] = True
    """Whether a classifier can be run on the recordings, whole or spliced."""

    @classmethod
    def live(cls, rate: float, window: int) -> "Cutter":
        """With a hop of about a quarter of the window, as the node has by default."""
        divisors = (hop for hop in range(window // 4, window // 8, -1) if window % hop == 0)
        return cls(rate, window, next(divisors, window // 4))

    @property
    def per_window(self) -> int:
        """Hops by which one must step to reach a window that does not overlap."""
        return -(-self.window // self.hop)

    @property
    def hop_seconds(self) -> float:
        return self.hop / self.rate

    @property
    def window_seconds(self) -> float:
        return self.window / self.rate

    def usable(self, recording: Recording, faults: Counter[Fault]) -> Iterator[tuple[int, Window]]:
        """Each usable window with its number among all the hops. The others are counted in `faults`."""
        for number, window in enumerate(self._windows(recording)):
            if window.fault is None:
                yield number, window
            elif window.fault.reason is not Reason.FILLING:
                faults[window.fault] += 1

    def samples(self, recording: Recording, numbers: np.ndarray) -> np.ndarray:
        """(n, window, 6): the usable windows with these rising numbers."""
        wanted = set(numbers.tolist())
        found = (window.samples for number, window in self.usable(recording, Counter()) if number in wanted)
        return np.array(list(islice(found, len(wanted))))

    def _windows(self, recording: Recording) -> Iterator[Window]:
        return Stream(self.rate, self.window, self.hop).push(recording.stamps, recording.samples)


class ReadyCut(Cutter):
    """Takes windows apart where they were laid end to end."""

    least_windows = 3
    can_drive = False

    def _windows(self, recording: Recording) -> Iterator[Window]:
        # Removing a copy may have trimmed the recording within a window.
        for start in range(-recording.offset % self.window, len(recording.stamps) - self.window + 1, self.window):
            end = start + self.window
            samples = recording.samples[start:end]
            fault = broken_channel(samples)
            yield Window(
                float(recording.stamps[end - 1]), None if fault else samples, fault, start, end, end - 1, False
            )


def cutter_for(recordings: Sequence[Recording], rate: float | None, window: int) -> Cutter:
    """The node's, unless the windows are already cut. Without a `rate`, one is chosen."""
    lengths = {recording.ready_cut for recording in recordings}
    if lengths == {0}:
        return Cutter.live(model_rate(recordings, rate), window)
    if lengths != {window}:
        raise InputError(f"ready-cut windows of {max(lengths)} samples cannot mix with other data or another --window")
    # They have no margins to filter with, so they keep their rate.
    rate = model_rate(recordings, rate or nominal(min(recording.rate for recording in recordings)))
    for recording in recordings:
        if recording.rate > rate * (1 + RATE_TOLERANCE):
            raise InputError(
                f"{recording.path}: its windows are already cut at {recording.rate:.4g} Hz, "
                f"so they cannot be resampled to {rate:g} Hz: train them alone, without --rate"
            )
    return ReadyCut(rate, window, hop=window)
