"""`inspect` warns of the units that `train` refuses, in the same words."""

import pytest
from support import rumble, write_csv, write_dataset


@pytest.mark.parametrize(
    ("scales", "words"),
    [((1, 1 / 9.81), "seems to be in g"), ((1, 1 / 0.3048), "is in another unit"), ((57.3, 1), "seems to be in deg/s")],
)
def test_inspect_and_train_agree_on_units(terrain, tmp_path, scales, words):
    folder, (gyro, acceleration) = write_dataset(tmp_path / "data", {"mud": 1, "grass": 1}, seconds=5), scales
    turning = rumble(1, 5, 9) + [0, 0, 0.3, 0, 0, 0]
    path = write_csv(folder / "grass" / "odd.csv", turning * ([gyro] * 3 + [acceleration] * 3))
    assert words in terrain("inspect", path)[1]
    status, _, errors = terrain("train", folder, "-o", tmp_path / "model.npz")
    assert status and words in errors
