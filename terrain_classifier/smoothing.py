"""Gathers the observations of successive windows into evidence. It looks at the past only."""

import math
from typing import NamedTuple

import numpy as np

from .imu import Array
from .model import Observation

DEFAULT_SMOOTHING = 4.0
# No single window may rule a surface out.
VOTE_FLOOR = 0.001
# Seconds over which each running mean forgets. The golden drives pin them.
RECENT_SECONDS, GROUND_SECONDS, SENSOR_SECONDS = 1.0, 15.0, 3.0
# Beyond these shares of the vote, more or less says nothing about whether the ground was taught.
LEAST_TELLING_VOTE, MOST_TELLING_VOTE = 0.02, 0.99


class Evidence(NamedTuple):
    belief: Array
    """(classes,): the filter's probabilities, before calibration."""
    leader: int
    support: tuple[float, float, float]
    """That the leader is the best of the taught classes: its log odds in the belief and in the recent votes, and 1."""
    likeness: tuple[float, float, float]
    """That the ground was taught at all, since the leader took over: its mean vote's log odds, the log of the mean
    window's squared distance from its centre, and 1."""
    departures: Array
    """The sensor's departures from training, averaged: a fault lasts, and a bump does not."""


class Smoother:
    """The belief is the forward filter of a hidden Markov model whose surface is drawn afresh every `smoothing` s."""

    def __init__(self, classes: int, smoothing: float, hop_seconds: float, seconds_per_vote: float) -> None:
        """Overlapping windows repeat each other's evidence, so only `seconds_per_vote` of them count as one vote."""
        self._stay = math.exp(-hop_seconds / smoothing) if smoothing > 0 else 0.0
        self._recent_memory = min(self._stay, math.exp(-hop_seconds / RECENT_SECONDS))
        self._ground_memory = math.exp(-hop_seconds / GROUND_SECONDS)
        self._sensor_memory = math.exp(-hop_seconds / SENSOR_SECONDS)
        self._power = min(1.0, hop_seconds / seconds_per_vote) if smoothing > 0 else 1.0
        self._uniform = np.full(classes, 1 / classes)
        self.reset()

    def reset(self) -> None:
        self._belief = self._recent = self._uniform
        self._departures: Array | float = 0.0
        self._start_reign(leader=-1)

    def wait(self) -> None:
        """A hop passes without evidence."""
        self._belief = self._stay * self._belief + (1 - self._stay) / len(self._uniform)

    def update(self, observation: Observation) -> Evidence:
        self.wait()
        belief = self._belief * (observation.vote + VOTE_FLOOR) ** self._power
        self._belief = belief / belief.sum()
        self._recent = _blend(self._recent, observation.vote, self._recent_memory)
        departures = self._departures = _blend(self._departures, observation.departures, self._sensor_memory)

        leader = int(self._belief.argmax())
        # The belief soon saturates, even on lukewarm votes; the recent votes tell those from firm ones.
        support = log_odds(self._belief.item(leader)), log_odds(self._recent.item(leader)), 1.0
        return Evidence(self._belief, leader, support, self._likeness(leader, observation), departures)

    def _start_reign(self, leader: int) -> None:
        """Windows from before a change of leader say nothing about the new ground."""
        self._leader, self._reign_weight, self._reign_vote = leader, 0.0, 0.0
        self._reign_offset: Array | float = 0.0

    def _likeness(self, leader: int, observation: Observation) -> tuple[float, float, float]:
        if leader != self._leader:
            self._start_reign(leader)
        self._reign_weight = self._ground_memory * self._reign_weight + 1
        kept = 1 - 1 / self._reign_weight
        self._reign_vote = kept * self._reign_vote + (1 - kept) * observation.vote.item(leader)
        offset = self._reign_offset = _blend(self._reign_offset, observation.offsets[leader], kept)

        vote = min(max(self._reign_vote, LEAST_TELLING_VOTE), MOST_TELLING_VOTE)
        return log_odds(vote), math.log(float(offset.dot(offset)) / len(offset) + 1e-6), 1.0


def log_odds(share: float) -> float:
    share = min(max(share, 1e-4), 1 - 1e-4)
    return math.log(share / (1 - share))


def _blend(mean: Array | float, new: Array, kept: float) -> Array:
    return kept * mean + (1 - kept) * new
