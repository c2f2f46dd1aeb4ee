"""One unusable recording among many is named and left out; `inspect` and `train` say the same."""

import json

import numpy as np
import pytest
from support import rumble, write_csv

from terrain_classifier.errors import InputError
from terrain_training.cli import main
from terrain_training.options import ReadOptions
from terrain_training.recordings.collect import load_recordings

SPOILERS = {
    "no usable window": lambda samples: samples * [1, 0, 1, 1, 1, 1],
    "seems to be in g": lambda samples: samples / np.repeat([1, 9.8], 3),
    "deg/s": lambda samples: samples * np.repeat([57.3, 1], 3),
    "far weaker": lambda samples: samples / np.repeat([57.3, 1], 3),
    "mounted differently": lambda samples: samples[:, [2, 0, 1, 5, 3, 4]],
    "gravity reads 19": lambda samples: samples * np.repeat([1, 2], 3),
    "no gravity": lambda samples: samples - samples.mean(axis=0),
    "a second IMU": lambda samples: samples / np.resize([[1] * 6, np.repeat([1, 9.8], 3)], samples.shape),
    "only the gyro or only": lambda samples: samples * np.resize(np.repeat(np.eye(2), 3, axis=1), samples.shape),
    "no samples": lambda samples: samples[:0],
}


def write_site(folder, spoiler, spoilt, names=("a/0", "a/1", "a/2", "b/3", "b/4", "b/5")):
    for seed, name in enumerate(names):
        samples = rumble(name[0] == "b", 14, seed)
        samples = spoiler(samples) if name in spoilt else samples
        (folder / name).parent.mkdir(exist_ok=True)
        rows = np.column_stack([1000 * seed + np.arange(len(samples)) / 100, samples])
        np.savetxt(folder / f"{name}.csv", rows, "%.5f", ",", header="time,wx,wy,wz,ax,ay,az", comments="")


def inspected(folder, capsys):
    assert main(["inspect", str(folder), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("says", SPOILERS)
def test_one_among_many_is_named_and_left_out(tmp_path, capsys, says):
    write_site(tmp_path, SPOILERS[says], ["a/1"])
    names = [each.name for each in load_recordings([tmp_path], ReadOptions())]
    assert names == ["a/0.csv", "a/2.csv", "b/3.csv", "b/4.csv", "b/5.csv"]
    (line,) = [line for line in capsys.readouterr().err.splitlines() if line.startswith("skipped")]
    assert "a/1.csv" in line and says in line
    facts = inspected(tmp_path, capsys)
    assert (facts["problem"], facts["skipped"]) == ("", [line.removeprefix("skipped ")])


@pytest.mark.parametrize(
    ("says", "spoilt", "because"),
    [
        ("mounted differently", ["a/1", "b/3"], "mounted differently"),
        ("seems to be in g", ["a/0", "a/1", "b/3", "b/4"], "4 of 6 recordings"),
        ("no usable window", ["b/3", "b/4", "b/5"], "nothing is left of b"),
        ("no samples", ["b/3", "b/4", "b/5"], "nothing is left of b"),
    ],
)
def test_training_stops_if_it_is_unclear_which_are_right_or_too_little_is_left(tmp_path, capsys, says, spoilt, because):
    write_site(tmp_path, SPOILERS[says], spoilt)
    with pytest.raises(InputError, match=because) as stop:
        load_recordings([tmp_path], ReadOptions())
    assert says in str(stop.value) and inspected(tmp_path, capsys)["problem"] == str(stop.value)


@pytest.mark.parametrize(
    ("given", "options", "surfaces"),
    [
        (["ice", "snow"], {}, {"ice", "snow"}),
        (["surfaces", "tuesday"], {}, {"grass", "ice"}),
        (["surfaces", "tuesday"], {"label_folder": "outer"}, {"grass", "ice", "tuesday"}),
        (["monday", "tuesday"], {"labels": "monday/run.csv,0,1,mud"}, {"mud"}),
        (["ice", "snow"], {"labels": "ice/run.csv,0,1,ice\nice/run.csv,1,2,mud"}, {"ice", "mud", "snow"}),
    ],
)
def test_a_given_folder_is_no_surface_beside_one_that_is_none(tmp_path, capsys, given, options, surfaces):
    for seed, name in enumerate(["ice", "snow", "surfaces/grass", "surfaces/ice", "monday", "tuesday"]):
        write_csv(tmp_path / name / "run.csv", rumble(0, 2, seed))
    if "labels" in options:
        (table := tmp_path / "labels.csv").write_text("recording,start,end,label\n" + options["labels"])
        options = {"labels": table, "label_margin": 0}
    found = load_recordings([tmp_path / name for name in given], ReadOptions(**options))
    assert {each.label for each in found} == surfaces
    is_told = "tuesday: its name is no label" in capsys.readouterr().err
    assert is_told == ("tuesday" in set(given) - surfaces)


def test_a_given_folder_adds_to_a_surface_of_its_name(tmp_path):
    for seed, name in enumerate(["surfaces/grass", "surfaces/ice", "Ice"]):
        write_csv(tmp_path / name / "run.csv", rumble(0, 2, seed))
    found = load_recordings([tmp_path / "surfaces", tmp_path / "Ice"], ReadOptions())
    assert [each.label for each in found] == ["grass", "ice", "ice"]


@pytest.mark.parametrize("header", ["recording,start,end,label", "Recording;Start (s);End (s);Label;group;suggested"])
def test_a_table_of_labels_among_the_recordings_gets_advice_to_give_it_as_one(terrain, tmp_path, header):
    write_csv(tmp_path / "bags" / "run.csv", rumble(0, 2, 0))
    (tmp_path / "bags" / "mine.csv").write_text(header + "\n")
    status, _, errors = terrain("evaluate", tmp_path / "bags")
    assert status == 1 and "mine.csv: it is a table of labels, not a recording: give it with --labels" in errors
    assert "--columns" not in errors


def test_inspect_tells_what_cutting_leaves_out_apart_from_what_it_only_notes(tmp_path, capsys):
    write_site(tmp_path, lambda samples: samples[:100], ["a/1"])
    frozen = rumble(0, 30, 7)
    frozen[1000:1500] = frozen[1000]
    write_csv(tmp_path / "a" / "skipped one.csv", frozen)
    facts = inspected(tmp_path, capsys)
    assert facts["skipped"] == ["a/1.csv: shorter than one window"]
    (note,) = facts["notes"]
    assert note.startswith("a/skipped one.csv: ") and "of its windows left out" in note
