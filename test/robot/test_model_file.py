import json
import pickle
import zipfile

import golden
import numpy as np
import pytest
from support import ROOT, classify, rumble

from terrain_classifier import Classifier, InputError, Model
from terrain_classifier.model import file as model_file

STORED = ROOT / "test" / "formats"
WINDOWS = np.array([rumble(0, 1.28, 9) * share + rumble(1, 1.28, 9) * (1 - share) for share in (0, 0.45, 0.55, 1)])


@pytest.fixture(scope="module")
def stored():
    """Three made-up surfaces under all six members."""
    return Model.load(STORED / "format1.npz")


@pytest.mark.parametrize("name", ["format1", "format1_paper_rlga"])
def test_a_stored_format_1_model_predicts_as_it_did(name):
    model, expected = Model.load(STORED / f"{name}.npz"), json.loads((STORED / f"{name}.json").read_text())
    np.testing.assert_allclose(model.predict_proba(expected["windows"]), expected["votes"], atol=2e-3)
    last = classify(model, np.concatenate(expected["windows"][-1:]))[-1]
    assert (last.label, last.confidence) == (expected["label"], pytest.approx(expected["confidence"], abs=5e-3))


def test_the_shipped_model_is_small_and_says_where_it_came_from(shipped):
    assert shipped.path.stat().st_size <= 5e6
    assert (shipped.rate, shipped.window) == (100, 128)
    assert {"scores", "libraries", "recordings", "weights"} <= set(shipped.header)


def test_a_member_without_weight_is_never_built(stored):
    weights = dict.fromkeys(stored.weights, 0) | {"svm": 3, "knn": 1}
    needed = {name: array for name, array in stored.arrays.items() if not name.startswith(("random_", "xgboost"))}
    model = Model(stored.header | {"weights": weights}, needed)
    svm, knn = (Model(stored.header | {"weights": {name: 1}}, needed) for name in ("svm", "knn"))
    assert list(model.voter.members) == ["svm", "knn"]
    expected = 0.75 * svm.predict_proba(WINDOWS) + 0.25 * knn.predict_proba(WINDOWS)
    np.testing.assert_allclose(model.predict_proba(WINDOWS), expected, atol=1e-9)


def test_windows_are_checked(stored):
    assert stored.predict_proba(np.empty((0, 128, 6))).shape == (0, 3)
    with pytest.raises(InputError, match=r"\(n, 128, 6\)"):
        stored.predict_proba(WINDOWS[0])
    with pytest.raises(InputError, match="NaN"):
        stored.predict_proba(WINDOWS * np.nan)


def test_a_failed_save_leaves_the_old_file(stored, tmp_path):
    class Unwritable:
        def __array__(self, *args, **kwargs):
            raise KeyboardInterrupt

    stored.save(path := tmp_path / "model.npz")
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        model_file.write(path, stored.header, {**stored.arrays, "last": Unwritable()})
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def bomb(path, _):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.npy", bytes(model_file.MAX_MIB * 2**20 + 1))


def changed(name, change):
    return lambda path, model: model_file.write(path, model.header, model.arrays | {name: change(model.arrays[name])})


def with_header(**entries):
    return lambda path, model: model_file.write(path, model.header | entries, model.arrays)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path, model: None, "no such file"),
        (lambda path, model: path.write_bytes(model.path.read_bytes()[:-900]), "truncated"),
        (lambda path, model: path.write_bytes(pickle.dumps({"a": 1})), "not an .npz"),
        (lambda path, model: np.savez(path, x=np.ones(3)), "no header"),
        (changed("svm.gamma", lambda a: np.array([{}], dtype=object)), "pickle"),
        (bomb, "128 MiB"),
        (with_header(version=model_file.VERSION + 1), f"format {model_file.VERSION + 1} .* upgrade"),
        (with_header(version="2"), "upgrade"),
        (with_header(format="other"), "foreign"),
        (with_header(labels=["a", "unknown", "=b"]), "labels"),
        (with_header(recordings=["a"]), "recordings"),
        (with_header(window=10**9), "window"),
        (with_header(weights={"svm": 0}), "weights"),
        (changed("random_forest.left", lambda a: np.r_[a[:-1], 0]), "loops"),
        (changed("xgboost.columns", lambda a: a + 60_000), "out of range"),
        (changed("knn.labels", lambda a: a + 3), "out of range"),
        (changed("svm.points", lambda a: a[:, 1:]), "shape"),
        (changed("view.spectral.mean", lambda a: a * np.nan), "NaN"),
        (with_header(features=["spectral", "sonar"]), "features"),
        (with_header(features=["spectral", "filters"]), "view.filters: mean is missing"),
        (with_header(speeds={"a": [[0.5, 0.2]]}), "speeds"),
        (changed("svm.gains", np.zeros_like), "gains must be positive"),
        (changed("svm.power", lambda a: a - 2), "power must be 0 to 10"),
        (changed("calibration.ceilings", lambda a: a + 0.1), "ceilings must be 0.5 to 1"),
        (changed("ground.centres", lambda a: a[1:]), "ground: centres has the wrong shape"),
        (changed("sensor.reasons", lambda a: a + 99), "sensor: reasons has an index out of range"),
        (changed("sensor.projection", lambda a: a[:, :1]), "more symptoms"),
        (changed("sensor.overall_limit", np.zeros_like), "overall_limit must be positive"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(stored, tmp_path, write, words):
    write(path := tmp_path / "bad.npz", stored)
    with pytest.raises(InputError, match=words) as refusal:
        Model.load(path)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize("path", golden.stored_models(), ids=lambda path: path.stem)
def test_a_stored_model_is_saved_in_todays_format_with_the_same_id_and_answers(path, tmp_path):
    model = Model.load(path)
    model.save(saved := tmp_path / "saved.npz")
    with np.load(saved) as archive:
        assert json.loads(archive["header"].tobytes())["version"] == model_file.VERSION
    again, drive = Model.load(saved), golden.read_input(path)
    assert again.id == model.id and Classifier(again).push(*drive) == Classifier(model).push(*drive)
