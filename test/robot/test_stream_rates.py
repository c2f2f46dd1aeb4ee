import numpy as np
import pytest
from streams import STAMPINGS, imu, in_bursts, reasons, windows
from support import classify, labels

from terrain_classifier.reasons import Reason
from terrain_classifier.stream.resample import FILTER_REACH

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


@pytest.mark.parametrize("stamping", ["device", "short bursts"])
@pytest.mark.parametrize("lost", [0.2, 0.35, 0.5, 0.75])
def test_heavy_loss_from_the_start_does_not_pass_for_a_lower_rate(random, lost, stamping):
    stamps, samples = imu(400, seconds=30)
    kept = random.random(len(stamps)) > lost
    found = reasons(windows(STAMPINGS[stamping](stamps)[kept], samples[kept])[0])
    assert None not in found and found & {Reason.GAP, Reason.RATE_UNSTEADY}


@pytest.mark.parametrize(("lost", "of"), [(1, 3), (1, 5), (2, 4), (2, 5), (10, 20)])
def test_regular_loss_does_not_pass_for_a_lower_rate(lost, of):
    stamps, samples = imu(400)
    kept = np.arange(len(stamps)) % of >= lost
    found = reasons(windows(stamps[kept], samples[kept])[0])
    assert not found & {None, Reason.SECOND_IMU}


def test_losing_every_other_message_of_each_burst_is_a_fall_of_the_rate():
    stamps, samples = imu(400, seconds=16)
    kept = (stamps < 1006) | (np.arange(len(stamps)) % 2 == 0)
    cut, _ = windows(in_bursts(stamps, 0.016)[kept], samples[kept])
    assert reasons(window for window in cut if window.stamp > 1009) == {Reason.RATE_FELL}
