"""However the samples are divided among calls, and whatever befalls them, the windows are the same."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from streams import STAMPINGS, imu

from terrain_classifier.stream.windows import Stream

SMALL_PIECE = 97


def lose(stamps, samples, rows):
    return np.delete(stamps, rows), np.delete(samples, rows, axis=0)


def double(stamps, samples, rows):
    order = np.sort(np.concatenate([np.arange(len(stamps)), rows]))
    return stamps[order], samples[order]


def reverse(stamps, samples, rows):
    stamps[rows], samples[rows] = stamps[rows[::-1]], samples[rows[::-1]]
    return stamps, samples


def stamping(change):
    def apply(stamps, samples, rows):
        stamps[rows[0] :] = change(stamps[rows[0] :], len(rows))
        return stamps, samples

    return apply


def setting(value, channels):
    def apply(stamps, samples, rows):
        samples[rows, channels] = value
        return stamps, samples

    return apply


MISHAPS = [
    *(lose, double, reverse),
    *(setting(0.5, 1), setting(0.5, slice(None)), setting(np.nan, 4), setting(-1e6, 0)),
    stamping(lambda stamps, count: stamps + count / 1000),
    stamping(lambda stamps, count: stamps - count / 1000),
    stamping(lambda stamps, count: stamps[0] + (stamps - stamps[0]) * (1 + count / 1000)),
    stamping(lambda stamps, count: stamps[0] + (stamps - stamps[0]) / (1 + count / 1000)),
    stamping(lambda stamps, count: np.where(np.arange(len(stamps)) < count, np.inf, stamps)),
    stamping(lambda stamps, count: STAMPINGS["short bursts"](np.sort(np.nan_to_num(stamps, posinf=0)))),
]


def cut_in_pieces(stamps, samples, length, window=128, hop=32):
    stream = Stream(100, window, hop)
    pieces = (slice(start, start + length) for start in range(0, len(stamps), length))
    windows = [each for piece in pieces for each in stream.push(stamps[piece], samples[piece])]
    return windows, (stream.measured_rate, stream.lost_samples, stream.resets, stream.samples_due)


@given(
    st.sampled_from([100, 101.9, 104, 250, 400]),
    st.sampled_from(["device", "milliseconds", "jitter"]),
    st.sampled_from([(128, 32), (128, 128), (64, 32), (171, 13)]),
    st.lists(
        st.tuples(st.sampled_from(MISHAPS), st.floats(0.2, 0.8), st.sampled_from([1, 2, 25, 70, 320])), max_size=3
    ),
)
def test_a_long_input_gives_the_windows_of_small_pieces(rate, stamped, shape, mishaps):
    stamps, samples = imu(rate, 30)
    stamps = STAMPINGS[stamped](stamps)
    with np.errstate(invalid="ignore"):
        for mishap, share, count in mishaps:
            stamps, samples = mishap(stamps, samples, int(share * len(stamps)) + np.arange(count))

    (at_once, state), (expected, expected_state) = (
        cut_in_pieces(stamps, samples, length, *shape) for length in (len(stamps), SMALL_PIECE)
    )
    assert state == expected_state
    assert [each._replace(samples=None) for each in at_once] == [each._replace(samples=None) for each in expected]
    usable = [[each.samples for each in windows if not each.fault] for windows in (at_once, expected)]
    np.testing.assert_allclose(*usable, rtol=0, atol=1e-12)
