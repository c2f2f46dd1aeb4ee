"""Which recordings are one drive. A score is held out only if no part of the same drive was trained on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from ..recordings import Recording
from ..recordings.duplicates import repeats
from ..recordings.fingerprints import Fingerprint, fingerprint, matches
from .spans import Link, TimeSpan, file_span, links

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
