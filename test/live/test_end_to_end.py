"""Real recordings through training, DDS and the node."""

import csv
import subprocess

import numpy as np
import pytest
from bag_files import write_bag
from graph import executable, named, until
from scipy.signal import resample_poly

from benchmarks.datasets import held_out
from terrain_training.cli import main
from terrain_training.recordings import read_recording


def replayed_and_classified(ros, recording, model, speed):
    heard = ros.listen()
    ros.start("classifier_node", model=model)
    until(lambda: heard)
    ros.run(executable("terrain"), "replay", recording, "--speed", speed)
    printed = subprocess.check_output([executable("terrain"), "classify", recording, "--model", model], text=True)
    offline = [row for row in csv.DictReader(printed.splitlines()) if row["label"] != "no_data"]
    until(lambda: len(named(heard)) >= len(offline))
    stamps, labels, confidences = zip(*named(heard), strict=True)
    assert list(labels) == [row["label"] for row in offline]
    assert stamps == pytest.approx([float(row["time"]) for row in offline], abs=1e-4)
    assert confidences == pytest.approx([float(row["confidence"]) for row in offline], abs=1e-4)
    return labels


def test_a_recording_that_the_model_never_saw(ros, data, borealtc, tmp_path):
    unseen = next(model for model, recording in held_out(borealtc) if recording.name == "SANDY_LOAM/imu_03.csv")
    unseen.save(model := tmp_path / "held_out.npz")
    labels = replayed_and_classified(ros, data / "borealtc/SANDY_LOAM/imu_03.csv", model, speed=8)
    assert labels.count("sandy_loam") > 0.8 * len(labels)


def test_400_hz_bags_labelled_by_topic_train_a_model_that_runs_at_400_hz(ros, data, tmp_path):
    def at_400_hz(name, seconds):
        samples = read_recording(data / "borealtc" / name).samples[: seconds * 100]
        return resample_poly(samples, 4, 1, axis=0, padtype="line")

    for number, (ice, snow) in enumerate([("02", "10"), ("05", "15"), ("06", "17")]):
        samples = np.vstack([at_400_hz(f"ICE/imu_{ice}.csv", 40), at_400_hz(f"SNOW/imu_{snow}.csv", 40)])
        write_bag(tmp_path / "bags" / f"drive{number}", samples, 400, "mcap", labels=[(0, "Ice"), (40, "Snow")])
    assert main(["train", str(tmp_path / "bags"), "-o", str(model := tmp_path / "model.npz")]) == 0
    unseen = [f"ICE/imu_{n:02}.csv" for n in range(7, 13)] + [f"SNOW/imu_{n}.csv" for n in range(18, 24)]
    drive = write_bag(tmp_path / "unseen", np.vstack([at_400_hz(name, 4) for name in unseen]), 400)
    on_ice, on_snow = np.array_split(replayed_and_classified(ros, drive, model, speed=2), 2)
    assert np.mean(on_ice == "ice") > 0.7 and np.mean(on_snow == "snow") > 0.7
