"""Which recordings are one drive. A score is held out only if no part of the same drive was trained on."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from terrain_classifier import InputError

from ..recordings import Recording
from ..recordings.copies import Fingerprint, fingerprint, matches, repeats

# Seconds; three years. No clock that counts from a boot gets this far.
CALENDAR = 1e8
# Seconds. A step longer than this within a file is its clock being set.
CLOCK_SET = 3600.0
# Seconds for which a recorder may stop within one drive: on the calendar, and on another clock.
CALENDAR_PAUSE, OTHER_PAUSE = 30.0, 10.0
# Seconds that neighbouring files may share on another clock. More than that is found as a copy.
SHARED_EDGE = 2.0
# Sample periods by which a file's first stamp may miss the one that would follow another file's last.
JITTER = 1.5
# Seconds of driving for each landmark that a model keeps.
MARK_EVERY = 5.0
DRIVES, COUNTS, SPANS = "marks.drives", "marks.counts", "marks.spans"
TIMES, CODES, HEIGHTS = "marks.times", "marks.codes", "marks.heights"

Link = tuple[int, int]
"""Two recordings of one drive, by their indices."""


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


def drives_of(recordings: Sequence[Recording]) -> np.ndarray:
    """(n,) numbers from 0, equal for the recordings of one drive: for certain, or as their stamps suggest."""
    return _joined_by_time(certain_drives(recordings), _spans(recordings), [str(each.path) for each in recordings])


def certain_drives(recordings: Sequence[Recording]) -> np.ndarray:
    """As `drives_of`, without its guesses: only recordings that share a file or samples."""
    links = [(repeat.original, repeat.copy) for repeat in repeats(recordings)]
    first_from: dict[Path, int] = {}
    for index, recording in enumerate(recordings):
        links += [(first_from.setdefault(path, index), index) for path in (recording.path, *recording.copies)]
    return _joined(np.arange(len(recordings)), links)


def _joined(drives: np.ndarray, links: Iterable[Link]) -> np.ndarray:
    """(n,) numbers of drives, after those that are linked have become one."""
    one, other = drives[np.array(list(links), dtype=int).reshape(-1, 2).T]
    count = drives.max(initial=-1) + 1
    return connected_components(coo_matrix((np.ones(len(one)), (one, other)), (count, count)), False)[1][drives]


def _spans(recordings: Sequence[Recording]) -> list[TimeSpan]:
    """One for each file, or for each setting of its clock."""
    by_file, spans = defaultdict(list), []
    for index, recording in enumerate(recordings):
        # Ready-cut windows have made-up stamps, which must link them to no real drive.
        if recording.rate and not recording.ready_cut:
            by_file[recording.path].append(index)
    for indices in by_file.values():
        indices.sort(key=lambda index: recordings[index].offset)
        first, last = recordings[indices[0]], recordings[indices[-1]]
        stamps = np.concatenate([recordings[index].stamps for index in indices])
        runs = np.split(stamps, np.flatnonzero(np.abs(np.diff(stamps)) > CLOCK_SET) + 1)
        ends = zlib.crc32(first.label.encode()), zlib.crc32(last.label.encode()), indices[0], indices[-1]
        spans += [TimeSpan(run.min(), run.max(), 1 / first.rate, *ends) for run in runs if np.ptp(run) > 0]
    return spans


def _joined_by_time(drives: np.ndarray, spans: Sequence[TimeSpan], paths: Sequence[str]) -> np.ndarray:
    """`drives` numbers the recordings by what is known so far, and `paths` names them."""
    links: list[Link] = []
    others = [span for span in spans if span.start < CALENDAR]
    for outing in _chains([span for span in spans if span.start >= CALENDAR], CALENDAR_PAUSE):
        # Different samples that start at the very same moment: a script made up this clock.
        if any(b.start - a.start < 1e-6 and drives[a.first] != drives[b.first] for a, b in pairwise(outing)):
            others += outing
        else:
            links += [(before.last, after.first) for before, after in pairwise(outing)]
    return _joined(drives, [*links, *_continuations(others, drives, paths), *_short_pauses(others)])


def _chains(spans: Sequence[TimeSpan], pause: float) -> list[list[TimeSpan]]:
    """The spans in order, split wherever none covers the time for longer than `pause`."""
    chains: list[list[TimeSpan]] = []
    covered = -np.inf
    for span in sorted(spans):
        if span.start > covered + pause:
            chains.append([])
        chains[-1].append(span)
        covered = max(covered, span.end)
    return chains


def _continuations(spans: Sequence[TimeSpan], drives: np.ndarray, paths: Sequence[str]) -> Iterator[Link]:
    """Files that start one sample after another ends.

    Drives may have been cut at the same times. A file then continues one of its own drive, or else of its surface, with
    the most similar path. If that leaves several, it joins them all, which leaks nothing.
    """
    starts, ends = np.array([span.start for span in spans]), np.array([span.end for span in spans])
    for after in spans:
        ends_there = np.abs(ends + after.period - after.start) <= JITTER * after.period
        ranks = {
            before.last: (
                drives[before.last] == drives[after.first],
                before.last_label == after.first_label,
                len(commonprefix([paths[before.last], paths[after.first]])),
            )
            for before in map(spans.__getitem__, np.flatnonzero(ends_there & (starts < after.start)).tolist())
        }
        best = max(ranks.values(), default=None)
        yield from ((last, after.first) for last, rank in ranks.items() if rank == best)


def _short_pauses(spans: Sequence[TimeSpan]) -> Iterator[Link]:
    """Files of one surface that follow each other closely, at a time that no other file of that surface claims."""
    for label in {span.first_label for span in spans}:
        for earlier, later in pairwise(_chains([span for span in spans if span.first_label == label], -SHARED_EDGE)):
            before, after = earlier[0], later[0]
            follows = (before.start + before.end) / 2 < after.start < before.end + OTHER_PAUSE
            if follows and len(earlier) == len(later) == 1:
                yield before.last, after.first


def drive_fingerprints(recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
    """Arrays for the model file, by which `seen_before` knows these drives. The samples cannot be rebuilt from them."""
    prints = [fingerprint(recording).thinned(MARK_EVERY) for recording in recordings]
    times, codes, heights = map(np.concatenate, zip(*prints, strict=True))
    return {
        DRIVES: drives_of(recordings),
        COUNTS: np.array([len(each.times) for each in prints], dtype=np.int32),
        TIMES: times.astype(np.float32),
        CODES: codes,
        HEIGHTS: heights.astype(np.float16),
        SPANS: np.array(_spans(recordings), dtype=float).reshape(-1, len(TimeSpan._fields)),
    }


def seen_before(
    marks: Mapping[str, np.ndarray], recordings: Sequence[Recording], hashes: Collection[str] = ()
) -> np.ndarray:
    """(n,): whether each recording is of a drive that was trained on.

    `marks` may be all of a model's arrays. `hashes` are the digests in its header: a format-1 model has nothing else.
    """
    trained, trained_spans, trained_drives = _stored(marks)
    # The recordings keep their numbers, and the model's follow.
    count = len(recordings)
    found = matches([*map(fingerprint, recordings), *trained])
    copies = [(match.first, match.second) for match in found if match.first < count <= match.second]
    drives = _joined(np.append(drives_of(recordings), trained_drives + count), copies)
    spans = [span._replace(first=span.first + count, last=span.last + count) for span in trained_spans]
    paths = [str(recording.path) for recording in recordings] + [""] * len(trained)
    drives = _joined_by_time(drives, _spans(recordings) + spans, paths)
    same_samples = [index for index, recording in enumerate(recordings) if recording.digest in hashes]
    return np.isin(drives[:count], [*drives[same_samples], *drives[count:]])


def _stored(marks: Mapping[str, np.ndarray]) -> tuple[list[Fingerprint], list[TimeSpan], np.ndarray]:
    if COUNTS not in marks:
        return [], [], np.empty(0, dtype=int)
    try:
        drives = np.unique(marks[DRIVES], return_inverse=True)[1]
        landmarks = Fingerprint(marks[TIMES].astype(float), marks[CODES].astype(np.int64), marks[HEIGHTS].astype(float))
        if {each.shape for each in landmarks} != {(marks[COUNTS].sum(),)} or drives.shape != marks[COUNTS].shape:
            raise ValueError("their lengths differ")
        bounds = pairwise([0, *np.cumsum(marks[COUNTS])])
        prints = [Fingerprint(*(each[start:stop] for each in landmarks)) for start, stop in bounds]
        spans = [TimeSpan(start, end, period, *map(int, rest)) for start, end, period, *rest in marks[SPANS].tolist()]
        if not all(0 <= index < len(prints) for span in spans for index in (span.first, span.last)):
            raise ValueError("a span belongs to no recording")
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the model's fingerprints of its drives are damaged ({error}): train it again") from error
    return prints, spans, drives
