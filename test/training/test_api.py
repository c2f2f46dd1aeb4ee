"""`read_recordings` and `evaluate`, which give Python what the commands have."""

import json

import pytest
from bag_files import write_bag
from support import ROOT, rumble, vibration, write_csv

from terrain_classifier.errors import InputError
from terrain_classifier.model import Model
from terrain_training import evaluate, read_recordings

MODEL = ROOT / "models" / "borealtc.npz"


def test_every_drive_is_read_whole_with_its_labels_speed_and_pose(tmp_path, capsys):
    motion = {
        "tf": {("world", "base_link"): [(time, time, 0.0, 0.0) for time in range(5)]},
        "odometry": {"/odom": [(time / 2, 1.0, 0.0) for time in range(9)]},
    }
    write_bag(tmp_path / "bare", rumble(0, 4, 0), **motion)
    write_bag(tmp_path / "marked", rumble(0, 4, 1), labels=[(1, "Wet Floor"), (3, "")])
    write_csv(tmp_path / "unknown" / "run.csv", rumble(0, 4, 2))
    (tmp_path / "void.csv").touch()
    bare, marked, unsorted = read_recordings(str(tmp_path), map_frame="world")
    assert (bare.name, bare.spans, bare.samples.shape, bare.why_not_placed) == ("bare", [], (400, 6), None)
    assert (bare.speeds[200], bare.pose.xy[200, 0]) == pytest.approx((1, 2))
    assert (marked.spans, marked.pose, unsorted.spans) == ([("wet_floor", 100, 300)], None, [])
    assert "void.csv: it is empty" in capsys.readouterr().err


def test_evaluate_gives_what_the_command_prints(tmp_path, terrain, capsys):
    for label in ("snow", "ice"):
        write_csv(tmp_path / label / "run.csv", vibration(Model.load(MODEL), label, 1500))
    result = evaluate(tmp_path, model=MODEL, columns=["wx", "wy", "wz", "ax", "ay", "az"])
    assert capsys.readouterr() == ("", "")
    assert result["windows"] and result == json.loads(terrain("evaluate", tmp_path, "--model", MODEL, "--json")[1])


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda path: read_recordings(path), "no bags or tables"),
        (lambda path: read_recordings(path, gyro_unit="rpm"), "invalid choice: 'rpm'"),
        (lambda path: read_recordings(path, topik="/imu"), "--topik"),
        (lambda path: evaluate(path, model=MODEL, preset="paper"), "scores a finished model"),
        (lambda path: evaluate(path, model=Model.load(MODEL)), "not a Model"),
    ],
)
def test_a_mistake_is_an_input_error(tmp_path, call, says):
    with pytest.raises(InputError, match=says):
        call(tmp_path)
