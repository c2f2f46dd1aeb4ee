"""A score is held out only if no part of the same drive was trained on. Otherwise it is marked optimistic."""

import json
from itertools import product

import numpy as np
import pytest
from scipy.signal import resample_poly
from support import classify, rumble, vibration, write_csv, write_dataset

from terrain_classifier.motion import roughness
from terrain_training.cli import main
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import hold_out
from terrain_training.dataset.splicing import spliced_drives
from terrain_training.fitting.models import fit_models
from terrain_training.options import ReadOptions, TrainOptions
from terrain_training.recordings.collect import load_recordings
from terrain_training.scoring.driving import drive

pytestmark = pytest.mark.usefixtures("light_training")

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
        estimates = classify(model.assuming(True), the_drive(kind))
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


def write_folds(path, rows):
    path.write_text("\n".join(["recording,fold", *rows]))
    return path


def names_in(examples, mask):
    return {examples.recordings[index].name for index in examples.recording[mask]}


def test_a_folds_file_wins_over_bags_that_are_seconds_apart(tmp_path, capsys):
    for number, (run, kind) in enumerate(product(range(3), range(2))):
        path = tmp_path / "data" / SURFACES[kind] / f"run{run}.csv"
        write_csv(path, rumble(kind, 10, run), start=1.7e9 + 30 * number)
    examples = examples_of(tmp_path / "data")
    assert hold_out(examples, OPTIONS).optimistic
    rows = [f"{label}/run{run}.csv,{run}" for label in SURFACES for run in range(3)]
    holdout = hold_out(examples, OPTIONS, write_folds(tmp_path / "folds.csv", rows))
    assert not holdout.optimistic and not holdout.everything.inner.unsplittable and len(set(holdout.drive)) == 3
    assert names_in(examples, holdout.nested_splits[1].split.test) == {"grass/run1.csv", "mud/run1.csv"}
    assert "which makes 3 drives" in capsys.readouterr().err


def test_a_folds_file_never_wins_over_shared_samples(tmp_path, capsys):
    for kind, label in enumerate(SURFACES):
        write_csv(tmp_path / "data" / label / "early.csv", the_drive(kind)[:3500])
        write_csv(tmp_path / "data" / label / "late.csv", the_drive(kind)[2000:])
    write_new_drives(tmp_path / "data")
    rows = [f"{label}/{row}" for label in SURFACES for row in ("early.csv,a", "late.csv,b", "new.csv,b")]
    examples = examples_of(tmp_path / "data")
    holdout = hold_out(examples, OPTIONS, write_folds(tmp_path / "folds.csv", rows))
    assert "grass/late.csv: held out with 'grass/early.csv' despite --folds" in capsys.readouterr().err
    assert names_in(examples, holdout.nested_splits[1].split.test) == {"grass/new.csv", "mud/new.csv"}


def write_with_a_lone_surface(folder):
    samples = np.vstack([rumble(kind, 25, 7) for kind in range(3)])
    write_csv(folder / "tour.csv", samples, label=np.repeat([*SURFACES, "sand"], 2500))


def test_the_drive_of_a_lone_surface_scores_none_of_its_surfaces(tmp_path):
    write_with_a_lone_surface(write_dataset(tmp_path, dict.fromkeys(SURFACES, 2)))
    examples = examples_of(tmp_path)
    holdout = hold_out(examples, OPTIONS)
    splits = [nested.split for nested in holdout.nested_splits]
    assert (holdout.untestable, holdout.optimistic) == ([2], "")
    assert all(not set(examples.drive[split.train]) & set(examples.drive[split.test]) for split in splits)
    assert len(names_in(examples, np.any([split.test for split in splits], axis=0))) == 4


def test_scores_are_optimistic_if_every_drive_holds_a_lone_surface(tmp_path):
    write_with_a_lone_surface(tmp_path)
    samples = np.vstack([rumble(kind, 25, 8) for kind in (0, 1, 3)])
    write_csv(tmp_path / "other.csv", samples, label=np.repeat([*SURFACES, "snow"], 2500))
    assert "blocks of the same drives" in hold_out(examples_of(tmp_path), OPTIONS).optimistic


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
