"""What the docs promise, on real recordings that each model never saw."""

import csv
import shutil

import numpy as np
import pytest
from bag_files import write_bag
from support import classify, labels

from benchmarks import trust
from benchmarks.datasets import evaluated, recordings
from terrain_classifier import Model
from terrain_classifier.labels import RESERVED
from terrain_training.recordings import read_recording
from terrain_training.recordings.tampere import read_tampere
from terrain_training.scoring import metrics


@pytest.mark.parametrize(("name", "accuracy", "macro_f1"), [("borealtc", 0.88, 0.865), ("dogsurf", 0.78, 0.75)])
def test_accuracy(data, name, accuracy, macro_f1):
    summary = evaluated(data, name).summary
    assert summary["accuracy"] >= accuracy and summary["macro_f1"] >= macro_f1 and not summary["optimistic"]
    assert summary["macro_f1"] >= max(member["macro_f1"] for member in summary["members"].values())


def test_spliced_drives(borealtc):
    smoothed = borealtc.smoothed
    assert smoothed["accuracy"] >= 0.92 and smoothed["median_delay"] <= 1.7 and smoothed["flips_per_minute"] <= 2.5
    assert smoothed["ece"] <= 0.05 and smoothed["confident_error"] <= 0.04


@pytest.mark.parametrize("stream", ["bursts", "0.5% lost", "400 Hz"])
def test_rough_streams_cost_little(borealtc, stream):
    rough = metrics.drive_scores(trust.drives(borealtc, stream))
    assert rough["accuracy"] >= borealtc.smoothed["accuracy"] - 0.02
    assert rough["reserved_share"] <= borealtc.smoothed["reserved_share"] + 0.02


def test_good_windows_are_rarely_refused(borealtc):
    counts = trust.answers(borealtc, "none")
    assert trust.share(counts, RESERVED) <= 0.03
    assert max(trust.share(counts, ["stationary"], surface) for surface in borealtc.examples.classes) <= 0.01
    assert trust.share(counts, ["stationary"], "ice") == 0


@pytest.mark.parametrize("fault", list(trust.FAULTS)[1:])
def test_faulty_windows_are_refused(borealtc, fault):
    assert trust.share(trust.answers(borealtc, fault, hop=128), RESERVED) >= 0.99


def test_at_100_hz_a_resting_xsens_is_stationary_and_a_dog_is_no_husky(data, shipped):
    resting = read_recording(data / "wild/xsens_at_rest_bursts.bag")
    assert set(labels(classify(shipped, resting.samples)[3:])) == {"stationary"}
    for recording in recordings(data, "dogsurf"):
        assert set(labels(classify(shipped, recording.samples))) <= set(RESERVED)


@pytest.mark.parametrize(
    ("name", "options", "status", "words"),
    [
        ("xsens_two_topics.bag", [], 1, "/my_odometry2imu/imu_data, /xsens/imu_data with --topic"),
        ("xsens_two_topics.bag", ["--topic", "/xsens/imu_data"], 0, "another robot"),
        ("xsens_two_topics.bag", ["--topic", "/my_odometry2imu/imu_data"], 0, "frozen"),
        ("xsens_at_rest_bursts.bag", [], 0, "Hz and the model at 100 Hz"),
        ("um7_sqlite3", [], 0, "runs at 19.5"),
        ("empty_sqlite3", [], 1, "no messages"),
        ("zero_stamps_mcap", [], 0, "stamps are all zero"),
        ("rostopic_echo.csv", [], 0, "Hz and the model at 100 Hz"),
        ("mt_manager.txt", [], 0, "runs at 50 Hz"),
        ("mt_manager_no_gyro.txt", [], 1, "no column for gyro x"),
        ("failed_capture.csv", [], 1, "capture failed"),
    ],
)
def test_wild_files_give_no_surface_and_their_real_cause(terrain, data, name, options, status, words):
    actual, out, err = terrain("classify", data / "wild" / name, *options)
    assert actual == status and words in err
    assert {row["label"] for row in csv.DictReader(out.splitlines())} <= set(RESERVED)


def test_every_format_gives_the_same_estimates(terrain, data, tmp_path):
    samples = read_recording(table := data / "borealtc/ASPHALT/imu_06.csv").samples
    bags = [
        write_bag(tmp_path / name, samples, storage=name.partition(".")[0]) for name in ("sqlite3", "mcap", "ros1.bag")
    ]
    outputs = {terrain("classify", path)[1] for path in (table, *bags)}
    assert len(outputs) == 1 and outputs.pop().count(",asphalt,0.") > 50


def test_tampere_trains_the_same_from_both_layouts(terrain, data, tmp_path):
    groups = read_tampere(kaggle := data / "tampere/careercon-sample", None)
    windows = np.concatenate([each.samples for each in groups]).reshape(-1, 128, 6)
    counts = [len(each.samples) // 128 for each in groups]
    numbers = np.repeat([int(each.name.rpartition("_")[2]) for each in groups], counts)
    surfaces = np.repeat([each.label for each in groups], counts)

    (zenodo := tmp_path / "zenodo").mkdir()
    header = (data / "tampere/zenodo-labels/details.csv").read_text().splitlines()[0]
    rows = [
        f"{index},{number},{surface}" for index, (number, surface) in enumerate(zip(numbers, surfaces, strict=True))
    ]
    (zenodo / "details.csv").write_text("\n".join([header, *rows]))
    np.save(zenodo / "X_data.npy", np.concatenate([np.zeros((len(windows), 128, 4)), windows], axis=2))
    np.save(zenodo / "groups.npy", numbers)

    models = []
    for folder in (kaggle, zenodo):
        status, out, _ = terrain("train", folder, "-o", tmp_path / "model.npz")
        assert status == 0 and "hard_tiles is trained on, but not testable" in out
        models.append(Model.load(tmp_path / "model.npz"))
    assert (len(windows), models[0].rate, models[0].window, len(models[0].labels)) == (176, 400, 128, 9)
    np.testing.assert_array_equal(*(model.predict_proba(windows) for model in models))


def test_the_real_zenodo_labels_are_read(data, tmp_path):
    folder = shutil.copytree(data / "tampere/zenodo-labels", tmp_path / "zenodo", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    np.save(folder / "X_data.npy", np.zeros((7626, 2, 10)))
    groups = read_tampere(folder, None)
    assert sum(len(each.samples) for each in groups) == 2 * 7626 and len({each.label for each in groups}) == 9
