"""Weighs all passes and labels, and names the surface at every step.

It asks questions that have a yes or a no: is this ground as slow as snow? As slow as ice? Is it unknown? So doubt
between two firm surfaces costs nothing, and doubt between two slow ones still slows.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from terrain_classifier.labels import UNKNOWN
from terrain_classifier.numerics import SURE, runs

from ..recordings.bags.storage import naturally
from .track import NEARBY, STEP, Track

# Metres. Only a label this close replaces what was known before. One further off may be of the next lane.
SAME_LANE = 0.4
# Steps. A robot that is out of reach for over NEARBY of its way, and returns, makes another pass.
_AWAY = int(NEARBY / STEP)
# It bounds the memory. Where a track is cut, every 20 km, one pass counts twice for a metre.
_STEPS_AT_ONCE = 100_000
# Seconds of a unanimous yes: those that make a patch, added up over the passes, and those after which one pass is
# sure enough to overrule all before it.
LASTING, OVERRULING = 1.0, 1.8
# A jolt is `unknown` for as long as it lies in any window, and doubt of the sensor lingers after it.
UNKNOWN_LASTING, UNKNOWN_OVERRULING = 3.0, 8.0
# A vote that knows nothing is spread evenly. So the more of the surfaces mean yes, the more of the vote a yes needs.
SURFACES_MEANING_YES, VOTE_NEEDED = (0.2, 0.6), (0.4, 0.65)
_TIE_BREAK = 0.001


class Passes:
    """Which passes came by each step, within NEARBY. A pass is represented by its closest step.

    Steps within one small square share a place, so the work grows with the passes and not with their square.
    """

    def __init__(self, xy: np.ndarray, tracks: Sequence[slice]) -> None:
        """Takes (steps, 2) in the order of time, and which of them each track has."""
        self._place_of = np.unique((xy // STEP) @ [1, 1j], return_inverse=True)[1]
        sums = np.column_stack([np.bincount(self._place_of, each) for each in xy.T])
        self._middles = KDTree(sums / np.bincount(self._place_of)[:, None])
        visits = [
            self._visits(xy[start : min(start + _STEPS_AT_ONCE, track.stop)], start)
            for track in tracks
            for start in range(track.start, track.stop, _STEPS_AT_ONCE)
        ]
        self._places, self._steps, self._in_lane = map(np.concatenate, zip(*visits, strict=True))
        self.count = np.bincount(self._places)[self._place_of]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """(steps,) -> at each step, the sum over the passes that came by there."""
        return np.bincount(self._places, values[self._steps])[self._place_of]

    def max(self, values: np.ndarray, chosen: np.ndarray, same_lane: bool = False) -> np.ndarray:
        """The same for the largest of whole numbers, among the chosen steps; -1 if none came by."""
        largest, visits = np.full(self._middles.n, -1), chosen[self._steps] & (self._in_lane | (not same_lane))
        np.maximum.at(largest, self._places[visits], values[self._steps[visits]])
        return largest[self._place_of]

    def _visits(self, xy: np.ndarray, first_step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each time that one track came by a place: the place, the closest step, and whether it was in lane."""
        pairs = self._middles.sparse_distance_matrix(KDTree(xy), NEARBY, output_type="ndarray")
        pairs = pairs[np.argsort(pairs["i"] * len(xy) + pairs["j"])]
        begins = (np.diff(pairs["i"], prepend=-1) > 0) | (np.diff(pairs["j"], prepend=0) > _AWAY)
        closest = pairs[np.lexsort([pairs["v"], np.cumsum(begins)])[begins]]
        return closest["i"].copy(), first_step + closest["j"], closest["v"] <= SAME_LANE


class Question(NamedTuple):
    yes: np.ndarray
    """(steps,) the share of the vote for yes, with a label in place of the vote where there is one."""
    no: np.ndarray
    by_model: np.ndarray
    """`yes` without the labels."""
    needed: float
    lasting: float = LASTING
    overruling: float = OVERRULING


class Crossing(NamedTuple):
    """Consecutive steps of one recording."""

    recording: str
    start: float
    end: float
    """Seconds, as in a table of labels."""
    steps: slice
    middle: int
    metres: float


