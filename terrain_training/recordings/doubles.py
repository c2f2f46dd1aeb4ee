"""Drops messages that were sent twice, and rows that a polling logger wrote again."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.stream.order import LONGEST_DELAY, first_copies

from .recording import Recording, Span

# Fewer repeats move no rate, and are left to the stream. The samples then keep the hash that older models know.
NEGLIGIBLE_SHARE = 0.001
_BLOCK, _OVERLAP = 1 << 15, 1 << 10


def repeated(stamps: Array, samples: Array) -> Array:
    """A (n,) mask of exact repeats, by the stream's own rule. It goes block by block, to need little memory."""
    mask = np.zeros(len(stamps), dtype=bool)
    # After a clock starts over, as when a bag loops, the same samples are a new lap.
    lap_starts = np.flatnonzero(stamps[1:] < stamps[:-1] - LONGEST_DELAY) + 1
    for first, last in pairwise([0, *lap_starts.tolist(), len(stamps)]):
        for start in range(first, last, _BLOCK):
            block = slice(max(first, start - _OVERLAP), min(last, start + _BLOCK))
            mask[block] |= ~first_copies(stamps[block], samples[block])
    return mask


def without_doubles(recording: Recording) -> Recording:
    """Also drops samples that have no stamp. The recording's arrays are reused, so it must be freshly read."""
    repeats = repeated(recording.stamps, recording.samples)
    if repeats.sum() < NEGLIGIBLE_SHARE * len(repeats):
        repeats[:] = False
    kept = np.isfinite(recording.stamps) & ~repeats
    if kept.all():
        return recording
    dropped = np.flatnonzero(~kept)
    spans = [
        Span(label, start - int(dropped.searchsorted(start)), stop - int(dropped.searchsorted(stop)))
        for label, start, stop in recording.spans
    ]
    notes = [f"left out {repeats.sum()} exact repeats of a sample and its stamp"] if repeats.any() else []
    return replace(
        recording,
        stamps=_compacted(recording.stamps, kept),
        samples=_compacted(recording.samples, kept),
        spans=spans,
        notes=(*recording.notes, *notes),
        **recording.beside_samples(kept),
    )


def _compacted(rows: Array, kept: Array) -> Array:
    """`rows[kept]`, in place: a copy of an hour's samples would double the memory that reading takes."""
    count = 0
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK][kept[start : start + _BLOCK]]
        rows[count : count + len(block)] = block
        count += len(block)
    return rows[:count]
