import subprocess
import sys

import numpy as np
import pytest
from support import classify, classify_in_pieces, labels, to_rounding, vibration

from terrain_classifier import Classifier, InputError
from terrain_classifier.imu import mounting_rotation
from terrain_classifier.synthetic import parse_script


@pytest.fixture(scope="module")
def snow(shipped):
    return vibration(shipped, "snow", 1200)


def test_the_shipped_model_recognises_its_own_synthetic_surfaces(shipped):
    for label in shipped.labels:
        last = classify(shipped, vibration(shipped, label, 1000, seed=3))[-1]
        assert (last.label, last.reason) == (label, "")
        assert last.confidence == max(last.probabilities.values())
        assert min(last.probabilities.values()) >= 0 and sum(last.probabilities.values()) <= 1 + 1e-9


def test_a_resting_imu_is_stationary(shipped):
    last = classify(shipped, vibration(shipped, "stationary", 300))[-1]
    assert (last.label, last.confidence, last.probabilities) == ("stationary", 0, {})


def test_motor_hum_becomes_stationary_and_is_never_a_surface(shipped, random):
    hum = random.standard_normal((600, 6)) * ([0.0015] * 3 + [0.1] * 3) + [0, 0, 0, 0, 0, 9.8]
    assert list(dict.fromkeys(labels(classify(shipped, hum)))) == ["no_data", "unknown", "stationary"]


def test_a_smooth_steady_turn_is_not_stationary(shipped):
    turning = vibration(shipped, "stationary", 300) + [0, 0, 0.4, 0, 0, 0]
    assert classify(shipped, turning)[-1].label == "unknown"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s: s * ([57.3] * 3 + [1] * 3), "deg/s"),
        (lambda s: s / ([1] * 3 + [9.81] * 3), "in g"),
        (lambda s: s - [0, 0, 0, *s[:, 3:].mean(axis=0)], "no gravity"),
        (lambda s: s * [1, -1, -1, 1, -1, -1], "axis -z, trained on +z"),
        (lambda s: s[:, [2, 1, 0, 5, 4, 3]], "axis +x"),
        (lambda s: s @ mounting_rotation([0, 0, -90]), "add 90 degrees"),
        (lambda s: s.mean(axis=0) + 3 * (s - s.mean(axis=0))[:, [1, 2, 0, 5, 3, 4]], "another robot"),
        (lambda s: np.random.default_rng(0).normal(s.mean(axis=0), [0.5] * 3 + [3] * 3, s.shape), "train"),
    ],
)
def test_unknown_names_its_likely_cause(shipped, snow, spoil, words):
    estimates = classify(shipped, spoil(snow))[3:]
    assert set(labels(estimates)) == {"unknown"}
    assert sum(words in estimate.reason for estimate in estimates) > 0.9 * len(estimates)


@pytest.mark.parametrize("pose", [(180, 0, 0), (0, 0, 90), (20, -35, 110)])
def test_mounting_turns_samples_into_the_models_frame(shipped, snow, pose):
    turned = classify(shipped, snow @ mounting_rotation(pose).T, mounting_rpy=pose)
    plain = classify(shipped, snow)
    assert labels(turned) == labels(plain)
    assert turned[-1].confidence == pytest.approx(plain[-1].confidence, abs=1e-3)


def test_mounting_follows_ros_conventions():
    # Yawed to the left, the IMU's x points along the model's y; rolled, its y points up.
    np.testing.assert_allclose(np.eye(6)[3] @ mounting_rotation([0, 0, 90]), np.eye(6)[4], atol=1e-12)
    np.testing.assert_allclose(np.eye(6)[4] @ mounting_rotation([90, 0, 0]), np.eye(6)[5], atol=1e-12)


def test_a_batch_gives_the_estimates_of_single_windows(shipped):
    samples = np.vstack([vibration(shipped, label, 400) for label in ("snow", "stationary", "ice", "asphalt")])
    at_once = classify(shipped, samples)
    assert len(set(labels(at_once))) >= 5 and at_once == to_rounding(classify_in_pieces(shipped, samples))


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"hop": 0}, "hop"), ({"hop": 129}, "1 to 128"), ({"smoothing": -1}, "smoothing"), ({"mounting_rpy": [1]}, "yaw")],
)
def test_bad_settings_are_named(shipped, settings, words):
    with pytest.raises(InputError, match=words):
        Classifier(shipped, **settings)


@pytest.mark.parametrize(("script", "words"), [("lava:3", "not one of"), ("ice", "seconds"), (" ", "empty")])
def test_bad_scripts_are_named(shipped, script, words):
    assert parse_script("Sandy Loam: 2.5, no_data:1,", shipped) == [("sandy_loam", 2.5), ("no_data", 1)]
    with pytest.raises(InputError, match=words):
        parse_script(script, shipped)


def test_the_robot_side_imports_no_training_library():
    program = (
        "import sys; from terrain_classifier import Classifier, Model; Classifier(Model.load());"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "numpy" in loaded
    assert not {"scipy", "sklearn", "xgboost", "joblib", "terrain_training", "rclpy"} & set(loaded)


def test_a_path_in_place_of_a_model_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"Model\.load"):
        Classifier("file.npz")
