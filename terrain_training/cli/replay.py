"""`terrain replay`."""

import itertools
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.ros import main as ros

from ..messages import say_all
from ..options import ReadOptions, chosen
from ..recordings import Recording, read_recording

LONGEST_PAUSE = 2.0


def run(arguments: Namespace) -> None:
    recording = read_recording(arguments.recording, replace(chosen(vars(arguments), ReadOptions), imu_only=True))
    say_all(f"{recording.name}: {note}" for note in recording.notes)
    if not recording.rate:
        raise InputError(f"{recording.path}: its stamps are zero or do not advance: give its rate with --input-rate")

    def start(running: ros.Running) -> None:
        from terrain_classifier.ros.player import replay  # Only once ROS is known to be there.

        replay(schedule(recording, arguments.speed, arguments.loop), running)

    ros.run(start, ["terrain", "--ros-args", *arguments.ros_args])


def schedule(recording: Recording, speed: float, loop: bool) -> Iterator[tuple[float, float, np.ndarray]]:
    """(seconds from the start, the recorded stamp, the sample)."""
    waits = np.diff(recording.stamps, prepend=recording.stamps[0] - 1 / recording.rate)
    offsets = np.cumsum(waits.clip(0, LONGEST_PAUSE)) / speed
    for lap in itertools.count() if loop else [0]:
        yield from zip(offsets + lap * offsets[-1], recording.stamps, recording.samples, strict=True)
