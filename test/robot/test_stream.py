import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streams import reasons, windows
from support import classify, labels, to_rounding, vibration

from terrain_classifier import Classifier, InputError
from terrain_classifier.reasons import Reason
from terrain_classifier.stream.windows import Stream

COUNT = 1600
EVEN = 1000 + np.arange(COUNT) / 100


@pytest.fixture(scope="module")
def snow(shipped):
    return vibration(shipped, "snow", COUNT)


def test_windows_are_the_last_128_samples_and_carry_the_last_stamp(snow):
    cut, _ = windows(EVEN, snow)
    assert [window.samples is None for window in cut[:4]] == [True, True, True, False]
    for number, window in enumerate(cut[3:], 4):
        assert window.stamp == EVEN[32 * number - 1] == EVEN[window.stamp_index]
        assert (window.start, window.end, window.restarted) == (32 * number - 128, 32 * number, False)
        np.testing.assert_array_equal(window.samples, snow[32 * number - 128 : 32 * number])


def bursts(period):
    arrival = np.ceil(np.arange(COUNT) / 100 / period - 1e-9) * period
    return 1000 + arrival + 1e-5 * (np.arange(COUNT) - np.searchsorted(arrival, arrival))


def stalled(start):
    stamps = EVEN.copy()
    stamps[start : start + 10] = EVEN[start + 10] - 1e-5 * np.arange(10, 0, -1)
    return stamps


@pytest.mark.parametrize(
    "stamps",
    [
        bursts(0.045),
        bursts(0.016),
        *(stalled(start) for start in (500, 511, 510, 505)),
        EVEN + np.random.default_rng(1).uniform(-0.004, 0.004, COUNT),
        1000 + np.arange(COUNT) / 102,
        1000 + np.arange(COUNT) / 96,
        np.where(np.arange(COUNT) % 200 == 7, EVEN - 0.01, EVEN),
    ],
)
def test_bursts_stalls_jitter_drift_and_repeats_do_not_interrupt(snow, stamps):
    cut, stream = windows(stamps, snow)
    assert [window.fault for window in cut[3:]] == [None] * (len(cut) - 3)
    assert stream.resets == 0


def test_a_lost_sample_is_interpolated_and_counted_once(snow):
    cut, stream = windows(np.delete(EVEN, 600), np.delete(snow, 600, axis=0))
    assert not any(window.fault for window in cut[3:])
    expected = snow[513:641].copy()
    expected[600 - 513] = (snow[599] + snow[601]) / 2
    np.testing.assert_allclose(cut[19].samples, expected)
    assert stream.lost_samples == 1


@pytest.mark.parametrize("stamps", [EVEN, bursts(0.045), bursts(0.016)])
@pytest.mark.parametrize("missing", [10, 20])
@pytest.mark.parametrize("start", [610, 621, 633])
def test_a_long_gap_is_closed_and_counted(snow, stamps, missing, start):
    kept = np.r_[:start, start + missing : COUNT]
    cut, stream = windows(stamps[kept], snow[kept])
    for window in cut[3:]:
        np.testing.assert_array_equal(window.samples, snow[kept][window.start : window.end])
    assert stream.lost_samples == pytest.approx(missing, abs=2)


@pytest.mark.parametrize("stamps", [EVEN, bursts(0.045)])
@pytest.mark.parametrize(("gaps", "refused"), [(2, False), (4, True)])
def test_a_window_that_lacks_a_quarter_of_its_samples_is_refused(snow, stamps, gaps, refused):
    kept = np.delete(np.arange(COUNT), [600 + 30 * gap + lost for gap in range(gaps) for lost in range(14)])
    cut, _ = windows(stamps[kept], snow[kept])
    assert reasons(cut[3:]) == ({None, Reason.GAP} if refused else {None}) and cut[-1].fault is None


def test_heavy_loss_does_not_pass_for_a_lower_rate_but_a_new_even_rate_does(random):
    stamps = np.arange(4800) // 4 / 100 + 1e-5 * (np.arange(4800) % 4)
    stamps = np.r_[stamps[(stamps < 8) | (random.random(4800) < 0.5)], 12 + np.arange(900) / 100]
    cut, _ = windows(stamps, random.standard_normal((len(stamps), 6)))
    assert reasons(window for window in cut if 9.5 < window.stamp < 12) == {Reason.GAP}
    assert cut[-1].samples is not None


@pytest.mark.parametrize("start", range(500, 532, 5))
def test_a_stall_does_not_interrupt_a_short_window(snow, start):
    assert not any(window.fault for window in list(Stream(100, 64, 32).push(stalled(start), snow))[2:])


def test_a_jump_is_seen_at_the_smallest_hop(snow):
    stream = Stream(100, 128, 1)
    assert "jumped by +100" in str(list(stream.push(EVEN[:301] + 100 * (EVEN[:301] >= 1003), snow[:301]))[-1].fault)


