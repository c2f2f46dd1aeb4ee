"""Finds where two IMUs published on one topic, from plain signs that their messages take turns."""

import numpy as np

from terrain_classifier.classifier import Estimate
from terrain_classifier.imu import ACCELERATION, GRAVITY, Array
from terrain_classifier.reasons import Reason

from .doubles import repeated, steps_back
from .recording import Recording

# Seconds. Senders that take turns for less are a driver that hands over to its successor.
LEAST_OVERLAP = 1.0
# Seconds. A sender that is silent for longer has ended.
_LONGEST_SILENCE = 2.0
# Where only the samples tell, this share of a block's steps must lead from one IMU to the other.
_BLOCK, _LEAST_SWITCHES = 128, 0.25
# Samples that are looked at together, to need little memory.
_PIECE = 1 << 15
# The factor within which an acceleration is one g, in either unit.
_ABOUT = 1.3
# Of one IMU's messages that come by two ways, half are repeats.
_RELAYED_SHARE = 0.25
# An estimate also rests on the windows before its own.
_WINDOWS_TO_FORGET = 3


def shared_samples(stamps: Array, samples: Array, senders: tuple[Array, Array] | None = None) -> Array | None:
    """A (n,) mask of the samples among which a second IMU's are mixed; None if there are none.

    `senders` are each sample's time of receipt, and a number for its connection and frame_id.
    """
    shared = _two_units_or_clocks(stamps, samples)
    if senders:
        shared |= _taking_turns(*senders)
    if not shared.any() or repeated(stamps[shared], samples[shared]).mean() > _RELAYED_SHARE:
        return None
    return shared


def refused_where_shared(recording: Recording, estimates: list[Estimate], window_seconds: float) -> list[Estimate]:
    """The estimates of a whole recording, with no surface named from a window that a second IMU has a part in."""
    if recording.shared is None:
        return estimates
    so_far, fault = np.concatenate([[0], np.cumsum(recording.shared)]), Reason.SECOND_IMU.fault()
    length = round(_WINDOWS_TO_FORGET * window_seconds * recording.rate) + 1

    def is_spoilt(last: int | None) -> bool:
        return last is None or so_far[last + 1] > so_far[max(0, last + 1 - length)]

    return [
        Estimate.reserved(each.stamp, fault, stamp_index=each.stamp_index) if is_spoilt(each.stamp_index) else each
        for each in estimates
    ]


def _taking_turns(times: Array, senders: Array) -> Array:
    shared = np.zeros(len(times), dtype=bool)
    switches = np.flatnonzero(senders[1:] != senders[:-1])
    for run in np.split(switches, np.flatnonzero(np.diff(times[switches]) > _LONGEST_SILENCE) + 1):
        # Without a return to an earlier sender, they only follow each other.
        returns = len(run) > len(np.unique(senders[run]))
        if returns and times[run[-1]] - times[run[0]] >= LEAST_OVERLAP:
            shared[run[0] : run[-1] + 2] = True
    return shared


def _two_units_or_clocks(stamps: Array, samples: Array) -> Array:
    """rosbag2 keeps all publishers of a topic as one connection, and two drivers may share a frame_id."""
    # Each turn is two switches, of which one is counted.
    into_g = [start + _steps_into_g(samples[start : start + _PIECE + 1]) for start in range(0, len(samples), _PIECE)]
    turns = np.unique(np.concatenate([steps_back(stamps), *into_g]))
    blocks = np.bincount(turns // _BLOCK, minlength=len(stamps) // _BLOCK + 1) >= _LEAST_SWITCHES * _BLOCK / 2
    # The blocks on either side hold the beginning and the end.
    return np.repeat(np.convolve(blocks, np.ones(3))[1:-1] > 0, _BLOCK)[: len(stamps)]


def _steps_into_g(samples: Array) -> Array:
    """The samples whose acceleration is about gravity in m/s², while that of the next is about 1."""
    squares = np.einsum("ij,ij->i", samples[:, ACCELERATION], samples[:, ACCELERATION])
    in_g, in_si = ((squares > (one / _ABOUT) ** 2) & (squares < (one * _ABOUT) ** 2) for one in (1.0, GRAVITY))
    return np.flatnonzero(in_g[1:] & in_si[:-1])
