"""Finds recordings that share samples, even if one was trimmed, rounded, resampled or saved in another format."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage, signal

from terrain_classifier.errors import InputError
from terrain_classifier.imu import ACCELERATION, CHANNELS, Array

from .recording import Recording

# Model files hold landmarks, so the constants down to STEP are part of their format.
LEAST_WORKING_RATE = 100.0
# Seconds. The difference of these two blurs keeps about 3 to 12 Hz, which every usable rate carries.
NARROW_BLUR, WIDE_BLUR = 0.02, 0.04
# A landmark is the highest peak within this many seconds.
PEAK_REACH = 0.25
STEPS, STEP = 10, 0.05
BITS = len(CHANNELS) * STEPS

# Landmarks are compared only if they agree in one of these runs of bits, and then only with a few of similar height.
KEY_BITS, KEY_STARTS, NEIGHBOURS = 20, (0, 10, 20, 30, 40), 4
MOST_WRONG_BITS = 12
# Linear interpolation of a slow IMU lowers its peaks by nearly this share.
HEIGHT_TOLERANCE = 0.3
# Seconds by which the offset between two copies may drift from one landmark to the next.
DRIFT = 0.03
# Of the landmarks that two recordings should share at some offset. A steady gait repeats a few by chance.
LEAST_SHARE = 0.3
# The fewer the landmarks, the more alike they must be: (how many, wrong bits at most, tolerance of height).
CONVINCING = ((1, 0, 0.002), (2, 4, 0.15), (3, 8, HEIGHT_TOLERANCE), (4, MOST_WRONG_BITS, HEIGHT_TOLERANCE))
# A landmark that so many others match within a few more bits is of a clockwork gait, and counts only in such a run.
MOST_LOOK_ALIKES, NEARLY_BITS, CLOCKWORK_RUN = 3, 3, 7
# So many landmarks need not fill the overlap: one recording may be a part of the other, joined to something else.
LONG_RUN = 12


class Fingerprint(NamedTuple):
    times: Array
    """Of the landmarks, rising: seconds of samples since the first."""
    codes: Array
    """BITS bits each."""
    heights: Array

    def thinned(self, seconds: float) -> "Fingerprint":
        """Only the highest landmark in every so many seconds. It still matches a whole fingerprint."""
        highest_first = np.argsort(-self.heights)
        kept = highest_first[np.unique(self.times[highest_first] // seconds, return_index=True)[1]]
        return Fingerprint(self.times[kept], self.codes[kept], self.heights[kept])


class Match(NamedTuple):
    """Two fingerprints by their index, the lower first, and the times in each of the landmarks that they share."""

    first: int
    second: int
    first_times: Array
    second_times: Array


_known: WeakKeyDictionary[Recording, Fingerprint] = WeakKeyDictionary()


def fingerprint(recording: Recording) -> Fingerprint:
    if recording not in _known:
        long_enough = recording.rate >= 1 and recording.seconds > STEPS * STEP
        empty = Fingerprint(np.empty(0), np.empty(0, dtype=np.int64), np.empty(0))
        _known[recording] = _landmarks(*slow_vibration(recording.samples, recording.rate)) if long_enough else empty
    return _known[recording]


def slow_vibration(samples: Array, rate: float) -> tuple[Array, float]:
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


def values_at(vibration: Array, places: Array) -> Array:
    """(6, *places.shape): interpolated between the samples of (6, m) vibration."""
    before = np.floor(places).astype(int).clip(0, vibration.shape[1] - 2)
    return vibration[:, before] + (places - before) * (vibration[:, before + 1] - vibration[:, before])


def matches(prints: Sequence[Fingerprint]) -> Iterator[Match]:
    """The stretches that two of the fingerprints share. Of many copies, each is matched with some, not with all."""
    if not prints:
        return
    owners = np.repeat(np.arange(len(prints)), [len(each.times) for each in prints])
    times, codes, heights = map(np.concatenate, zip(*prints, strict=True))
    first, second = _alike(owners, codes, heights)
    pairs, offsets = owners[first] * len(prints) + owners[second], times[first] - times[second]
    order = np.lexsort((offsets, pairs))
    first, second = first[order], second[order]
    starts = np.flatnonzero((np.diff(pairs[order], prepend=-1) != 0) | (np.diff(offsets[order], prepend=0) > DRIFT))
    counts = np.diff(starts, append=len(order))
    promising = counts >= CLOCKWORK_RUN
    for least, bits, tolerance in CONVINCING:
        nearly = _resemble(codes, heights, first, second, bits + NEARLY_BITS, HEIGHT_TOLERANCE)
        look_alikes = np.bincount(np.concatenate([first[nearly], second[nearly]]), minlength=len(codes))
        telling = np.maximum(look_alikes[first], look_alikes[second]) <= MOST_LOOK_ALIKES
        telling &= _resemble(codes, heights, first, second, bits, tolerance)
        promising |= np.add.reduceat(telling, starts) >= least
    for start, count in zip(starts[promising], counts[promising], strict=True):
        rows = start + np.argsort(first[start : start + count])
        match = Match(int(owners[first[start]]), int(owners[second[start]]), times[first[rows]], times[second[rows]])
        if count >= LEAST_SHARE * _expected(prints[match.first], prints[match.second], match):
            yield match


def _landmarks(vibration: Array, rate: float) -> Fingerprint:
    jolt, reach = vibration[ACCELERATION].sum(axis=0), round(PEAK_REACH * rate)
    # Above zero by more than rounding error, or a frozen sensor would be all peaks.
    peaks = np.flatnonzero((jolt == ndimage.maximum_filter1d(jolt, 2 * reach + 1)) & (jolt > 1e-9))
    peaks = peaks[(peaks > reach) & (peaks < len(jolt) - reach - 1)]
    # A parabola through three samples places each peak between them, where another rate would find it too.
    before, top, after = jolt[peaks - 1], jolt[peaks], jolt[peaks + 1]
    shifts = (after - before) / (2 * (2 * top - before - after)).clip(1e-12)
    places = peaks + shifts
    around = values_at(vibration, places[:, None] + (np.arange(STEPS + 1) - STEPS / 2) * STEP * rate)
    rises = (np.diff(around, axis=2) > 0).transpose(1, 0, 2).reshape(len(peaks), BITS)
    codes = rises @ (1 << np.arange(BITS, dtype=np.int64))
    return Fingerprint(places / rate, codes, top + (after - before) * shifts / 4)


def _alike(owners: Array, codes: Array, heights: Array) -> tuple[Array, Array]:
    """Pairs of landmarks, by index and the lower first, that look alike and have different owners."""
    found, by_height = [], np.argsort(heights)
    for key_start in KEY_STARTS:
        keys = (codes >> key_start) % (1 << KEY_BITS)
        order = by_height[np.argsort(keys[by_height], kind="stable")]
        for distance in range(1, NEIGHBOURS + 1):
            one, other = order[:-distance], order[distance:]
            candidates = (keys[one] == keys[other]) & (owners[one] != owners[other])
            one, other = np.sort([one[candidates], other[candidates]], axis=0)
            alike = _resemble(codes, heights, one, other, MOST_WRONG_BITS, HEIGHT_TOLERANCE)
            found.append(one[alike] * len(codes) + other[alike])
    return np.divmod(np.unique(np.concatenate(found)), max(len(codes), 1))


def _resemble(codes: Array, heights: Array, one: Array, other: Array, bits: int, tolerance: float) -> Array:
    wrong_bits = np.unpackbits((codes[one] ^ codes[other]).view(np.uint8)).reshape(-1, 64).sum(axis=1)
    return (wrong_bits <= bits) & (np.abs(heights[one] - heights[other]) <= tolerance * heights[one])


def _expected(first: Fingerprint, second: Fingerprint, match: Match) -> int:
    """How many landmarks the two would share if they were copies wherever they overlap at this offset."""
    one, other = first.times, second.times + match.first_times[0] - match.second_times[0]
    start, stop = max(one[0], other[0]), min(one[-1], other[-1])
    if len(match.first_times) >= LONG_RUN:
        start, stop = match.first_times[[0, -1]]
    return min(np.searchsorted(times, stop + DRIFT) - np.searchsorted(times, start - DRIFT) for times in (one, other))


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
