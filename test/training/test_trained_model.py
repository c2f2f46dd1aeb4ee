"""What a model of the default preset does with made-up surfaces, faulty sensors and ground that it was never taught."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from support import classify, classify_in_pieces, labels, rumble, to_rounding

from terrain_classifier import Model
from terrain_classifier.certainty.sensor import SENSOR_SECONDS
from terrain_classifier.gait.settings import Thresholds
from terrain_classifier.imu import ACCELERATION, GYRO
from terrain_classifier.labels import RESERVED
from terrain_classifier.model.members import MEMBERS
from terrain_classifier.reasons import Reason
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import hold_out
from terrain_training.fitting import views
from terrain_training.fitting.models import fit_models
from terrain_training.options import TrainOptions
from terrain_training.presets import SHAPE, VIBRATION
from terrain_training.recordings import Recording

SURE = Thresholds.high_confidence
SPREADS, AT_REST = np.array([0.03] * 3 + [0.5] * 3), np.array([0, 0, 0, 0, 0, 9.81])


@cache
def model_of(surfaces, make, seconds, discretize):
    """The model that `train` would save, without the folds that only score it. Surfaces are named by their kind."""
    stamps, options = np.arange(seconds * 100) / 100, TrainOptions(jobs=1, discretize=discretize)
    recordings = [
        Recording(Path(f"{kind}/{seed}.csv"), stamps, make(kind, seconds, seed), label=f"kind{kind}")
        for kind in range(surfaces)
        for seed in range(3)
    ]
    examples = training_examples(recordings, options)
    return fit_models(examples, [hold_out(examples, options).everything], options)[0]


@pytest.fixture(scope="module")
def fitted():
    """A fixture, so that the tests which share its models run on one worker."""
    return lambda surfaces, make, seconds=40, discretize=None: model_of(surfaces, make, seconds, discretize)


@pytest.fixture(scope="module", params=[2, 3], ids="{} surfaces".format)
def tone_model(fitted, request):
    """Each made-up drive has phases of its own, so a new one is as strange as a new surface."""
    return fitted(request.param, rumble).assuming(all_ground_taught=True)


def after(seconds, estimates):
    return [estimate for estimate in estimates if estimate.stamp - estimates[0].stamp >= seconds]


def test_all_six_members_vote_within_the_bounds(tone_model):
    assert list(tone_model.voter.members) == list(MEMBERS) and sum(tone_model.weights.values()) == pytest.approx(1)
    assert all(0.04 - 1e-9 <= weight <= 0.6 + 1e-9 for weight in tone_model.weights.values())


def test_a_batch_gives_the_estimates_of_single_windows(tone_model):
    blends = [share * rumble(0, 3, 7) + (1 - share) * rumble(1, 3, 7) for share in (0, 0.4, 0.5, 0.6, 1)]
    samples = np.vstack([rumble(0, 4, 8), *blends, rumble(1, 4, 8)])
    at_once = classify(tone_model, samples)
    assert {"kind0", "kind1"} <= set(labels(at_once))
    assert at_once == to_rounding(classify_in_pieces(tone_model, samples))


def test_changes_of_surface_are_followed(tone_model):
    kinds = [0, 1, 0, len(tone_model.labels) - 1, 0]
    estimates = classify(tone_model, np.vstack([rumble(kind, 9.6, 20 + leg) for leg, kind in enumerate(kinds)]))
    settled = [(each, f"kind{kinds[index // 30]}") for index, each in enumerate(estimates) if index % 30 >= 15]
    assert all(each.label in (truth, "unknown") for each, truth in settled)
    assert np.mean([each.confidence >= SURE for each, _ in settled]) > 0.4


def low_passed(samples):
    return signal.sosfilt(signal.butter(2, 25, fs=100, output="sos"), samples - samples[0], axis=0) + samples[0]


def noisy(samples):
    return samples + np.random.default_rng(0).normal(0, 1.5 * samples.std(axis=0), samples.shape)


def deadened(samples):
    """A dead axis still shows the noise of its converter."""
    return np.random.default_rng(0).normal(samples.mean(axis=0), 0.05 * samples.std(axis=0), samples.shape)


@pytest.mark.parametrize(
    ("channels", "spoil", "reason", "words"),
    [
        (GYRO, low_passed, Reason.FILTERED, "gyro"),
        (ACCELERATION, low_passed, Reason.FILTERED, "accelerometer"),
        (slice(1, 2), deadened, Reason.WEAK_AXIS, "gyro y"),
        (slice(3, 4), deadened, Reason.WEAK_AXIS, "acceleration x"),
        (slice(None), noisy, Reason.NOISY, "IMU"),
        (GYRO, lambda samples: 2.4 * samples, Reason.MISSCALED, "gyro"),
        (GYRO, lambda samples: samples / 3, Reason.MISSCALED, "gyro"),
        (ACCELERATION, lambda samples: 1.3 * samples, Reason.MISSCALED, "accelerometer"),
    ],
    ids=lambda value: value.name if isinstance(value, Reason) else value if isinstance(value, str) else "",
)
def test_a_faulty_sensor_is_never_sure_for_long_or_wrongly_and_its_fault_is_named(
    tone_model, channels, spoil, reason, words
):
    samples = rumble(0, 15, 9)
    assert classify(tone_model, samples)[-1].confidence >= SURE
    samples[:, channels] = spoil(samples[:, channels])
    estimates = classify(tone_model, samples)
    # The sensor is judged by a running mean, which takes a while to show a fault that leaves the vote right.
    voted = [estimate for estimate in estimates if estimate.cause is not Reason.FILLING]
    assert {estimate.label for estimate in voted if estimate.confidence >= SURE} <= {"kind0"}
    assert max(estimate.confidence for estimate in after(SENSOR_SECONDS, voted)) < SURE
    named = Counter((each.cause, each.reason) for each in estimates if each.cause not in (None, Reason.UNFAMILIAR))
    (cause, text), _ = named.most_common(1)[0]
    assert cause is reason and words in text


def rougher(kind, seconds, seed):
    """Each kind shakes four times as hard as the one before."""
    random = np.random.default_rng([round(10 * kind), seed])
    return random.standard_normal((round(seconds * 100), 6)) * SPREADS * 4**kind * random.uniform(0.9, 1.1) + AT_REST


def two_tones_with_jolts(seconds):
    random, time = np.random.default_rng(1), np.arange(round(seconds * 100))[:, None] / 100
    tones = sum(np.sin(2 * np.pi * pitch * time + random.uniform(0, 6, 6)) for pitch in (5, 9)) / np.sqrt(2)
    return (tones + random.exponential(size=tones.shape) - 1) * SPREADS + AT_REST


def test_the_probabilities_of_untaught_ground_do_not_add_up_to_comfort(tone_model):
    estimates = classify(tone_model.assuming(all_ground_taught=False), two_tones_with_jolts(15))
    named = [estimate for estimate in estimates if estimate.label not in RESERVED]
    assert named and max(sum(estimate.probabilities.values()) for estimate in named) < SURE


# Each lies between two taught surfaces, so that neither the gate nor the sensor check objects.
@pytest.mark.parametrize(
    ("surfaces", "make", "strange"),
    [(2, rougher, rougher(0.5, 19.2, 9)), (3, rumble, two_tones_with_jolts(19.2))],
    ids=["2 surfaces", "3 surfaces"],
)
def test_strange_ground_is_unsure_and_below_the_limit_unknown_until_it_ends(fitted, surfaces, make, strange):
    model = fitted(surfaces, make)
    assert max(estimate.confidence for estimate in classify(model, strange)) < 0.05
    quick_to_refuse = Model(model.header, model.arrays | {"ground.strange_below": np.array(0.01)})
    estimates = classify(quick_to_refuse, np.vstack([strange, make(1, 15, 9)]))
    lasting = after(8, estimates[:60])
    assert np.mean([estimate.cause is Reason.STRANGE_GROUND for estimate in lasting]) > 0.6
    assert estimates[-1].label == "kind1"


def test_surfaces_that_differ_more_than_their_drives_are_sure_and_their_changes_never_strange(fitted):
    estimates = classify(fitted(3, rougher), np.vstack([rougher(kind, 16, 20 + kind) for kind in (0, 2, 1, 0)]))
    assert Reason.STRANGE_GROUND not in [estimate.cause for estimate in estimates]
    assert np.mean([each.confidence >= SURE for index, each in enumerate(estimates) if index % 50 >= 20]) > 0.7


def in_step_or_opposed(kind, seconds, seed):
    """Two channels move together on one surface and against each other on the other. No single channel differs."""
    samples = np.random.default_rng([kind, seed]).standard_normal((seconds * 100, 6))
    samples[:, 4] = 0.6 * samples[:, 4] + (0.8 if kind else -0.8) * samples[:, 0]
    return samples * SPREADS + AT_REST


def lopsided(kind, seconds, seed):
    """Jolts go up on one surface and down on the other. No spectrum differs."""
    jolts = np.random.default_rng([kind, seed]).exponential(size=(seconds * 100, 6)) - 1
    return jolts * (1 if kind else -1) * SPREADS + AT_REST


@pytest.mark.parametrize(("make", "reads_shape"), [(in_step_or_opposed, False), (lopsided, True)])
def test_a_member_picks_the_view_that_carries_the_signal(fitted, make, reads_shape):
    model = fitted(2, make, seconds=25)
    assert [model.header["views"][name] == list(SHAPE) for name in ("svm", "knn")] == [reads_shape] * 2
    for kind in range(2):
        assert (model.predict_proba(make(kind, 32, 9).reshape(-1, 128, 6)).argmax(axis=1) == kind).all()


@pytest.mark.parametrize("discretize", [None, "rlga"])
def test_a_model_that_reads_vibration_leaves_the_blocks_of_shape_out(fitted, discretize, monkeypatch):
    monkeypatch.setattr(views, "ITERATIONS", 1)
    model = fitted(2, in_step_or_opposed, seconds=25, discretize=discretize)
    assert model.blocks == VIBRATION and not any(block in name for name in model.arrays for block in SHAPE)
    for kind in range(2):
        assert (model.predict_proba(in_step_or_opposed(kind, 32, 9).reshape(-1, 128, 6))[:, kind] > 0.8).all()
