import csv
import json
import re

import numpy as np
import pytest
from support import ROOT, classify, rumble, vibration, write_csv

from terrain_classifier import Estimate, Model
from terrain_classifier.labels import palette
from terrain_training.dataset.splicing import Leg
from terrain_training.fitting.sampling import capped
from terrain_training.recordings import recording
from terrain_training.scoring.driving import Driven, drive_scores


def test_classify_prints_the_pipelines_estimates_and_plots_them(terrain, shipped, tmp_path):
    path = write_csv(tmp_path / "$a_b^$.csv", samples := vibration(shipped, "ice", 400))
    status, out, _ = terrain("classify", path, "--plot", tmp_path / "drive.png")
    rows = list(csv.DictReader(out.splitlines()))
    assert status == 0 and list(rows[0]) == ["time", "label", "confidence", "reason", *shipped.labels]
    assert (rows[0]["label"], rows[0]["ice"], rows[-1]["time"]) == ("no_data", "", "3.830000")
    assert float(rows[-1]["ice"]) == pytest.approx(classify(shipped, samples)[-1].confidence, abs=1e-6)
    assert (tmp_path / "drive.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_shows_the_truth_the_mismatches_and_the_gait_when_it_is_given_them(terrain, shipped, tmp_path):
    path = write_csv(tmp_path / "run.csv", vibration(shipped, "asphalt", 2000))
    (labels := tmp_path / "labels.csv").write_text("recording,start,end,label\nrun,0,10,Asphalt\nrun,10,20,Lava\n")

    def drawn(*options):
        status, _, err = terrain("classify", path, "--plot", tmp_path / "drive.svg", *options)
        assert status == 0
        return (tmp_path / "drive.svg").read_text(), err

    colours = palette([*shipped.labels, "lava"])
    # Matplotlib notes each text that it draws in a comment.
    parts = [f"<!-- {text} -->" for text in ("truth", "mismatch", "lava", "trot")] + [colours["lava"]]
    plain = drawn()[0]
    full, err = drawn("--labels", labels, "--gait-profiles", ROOT / "config" / "gait_profiles.yaml")
    assert colours["asphalt"] in plain and not any(part in plain for part in parts)
    assert all(part in full for part in parts) and "too loose for the true surface" in full
    assert re.search(r"4\d% of the named surfaces match", err)
    assert re.search(r"gain \d\.\d\d", err)


def test_a_recordings_own_labels_give_its_gain(terrain, shipped, tmp_path):
    header, *rows = write_csv(tmp_path / "run.csv", vibration(shipped, "asphalt", 2000)).read_text().splitlines()
    (tmp_path / "run.csv").write_text("\n".join([f"{header},label", *(f"{row},asphalt" for row in rows)]))
    err = terrain("classify", tmp_path / "run.csv", "--gait-profiles", ROOT / "config" / "gait_profiles.yaml")[2]
    assert re.search(r"gain 0\.\d\d", err) and "named surfaces match" in err


def test_a_surface_named_like_a_column_gets_a_column_of_its_own(terrain, shipped, tmp_path):
    renamed = {"labels": ["time", "p_time", "label", "roughness", "recording"], "speeds": {}, "turn_rates": {}}
    Model(shipped.header | renamed, shipped.arrays).save(model := tmp_path / "model.npz")
    paths = [write_csv(tmp_path / name, rumble(0, 3, 0)) for name in ("a.csv", "b\x1b[2J.csv")]
    _, out, err = terrain("classify", *paths, "--model", model, "--roughness")
    assert out.splitlines()[0].split(",")[4:9] == ["p_p_time", "p_time", "p_label", "p_roughness", "p_recording"]
    assert "\x1b" not in out + err
    assert terrain("classify", paths[0], "--model", model)[1].splitlines()[0].endswith(",p_label,roughness,recording")


def test_the_papers_options_stand_apart_in_the_help(terrain, capsys):
    with pytest.raises(SystemExit):
        terrain("evaluate", "--help")
    papers = capsys.readouterr().out.partition("the papers' methods (a robot needs none):")[2]
    assert re.findall(r"(?m)^  (--[\w-]+)", papers) == ["--preset", "--search", "--discretize", "--split"]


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
    scores = drive_scores([Driven(None, [Leg("a", 0, 10), Leg("b", 10, 20)], estimates, np.repeat(["a", "b"], 10))])
    assert (scores.accuracy, scores.median_delay, scores.reserved_share) == (0.8, 2, 0.05)
    assert (scores.flips_per_minute, scores.confident_error) == pytest.approx((12, 4 / 19))
    assert scores.ece == pytest.approx(0.95 - 15 / 19)
    assert (scores.sure_and_right, scores.sure_and_wrong, scores.taken_for) == (15 / 20, 4 / 20, "a")


def test_a_cap_thins_large_classes_and_keeps_small_ones():
    y = np.repeat([0, 1, 2], [5000, 10, 900])
    assert list(np.bincount(y[capped(y, 1000)])) == [495, 10, 495]


@pytest.fixture
def unlabelled(shipped, tmp_path):
    for name, label in {"=a.csv": "ice", "sub/b.csv": "snow"}.items():
        write_csv(tmp_path / "drives" / name, vibration(shipped, label, 400))
    (tmp_path / "drives" / "wheels.csv").write_text("time,left\n0,1\n")
    return tmp_path / "drives"


def test_classify_takes_a_folder_and_gives_each_recording_what_it_gets_alone(terrain, unlabelled, tmp_path):
    status, _, err = terrain("classify", unlabelled, "-o", tmp_path / "out", "--roughness")
    assert status == 0 and "skipped" in err
    alone = terrain("classify", unlabelled / "sub/b.csv", "--roughness")[1]
    assert (tmp_path / "out/sub/b.csv").read_text() == alone
    rows = list(csv.DictReader(alone.splitlines()))
    assert rows[0]["roughness"] == "" and float(rows[-1]["roughness"]) > 0
    together = csv.DictReader(terrain("classify", unlabelled)[1].splitlines())
    assert {row["recording"] for row in together} == {"./=a.csv", "sub/b.csv"}


def test_one_bad_recording_costs_no_other_and_equal_names_no_output(terrain, unlabelled, tmp_path):
    (bad := tmp_path / "bad.csv").write_text("")
    twin = write_csv(tmp_path / "b.csv", rumble(0, 3, 0))
    status, _, err = terrain("classify", bad, twin, unlabelled / "sub/b.csv", "-o", tmp_path / "out")
    assert status == 1 and "bad.csv: it is empty" in err and len(list((tmp_path / "out").rglob("b.csv"))) == 2


def test_inspect_takes_recordings_without_labels_and_names_only_real_options(terrain, unlabelled):
    write_csv(unlabelled / "units.csv", rumble(0, 3, 0) * ([600] * 3 + [0.1] * 3))
    status, out, _ = terrain("inspect", unlabelled / "=a.csv", unlabelled / "units.csv")
    assert status == 0 and "=a.csv" in out and "Training would stop: each recording has no label" in out
    assert "--accel-unit g" in out and "--gyro-unit deg/s" in out
    fixed = terrain("inspect", unlabelled / "units.csv", "--accel-unit", "g", "--gyro-unit", "deg/s", "--json")[1]
    assert json.loads(fixed)["warnings"] == []


def test_inspect_shows_where_the_rate_drops(terrain, tmp_path):
    lines = write_csv(path := tmp_path / "run.csv", rumble(0, 60, 0)).read_text().splitlines()
    path.write_text("\n".join(lines[:1001] + lines[1001:5001:2] + lines[5001:]))
    assert "the rate drops to 50 Hz from 10 s to 50 s" in terrain("inspect", path)[1]
