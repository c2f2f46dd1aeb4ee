"""The Tampere data, in the layouts in which it is published."""

import shutil

import numpy as np
import pytest

from terrain_classifier import Model
from terrain_training.options import ReadOptions
from terrain_training.recordings import tampere

pytestmark = pytest.mark.usefixtures("light_training")


def test_both_layouts_read_the_same_and_train(terrain, data, tmp_path):
    groups = tampere.read(data / "tampere/careercon-sample", ReadOptions())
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

    for own, other in zip(groups, tampere.read(zenodo, ReadOptions()), strict=True):
        assert (own.label, own.rate) == (other.label, other.rate) and np.array_equal(own.samples, other.samples)
    assert terrain("train", zenodo, "-o", tmp_path / "model.npz")[0] == 0
    model = Model.load(tmp_path / "model.npz")
    assert model.header["scores"]["untestable"] == ["hard_tiles"]
    assert (len(windows), model.rate, model.window, len(model.labels)) == (176, 400, 128, 9)


def test_the_real_zenodo_labels_are_read(data, tmp_path):
    folder = shutil.copytree(data / "tampere/zenodo-labels", tmp_path / "zenodo", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    np.save(folder / "X_data.npy", np.zeros((7626, 2, 10)))
    groups = tampere.read(folder, ReadOptions())
    assert sum(len(each.samples) for each in groups) == 2 * 7626 and len({each.label for each in groups}) == 9