class SurfaceMap:
    """Its arrays run over the steps of all tracks, from the earliest to the latest."""

    def __init__(self, tracks: Sequence[Track], speed_of: Callable[[str], float], held_back: Collection[str]) -> None:
        """`held_back` are the surfaces that slower ground is too often taken for by the model."""
        self.tracks = sorted(tracks, key=lambda track: (track.date, naturally(track.name)))
        self.spans = [slice(*ends) for ends in pairwise(accumulate(map(len, self.tracks), initial=0))]
        self.track_of = np.repeat(range(len(self.tracks)), list(map(len, self.tracks)))
        """Each step's index into `tracks`."""
        self.xy, self.at, self._seconds, given = map(self.joined, ("xy", "at", "seconds", "given"))
        self.passes, self._index = Passes(self.xy, self.spans), np.arange(len(self.xy))
        lengths = np.hypot(*np.diff(self.xy, axis=0, prepend=self.xy[:1]).T)
        self.metres = np.where(lengths < 2 * NEARBY, lengths, STEP)
        """Each step's length. The way across a gap does not count."""

        self._taught = self.tracks[0].surfaces
        named = (*self._taught, *sorted(set(given) - {"", *self._taught}))
        self.names = (*named, UNKNOWN)
        self.speeds = np.array([speed_of(name) for name in self.names])
        self._reliable = np.array([name in self._taught and name not in held_back for name in self.names])
        self.labelled = given != ""
        self._model_votes = np.pad(self.joined("votes"), [(0, 0), (0, len(named) - len(self._taught))])
        self._votes = np.where(self.labelled[:, None], given[:, None] == np.array(named, object), self._model_votes)
        self._given, self._abstained = self._votes.argmax(axis=1), 1 - self._votes.sum(axis=1)
        self._refused = self.joined("unknown") * ~self.labelled
        self._lane_label, self._label = self._deciding_labels()

    def joined(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(track, field) for track in self.tracks])

    @cached_property
    def surface(self) -> np.ndarray:
        """(steps,) indices into `names`, in the light of all passes."""
        shares = self._votes + self._abstained[:, None] / 2
        likelihood = np.column_stack([self._pooled(Question(each, each, each, 0.5)) for each in shares.T])
        has_label = self._label >= 0
        likelihood[has_label, self._given[self._label[has_label]]] = np.inf
        return self._named(self._holds, likelihood, has_label)

    @cached_property
    def felt(self) -> np.ndarray:
        """The same, had each pass been the only one."""
        alone = self._named(lambda each: self._along(each, self._seconds) > 0, self._votes, self.labelled)
        return np.where(self.labelled, self._given, alone)

    @cached_property
    def known(self) -> np.ndarray:
        """(steps,) whether the surface is known well enough for the robot to be allowed its speed."""
        by_label = (self._lane_label >= 0) & (self.surface == self._given[self._lane_label])
        return by_label | (self._reliable[self.surface] & (self.felt != self.names.index(UNKNOWN)))

    def patches(self, slower_than: float) -> Iterator[Crossing]:
        """The longest crossing of each slow patch, the slowest first."""
        for surface in filter(lambda each: self.speeds[each] < slower_than, np.argsort(self.speeds, kind="stable")):
            crossings, ranks = self._crossings(self.surface == surface), np.zeros_like(self._index)
            for rank, crossing in enumerate(reversed(crossings)):
                ranks[crossing.steps] = rank
            longest_nearby = self.passes.max(ranks, self.surface == surface)
            yield from (each for each in crossings if longest_nearby[each.middle] <= ranks[each.middle])

    def disagreements(self) -> list[Crossing]:
        """Where one pass by itself would give another speed than the map has. The longest first."""
        differs = (self.speeds[self.felt] != self.speeds[self.surface]) & (self.passes.count > 1)
        # Over less, two passes differ only about where a border lies.
        return [each for each in self._crossings(differs, self.felt, self.surface) if each.metres >= 2 * NEARBY]

    def overruled_labels(self) -> Iterator[str]:
        """A remark on each label that the map does not follow, unless that only moves its end a little."""
        label_metres = np.zeros(len(self.xy))
        for label in self._crossings(self.labelled, self._given):
            label_metres[label.steps] = label.metres
        for each in self._crossings(self.labelled & (self.surface != self._given), self._given, self.surface):
            if each.metres > min(NEARBY, label_metres[each.middle] / 2):
                given, mapped = self._given[each.middle], self.surface[each.middle]
                cause = "a later label" if mapped == self._given[self._label[each.middle]] else "a later pass"
                yield (
                    f"{each.recording}: its label {self.names[given]} from {each.start:.1f} to {each.end:.1f} s "
                    f"yields to {self.names[mapped]}, from {cause}"
                )

    def _crossings(self, chosen: np.ndarray, *surfaces: np.ndarray) -> list[Crossing]:
        """Runs of one track's chosen steps within which none of `surfaces` changes, the longest first."""
        changes, found = np.diff([self.track_of, chosen, *surfaces], prepend=0).any(axis=0).cumsum(), []
        for run in (run for run in runs(changes) if chosen[run.start]):
            (start, end), middle = self.at[[run.start, run.stop - 1]].tolist(), (run.start + run.stop) // 2
            name = self.tracks[self.track_of[middle]].name
            found.append(Crossing(name, start, end, run, middle, float(self.metres[run].sum())))
        return sorted(found, key=lambda each: -each.metres)

    def _deciding_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """At each step, the step of the latest label in its lane; and that, or else of the slowest nearby. Or -1."""
        latest = self.passes.max(self._index, self.labelled, same_lane=True)
        in_lane = np.where(self.labelled & (latest <= self._index + _AWAY), self._index, latest)
        by_slowness = np.lexsort([in_lane, -self.speeds[self._given[in_lane]]])
        slowest = self.passes.max(np.argsort(by_slowness), self.labelled)
        return in_lane, np.where((in_lane >= 0) | (slowest < 0), in_lane, in_lane[by_slowness[slowest]])

    def _named(
        self, holds: Callable[[Question], np.ndarray], likelihood: np.ndarray, has_label: np.ndarray
    ) -> np.ndarray:
        """The slowest speed that holds, and the likeliest of the surfaces that have it."""
        refused, speeds = self._refused, self.speeds[:-1]
        unknown = holds(Question(refused, 1 - refused, refused, 0.5, UNKNOWN_LASTING, UNKNOWN_OVERRULING)) & ~has_label
        speed = np.full(len(self.xy), speeds.max())
        for slower in np.unique(speeds)[-2::-1]:
            speed[holds(self._as_slow_as(slower, unknown))] = slower
        likeliest = np.where(speeds == speed[:, None], likelihood, -np.inf).argmax(axis=1)
        # Knowing less never raises a limit.
        return np.where(unknown & (self.speeds[-1] <= speed), len(speeds), likeliest)

    def _as_slow_as(self, speed: float, unknown: np.ndarray) -> Question:
        slow = self.speeds[:-1] <= speed
        needed = float(np.interp(slow[: len(self._taught)].mean(), SURFACES_MEANING_YES, VOTE_NEEDED))
        # Windows without a vote say nothing. They go with a slow neighbour, unless they last and are `unknown`.
        yes = self._votes[:, slow].sum(axis=1) + self._abstained * np.where(unknown, 0, needed + _TIE_BREAK)
        no = self._votes[:, ~slow].sum(axis=1) * (1 - self._refused)
        return Question(yes, no, self._model_votes[:, slow].sum(axis=1), needed)

    def _holds(self, question: Question) -> np.ndarray:
        """A label decides, or without one the passes. A yes from the last sure pass, or from most since, holds too."""
        has_label = self._label >= 0
        yes = self._is_sure(question) & ~self.labelled & ~(has_label & (self._refused > 0.5))
        no = self._is_sure(question._replace(yes=question.no, needed=SURE)) & ~self.labelled
        by_passes = (self._pooled(question) > 0) | (self.passes.sum(yes) >= np.maximum(self.passes.sum(no), 1))
        decided = np.where(has_label, question.yes[self._label] > 0.5, by_passes)
        last_sure = np.maximum(self.passes.max(self._index, yes | no), self._lane_label)
        # Where the model said the same on the labelled pass, the label has corrected that very mistake.
        corrected = has_label & (question.by_model[self._label] > question.needed)
        for run in runs(yes):
            if corrected[run].sum() > has_label[run].sum() / 2:
                yes[run] &= ~has_label[run]
        later = self._index > self._lane_label
        outvoted = self.passes.sum(yes & later) > self.passes.sum(no & later)
        return decided | outvoted | (yes[last_sure] & (last_sure >= 0))

    def _is_sure(self, question: Question) -> np.ndarray:
        return self._along(question._replace(lasting=question.overruling), self._seconds, doubted=True) > 0

    def _pooled(self, question: Question) -> np.ndarray:
        """The support from the mean of the passes. One that says neither yes nor no cannot outvote the others."""
        weights = np.minimum(question.yes + question.no, 1) + _TIE_BREAK
        mean = self.passes.sum(weights * question.yes) / self.passes.sum(weights)
        return self._along(question._replace(yes=mean), self.passes.sum(self._seconds))

    def _along(self, question: Question, seconds: np.ndarray, doubted: bool = False) -> np.ndarray:
        """The support for yes, from each step and those before and after it on its track."""
        evidence, least = (question.yes - question.needed) * seconds, (1 - question.needed) * question.lasting
        return np.concatenate([support(evidence[span], least, doubted) for span in self.spans])


def support(evidence: np.ndarray, least: float, doubted: bool = False) -> np.ndarray:
    """(n,) evidence for yes, negative for no -> (n,) by how much the best paths with yes here beat those with no.

    This is the Viterbi algorithm for two states, run from both ends. A run within another must gather `least` evidence
    to stand. At the ends half of that is enough, unless yes is `doubted`.
    """
    start = -least / 2 if doubted else 0.0
    return _carried(evidence, least / 2, start) + evidence + _carried(evidence[::-1], least / 2, start)[::-1]


def _carried(evidence: np.ndarray, change: float, start: float) -> np.ndarray:
    """The lead of yes that each step inherits. It is never more than the cost of a change."""
    leads = accumulate(evidence[:-1].tolist(), lambda lead, each: max(-change, min(lead + each, change)), initial=start)
    return np.fromiter(leads, float)
