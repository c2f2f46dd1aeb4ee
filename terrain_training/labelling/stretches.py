"""Cuts drives into stretches of like ground, and groups those that feel alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from terrain_classifier.imu import Array

from . import changes
from .feel import components, slowest
from .ticks import Ticks

# What a person can look through: an hour in five minutes.
STRETCHES_A_MINUTE, MOST_GROUPS = 3.4, 40
# A short drive gets more, up to this many a minute ...
FEW_STRETCHES, MOST_A_MINUTE = 24, 5.5
# ... and so does one with more clear changes a minute than this, since a faint one lies beside each of the excess.
BUSY = 3.0
# Less data gets fewer groups, by the root of its length.
GROUPS_IN_A_MINUTE, FEWEST_ALLOWED = 5.7, 8
# Groups this close are one, however few there are. Opposite directions are 2 apart.
ALIKE = 0.45
# The lags, number and contrast of the slow directions. Short lags show short stretches. Long ones overlook what
# varies on one surface, such as turns.
FOR_FINDING = (4,), 30, 4.0
FOR_KEEPING = (8, 16, 24), 30, 4.0
FOR_GROUPING = (16, 32, 48), 20, 10.0
# Where every stretch is short, the long lags see nothing, and a little of the short one decides.
FINE_SHARE = 0.2
# Ticks by which a cut may move, and ticks on each side from which that is decided.
_REACH, _SIDE = 2, 20


@dataclass(frozen=True)
class Stretch:
    start: int
    stop: int
    """Samples of the recording."""
    group: int | None = None
    """Counted from 1, the longest first."""
    is_stop: bool = False
    label: str = ""


def find_stretches(drives: Sequence[Ticks]) -> list[list[Stretch]]:
    """Each drive's stretches and stops, which cover it from end to end."""
    legs = [(drive, start, stop) for drive in drives for start, stop in drive.legs()]
    found: dict[Ticks, list[Stretch]] = {drive: [] for drive in drives}
    if legs:
        ends = [0, *accumulate(stop - start for _, start, stop in legs)]
        minutes = sum((stop - start) * drive.seconds for drive, start, stop in legs) / 60
        points = components(drives)
        fine = slowest(points, *FOR_FINDING)
        middle, coarse = (np.hstack([slowest(points, *use), FINE_SHARE * fine]) for use in (FOR_KEEPING, FOR_GROUPING))
        cuts = _kept(middle, changes.likely(fine, ends), set(ends), minutes)
        groups = iter(_groups(coarse, cuts, minutes))
        for (drive, start, _), (first, last) in zip(legs, pairwise(np.searchsorted(cuts, ends)), strict=True):
            edges = _in_samples(drive, cuts[first : last + 1] - cuts[first] + start)
            found[drive] += [Stretch(*edge, next(groups)) for edge in pairwise(edges)]
    return [_with_stops(found[drive], len(drive.recording.stamps)) for drive in drives]


def _kept(points: Array, cuts: list[int], ends: set[int], minutes: float) -> Array:
    clear = len(changes.clearest(points, cuts, ends, wanted=0)) - len(ends)
    wanted = max(STRETCHES_A_MINUTE * minutes + 2 * max(0, clear - BUSY * minutes), FEW_STRETCHES)
    return np.array(changes.clearest(points, cuts, ends, min(wanted, MOST_A_MINUTE * minutes)))


def _groups(points: Array, cuts: Array, minutes: float) -> list[int]:
    """By Ward's linkage, on the direction in which each stretch departs from the average ground."""
    if len(cuts) == 2:
        return [1]
    sums = np.add.reduceat(points, cuts[:-1])
    tree = linkage(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9), "ward")
    most = int(np.clip(GROUPS_IN_A_MINUTE * np.sqrt(minutes), FEWEST_ALLOWED, MOST_GROUPS))
    needed = tree[-most, 2] if len(tree) >= most else 0.0
    clusters = fcluster(tree, max(needed, ALIKE), "distance") - 1
    longest_first = np.argsort(-np.bincount(clusters, np.diff(cuts)), kind="stable")
    return (np.argsort(longest_first)[clusters] + 1).tolist()


def _in_samples(drive: Ticks, cuts: Array) -> list[int]:
    edges = drive.starts[cuts].tolist()
    for number in range(1, len(cuts) - 1):
        before, cut, after = cuts[number - 1 : number + 2]
        start, stop = max(before + 1, cut - _SIDE) * drive.hop, min(after - 1, cut + _SIDE) * drive.hop
        exact = changes.exact(drive.samples[start:stop], cut * drive.hop - start, _REACH * drive.hop)
        edges[number] = round((start + exact) * drive.ratio)
    return edges


def _with_stops(stretches: list[Stretch], length: int) -> list[Stretch]:
    edges = [0, *(edge for stretch in stretches for edge in (stretch.start, stretch.stop)), length]
    between = zip(edges[::2], edges[1::2], strict=True)
    stops = [Stretch(start, stop, is_stop=True) for start, stop in between if stop > start]
    return sorted(stretches + stops, key=lambda stretch: stretch.start)
