"""Drives to run a classifier on: whole recordings, and pieces of them joined so that the surface changes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import runs
from terrain_classifier.stream.rate import RATE_TOLERANCE

from ..recordings import Recording
from .examples import Examples

PIECE_SECONDS = 20.0
# For a surface that is never driven for as long, such as a flight of stairs.
SHORT_PIECE_SECONDS = 6.0
MAX_PIECES = 60


class Leg(NamedTuple):
    label: str
    start: float
    stop: float


class Route(NamedTuple):
    """Raw samples with their own stamps, so that a classifier's stream meets what the node's would."""

    stamps: np.ndarray
    samples: np.ndarray
    legs: list[Leg]
    """The true surface from stamp to stamp, without holes."""
    pieces: Sequence[tuple[float, Recording]] = ()
    """Each piece, with the stamp at which it starts here."""

    def truth_at(self, stamps: np.ndarray) -> np.ndarray:
        changes = [leg.start for leg in self.legs[1:]]
        return np.array([leg.label for leg in self.legs])[np.searchsorted(changes, stamps, side="right")]


def joined(pieces: Sequence[Recording]) -> Route:
    """The pieces one after another, each shifted in time to follow on."""
    edges = [0.0]
    for piece in pieces:
        edges.append(edges[-1] + float(np.ptp(piece.stamps)) + 1 / piece.rate)
    placed, labels = list(zip(edges, pieces, strict=False)), [piece.label for piece in pieces]
    legs = [Leg(labels[run.start], edges[run.start], edges[run.stop]) for run in runs(np.array(labels))]
    stamps = [piece.stamps - piece.stamps.min() + start for start, piece in placed]
    return Route(np.concatenate(stamps), np.concatenate([piece.samples for piece in pieces]), legs, placed)


def alternating(labels: Sequence[object], seed: int) -> list[int]:
    """A shuffled order of pieces in which neighbours differ for as long as they can."""
    waiting = np.random.default_rng(seed).permutation(len(labels)).tolist()
    order: list[int] = []
    while waiting:
        different = (i for i, piece in enumerate(waiting) if not order or labels[piece] != labels[order[-1]])
        order.append(waiting.pop(next(different, 0)))
    return order


def spliced_drives(examples: Examples, mask: np.ndarray, seed: int) -> list[Route]:
    """Drives that change surface, from pieces of the masked windows: one for each rate."""
    if not examples.cutter.can_drive:
        return []
    stretches = [_under(examples, run) for run in examples.unbroken(np.flatnonzero(mask))]
    stretches = [each for each in stretches if each.label != STATIONARY]
    pieces = [piece for each in stretches for piece in _pieces(each)]
    long_enough = {piece.label for piece in pieces}
    pieces += [each for each in stretches if each.label not in long_enough and each.seconds >= SHORT_PIECE_SECONDS]

    by_rate: dict[float, list[Recording]] = defaultdict(list)
    for piece in pieces:
        alike = (rate for rate in by_rate if abs(piece.rate / rate - 1) < RATE_TOLERANCE)
        by_rate[next(alike, piece.rate)].append(piece)
    return [
        joined([alike[index] for index in alternating([piece.label for piece in alike], seed)[:MAX_PIECES]])
        for alike in by_rate.values()
    ]


def _under(examples: Examples, run: np.ndarray) -> Recording:
    recording, facts = examples.recordings[examples.recording[run[0]]], examples.facts[run]
    return recording.part(facts["start"][0], facts["end"][-1], recording.name, recording.label)


def _pieces(run: Recording) -> list[Recording]:
    length = round(PIECE_SECONDS * run.rate)
    starts = range(0, len(run.stamps) - length + 1, length)
    return [run.part(start, start + length, run.name, run.label) for start in starts]
