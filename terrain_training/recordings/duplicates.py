"""Finds recordings that share samples, even if one was trimmed, rounded, resampled or saved in another format."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from .fingerprints import PEAK_REACH, Match, fingerprint, matches, slow_vibration, values_at
from .recording import Recording

# Seconds either side of a shared landmark: those compared sample by sample, and those searched for look-alikes.
COMPARED, SEARCHED = 2.0, 8.0
# How far a copy's slow vibration may lie from its original's, as a share of its size, by the landmarks shared.
FEW_LANDMARKS, MISFIT_WITH_FEW, MISFIT_WITH_MANY = 4, 0.1, 0.6
# One stride is much like the next, so a copy must fit this many times better than any other moment nearby.
BETTER_THAN_LOOK_ALIKES = 2.0
# Seconds. A repeat whose landmarks come this near to the end of a recording reaches that end.
END_REACH = 5.0


class Repeat(NamedTuple):
    """Samples `start` to `stop` of recording number `copy` are also in number `original`."""

    original: int
    copy: int
    start: int
    stop: int


def repeats(recordings: Sequence[Recording]) -> list[Repeat]:
    """Enough repeats to connect all copies. Of two recordings the longer is the original, or that at the usual rate."""
    usual_rate = np.median([recording.rate for recording in recordings]) if recordings else 0
    ranks = [(-round(each.seconds), round(abs(each.rate - usual_rate)), -len(each.stamps)) for each in recordings]
    found, first_with = [], dict[str, int]()
    for index in sorted(range(len(recordings)), key=ranks.__getitem__):
        # The very same samples may be too short or too even for landmarks, or be stamped at another rate.
        original = first_with.setdefault(recordings[index].digest, index)
        if original != index:
            found.append(Repeat(original, index, 0, len(recordings[index].stamps)))

    distinct = list(first_with.values())
    fewest_first = sorted(matches([fingerprint(recordings[i]) for i in distinct]), key=lambda m: len(m.first_times))
    for match in {(match.first, match.second): match for match in fewest_first}.values():
        original, copy = distinct[match.first], distinct[match.second]
        if _same_samples(recordings[original], recordings[copy], match):
            found.append(Repeat(original, copy, *_repeated_part(recordings[original], recordings[copy], match)))
    return found


def without_repeats(recordings: Sequence[Recording], shortest: int) -> tuple[list[Recording], list[str]]:
    """The recordings with every sample once, less scraps under `shortest` samples, and a line for each cut."""
    kept, notes = list(recordings), []
    while found := repeats(kept):
        remains, cut = [[recording] for recording in kept], set[int]()
        for repeat in found:
            original, copy = kept[repeat.original], kept[repeat.copy]
            _refuse_two_labels(original, copy)
            # What is left of a recording that was cut waits for the next round.
            if cut & {repeat.original, repeat.copy}:
                continue
            cut.add(repeat.copy)
            bounds = [(0, repeat.start), (repeat.stop, len(copy.stamps))]
            rests = [
                copy.part(start, stop, copy.name, copy.label) for start, stop in bounds if stop - start >= shortest
            ]
            copies = remains[repeat.original][0].copies | copy.copies | {copy.path}
            remains[repeat.original], remains[repeat.copy] = [replace(original, copies=copies)], rests
            notes.append(f"{'part of ' if rests else ''}{copy.name}: it repeats samples of {original.name}")
        kept = [recording for parts in remains for recording in parts]
    return kept, notes


def _refuse_two_labels(original: Recording, copy: Recording) -> None:
    if original.label != copy.label:
        raise InputError(
            f"{original.name} and {copy.name} hold the same samples under two labels, "
            f"{original.label} and {copy.label}: remove the wrong one"
        )


def _repeated_part(original: Recording, copy: Recording, match: Match) -> tuple[int, int]:
    """In samples of the copy. Each end is measured from its nearest landmark, since two clocks drift apart."""
    before = min(match.first_times[0], match.second_times[0])
    after = min(original.seconds - match.first_times[-1], copy.seconds - match.second_times[-1])
    start = match.second_times[0] - (before if before < END_REACH else PEAK_REACH)
    stop = match.second_times[-1] + (after if after < END_REACH else PEAK_REACH)
    return max(0, round(start * copy.rate)), round(stop * copy.rate)


def _same_samples(original: Recording, copy: Recording, match: Match) -> bool:
    """Landmarks only suggest a copy. Dropping or refusing data takes the samples around the middle one."""
    middle = len(match.first_times) // 2
    in_original, in_copy = match.first_times[middle], match.second_times[middle]
    first, last = (match.second_times[[0, -1]] - in_copy + [-PEAK_REACH, PEAK_REACH]).clip(-COMPARED, COMPARED)
    around = np.linspace(first, last, 200)
    others = fingerprint(original).times
    others = others[(np.abs(others - in_original) < SEARCHED) & (others != in_original)]
    others = others[(others + first > 0) & (others + last < original.seconds)]

    copied = _vibration_at(copy, in_copy + around[None])
    candidates = _vibration_at(original, np.append(in_original, others)[:, None] + around)
    # The median over channels, because rounding may have wiped out the faintest.
    misfits = np.median((candidates - copied).std(axis=2) / copied.std(axis=2).clip(1e-9), axis=0)
    limit = MISFIT_WITH_FEW if len(match.first_times) < FEW_LANDMARKS else MISFIT_WITH_MANY
    return bool(misfits[0] < min(limit, misfits[1:].min(initial=np.inf) / BETTER_THAN_LOOK_ALIKES))


def _vibration_at(recording: Recording, times: Array) -> Array:
    """Filters only the samples near `times`, with a second to spare."""
    start, stop = max(0, int((times.min() - 1) * recording.rate)), int((times.max() + 1) * recording.rate)
    vibration, rate = slow_vibration(recording.samples[start:stop], recording.rate)
    return values_at(vibration, (times - start / recording.rate) * rate)
