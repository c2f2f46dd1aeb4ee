"""A score is held out only if no part of the same drive was trained on. Otherwise it is marked optimistic."""

import json

import numpy as np
import pytest
from scipy.signal import resample_poly
from support import classify, rumble, vibration, write_csv, write_dataset

from terrain_classifier.roughness import roughness
from terrain_training.cli import main
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.holdout import hold_out
from terrain_training.dataset.load import load_recordings
from terrain_training.dataset.splicing import spliced_drives
from terrain_training.fitting.models import fit_models
from terrain_training.options import TrainOptions
from terrain_training.recordings import ReadOptions
from terrain_training.scoring.drives import drive

OPTIONS = TrainOptions(jobs=1)
SURFACES = ("grass", "mud")
SECONDS = 50


def the_drive(kind):
    return rumble(kind, SECONDS, 0)


def write_pieces(folder):
    for kind, label in enumerate(SURFACES):
        for number, piece in enumerate(np.split(the_drive(kind), 5)):
            write_csv(folder / label / f"part{number}.csv", piece, start=1.7e9 + 1000 * kind + number * SECONDS / 5)


def write_laps(folder):
    laps = [np.split(the_drive(kind), 5)[lap] for lap in range(5) for kind in range(2)]
    write_csv(folder / "laps.csv", np.vstack(laps), label=np.repeat(SURFACES * 5, len(laps[0])))


def write_faster_copies(folder):
    for kind, label in enumerate(SURFACES):
        write_csv(folder / label / "fast.csv", resample_poly(the_drive(kind), 2, 1, padtype="line"), rate=200)


def write_with_faster_copies(folder):
    write_dataset(folder, dict.fromkeys(SURFACES, 1), SECONDS)
    write_faster_copies(folder)


def examples_of(folder):
    return training_examples(load_recordings([folder], ReadOptions()), OPTIONS)


@pytest.mark.parametrize("write", [write_pieces, write_laps, write_with_faster_copies])
def test_one_drive_in_disguise_is_optimistic_and_gives_a_modest_model(tmp_path, write):
    write(tmp_path)
    examples = examples_of(tmp_path)
    holdout = hold_out(examples, OPTIONS)
    assert "too few drives" in holdout.optimistic
    (model,) = fit_models(examples, [holdout.everything], OPTIONS)
    for kind, label in enumerate(SURFACES):
        estimates = classify(model, the_drive(kind))
        assert estimates[-1].label == label and 0.6 < max(estimate.confidence for estimate in estimates) < 0.8


@pytest.fixture(scope="module")
def model_of_the_drives(tmp_path_factory):
    folder = write_dataset(tmp_path_factory.mktemp("drives"), dict.fromkeys(SURFACES, 2), SECONDS)
    assert main(["train", str(folder), "-o", str(path := folder / "model.npz")]) == 0
    return path


def write_new_drives(folder):
    for kind, label in enumerate(SURFACES):
        write_csv(folder / label / "new.csv", rumble(kind, SECONDS, 9))


@pytest.mark.parametrize("write", [write_pieces, write_laps, write_faster_copies, write_new_drives])
def test_a_finished_model_knows_its_drives_in_disguise(terrain, model_of_the_drives, tmp_path, write):
    write(tmp_path)
    summary = json.loads(terrain("evaluate", tmp_path, "--model", model_of_the_drives, "--json")[1])
    assert summary["optimistic"] == (write is not write_new_drives) and summary["accuracy"] > 0.9


def test_a_folds_file_cannot_split_a_drive(tmp_path, capsys):
    write_pieces(data := tmp_path / "data")
    write_new_drives(data)
    rows = [f"{label}/{name}" for label in SURFACES for name in ("part3.csv,b", "part4.csv,b", "new.csv,b")] + [
        f"{label},a" for label in SURFACES
    ]
    (folds := tmp_path / "folds.csv").write_text("\n".join(["recording,fold", *rows]))
    examples = examples_of(data)
    holdout = hold_out(examples, OPTIONS, folds)
    assert "grass/part3.csv: held out with 'grass/part0.csv'" in capsys.readouterr().err
    assert len(holdout.plans) == 2 and not holdout.optimistic
    is_new = np.array(["new" in recording.name for recording in examples.recordings])[examples.recording]
    assert all(not set(is_new[plan.split.train]) & set(is_new[plan.split.test]) for plan in holdout.plans)


def test_spliced_drives_pass_through_the_stream_as_live_samples_do(tmp_path, shipped):
    for label in ("ice", "snow"):
        path = write_csv(tmp_path / label / "run.csv", vibration(shipped, label, 2500))
        lines = path.read_text().splitlines()
        path.write_text("\n".join(lines[:1000] + lines[1001:]))
    examples = examples_of(tmp_path)
    (route,) = spliced_drives(examples, examples.everything, seed=0)
    assert np.isclose(np.diff(route.stamps), 0.02).sum() == len(route.legs) == 2

    # The same drive, had the lost samples come and lain halfway between their neighbours.
    stamps = np.arange(len(route.stamps) + 2) / 100
    filled = np.column_stack([np.interp(stamps, route.stamps, channel) for channel in route.samples.T])
    estimates = drive(shipped, route).estimates
    windows = np.array([filled[: round(estimate.stamp * 100) + 1][-128:] for estimate in estimates])
    assert [estimate.roughness for estimate in estimates] == pytest.approx(roughness(windows, 100).tolist())
