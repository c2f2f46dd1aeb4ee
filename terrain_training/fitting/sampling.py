"""Picks and groups rows: caps that bound time, memory and model size, quick folds, and the held-out windows."""

from typing import NamedTuple

import numpy as np

from ..dataset.cutter import Cutter
from ..dataset.examples import Examples


def evenly(count: int, cap: int) -> np.ndarray:
    """At most `cap` indices, spread over `count`."""
    return np.arange(count) if count <= cap else np.arange(cap) * count // cap


def capped(y: np.ndarray, cap: int) -> np.ndarray:
    """At most `cap` indices. Large classes are thinned evenly over time; small ones keep everything."""
    groups = sorted((np.flatnonzero(y == label) for label in np.unique(y)), key=len)
    chosen = []
    for done, group in enumerate(groups):
        chosen.append(group[evenly(len(group), cap // (len(groups) - done))])
        cap -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def interleaved_folds(y: np.ndarray, drive: np.ndarray, count: int) -> np.ndarray:
    """Folds for choices inside one fit: whole drives in turn. Only a class with one drive is cut, in blocks of time."""
    drive = np.unique(drive, return_inverse=True)[1]
    commonest = np.array([np.bincount(y[drive == each]).argmax() for each in range(drive.max() + 1)])
    turns = np.array([(commonest[:each] == label).sum() for each, label in enumerate(commonest)])
    folds = (turns % count)[drive]
    for own in (y == label for label in np.unique(y)):
        if np.ptp(drive[own]) == 0:
            folds[own] = np.arange(own.sum()) * count // own.sum()
    return folds


def group_means(rows: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean row, and its share of the rows, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    sums = np.array(
        [rows[order[start : start + count]].sum(axis=0) for start, count in zip(starts, counts, strict=True)]
    )
    return sums.astype(float) / counts[:, None], counts / len(rows)


def pieces(groups: np.ndarray, length: int) -> np.ndarray:
    """A number for each row, shared by up to `length` consecutive rows of one group."""
    starts = np.flatnonzero(np.diff(groups, prepend=groups[0] - 1))
    places = np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))
    return np.cumsum(places % length == 0) - 1


class HeldOut(NamedTuple):
    """Windows that a model was not fitted on, as the robot would meet them. The first three have a row for each."""

    votes: np.ndarray
    offsets: np.ndarray
    y: np.ndarray
    runs: list[np.ndarray]
    """Positions of windows that follow on from each other."""
    cutter: Cutter


def as_live(examples: Examples, rows: np.ndarray, votes: np.ndarray, offsets: np.ndarray) -> HeldOut:
    """Windows further apart than the node's are repeated, so that the belief grows as fast as it will live."""
    live = Cutter.live(examples.cutter.rate, examples.cutter.window)
    runs = [np.searchsorted(rows, run).repeat(examples.cutter.hop // live.hop) for run in examples.unbroken(rows)]
    return HeldOut(votes, offsets, examples.y[rows], runs, live)


# Tuning reads runs of this many windows, with at least this many runs of every surface.
RUN_WINDOWS, LEAST_RUNS = 64, 10


def some_runs(examples: Examples, mask: np.ndarray, most_runs: int) -> np.ndarray:
    """A mask of moving windows in runs: all of them, or an even share where there are many."""
    rows = np.flatnonzero(mask & examples.moving)
    run, y = pieces(examples.recording[rows], RUN_WINDOWS), examples.y[rows]
    share, chosen = min(1.0, most_runs * RUN_WINDOWS / len(rows)), np.zeros(len(mask), dtype=bool)
    for label in np.unique(y):
        runs = np.unique(run[y == label])
        chosen[rows[np.isin(run, runs[evenly(len(runs), max(LEAST_RUNS, round(share * len(runs))))])]] = True
    return chosen
