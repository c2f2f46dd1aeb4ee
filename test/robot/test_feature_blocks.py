"""What holds for every block of features. test/training/test_features.py compares them with SciPy."""

import numpy as np
import pytest
from support import rumble

from terrain_classifier.features import BLOCKS, describe
from terrain_classifier.features.spectral import LARGEST_EIGENVALUE, RIDGE, SIGNATURE, SPECTRAL, ridged_log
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


def test_the_matrix_logarithm_is_that_of_each_eigenvalue():
    values = np.geomspace(RIDGE, LARGEST_EIGENVALUE + RIDGE, 600).reshape(-1, 6) - RIDGE
    found = ridged_log(values[:, None] * np.eye(6, dtype=complex))
    np.testing.assert_allclose(found, np.log(values + RIDGE)[:, None] * np.eye(6), rtol=0, atol=2e-7)


@pytest.mark.parametrize(("sources", "tolerance"), [(1, 1e-4), (3, 2e-5), (13, 5e-7)])
def test_the_matrix_logarithm_holds_where_few_sources_shake_all_channels(sources, tolerance, random):
    mixes = random.standard_normal((200, 6, 2 * sources)).view(complex)
    mixes /= np.linalg.norm(mixes, axis=2, keepdims=True)
    coherences = mixes @ mixes.conj().swapaxes(1, 2)
    values, vectors = np.linalg.eigh(coherences)
    expected = (vectors * np.log(values + RIDGE)[:, None]) @ vectors.conj().swapaxes(1, 2)
    np.testing.assert_allclose(ridged_log(coherences), expected, rtol=0, atol=tolerance)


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
