import numpy as np
import pytest
from support import classify, vibration

from terrain_classifier.imu import GRAVITY, mounting_rotation
from terrain_classifier.motion import roughness


def shaken(hertz, rate=100, axis=5, gravity=GRAVITY):
    """Windows of a tone with an RMS of 1 m/s², at eight phases."""
    windows, phases = np.zeros((8, 128, 6)), np.arange(8)[:, None] * np.pi / 4
    windows[..., axis] = np.sqrt(2) * np.sin(2 * np.pi * hertz * np.arange(128) / rate + phases)
    return windows + [0, 0, 0, 0, 0, gravity]


@pytest.mark.parametrize("pose", [(0, 0, 0), (180, 0, 0), (0, 90, 0), (20, -35, 110)])
@pytest.mark.parametrize(("hertz", "rate"), [(2.5, 100), (7.3, 100), (28, 100), (17, 40), (15, 400)])
def test_a_vertical_tone_gives_its_rms_at_any_tilt(hertz, rate, pose):
    assert roughness(shaken(hertz, rate) @ mounting_rotation(pose), rate) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(("hertz", "axis"), [(0.1, 5), (34, 5), (45, 5), (10, 3), (10, 4), (10, 0)])
def test_other_pitches_and_directions_do_not_count(hertz, axis):
    assert roughness(shaken(hertz, axis=axis), 100).max() < 0.04


@pytest.mark.parametrize(("rate", "share"), [(100, 29 / 50), (40, 19 / 20)])
def test_white_noise_gives_the_bands_share_of_its_power(random, rate, share):
    windows = random.standard_normal((500, 128, 6)) + [0, 0, 0, 0, 0, GRAVITY]
    assert np.mean(roughness(windows, rate) ** 2) == pytest.approx(share, rel=0.03)


@pytest.mark.filterwarnings("error")
def test_without_gravity_up_is_z():
    assert roughness(shaken(10, gravity=0), 100) == pytest.approx(1, abs=0.02)
    assert roughness(np.zeros((1, 128, 6)), 100) == 0


def test_every_estimate_with_a_window_has_it(shipped):
    foreign = classify(shipped, np.vstack(shaken(12.5)[[0, 0]]) + vibration(shipped, "stationary", 256) * 0.5)
    assert (foreign[0].label, foreign[0].roughness) == ("no_data", None)
    assert (foreign[-1].label, foreign[-1].roughness) == ("unknown", pytest.approx(1, abs=0.02))
    parked = classify(shipped, vibration(shipped, "stationary", 256))[-1]
    assert parked.label == "stationary" and 0 < parked.roughness < 0.02
