"""Reads the user's folders, and says what was left out."""

from collections.abc import Sequence
from pathlib import Path

from ..messages import say_all
from ..recordings import ReadOptions, Recording
from ..recordings.collect import collect
from ..recordings.consistency import screened


def load_recordings(data: Sequence[Path], reading: ReadOptions) -> list[Recording]:
    found = screened(collect(data, reading))
    say_all(found.skipped, "skipped ")
    return found.recordings
