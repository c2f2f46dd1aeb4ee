import numpy as np
import pytest
from streams import STAMPINGS, imu, in_bursts, on_arrival, reasons, windows
from support import classify, labels

from terrain_classifier.reasons import Reason
from terrain_classifier.stream.rate import FILTER_REACH, usual_rate

RATES = [(104, 100), (125, 100), (208, 100), (250, 100), (333, 100), (400, 100), (800, 100), (100, 40)]


def tones(times, hertz):
    return np.sin(2 * np.pi * hertz * times[:, None] + np.arange(6))


@pytest.mark.parametrize("stamping", STAMPINGS)
@pytest.mark.parametrize(("rate", "model_rate"), [*RATES, (96, 100), (390, 100), (1000, 100), (8000, 100)])
def test_any_steady_rate_gives_a_window_every_hop(rate, model_rate, stamping):
    stamps, samples = imu(rate, seconds=1000 / model_rate if rate < 2000 else 4)
    cut, stream = windows(STAMPINGS[stamping](stamps), samples, model_rate)
    settled = [window for window in cut if window.stamp > 1000 + 200 / model_rate]
    assert reasons(settled) == {None}
    assert {window.samples.shape for window in settled} == {(128, 6)}
    assert np.diff([window.stamp for window in settled]).mean() == pytest.approx(32 / model_rate, rel=0.05)
    assert stream.measured_rate == pytest.approx(rate, rel=0.02)


@pytest.mark.parametrize(("window", "hop"), [(128, 32), (171, 7)])
@pytest.mark.parametrize("share_of_rate", [0.03, 0.25, 0.42])
@pytest.mark.parametrize(("rate", "model_rate"), [(125, 100), (250, 100), (400, 100), (100, 40), (106.25, 100)])
def test_a_tone_comes_out_as_the_model_would_have_sampled_it(rate, model_rate, share_of_rate, window, hop):
    times = np.arange(300 * rate / model_rate) / rate
    last = windows(times, tones(times, share_of_rate * model_rate), model_rate, window, hop)[0][-1]
    grid = last.stamp - (FILTER_REACH + np.arange(window)[::-1]) / model_rate
    np.testing.assert_allclose(last.samples, tones(grid, share_of_rate * model_rate), atol=0.01)


@pytest.mark.parametrize("rate", [104, 208, 333, 417])
def test_a_tone_keeps_its_pitch(rate):
    times = np.arange(4 * rate) / rate
    samples = windows(times, tones(times, 30))[0][-1].samples[:, 0]
    assert np.abs(np.fft.rfft(samples, 10_000)).argmax() / 100 == pytest.approx(30, rel=0.01)


@pytest.mark.parametrize(("rate", "hertz"), [(125, 58), (250, 60), (250, 110), (333, 90), (400, 60), (400, 130)])
def test_what_the_model_cannot_sample_does_not_alias(rate, hertz):
    times = np.arange(3 * rate) / rate
    assert np.abs(windows(times, tones(times, hertz))[0][-1].samples).max() < 0.01


@pytest.mark.parametrize("rate", [2, 20, 50, 90, 94])
def test_a_slower_rate_names_both(shipped, rate):
    estimates = classify(shipped, imu(100)[1], rate=rate)
    assert set(labels(estimates)) == {"no_data"}
    assert f"{rate} Hz" in estimates[-1].reason and "100 Hz" in estimates[-1].reason


