"""What an ordinary robot meets must not be refused. The real figures are in test/training/test_real_data.py."""

import numpy as np
import pytest
from support import classify, labels, vibration

from terrain_classifier.motion import without_jolt
from terrain_classifier.reasons import Reason

KERBS = [{}, {"height": 30, "hertz": 15, "dying": 0.05}, {"height": 4, "hertz": 5}, {"pitch": 0.5}, {"roll": 0.5}]


def jolt(count, start, height=9.81, hertz=8, dying=0.12, roll=0, pitch=0):
    since = np.maximum(np.arange(count) - start, 0) / 100
    return np.outer(np.sin(2 * np.pi * hertz * since) * np.exp(-since / dying), [roll, pitch, 0, 0, 0, height])


@pytest.mark.parametrize("surface", ["flooring", "ice", "snow"])
@pytest.mark.parametrize("kerb", KERBS)
def test_a_kerb_hardly_interrupts_the_label_and_is_blamed_on_nothing(shipped, surface, kerb):
    estimates = classify(shipped, vibration(shipped, surface, 1500) + jolt(1500, 800, **kerb))[20:]
    assert {estimate.cause for estimate in estimates} <= {None, Reason.UNFAMILIAR}
    assert set(labels(estimates)) <= {surface, "unknown"} and labels(estimates).count("unknown") <= 3


def test_only_a_jolt_is_cut_out_of_a_window(random):
    calm = random.normal([0, 0, 0, 0, 0, 9.81], 0.3, (128, 6))
    assert without_jolt(calm) is None
    mended = without_jolt(calm + jolt(128, 40))
    assert 64 <= len(mended) < 128 and mended[:, 5].std() < 0.4
    np.testing.assert_array_equal(mended[:40], calm[:40])
    assert without_jolt(calm + jolt(128, 44, dying=5)) is None


def test_rocking_is_a_jolt_too_and_steering_is_not(random):
    calm = random.normal([0, 0, 0, 0, 0, 9.81], [0.02] * 3 + [0.3] * 3, (128, 6))
    rocking = jolt(128, 40, height=0, roll=0.5)
    assert without_jolt(calm + rocking)[:, 0].std() < 0.025
    assert without_jolt(calm + np.roll(rocking, 2, axis=1)) is None


@pytest.mark.parametrize("bias", [(0.03, 0.03, 0.03), (0, 0, -0.1), (0.2, 0.1, 0)])
def test_a_parked_robot_is_stationary_whatever_its_gyros_bias(shipped, bias):
    assert classify(shipped, vibration(shipped, "stationary", 300) + [*bias, 0, 0, 0])[-1].label == "stationary"


@pytest.mark.parametrize("load", [0.8, 1.25])
@pytest.mark.parametrize("surface", ["flooring", "snow"])
def test_a_load_is_not_refused(shipped, surface, load):
    samples = vibration(shipped, surface, 1500)
    samples[:, 3:] += (load - 1) * (samples[:, 3:] - samples[:, 3:].mean(axis=0))
    assert set(labels(classify(shipped, samples)[10:])) == {surface}