@pytest.mark.parametrize("jump", [-16, 3600])
def test_a_jump_either_way_starts_afresh(shipped, snow, jump):
    first, second = vibration(shipped, "ice", 1003), EVEN + 10 + jump
    joined = classify(shipped, np.vstack([first, snow]), np.r_[EVEN[:1003], second])
    fresh = [estimate for estimate in classify(shipped, snow, second) if estimate.label != "no_data"]
    assert joined[-len(fresh) :] == to_rounding(fresh)
    assert "jumped" in joined[-len(fresh) - 1].reason


@pytest.mark.parametrize(("stamp", "words"), [(0.0, "all zero"), (12.5, "do not advance"), (np.nan, "NaN")])
def test_useless_stamps_are_named(shipped, snow, stamp, words):
    estimates = classify(shipped, snow, np.full(COUNT, stamp))
    assert set(labels(estimates)) == {"no_data"}
    assert words in estimates[-1].reason


def test_stamps_that_run_backwards_are_named(shipped, snow):
    assert "backwards" in classify(shipped, snow, EVEN[::-1])[-1].reason


def test_a_model_at_400_hz_bridges_stamps_that_are_shared_by_a_burst(random):
    stamps = 1000 + np.arange(4000) // 6 * 6 / 400
    cut = list(Stream(400, 128, 32).push(stamps, random.standard_normal((4000, 6))))
    assert not any(window.fault for window in cut[4:])


@pytest.mark.parametrize(
    ("value", "rows", "words"),
    [(np.nan, 1, "gyro y is NaN"), (np.inf, 1, "gyro y is NaN"), (1e300, 1, "gyro y"), (0.0, 200, "gyro y is frozen")],
)
def test_a_broken_channel_is_named_and_recovered_from(shipped, snow, value, rows, words):
    samples = snow.copy()
    samples[600 : 600 + rows, 1] = value
    estimates = classify(shipped, samples)
    assert estimates[21].label == "no_data" and words in estimates[21].reason
    assert estimates[-1].label == "snow"


@pytest.mark.parametrize("absent", [0.0, np.nan])
@pytest.mark.parametrize("gyro_messages", [1, 3])
def test_messages_that_hold_one_sensor_each_are_named(shipped, snow, gyro_messages, absent):
    turn = gyro_messages + 1
    samples = snow.repeat(turn, axis=0)
    is_gyro = np.arange(len(samples)) % turn > 0
    samples[is_gyro, 3:] = samples[~is_gyro, :3] = absent
    estimates = classify(shipped, samples, rate=100 * turn)
    assert {estimate.cause for estimate in estimates} == {Reason.FILLING, Reason.CHANNEL_INVALID}
    assert "together in every message" in estimates[-1].reason


def test_a_coarse_gyro_may_read_zero_in_most_messages(snow):
    samples = snow.copy()
    samples[np.arange(len(samples)) % 5 > 0, :3] = 0
    assert not any(window.fault for window in list(Stream(100, 128, 32).push(EVEN, samples))[4:])


def test_wrong_shapes_are_refused_and_nothing_is_accepted(shipped):
    assert Classifier(shipped).push([], []) == []
    with pytest.raises(InputError, match=r"\(n, 6\) samples"):
        Classifier(shipped).push(np.zeros(5), np.zeros((5, 3)))


ANY_FLOAT = st.floats(allow_nan=True, allow_infinity=True)
INTERVALS = st.sampled_from([0.01, 0.01, 0.01, 0.0025, 0.0, -0.01, 1e-9, 1e-300, 0.05, 7.0])
PIECES = st.tuples(
    st.integers(1, 700), INTERVALS, st.one_of(st.none(), ANY_FLOAT), st.one_of(st.none(), st.none(), ANY_FLOAT)
)


@pytest.mark.filterwarnings("error")
@given(st.lists(PIECES, min_size=1, max_size=6), st.lists(st.integers(0, 4000), max_size=12), st.integers(0, 1599))
def test_any_stream_in_any_chunks_gives_the_same_sound_estimates(shipped, snow, pieces, cuts, spot):
    stamps, samples, now = [], [], 0.0
    for count, interval, start, value in pieces:
        stamps.append((now if start is None else start) + interval * np.arange(1, count + 1))
        samples.append(snow[:count].copy())
        if value is not None:
            samples[-1][spot % count :: 50, spot % 6] = value
        now = stamps[-1][-1]
    stamps, samples, cuts = np.concatenate(stamps), np.concatenate(samples), sorted(cuts)

    chunked = Classifier(shipped)
    chunks = zip(np.split(stamps, cuts), np.split(samples, cuts), strict=True)
    estimates = [estimate for chunk in chunks for estimate in chunked.push(*chunk)]
    assert estimates == to_rounding(classify(shipped, samples, stamps))
    assert all(
        0 <= e.confidence <= 1 and np.isfinite(e.stamp) and bool(e.reason) != bool(e.confidence) for e in estimates
    )


@given(INTERVALS, st.sampled_from([0.0, 5.0]), st.sampled_from([0, 1e-4]))
def test_memory_is_bounded_whatever_the_stamps(interval, start, jitter):
    stream, random = Stream(100, 64, 32), np.random.default_rng(0)
    stamps = start + interval * np.arange(20_000) + jitter * random.random(20_000)
    for _ in stream.push(stamps, random.standard_normal((20_000, 6))):
        assert len(stream._timeline.stamps) < 16_000
