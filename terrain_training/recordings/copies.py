"""Finds recordings that share samples, even if one was trimmed, rounded, resampled or saved in another format.

It works as audio fingerprinting does. A landmark is a peak of the slow vibration, with a hash of the signal around it.
Two recordings match where similar landmarks follow each other at one offset in time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from terrain_classifier import InputError
from terrain_classifier.imu import ACCELERATION, CHANNELS

from .recording import LeftOut, Recording

# Model files hold landmarks, so the constants down to BITS are part of their format.
LEAST_WORKING_RATE = 100.0
# Seconds. The difference of these two blurs keeps about 3 to 12 Hz, which every usable rate carries.
NARROW_BLUR, WIDE_BLUR = 0.02, 0.04
# A landmark is the highest peak within this many seconds.
PEAK_REACH = 0.25
# Its hash says whether each channel rises, in so many steps across that reach.
STEPS = 10
BITS = len(CHANNELS) * STEPS

# How far resampling moves a landmark: in bits of its hash, as a share of its height, and in seconds.
MOST_WRONG_BITS, HEIGHT_TOLERANCE, DRIFT = 12, 0.3, 0.03
# So many landmarks at those limits make a match. Closer ones count for more, and an identical one is enough.
LEAST_LANDMARKS = 4
# Each landmark is compared with so many others, of the nearest heights.
NEIGHBOURS = 4
# Of the landmarks that two recordings should share at some offset. A steady gait repeats a few by chance.
LEAST_SHARE = 0.3
# So many landmarks need not fill the overlap: one recording may be a part of the other, joined to something else.
LONG_RUN = 12
# Seconds around a shared landmark in which the samples are compared, and within which a copy reaches a recording's end.
NEARBY = 5.0
# How far those samples may differ, as a share of their size, for each shared landmark. At a steady speed on ice, one
# turn of a wheel is within 0.1 to 0.5 of the next, for up to 20 landmarks.
MISFIT_PER_LANDMARK = 0.015


class Fingerprint(NamedTuple):
    times: np.ndarray
    """Of the landmarks, rising: seconds of samples since the first."""
    codes: np.ndarray
    """Their hashes, of BITS bits each."""
    heights: np.ndarray

    def thinned(self, seconds: float) -> "Fingerprint":
        """Only the highest landmark in every so many seconds. It still matches a whole fingerprint."""
        highest_first = np.argsort(-self.heights)
        kept = highest_first[np.unique(self.times[highest_first] // seconds, return_index=True)[1]]
        return Fingerprint(self.times[kept], self.codes[kept], self.heights[kept])


def fingerprint(recording: Recording) -> Fingerprint:
    if recording.rate < 1 or recording.seconds <= 2 * PEAK_REACH:
        return Fingerprint(np.empty(0), np.empty(0, dtype=np.int64), np.empty(0))
    vibration, rate = _slow_vibration(recording.samples, recording.rate)
    jolt, reach = vibration[ACCELERATION].sum(axis=0), round(PEAK_REACH * rate)
    # Above zero by more than rounding error, or a frozen sensor would be all peaks.
    peaks = np.flatnonzero((jolt == ndimage.maximum_filter1d(jolt, 2 * reach + 1)) & (jolt > 1e-9))
    peaks = peaks[(peaks > reach) & (peaks < len(jolt) - reach - 1)]
    # A parabola through three samples places each peak between them, where another rate would find it too.
    before, top, after = jolt[peaks - 1], jolt[peaks], jolt[peaks + 1]
    shifts = (after - before) / (2 * (2 * top - before - after)).clip(1e-12)
    places = peaks + shifts
    around = _interpolated(vibration, places[:, None] + np.linspace(-PEAK_REACH, PEAK_REACH, STEPS + 1) * rate)
    rises = (np.diff(around, axis=2) > 0).transpose(1, 0, 2).reshape(len(peaks), BITS)
    return Fingerprint(places / rate, rises @ (1 << np.arange(BITS)), top + (after - before) * shifts / 4)


def _slow_vibration(samples: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
    """What resampling leaves alone of (n, 6) samples, as (6, m), and its rate: about 100 to 200 Hz."""
    channels = np.ascontiguousarray(samples.T)
    sound = np.abs(channels) < 1e6
    level = channels.sum(axis=1, where=sound, keepdims=True) / sound.sum(axis=1, keepdims=True).clip(1)
    channels = np.where(sound, channels - level, 0)
    up, down = math.ceil(0.9 * LEAST_WORKING_RATE / rate), max(1, int(rate / LEAST_WORKING_RATE))
    if up != down:
        channels, rate = signal.resample_poly(channels, up, down, axis=1, padtype="edge"), rate * up / down
    reach = round(3 * WIDE_BLUR * rate)
    narrow, wide = (signal.windows.gaussian(2 * reach + 1, blur * rate) for blur in (NARROW_BLUR, WIDE_BLUR))
    return ndimage.correlate1d(channels, narrow / narrow.sum() - wide / wide.sum(), axis=1), rate


def _interpolated(vibration: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(6, *places.shape): the values between the samples of (6, m) vibration."""
    return np.array([np.interp(places, np.arange(len(channel)), channel) for channel in vibration])


