"""Which files belong to one drive, going by their stamps.

Calendar stamps name one moment for every file. Other clocks start again with each file or each boot, so that files
overlap without being related: those stamps count only where one file carries on from another.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..recordings import Recording

# Seconds; three years. No clock that counts from a boot gets this far.
CALENDAR = 1e8
# Seconds. A step longer than this within a file is its clock being set.
CLOCK_SET = 3600.0
# Seconds for which a recorder may stop within one drive: on the calendar, and on another clock.
CALENDAR_PAUSE, OTHER_PAUSE = 30.0, 10.0
# Seconds that neighbouring pieces may share on another clock. More than that is found as a copy.
SHARED_EDGE = 2.0
# Sample periods between the last stamp of a piece and the first of the next.
LEAST_PERIODS, MOST_PERIODS = -0.5, 2.5
# An exact seam is no evidence where so many files end that it would happen this often by chance.
CHANCE_SEAMS = 0.1

Link = tuple[int, int]


class TimeSpan(NamedTuple):
    """The time that one file covers. Numbers only, so that a model file can hold it."""

    start: float
    end: float
    period: float
    first_label: int
    last_label: int
    first: int
    """The index of the recording with which it starts."""
    last: int


def file_span(recordings: Sequence[Recording], indices: Sequence[int]) -> list[TimeSpan]:
    """For the stretches of one file: one span, or one for each setting of its clock."""
    indices = sorted(indices, key=lambda index: recordings[index].offset)
    first, last = recordings[indices[0]], recordings[indices[-1]]
    # Ready-cut windows have made-up stamps, which must link them to no real drive.
    if first.ready_cut or not first.rate:
        return []
    stamps = np.concatenate([recordings[index].stamps for index in indices])
    stamps = stamps[np.isfinite(stamps)]
    runs = np.split(stamps, np.flatnonzero(np.abs(np.diff(stamps)) > CLOCK_SET) + 1)
    labels = zlib.crc32(first.label.encode()), zlib.crc32(last.label.encode())
    return [
        TimeSpan(run.min(), run.max(), 1 / first.rate, *labels, indices[0], indices[-1]) for run in runs if np.ptp(run)
    ]


def links(spans: Sequence[TimeSpan], drives: Sequence[int], named_before: Mapping[int, int]) -> Iterator[Link]:
    """Pairs of recordings of one drive. `drives` numbers the recordings by what is known so far.

    `named_before` gives, for the recording that starts part_3, the one that ends part_2.
    """
    spans = sorted(spans)
    others = [span for span in spans if span.start < CALENDAR]
    for session in _chains([span for span in spans if span.start >= CALENDAR], CALENDAR_PAUSE):
        # Different samples that start at the very same moment: a script made up this clock.
        if any(b.start - a.start < 1e-6 and drives[a.first] != drives[b.first] for a, b in pairwise(session)):
            others += session
        else:
            yield from ((before.last, after.first) for before, after in pairwise(session))
    yield from _exact_seams(others, drives, named_before)
    yield from _short_pauses(others)


def _chains(spans: Sequence[TimeSpan], pause: float) -> list[list[TimeSpan]]:
    """Sorted spans, split wherever none covers the time for longer than `pause`."""
    chains: list[list[TimeSpan]] = []
    covered = -np.inf
    for span in spans:
        if span.start > covered + pause:
            chains.append([])
        chains[-1].append(span)
        covered = max(covered, span.end)
    return chains


def _exact_seams(spans: Sequence[TimeSpan], drives: Sequence[int], named_before: Mapping[int, int]) -> Iterator[Link]:
    """Files that start one sample after another ends."""
    by_end = sorted(spans, key=lambda span: span.end)
    ends, ending_with = np.array([span.end for span in by_end]), {span.last: span for span in spans}
    distinct_ends = np.unique(ends.round(2))
    for after in spans:
        earliest, latest = after.start - after.period * MOST_PERIODS, after.start - after.period * LEAST_PERIODS
        named = ending_with.get(named_before.get(after.first, -1))
        if named and earliest <= named.end < latest:
            yield named.last, after.first
            continue
        rivals = [span for span in by_end[slice(*ends.searchsorted([earliest, latest]))] if span.start < after.start]
        if any(drives[span.last] == drives[after.first] for span in rivals):
            continue
        same_surface = [span for span in rivals if span.last_label == after.first_label]
        rivals = same_surface or (rivals if len(rivals) == 1 else [])
        other_ends = np.ptp(distinct_ends.searchsorted([after.start - OTHER_PAUSE, after.start + OTHER_PAUSE])) - 1
        if other_ends * (latest - earliest) / (2 * OTHER_PAUSE) <= CHANCE_SEAMS:
            # Several rivals are drives that were cut at the same times. Joining them all leaks nothing.
            yield from ((before.last, after.first) for before in rivals)


def _short_pauses(spans: Sequence[TimeSpan]) -> Iterator[Link]:
    """Files of one surface that follow each other closely, at a time that no other file of that surface claims."""
    by_label = defaultdict(list)
    for span in spans:
        by_label[span.first_label].append(span)
    for own in by_label.values():
        for earlier, later in pairwise(_chains(own, -SHARED_EDGE)):
            before, after = earlier[0], later[0]
            follows = (before.start + before.end) / 2 < after.start < before.end + OTHER_PAUSE
            if follows and len(earlier) == len(later) == 1:
                yield before.last, after.first
