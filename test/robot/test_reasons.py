import re

import numpy as np
import pytest
from support import ROOT, classify, rumble, vibration

from terrain_classifier import Model, imu
from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.reasons import Reason


def test_troubleshooting_lists_every_reason_under_its_label_and_in_its_words():
    listed = {}
    for section in (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8").split("\n## "):
        for name, words in re.findall(r"^\| `([A-Z_]+)` \| (.+?) \|", section, re.MULTILINE):
            listed[name] = section.split()[0], words
    assert set(listed) == set(Reason.__members__)
    for reason in Reason:
        label, words = listed[reason.name]
        assert label == reason.label
        assert all(part.strip() in f"{reason.text}: {reason.remedy}" for part in words.split("…")), reason


def test_an_estimate_gives_its_cause_as_a_member_and_in_words(shipped):
    estimates = classify(shipped, vibration(shipped, "snow", 300) / ([1] * 3 + [9.81] * 3))
    assert (estimates[0].cause, estimates[0].reason) == (Reason.FILLING, "the window is still filling")
    assert estimates[-1].cause is Reason.IN_G
    assert re.fullmatch(
        r"gravity reads [01]\.\d\d, so acceleration seems to be in g: publish m/s²", estimates[-1].reason
    )
    named = classify(shipped, vibration(shipped, "snow", 300))[-1]
    assert (named.cause, named.stamp_index) == (None, 287)


@pytest.mark.parametrize(
    ("magnitude", "reason"),
    [(0.1, Reason.NO_GRAVITY), (1, Reason.IN_G), (2.5, Reason.NO_GRAVITY), (9.8, None), (32.2, Reason.OTHER_UNIT)],
)
def test_gravity_is_judged_by_its_size(magnitude, reason):
    fault = imu.gravity_fault(magnitude)
    assert (fault and fault.reason) is reason


def test_a_model_of_free_acceleration_refuses_only_gravity(shipped):
    up = np.array([0.0, 0.0, 1.0])
    gate = Model(shipped.header, shipped.arrays | {"gate.gravity": 0.1 * up}).certainty.gate
    assert gate.wrong_gravity(up) is None and gate.wrong_gravity(-up) is None
    assert gate.wrong_gravity(9.8 * up).reason is Reason.UNEXPECTED_GRAVITY


def test_a_swinging_leg_is_in_radians_and_a_trolley_in_degrees_is_not(random):
    leg = random.normal([0, 0, 0, 0, 0, 9.81], [3.5, 1, 1, 6, 6, 6], (2000, 6))
    assert imu.gyro_fault(leg) is None and imu.gyro_fault(rumble(0, 20, 0)) is None
    for samples in (leg, rumble(0, 20, 0) + [0, 0, 0.2, 0, 0, 0]):
        assert imu.gyro_fault(samples * ([57.3] * 3 + [1] * 3)).reason is Reason.IN_DEGREES


def test_motion_is_judged_for_each_window_of_a_batch(random):
    spreads = np.array([(0.05, 0.5), (0.0015, 0.1), (0.002, 0.01), (0.002, 0.01)]).repeat(3, axis=1)
    windows = random.standard_normal((4, 128, 6)) * spreads[:, None] + [0, 0, 0, 0, 0, 9.81]
    windows[3, :, 2] += 0.4
    assert motion_states(windows).tolist() == [Motion.MOVING, Motion.HUMMING, Motion.STILL, Motion.MOVING]
    assert motion_states(windows, sensitivity=0).tolist() == [Motion.MOVING] * 4