class Match(NamedTuple):
    """Two fingerprints by their index, the lower first, and the times in each of the landmarks that they share."""

    first: int
    second: int
    first_times: np.ndarray
    second_times: np.ndarray


def matches(prints: Sequence[Fingerprint]) -> Iterator[Match]:
    """The stretches that two of the fingerprints share. Of many copies, each is matched with some, not with all."""
    if not prints:
        return
    owners = np.repeat(np.arange(len(prints)), [len(each.times) for each in prints])
    times, codes, heights = map(np.concatenate, zip(*prints, strict=True))
    first, second, votes = _similar_landmarks(owners, codes, heights)
    pairs, offsets = owners[first] * len(prints) + owners[second], times[first] - times[second]
    order = np.lexsort((offsets, pairs))
    for rows in np.split(order, np.flatnonzero((np.diff(pairs[order]) != 0) | (np.diff(offsets[order]) > DRIFT)) + 1):
        if votes[rows].sum() >= 1:
            one, other = np.sort(first[rows]), np.sort(second[rows])
            match = Match(int(owners[one[0]]), int(owners[other[0]]), times[one], times[other])
            if len(rows) >= LEAST_SHARE * _landmarks_in_overlap(prints[match.first], prints[match.second], match):
                yield match


def _similar_landmarks(
    owners: np.ndarray, codes: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of landmarks of different owners, by index and the lower first, and each pair's vote for a match."""
    # Locality-sensitive hashing: the candidates agree in two whole channels, and are neighbours in height.
    candidates = []
    for shift in range(0, BITS - STEPS, STEPS):
        keys = (codes >> shift) % (1 << 2 * STEPS)
        order = np.lexsort((heights, keys))
        for apart in range(1, NEIGHBOURS + 1):
            one, other = np.sort([order[:-apart], order[apart:]], axis=0)
            candidates.append((one * len(codes) + other)[(keys[one] == keys[other]) & (owners[one] != owners[other])])
    first, second = np.divmod(np.unique(np.concatenate(candidates)), len(codes))
    wrong_bits = np.unpackbits((codes[first] ^ codes[second]).view(np.uint8)).reshape(-1, 64).sum(axis=1)
    # Less what a model file's rounding of the heights can explain.
    height_error = np.abs(heights[second] / heights[first] - 1) - 2 * np.finfo(np.float16).eps
    distance = np.maximum(wrong_bits / MOST_WRONG_BITS, height_error / HEIGHT_TOLERANCE)
    first, second, distance = (each[distance <= 1] for each in (first, second, distance))
    votes = 1 / (1 + (LEAST_LANDMARKS - 1) * distance)
    # A landmark that resembles many others, as in a steady gait, shares its vote among them.
    total = np.bincount(np.append(first, second), np.tile(votes, 2))
    return first, second, votes / (np.maximum(total[first], total[second]) / NEIGHBOURS).clip(1)


def _landmarks_in_overlap(first: Fingerprint, second: Fingerprint, match: Match) -> int:
    """How many the two would share if they were copies wherever they overlap at this offset."""
    one, other = first.times, second.times + match.first_times[0] - match.second_times[0]
    start, stop = max(one[0], other[0]), min(one[-1], other[-1])
    if len(match.first_times) >= LONG_RUN:
        start, stop = match.first_times[[0, -1]]
    return min(np.searchsorted(times, stop + DRIFT) - np.searchsorted(times, start - DRIFT) for times in (one, other))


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
        if (original := first_with.setdefault(recordings[index].digest, index)) != index:
            found.append(Repeat(original, index, 0, len(recordings[index].stamps)))

    distinct = list(first_with.values())
    prints = [fingerprint(recordings[index]) for index in distinct]
    for match in sorted(matches(prints), key=lambda match: -len(match.first_times)):
        original, copy = distinct[match.first], distinct[match.second]
        if _same_samples(recordings[original], recordings[copy], match, prints[match.first].times):
            found.append(Repeat(original, copy, *_repeated_part(recordings[original], recordings[copy], match)))
    return found


def _same_samples(original: Recording, copy: Recording, match: Match, landmarks: np.ndarray) -> bool:
    """Landmarks only suggest a copy. Dropping or refusing data takes the samples around the middle one.

    One stride is much like the next, so they must fit twice as well as at the original's other `landmarks` nearby.
    The fewer landmarks the two share, the better they must fit in any case.
    """
    middle = len(match.first_times) // 2
    in_original, in_copy = match.first_times[middle], match.second_times[middle]
    first, last = (match.second_times[[0, -1]] - in_copy + [-PEAK_REACH, PEAK_REACH]).clip(-NEARBY / 2, NEARBY / 2)
    around = np.arange(first, last, NARROW_BLUR)
    others = landmarks[(np.abs(landmarks - in_original) < NEARBY) & (landmarks != in_original)]
    copied = _vibration_at(copy, in_copy + around[None])
    candidates = _vibration_at(original, np.append(in_original, others)[:, None] + around)
    # The median over channels, because rounding may have wiped out the faintest.
    misfits = np.median((candidates - copied).std(axis=2) / copied.std(axis=2).clip(1e-9), axis=0)
    return bool(misfits[0] < min(misfits[1:].min(initial=1) / 2, MISFIT_PER_LANDMARK * len(match.first_times)))


def _vibration_at(recording: Recording, times: np.ndarray) -> np.ndarray:
    """Filters only the samples near `times`, with a second to spare."""
    start, stop = max(0, int((times.min() - 1) * recording.rate)), int((times.max() + 1) * recording.rate)
    vibration, rate = _slow_vibration(recording.samples[start:stop], recording.rate)
    return _interpolated(vibration, (times - start / recording.rate) * rate)


def _repeated_part(original: Recording, copy: Recording, match: Match) -> tuple[int, int]:
    """In samples of the copy. Each end is measured from its nearest landmark, since two clocks drift apart."""
    before = min(match.first_times[0], match.second_times[0])
    after = min(original.seconds - match.first_times[-1], copy.seconds - match.second_times[-1])
    start = match.second_times[0] - (before if before < NEARBY else PEAK_REACH)
    stop = match.second_times[-1] + (after if after < NEARBY else PEAK_REACH)
    return max(0, round(start * copy.rate)), round(stop * copy.rate)


def without_repeats(recordings: Sequence[Recording], shortest: int) -> tuple[list[Recording], list[LeftOut]]:
    """The recordings with every sample once, less scraps under `shortest` samples, and what was cut from them."""
    kept, left_out = list(recordings), []
    while found := repeats(kept):
        remains, cut = [[recording] for recording in kept], set[int]()
        for repeat in found:
            original, copy = kept[repeat.original], kept[repeat.copy]
            if original.label != copy.label:
                raise InputError(
                    f"{original.name} and {copy.name} hold the same samples under two labels, "
                    f"{original.label} and {copy.label}: remove the wrong one"
                )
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
            name = f"part of {copy.name}" if rests else copy.name
            left_out.append(LeftOut(name, f"it repeats samples of {original.name}"))
        kept = [recording for parts in remains for recording in parts]
    return kept, left_out
