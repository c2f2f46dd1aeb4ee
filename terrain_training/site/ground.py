"""Weighs all passes, and names the ground at every step.

It asks questions that have a yes or a no: is this ground as slow as snow? As slow as ice? Is it unknown? So doubt
between two firm surfaces costs nothing, and doubt between two slow ones still slows.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.labels import UNKNOWN
from terrain_classifier.numerics import runs

from ..recordings.bags.parts import naturally
from .margins import Robot
from .passes import Passes
from .path import JUMP, STEP
from .stretches import support
from .track import Track

# Seconds of a unanimous yes: those that make a stretch, added up over the passes, and those after which one pass is
# sure enough to overrule all before it.
LASTING, OVERRULING = 1.0, 1.8
# A jolt is `unknown` for as long as it lies in any window, and doubt of the sensor lingers after it.
UNKNOWN_LASTING, UNKNOWN_OVERRULING = 3.0, 8.0
# A vote that knows nothing is spread evenly. So the more of the surfaces mean yes, the more of the vote a yes needs.
SURFACES_MEANING_YES, VOTE_NEEDED = (0.2, 0.6), (0.4, 0.65)
# The share of the vote with which a pass is sure of a no.
SURE_OF_NO = 0.8
_TIE = 0.001


class Question(NamedTuple):
    shares: Array
    """(steps,) of the vote, for yes."""
    needed: float = 0.5
    lasting: float = LASTING
    overruling: float = OVERRULING
    unaided: Array | None = None
    """`shares` by the model alone, without the labels."""


class Ground:
    """Its arrays run over the steps of all tracks, from the earliest to the latest."""

    def __init__(self, tracks: Sequence[Track], robot: Robot) -> None:
        self.tracks, self.robot = sorted(tracks, key=lambda track: (track.began, naturally(track.name))), robot
        self.spans = [slice(*ends) for ends in pairwise(accumulate(map(len, self.tracks), initial=0))]
        self.xy, self._seconds, given = (self.joined(name) for name in ("xy", "seconds", "given"))
        self.passes = Passes(self.xy, self.spans)

        self._taught = self.tracks[0].surfaces
        named = (*self._taught, *sorted(set(given) - {"", *self._taught}))
        self.surfaces = (*named, UNKNOWN)
        self.speeds = np.array([robot.speed(surface) for surface in self.surfaces])
        self._labelled = given != ""
        self._unaided = np.pad(self.joined("votes"), [(0, 0), (0, len(named) - len(self._taught))])
        self._votes = self._unaided.copy()
        self._votes[self._labelled] = given[self._labelled, None] == np.array(named, dtype=object)
        self._abstained = 1 - self._votes.sum(axis=1)
        unknown = self.joined("unknown")
        self._unknown = Question(unknown * ~self._labelled, 0.5, UNKNOWN_LASTING, UNKNOWN_OVERRULING, unknown)
        self._last_label = self.passes.latest(self._labelled)

    def joined(self, field: str) -> Array:
        return np.concatenate([getattr(track, field) for track in self.tracks])

    @cached_property
    def metres(self) -> Array:
        """(steps,) each one's length. The way across a part that was left out does not count."""
        lengths = np.hypot(*np.diff(self.xy, axis=0, prepend=self.xy[:1]).T)
        return np.where(lengths < JUMP, lengths, STEP)

    @cached_property
    def surface(self) -> Array:
        """(steps,) indices into `surfaces`, in the light of all passes."""
        likeness = np.column_stack([self._together(Question(votes + self._abstained / 2)) for votes in self._votes.T])
        labelled = self._last_label >= 0
        likeness[labelled] = np.where(self._votes[self._last_label[labelled]] > 0, np.inf, likeness[labelled])
        return self._named(self._holds, likeness)

    @cached_property
    def felt(self) -> Array:
        """The same, had each pass been the only one."""
        return self._named(lambda question: self._along(question) > 0, self._votes)

    def _named(self, holds: Callable[[Question], Array], likeness: Array) -> Array:
        """The slowest speed that holds, and the likeliest of the surfaces that have it."""
        speeds, unknown = self.speeds[:-1], holds(self._unknown)
        speed = np.full(len(self.xy), speeds.max())
        for slower in np.unique(speeds)[-2::-1]:
            speed[holds(self._as_slow_as(slower, unknown))] = slower
        likeliest = np.where(speeds == speed[:, None], likeness, -np.inf).argmax(axis=1)
        # Knowing less never raises a limit.
        return np.where(unknown & (self.speeds[-1] <= speed), len(speeds), likeliest)

    def _as_slow_as(self, speed: float, unknown: Array) -> Question:
        slow = self.speeds[:-1] <= speed
        needed = float(np.interp(slow[: len(self._taught)].mean(), SURFACES_MEANING_YES, VOTE_NEEDED))
        # Windows without a vote say nothing. They go with a slow neighbour, unless they last and are `unknown`.
        abstained = self._abstained * np.where(unknown, 0, needed + _TIE)
        return Question(
            self._votes[:, slow].sum(axis=1) + abstained, needed, unaided=self._unaided[:, slow].sum(axis=1)
        )

    def _holds(self, question: Question) -> Array:
        """The last label decides, or without one the passes. Either way, a yes from the last sure pass holds."""
        yes = self._is_sure(question) & ~self._labelled
        no = self._is_sure(question._replace(shares=1 - question.shares, needed=SURE_OF_NO))
        by_passes = (self._together(question) > 0) | (self.passes.sum(yes) >= np.maximum(self.passes.sum(no), 1))
        decided = np.where(self._last_label >= 0, question.shares[self._last_label] > 0.5, by_passes)
        last_sure = self.passes.latest(yes | no | self._labelled)
        return decided | (self._news(question, yes)[last_sure] & (last_sure >= 0))

    def _news(self, question: Question, yes: Array) -> Array:
        """`yes`, but not where the model said the same on the labelled pass: that mistake has been corrected."""
        assert question.unaided is not None
        labelled, news = self._last_label >= 0, yes.copy()
        said_before = labelled & (question.unaided[self._last_label] > question.needed)
        for run in runs(yes):
            if said_before[run].sum() > labelled[run].sum() / 2:
                news[run] &= ~labelled[run]
        return news

    def _is_sure(self, question: Question) -> Array:
        return self._along(question._replace(lasting=question.overruling), doubted=True) > 0

    def _together(self, question: Question) -> Array:
        pooled = question._replace(shares=self.passes.mean(question.shares))
        return self._along(pooled, self.passes.sum(self._seconds))

    def _along(self, question: Question, seconds: Array | None = None, doubted: bool = False) -> Array:
        """The support for yes, from each step and those before and after it on its track."""
        evidence = (question.shares - question.needed) * (self._seconds if seconds is None else seconds)
        least = (1 - question.needed) * question.lasting
        return np.concatenate([support(evidence[span], least, doubted) for span in self.spans])
