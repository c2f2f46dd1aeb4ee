"""The Python API. The signals are made up, and back no figure of accuracy."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score
from support import ROOT, classify, rumble, write_csv

from terrain_classifier import InputError, Model
from terrain_classifier.classifier import DEFAULT_HOP
from terrain_training import TerrainClassifier, load_windows
from terrain_training.fitting import models

pytestmark = pytest.mark.usefixtures("light_training")

RATE = 50
QUICK = TerrainClassifier(search="equal", jobs=1)
TWO_FOLDS = StratifiedGroupKFold(2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    for kind, label in enumerate(("Wet Floor", "grass")):
        for seed in range(4):
            write_csv(folder / label / f"run{seed}.csv", rumble(kind, 26, seed, RATE), RATE)
    return folder


@pytest.fixture(scope="module")
def loaded(folder):
    return load_windows(str(folder))


@pytest.fixture(scope="module")
def fitted(loaded):
    return clone(QUICK).fit(*loaded)


def live(model, kind):
    return classify(model, rumble(kind, 20, 99, RATE), rate=RATE)


def test_the_windows_are_the_recordings_samples_side_by_side(loaded):
    windows, labels, drives = loaded
    assert windows.shape == (80, 128, 6) and windows.rate == RATE and len(set(drives)) == 8
    np.testing.assert_allclose(np.concatenate(windows[labels == "wet_floor"][:10]), rumble(0, 26, 0, RATE)[:1280])
    assert isinstance(windows.mean(), float)


def test_reading_options_are_the_commands(folder, loaded):
    faster = load_windows([folder], window=64, columns="wx, wz, wy, ax, ay, az")[0]
    np.testing.assert_array_equal(faster[0], loaded[0][0, :64][:, [0, 2, 1, 3, 4, 5]])
    with pytest.raises(InputError, match="gyro-unit: invalid choice"):
        load_windows(folder, gyro_unit="degrees")


def test_the_model_runs_live_at_the_windows_rate(fitted, tmp_path):
    pickle.loads(pickle.dumps(fitted)).model_.save(tmp_path / "model.npz")
    model = Model.load(tmp_path / "model.npz")
    # Each made-up drive has phases of its own, so a new one is as strange as a new surface.
    last = live(model.assuming(all_ground_taught=True), 0)[-1]
    assert (model.rate, last.label) == (RATE, "wet_floor") and last.confidence > 0.8


def test_the_rate_survives_splitting_and_is_never_guessed(loaded, fitted):
    windows, labels, drives = loaded
    assert pickle.loads(pickle.dumps(windows[[3, 1]])).rate == RATE and windows[:, ::2].rate is None
    plain = clone(QUICK).fit(np.asarray(windows), labels, drives % 2)
    assert plain.score(windows, labels) == 1
    with pytest.raises(InputError, match=r"rate=HZ"):
        _ = plain.model_


def test_windows_at_another_rate_are_refused(folder, fitted):
    with pytest.raises(InputError, match="load them with rate=50"):
        fitted.predict(load_windows(folder, rate=25)[0])


def test_own_labels_come_back_and_no_groups_means_modest(loaded, capsys):
    windows, labels, _ = loaded
    # As text, 10 sorts before 2.
    numbers = np.where(labels == "grass", 10, 2)
    fitted = clone(QUICK).set_params(rate=RATE, all_ground_taught=np.True_).fit(windows.tolist(), numbers.tolist())
    assert fitted.classes_.tolist() == [2, 10] and fitted.predict(windows).tolist() == numbers.tolist()
    np.testing.assert_allclose(fitted.predict_proba(windows).sum(axis=1), 1, rtol=1e-5)
    assert fitted.model_.all_ground_taught and fitted.model_.modest == ["10", "2"]
    trained_on = classify(fitted.model_, rumble(1, 20, 0, RATE), rate=RATE)
    assert 0.5 < max(estimate.confidence for estimate in trained_on) < 0.8
    assert capsys.readouterr() == ("", "")


def test_confidence_is_calibrated_at_the_pace_at_which_it_will_run(loaded, monkeypatch):
    def stop(held_out, *_):
        raise LookupError(held_out.cutter.hop, sum(map(len, held_out.runs)))

    windows, labels, drives = loaded
    monkeypatch.setattr(models, "calibration", stop)
    with pytest.raises(LookupError) as stopped:
        clone(QUICK).fit(windows, labels, drives % 2)
    assert stopped.value.args == (DEFAULT_HOP, len(windows) * 128 // DEFAULT_HOP)


def test_it_speaks_when_asked(folder, capsys):
    load_windows(folder)
    assert not capsys.readouterr().err
    load_windows(folder, verbose=True)
    assert "cutting windows" in capsys.readouterr().err


def test_cross_validation(loaded):
    windows, labels, drives = loaded
    scores = cross_val_score(QUICK, windows, labels, groups=drives, cv=TWO_FOLDS, error_score="raise")
    assert scores.min() > 0.9


def test_a_grid_search_routes_the_drives_and_gives_a_model(loaded, tmp_path):
    windows, labels, drives = loaded
    search = GridSearchCV(QUICK, {"seed": np.array([1])}, cv=TWO_FOLDS, scoring="neg_log_loss", error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        model = search.fit(windows, labels, groups=drives).best_estimator_.model_
    model.save(tmp_path / "model.npz")
    assert (model.rate, model.modest) == (RATE, []) and search.best_score_ > -0.3


@pytest.mark.parametrize(
    ("parameters", "change", "words"),
    [
        ({"search": "gacg"}, lambda w, y: (w, y), "search: invalid choice"),
        ({}, lambda w, y: (w.swapaxes(1, 2), y), "expected windows of shape"),
        ({}, lambda w, y: (w * np.nan, y), "NaN"),
        ({}, lambda w, y: (w, y[1:]), "inconsistent numbers"),
        ({}, lambda w, y: (w, ["GRASS", *y[1:]]), "name the same surface"),
        ({}, lambda w, y: (w, ["unknown", *y[1:]]), "reserved"),
    ],
)
def test_a_mistake_is_named(loaded, parameters, change, words):
    estimator = TerrainClassifier(**parameters)
    with pytest.raises(ValueError, match=words):
        estimator.fit(*change(*loaded[:2]))
    with pytest.raises(NotFittedError):
        estimator.predict(loaded[0])


def test_the_package_loads_no_library_until_it_is_used():
    program = "import sys, terrain_training; assert not {'numpy', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