def ratio_of(cut, rate):
    """Raw samples between windows, against what that rate calls for."""
    return np.diff([window.end for window in cut[len(cut) // 2 :]]).mean() / (32 * rate / 100)


@pytest.mark.parametrize("tick", [0.001, 0.002, 0.004, 0.007, 0.008, 0.009, 0.01, 0.02])
@pytest.mark.parametrize("rate", [100, 104, 125, 200, 400])
def test_stamps_on_a_polling_tick_give_the_windows_of_even_ones(rate, tick):
    stamps, samples = imu(rate)
    (cut, stream), (clean, _) = windows(np.ceil((stamps + 0.0002) / tick) * tick, samples), windows(stamps, samples)
    assert reasons(cut[10:]) == {None} and stream.lost_samples == 0
    assert ratio_of(cut, rate) == pytest.approx(ratio_of(clean, rate), abs=0.001)


@pytest.mark.parametrize("jitter", [5e-5, 3e-4])
@pytest.mark.parametrize(("rate", "tick"), [(100, 0.02), (125, 0.01), (400, 0.004)])
def test_stamps_that_cross_within_a_tick_do_not_reorder_the_samples(random, rate, tick, jitter):
    stamps, samples = imu(rate)
    polled = np.ceil((stamps + 0.0002) / tick) * tick + random.uniform(-jitter, jitter, len(stamps))
    last, clean = windows(polled, samples)[0][-1], windows(np.sort(polled), samples)[0][-1]
    assert last.fault is None and (np.diff(polled) < 0).any()
    np.testing.assert_array_equal(last.samples, clean.samples)


@pytest.mark.parametrize("every", [0.53, 1.7])
@pytest.mark.parametrize("rate", [100, 104, 125, 400])
def test_frequent_stalls_neither_interrupt_nor_hide_the_rate(rate, every):
    stamps, samples = imu(rate, seconds=20)
    cut, _ = windows(on_arrival(np.maximum(stamps, stamps // every * every + 0.1)), samples)
    assert reasons(cut[10:]) == {None} and ratio_of(cut, rate) == pytest.approx(1, abs=0.02)


def without_runs(count, share, random):
    kept = np.ones(count, dtype=bool)
    while kept.mean() > 1 - share:
        kept[(start := random.integers(count)) : start + random.integers(3, 13)] = False
    return kept


@pytest.mark.parametrize("stamping", STAMPINGS)
@pytest.mark.parametrize("rate", [100, 104, 400])
def test_a_twentieth_lost_in_runs_is_rarely_refused_and_leaves_the_rate(random, rate, stamping):
    stamps, samples = imu(rate, seconds=30)
    kept = without_runs(len(stamps), 0.05, random)
    cut, stream = windows((stamps := STAMPINGS[stamping](stamps)[kept]), samples[kept])
    assert np.mean([window.fault is None for window in cut[10:]]) > 0.95
    assert (stream.measured_rate, usual_rate(stamps)) == pytest.approx((rate, rate), rel=0.025)


@pytest.mark.parametrize("stamping", ["device", "short bursts"])
def test_heavy_loss_from_the_start_is_named(random, stamping):
    stamps, samples = imu(400, seconds=30)
    kept = without_runs(len(stamps), 0.45, random)
    cut, _ = windows(STAMPINGS[stamping](stamps)[kept], samples[kept])
    assert np.mean([reasons([window]) <= {Reason.GAP, Reason.RATE_UNSTEADY} for window in cut[10:]]) > 0.8


@pytest.mark.parametrize(("lost", "reason"), [(0.06, None), (0.2, Reason.RATE_FELL)])
def test_losses_that_bursts_hide_pass_up_to_a_tenth(random, lost, reason):
    stamps, samples = imu(100, seconds=30)
    kept = (stamps < 1005) | (random.random(len(stamps)) > lost)
    assert reasons(windows(in_bursts(stamps, 0.045)[kept], samples[kept])[0][-10:]) == {reason}


def test_no_window_of_a_faster_stream_passes_at_the_old_rate():
    stamps = in_bursts(np.r_[np.arange(1000) / 100, 10 + np.arange(4000) / 400], 0.016)
    cut, _ = windows(stamps, imu(100, seconds=50)[1])
    spans = [stamps[each.end - 1] - stamps[each.start] for each in cut if each.fault is None]
    assert min(spans) > 1 and Reason.RATE_UNSTEADY in reasons(cut) and cut[-1].fault is None
