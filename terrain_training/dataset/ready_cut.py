"""Windows that arrive already cut: Tampere's, and the estimator's."""

from collections.abc import Iterator, Sequence

from terrain_classifier.errors import InputError
from terrain_classifier.stream import Window, broken_channel
from terrain_classifier.stream.clock import RATE_TOLERANCE

from ..recordings import Recording
from .cutter import Cutter
from .rate import model_rate, nominal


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
