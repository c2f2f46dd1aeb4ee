"""Does a second IMU publish on the same topic?

In stamp order, two IMUs look like one with the sum of their rates. What gives them away is taking turns: of senders,
of clocks or of units. On a live topic, so does a second publisher that adds samples.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby

import numpy as np

from ..imu import ACCELERATION, GRAVITY
from .rate import RATE_TOLERANCE, steps_back

# Seconds. Senders that take turns for less are a driver that hands over to its successor.
LEAST_OVERLAP = 1.0
# Seconds. A sender that is silent for longer has ended.
LONGEST_SILENCE = 2.0
# One clock may be set back once. This many steps back, within so many windows, are two clocks.
CLOCK_TURNS, CLOCK_TURNS_WITHIN = 3, 4
# In a recording, this share of a block's steps must lead from one clock or unit to the other.
BLOCK, LEAST_SWITCHES = 128, 0.25
# The factor within which an acceleration is one g, in either unit.
ABOUT_ONE_G = 1.3
# Seconds: between counts of the publishers, and for which a finding stands, until its samples have left the window.
COUNTED_EVERY, STANDS_FOR = 1.0, 3.0


def senders_take_turns(senders: Iterable[Hashable]) -> bool:
    """Without a return to an earlier sender, they only follow each other."""
    turns = [sender for sender, _ in groupby(senders)]
    return len(turns) > len(set(turns))


def clocks_take_turns(ages: Sequence[int], window: int) -> bool:
    """Given how many samples ago each of the latest steps back came, and a window's length in raw samples."""
    return sum(age < CLOCK_TURNS_WITHIN * window for age in ages) >= CLOCK_TURNS


def mixed_samples(
    stamps: np.ndarray, samples: np.ndarray, senders: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """A (n,) mask of where, in a whole recording, two IMUs take turns.

    `senders` are each sample's time of receipt, and a number for its connection and frame_id. They may not tell:
    rosbag2 keeps all publishers of a topic as one connection, and two drivers may share a frame_id.
    """
    squares = np.einsum("ij,ij->i", samples[:, ACCELERATION], samples[:, ACCELERATION])
    in_g, in_si = ((squares > (g / ABOUT_ONE_G) ** 2) & (squares < (g * ABOUT_ONE_G) ** 2) for g in (1.0, GRAVITY))
    # Each turn is two switches, of which one is counted.
    turns = np.union1d(steps_back(stamps), np.flatnonzero(in_g[1:] & in_si[:-1]))
    blocks = np.bincount(turns // BLOCK, minlength=len(stamps) // BLOCK + 1) >= LEAST_SWITCHES * BLOCK / 2
    # The blocks on either side hold the beginning and the end.
    mixed = np.repeat(np.convolve(blocks, np.ones(3))[1:-1] > 0, BLOCK)[: len(stamps)]
    if senders:
        times, numbers = senders
        switches = np.flatnonzero(numbers[1:] != numbers[:-1])
        for run in np.split(switches, np.flatnonzero(np.diff(times[switches]) > LONGEST_SILENCE) + 1):
            if senders_take_turns(numbers[run].tolist()) and times[run[-1]] - times[run[0]] >= LEAST_OVERLAP:
                mixed[run[0] : run[-1] + 2] = True
    return mixed


class TopicWatch:
    """The same question of a live topic."""

    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self._count_publishers = count_publishers
        self._publishers, self._rate_alone = 0, math.inf
        self._counted_at = self._found_at = -math.inf

    def is_mixed(self, now: float, frames: Iterable[Hashable], rate: float, model_rate: float) -> bool:
        """Given the frame_id of the latest messages, and the stream's rate without exact repeats."""
        if now - self._counted_at > COUNTED_EVERY:
            self._publishers, self._counted_at = self._count_publishers(), now
        if self._publishers == 1 and rate:
            self._rate_alone = min(self._rate_alone, max(rate, model_rate))
        # A publisher that adds no samples is a relay, an idle one, or a killed driver that DDS has yet to forget.
        one_imu = model_rate if self._rate_alone == math.inf else self._rate_alone
        if (self._publishers > 1 and rate > (1 + RATE_TOLERANCE) * one_imu) or senders_take_turns(frames):
            self._found_at = now
        return now - self._found_at < STANDS_FOR
