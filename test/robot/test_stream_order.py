import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streams import STAMPINGS, imu, in_bursts, reasons, windows

from terrain_classifier.reasons import Reason
from terrain_classifier.stream.timeline import first_copies
from terrain_classifier.stream.windows import Stream


def swapped(rows, random):
    for row in np.flatnonzero(random.random(len(rows) - 1) < 0.2):
        rows[[row, row + 1]] = rows[[row + 1, row]]
    return rows


def delayed(rows, random, most=8):
    return np.argsort(rows + most * random.random(len(rows)) * (random.random(len(rows)) < 0.3))


def repeated(rows, every, later):
    return np.r_[rows, rows[::every]][np.argsort(np.r_[rows, rows[::every] + later + 0.5])]


ARRIVALS = {
    "swapped": swapped,
    "delayed": delayed,
    "every seventh twice": lambda rows, random: repeated(rows, 7, 0),
    "all twice": lambda rows, random: repeated(rows, 1, 0),
    "late copies": lambda rows, random: repeated(rows, 5, 60),
    "swapped and twice": lambda rows, random: swapped(repeated(rows, 3, 2), random),
}


@pytest.mark.parametrize("stamping", ["device", "short bursts"])
@pytest.mark.parametrize("rate", [100, 250, 400])
@pytest.mark.parametrize("arrival", ARRIVALS)
def test_late_and_repeated_messages_give_the_clean_windows(random, arrival, rate, stamping):
    stamps, samples = imu(rate)
    stamps, rows = STAMPINGS[stamping](stamps), ARRIVALS[arrival](np.arange(len(stamps)), random)
    (clean, _), (cut, stream) = windows(stamps, samples), windows(stamps[rows], samples[rows])

    assert len(cut) >= len(clean) - 1 and (stream.resets, stream.lost_samples) == (0, 0)
    assert reasons(cut[10:]) == {None}
    for window, expected in zip(cut[10:], clean[10:], strict=False):
        np.testing.assert_array_equal(window.samples, expected.samples)
        assert window.stamp == expected.stamp == stamps[rows][window.stamp_index]
        assert set(rows[window.start : window.end]) >= set(range(expected.start, expected.end))


def test_windows_wait_for_late_messages_only_while_there_are_some(random):
    stamps, samples = imu(100, seconds=50)
    rows = np.r_[:500, swapped(np.arange(500, 1000), random), 1000:5000]
    waits = [window.end - 32 * number for number, window in enumerate(windows(stamps[rows], samples[rows])[0], 1)]
    assert set(waits[:15]) == set(waits[-15:]) == {0} and 0 < max(waits) < 16


def test_only_rows_that_repeat_both_stamp_and_values_are_copies():
    a, b, absent = [1.0, 2, 3, 4, 5, 6], [2.0, 1, 3, 4, 5, 6], [np.nan] * 6
    rows = [(0, a), (0, b), (1, b), (0, a), (2, absent), (2, absent), (1, b)]
    stamps, samples = map(np.array, zip(*rows, strict=True))
    assert first_copies(stamps, samples).tolist() == [True, True, True, False, True, False, False]
    assert first_copies(np.empty(0), np.empty((0, 6))).shape == (0,)


def test_shared_stamps_and_repeated_values_are_real_samples():
    stamps, samples = imu(100)
    for messages in ((in_bursts(stamps, 0.04).round(3), samples), (stamps, samples[::2].repeat(2, axis=0))):
        np.testing.assert_array_equal(windows(*messages)[0][-1].samples, messages[1][864:992])


def test_one_message_over_and_over_is_named():
    stamps, samples = imu(100)
    rows = np.minimum(np.arange(1000), 300)
    assert reasons(windows(stamps[rows], samples[rows])[0][-3:]) == {Reason.STAMPS_STUCK}


@pytest.mark.parametrize("step", [0.1, 0.105, 0.2, 0.5])
def test_a_clock_that_is_set_back_is_not_sorted_into_the_past(step):
    stamps, samples = imu(100)
    cut, stream = windows(stamps - step * (stamps >= 1005), samples)
    assert stream.resets == 1 and [window.fault.reason for window in cut if window.restarted] == [Reason.STAMPS_JUMPED]


@given(st.sampled_from(sorted(ARRIVALS)), st.sampled_from([100, 333]), st.lists(st.integers(0, 2000), max_size=30))
def test_chunks_do_not_change_how_messages_are_ordered(arrival, rate, cuts):
    stamps, samples = imu(rate, seconds=4)
    rows = ARRIVALS[arrival](np.arange(len(stamps)), np.random.default_rng(len(cuts)))
    stream = Stream(100, 128, 32)
    chunked = [window for part in np.split(rows, sorted(cuts)) for window in stream.push(stamps[part], samples[part])]
    np.testing.assert_equal(chunked, windows(stamps[rows], samples[rows])[0])


def on_one_topic(first, second, clock_offset=0.0):
    order = np.argsort(np.r_[first[0], second[0]], kind="stable")
    return np.r_[first[0], second[0] + clock_offset][order], np.r_[first[1], second[1]][order]


@pytest.mark.parametrize("rate", [100, 20])
@pytest.mark.parametrize("offset", [0.3, 3, -500])
def test_a_second_imu_on_another_clock_is_named(rate, offset):
    cut = windows(*on_one_topic(imu(100), imu(rate, seed=1, start=1000.003), offset))[0][:-1]
    assert None not in reasons(cut) and reasons(cut[-5:]) == {Reason.SECOND_IMU}
