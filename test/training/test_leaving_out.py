"""One unusable recording among many is named and left out; `inspect` and `train` say the same."""

import json

import numpy as np
import pytest
from support import rumble

from terrain_classifier.errors import InputError
from terrain_training.cli import main
from terrain_training.recordings import ReadOptions
from terrain_training.recordings.consistency import load_recordings

SPOILERS = {
    "no usable window": lambda samples: samples * [1, 0, 1, 1, 1, 1],
    "seems to be in g": lambda samples: samples / np.repeat([1, 9.8], 3),
    "deg/s": lambda samples: samples * np.repeat([57.3, 1], 3),
    "far weaker": lambda samples: samples / np.repeat([57.3, 1], 3),
    "mounted differently": lambda samples: samples[:, [2, 0, 1, 5, 3, 4]],
    "gravity reads 19": lambda samples: samples * np.repeat([1, 2], 3),
    "no gravity": lambda samples: samples - samples.mean(axis=0),
    "a second IMU": lambda samples: samples / np.resize([[1] * 6, np.repeat([1, 9.8], 3)], samples.shape),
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
