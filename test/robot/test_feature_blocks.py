"""What holds for every block of features. test/training/test_features.py compares them with SciPy."""

import numpy as np
import pytest
from support import rumble

from terrain_classifier.features import BLOCKS, describe
from terrain_classifier.features.spectral import SIGNATURE, SPECTRAL
from terrain_classifier.imu import mounting_rotation

WINDOW = rumble(1, 1.28, 0)
each_block = pytest.mark.parametrize("name", BLOCKS)


def features(name, *windows):
    return describe(np.array(windows), [name])[name]


@each_block
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [64, 128, 171])
def test_constant_channels_give_finite_features(name, length, random):
    windows = random.standard_normal((3, length, 6))
    windows[0], windows[1, :, 5], windows[2, :, 1] = 0, 9.81, windows[2, :, 0]
    found = features(name, *windows)
    assert found.shape == (3, BLOCKS[name].width) and np.isfinite(found).all()


@each_block
def test_a_window_has_the_same_features_alone_and_in_a_batch(name):
    windows = rumble(0, 9 * 1.28, 0).reshape(9, 128, 6)
    np.testing.assert_array_equal(features(name, *windows), np.vstack([features(name, each) for each in windows]))


@pytest.mark.parametrize("yaw", [90, 180, 270])
def test_a_turn_of_features_equals_features_of_a_turn(yaw):
    turn = mounting_rotation([0, 0, yaw])
    index, sign = SPECTRAL.rearranged_by(turn, SIGNATURE)
    plain, turned = features("spectral", WINDOW, WINDOW @ turn)
    np.testing.assert_allclose(plain[index] * sign, turned[:SIGNATURE], atol=1e-4)


@pytest.mark.parametrize("name", ["spectral", "coupling", "magnitudes"])
def test_a_mirror_only_flips_the_handed_features(name):
    plain, mirrored = features(name, WINDOW, WINDOW * [-1, 1, -1, 1, -1, 1])
    np.testing.assert_allclose(np.where(BLOCKS[name].handed, -plain, plain), mirrored, atol=1e-4)
