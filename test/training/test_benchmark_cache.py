from itertools import count

import pytest

from benchmarks import common

SHAPING = ["terrain_classifier/classifier.py", "benchmarks/accuracy.py", "data/site/grass/run.csv", "data/folds.csv"]
IDLE = ["terrain_classifier/ros/main.py", "terrain_training/report/page.py"]


@pytest.mark.parametrize("changed", [*SHAPING, *IDLE, "data/site/grass/new.csv"])
def test_a_result_is_kept_until_something_that_shapes_it_changes(tmp_path, monkeypatch, changed):
    # The checkout's own path may hold any folder names.
    monkeypatch.setattr(common, "ROOT", root := tmp_path / "ros")
    for name in (*SHAPING, *IDLE):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("before")
    computations = count(1)

    def new_run():
        common._code_version.cache_clear()
        return common.cached("result", root / "data", computations.__next__)

    assert [new_run(), new_run()] == [1, 1]
    (root / changed).write_text("afterwards")
    assert new_run() == (1 if changed in IDLE else 2)
