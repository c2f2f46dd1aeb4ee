"""Which recordings are one drive. A score is held out only if no part of the same drive was trained on."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from ..recordings import Recording
from ..recordings.copies import Fingerprint, fingerprint, matches, repeats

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


# Seconds of driving for each landmark that a model keeps.
MARK_EVERY = 5.0
DRIVES, COUNTS, SPANS = "marks.drives", "marks.counts", "marks.spans"
TIMES, CODES, HEIGHTS = "marks.times", "marks.codes", "marks.heights"


def drives_of(recordings: Sequence[Recording]) -> Array:
    """(n,) numbers from 0, equal for the recordings of one drive: for certain, or as their stamps suggest."""
    found = _certain_links(recordings)
    spans = sorted(_spans(recordings), key=lambda span: _name_parts(recordings[span.first]))
    named_before = {
        after.first: before.last
        for before, after in pairwise(spans)
        if _differ_in_one_part(recordings[before.last], recordings[after.first])
    }
    found += links(spans, _connected(len(recordings), found).tolist(), named_before)
    return _connected(len(recordings), found)


def certain_drives(recordings: Sequence[Recording]) -> Array:
    """As `drives_of`, without its guesses: only recordings that share a file or samples."""
    return _connected(len(recordings), _certain_links(recordings))


def marks(recordings: Sequence[Recording]) -> dict[str, Array]:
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


def seen_before(marks: Mapping[str, Array], recordings: Sequence[Recording], hashes: Collection[str] = ()) -> Array:
    """(n,): whether each recording is of a drive that was trained on.

    `marks` may be all of a model's arrays. `hashes` are the digests in its header: a format-1 model has nothing else.
    """
    trained, trained_spans, trained_drives = _stored(marks)
    # The recordings keep their numbers, and the model's follow.
    count, total = len(recordings), len(recordings) + len(trained)
    drives = drives_of(recordings)
    _, first_of_drive, drives = np.unique([*drives, *(trained_drives + count)], return_index=True, return_inverse=True)
    found = list(enumerate(first_of_drive[drives].tolist()))
    prints = [*map(fingerprint, recordings), *trained]
    found += [(match.first, match.second) for match in matches(prints) if match.first < count <= match.second]
    spans = [span._replace(first=span.first + count, last=span.last + count) for span in trained_spans]
    found += links(_spans(recordings) + spans, _connected(total, found).tolist(), {})

    together = _connected(total, found)
    same_samples = [index for index, recording in enumerate(recordings) if recording.digest in hashes]
    return np.isin(together[:count], together[[*same_samples, *range(count, total)]])


def _stored(marks: Mapping[str, Array]) -> tuple[list[Fingerprint], list[TimeSpan], Array]:
    if COUNTS not in marks:
        return [], [], np.empty(0, dtype=int)
    try:
        drives = marks[DRIVES].astype(int)
        landmarks = Fingerprint(marks[TIMES].astype(float), marks[CODES].astype(np.int64), marks[HEIGHTS].astype(float))
        if {each.shape for each in landmarks} != {(marks[COUNTS].sum(),)} or drives.shape != marks[COUNTS].shape:
            raise ValueError("their lengths differ")
        bounds = pairwise([0, *np.cumsum(marks[COUNTS])])
        prints = [Fingerprint(*(each[start:stop] for each in landmarks)) for start, stop in bounds]
        spans = [TimeSpan(start, end, period, *map(int, rest)) for start, end, period, *rest in marks[SPANS].tolist()]
        if not all(0 <= index < len(prints) for span in spans for index in (span.first, span.last)):
            raise ValueError("a span belongs to no recording")
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the model's marks of its drives are damaged ({error}): train it again") from error
    return prints, spans, drives


def _certain_links(recordings: Sequence[Recording]) -> list[Link]:
    return [*_same_file(recordings), *((repeat.original, repeat.copy) for repeat in repeats(recordings))]


def _same_file(recordings: Sequence[Recording]) -> Iterator[Link]:
    """Stretches of one file, and what is left of its copies."""
    first_from: dict[Path, int] = {}
    for index, recording in enumerate(recordings):
        yield from ((first_from.setdefault(path, index), index) for path in (recording.path, *recording.copies))


def _spans(recordings: Sequence[Recording]) -> list[TimeSpan]:
    by_file = defaultdict(list)
    for index, recording in enumerate(recordings):
        by_file[recording.path].append(index)
    return [span for indices in by_file.values() for span in file_span(recordings, indices)]


def _name_parts(recording: Recording) -> list[str]:
    """The numbers and words of its path, padded so that part_9 sorts before part_10."""
    return [part.zfill(20) for part in re.findall(r"\d+|[^\W\d_]+", recording.path.as_posix())]


def _differ_in_one_part(one: Recording, other: Recording) -> bool:
    return sum(a != b for a, b in zip_longest(_name_parts(one), _name_parts(other))) == 1


def _connected(count: int, found: Iterable[Link]) -> Array:
    one, other = np.array(list(found), dtype=int).reshape(-1, 2).T
    return connected_components(coo_matrix((np.ones(len(one)), (one, other)), (count, count)), directed=False)[1]
