import csv
import json

import numpy as np
import pytest
from support import classify, rumble, vibration, write_csv

from terrain_classifier import Estimate
from terrain_training.dataset.splicing import Drive
from terrain_training.fitting.sampling import capped
from terrain_training.recordings import recording
from terrain_training.scoring import metrics


def test_classify_prints_the_pipelines_estimates_and_plots_them(terrain, shipped, tmp_path):
    path = write_csv(tmp_path / "$a_b^$.csv", samples := vibration(shipped, "ice", 400))
    status, out, _ = terrain("classify", path, "--plot", tmp_path / "drive.png")
    rows = list(csv.DictReader(out.splitlines()))
    assert status == 0 and list(rows[0]) == ["time", "label", "confidence", "reason", *shipped.labels]
    assert (rows[0]["label"], rows[0]["ice"], rows[-1]["time"]) == ("no_data", "", "3.830000")
    assert float(rows[-1]["ice"]) == pytest.approx(classify(shipped, samples)[-1].confidence, abs=1e-6)
    assert (tmp_path / "drive.png").read_bytes().startswith(b"\x89PNG")


def test_classify_never_overwrites_its_input(terrain, tmp_path):
    before = (path := write_csv(tmp_path / "run.csv", rumble(0, 3, 0))).read_bytes()
    status, _, err = terrain("classify", path, "-o", path)
    assert status == 1 and "also an input" in err and path.read_bytes() == before


def test_input_beyond_the_limit_is_refused(terrain, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MAX_SAMPLES", 100)
    assert "over 100 samples" in terrain("classify", write_csv(tmp_path / "run.csv", rumble(0, 3, 0)))[2]


def test_inspect_finds_gaps_stillness_clipping_and_gravity(terrain, tmp_path, random):
    samples = np.vstack([rumble(0, 20, 0), random.normal(0, 0.002, (1280, 6)) + [0, 0, 0, 0, 0, 9.81]])
    samples[[100, 200, 300], 3] = 50
    lines = write_csv(path := tmp_path / "mud" / "run.csv", samples * [1, 1, 1, 1, 1, -1]).read_text().splitlines()
    path.write_text("\n".join(lines[:500] + lines[501:900] + lines[979:]))
    facts = json.loads(terrain("inspect", tmp_path, "--json")[1])
    (found,) = facts["recordings"]
    assert (found["gaps"], found["lost_samples"], found["clipped_samples"], found["gravity_axis"]) == (1, 1, 3, "-z")
    assert (found["rate"], found["stationary_seconds"]) == pytest.approx((100, 12.8))
    assert facts["surfaces"]["mud"]["recordings"] == 1 and "mud/run.csv" in terrain("inspect", tmp_path)[1]


def test_drive_scores_on_a_drive_counted_by_eye():
    said = "a" * 8 + "ba" + "aabb?bbbab"
    estimates = [Estimate(i, label, 0.95) if label != "?" else Estimate(i, "unknown") for i, label in enumerate(said)]
    scores = metrics.drive_scores([(Drive(1, np.zeros((20, 6)), np.repeat(["a", "b"], 10)), estimates)])
    assert (scores["accuracy"], scores["median_delay"], scores["reserved_share"]) == (0.8, 2, 0.05)
    assert (scores["flips_per_minute"], scores["confident_error"]) == pytest.approx((12, 4 / 19))
    assert scores["ece"] == pytest.approx(0.95 - 15 / 19)


def test_a_cap_thins_large_classes_and_keeps_small_ones():
    y = np.repeat([0, 1, 2], [5000, 10, 900])
    assert list(np.bincount(y[capped(y, 1000)])) == [495, 10, 495]
