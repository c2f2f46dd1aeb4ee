"""A training costs by its number of fits, which is least with three drives of each surface."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy.signal import resample_poly
from support import HEADER, classify, rumble, write_csv, write_dataset

from terrain_classifier import InputError, Model
from terrain_classifier.model.members import MEMBERS
from terrain_training import parallel
from terrain_training.dataset import folds
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import read_folds
from terrain_training.fitting import members, models
from terrain_training.fitting.ensemble import fit_ensemble
from terrain_training.fitting.sampling import interleaved_folds
from terrain_training.options import ReadOptions, TrainOptions
from terrain_training.recordings.collect import load_recordings
from terrain_training.train import cross_validate

pytestmark = pytest.mark.usefixtures("light_training")

ONE_JOB = TrainOptions(jobs=1)


def examples_of(folder):
    return training_examples(load_recordings([folder], ReadOptions()), ONE_JOB)


@pytest.fixture
def copy(small, tmp_path):
    return shutil.copytree(small, tmp_path / "data")


@pytest.fixture
def one_trial(monkeypatch):
    """Only one surface is tried as untaught ground, since each costs a fit for every fold."""
    monkeypatch.setattr(models, "MOST_SURFACES", 1)


def test_the_same_seed_gives_the_same_file_whatever_the_jobs(terrain, small, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "MAX_THREADS", 2)
    for name, options in {"one": ["--jobs", 1], "two": ["--jobs", 2], "other": ["--seed", 1]}.items():
        status, out, _ = terrain("train", small, "-o", tmp_path / f"{name}.npz", *options)
        assert status == 0 and "Can I deploy" in out
    assert (tmp_path / "one.npz").read_bytes() == (tmp_path / "two.npz").read_bytes()
    one, other = Model.load(tmp_path / "one.npz"), Model.load(tmp_path / "other.npz")
    assert not np.array_equal(one.arrays["random_forest.thresholds"], other.arrays["random_forest.thresholds"])
    assert one.labels == ("grass", "wet_floor") and len(one.voter.members) == 6
    assert classify(one, rumble(0, 5, 99))[-1].label == "wet_floor"

    status, out, _ = terrain("evaluate", small, "--model", tmp_path / "one.npz", "--json")
    assert json.loads(out)["optimistic_because"] == "the model was trained on the drives of 6 of these recordings"
    assert "grass, wet_floor" in terrain("inspect", tmp_path / "one.npz")[1]


def test_nine_surfaces(terrain, tmp_path, one_trial):
    data = write_dataset(tmp_path / "data", {f"floor {kind}": 3 for kind in range(9)}, seconds=9)
    assert terrain("train", data, "-o", tmp_path / "model.npz", "--search", "equal")[0] == 0
    model = Model.load(tmp_path / "model.npz")
    votes = [model.predict_proba([rumble(kind, 1.28, seed) for seed in range(90, 100)]) for kind in range(9)]
    assert [each.mean(axis=0).argmax() for each in votes] == list(range(9))


def test_recordings_at_odd_rates_train_together_and_their_speeds_reach_the_model(terrain, tmp_path):
    for kind, (label, speed) in enumerate({"grass": 0.5, "mud": 1.0}.items()):
        for rate in (250, 125, 104):
            samples = resample_poly(rumble(kind, 25, rate), rate, 100, padtype="line")
            write_csv(tmp_path / "data" / label / f"{rate}.csv", samples, rate, speed=speed)
    assert terrain("train", tmp_path / "data", "-o", tmp_path / "model.npz")[0] == 0
    model = Model.load(tmp_path / "model.npz")
    assert (model.rate, model.speeds) == (100, {"grass": [(0.5, 0.5)], "mud": [(1.0, 1.0)]})
    assert model.header["scores"]["accuracy"] > 0.95 and not model.header["scores"]["optimistic"]


def test_nothing_that_scores_a_fold_shapes_its_model(small):
    examples = examples_of(small)
    before = cross_validate(examples, ONE_JOB)
    splits = [nested.split for nested in before.holdout.nested_splits]
    held_out = splits[0].test
    for features in examples.features.values():
        features[held_out] = np.random.default_rng(0).permutation(features[held_out]) * 1.5
    examples.facts["gravity"][held_out] += 1
    examples.facts["speed"][held_out] = 0.5
    after = cross_validate(examples, ONE_JOB)

    def same(fold):
        a, b = before.models[fold], after.models[fold]
        return a.header == b.header and all(np.array_equal(a.arrays[name], b.arrays[name]) for name in a.arrays)

    assert same(0) and not same(1)
    assert all(not set(examples.drive[split.train]) & set(examples.drive[split.test]) for split in splits)


@pytest.fixture(scope="module")
def library_members(small):
    examples = examples_of(small)
    names = [name for name, _ in ONE_JOB.recipe.candidates]
    return dict(zip(names, fit_ensemble(examples, examples.everything, ONE_JOB).library, strict=True))


@pytest.mark.parametrize("name", MEMBERS)
def test_an_export_that_differs_from_its_library_fails(library_members, name):
    member = library_members[name]
    view = np.random.default_rng(0).normal(0, 0.3, (50, member.columns.max() + 1)).astype(np.float32)
    arrays = members.exported(name, member)
    members.check_export(name, member, arrays, view)
    honest = member.predict_proba
    object.__setattr__(member, "predict_proba", lambda view: honest(view)[:, ::-1])
    with pytest.raises(InputError, match=f"exported {name} differs"):
        members.check_export(name, member, arrays, view)


@pytest.mark.parametrize("options", [["--search", "whave"], ["--discretize", "rlga"], ["--preset", "paper"]])
def test_each_papers_method_gives_a_model_that_runs(terrain, small, tmp_path, options):
    status, _, _ = terrain("train", small, "-o", tmp_path / "model.npz", *options)
    model = Model.load(tmp_path / "model.npz")
    assert status == 0 and classify(model, rumble(1, 8, 0))[-1].label == "grass"
    stored = {name.partition(".")[0] for name in model.arrays}
    assert all((name in stored) == (weight > 0) for name, weight in model.weights.items())
    assert ("path" in model.header["search"]) == ("whave" in options)
    assert ("intervals.cuts" in model.arrays) == ("rlga" in options)
    points = [name for name in model.arrays if name.endswith(".points")]
    assert all((model.arrays[name].dtype == np.uint8) == ("rlga" in options) for name in points)
    assert (model.blocks == ("paper",)) == ("paper" in options)


def test_shuffled_windows_are_marked_optimistic_everywhere(terrain, small):
    out = terrain("evaluate", small, "--split", "windows")[1]
    assert "OPTIMISTIC" in out and "cautious? (optimistic)" in out


def test_one_recording_per_surface_is_scored_on_separated_blocks(terrain, tmp_path, monkeypatch):
    examples = examples_of(write_dataset(tmp_path / "data", {"a": 1, "b": 1}))
    for split in folds.by_drive(examples, examples.everything, 5).splits():
        train, test = (examples.facts["end"][side & (examples.y == 0)] for side in (split.train, split.test))
        assert np.abs(train[:, None] - test).min() > 1.5 * examples.cutter.window
    monkeypatch.setattr(folds, "FOLDS", 3)
    status, out, _ = terrain("train", tmp_path / "data", "-o", tmp_path / "model.npz")
    assert status == 0 and "OPTIMISTIC" in out and re.search(r"\| a +\| its usual speeds", out)
    assert "(optimistic)" in terrain("inspect", tmp_path / "model.npz")[1]


def test_a_lone_recording_is_trained_on_and_not_scored(terrain, copy, one_trial):
    write_csv(copy / "gravel" / "only.csv", rumble(2, 30, 0))
    summary = json.loads(terrain("evaluate", copy, "--json")[1])
    assert (summary["untestable"], summary["optimistic"]) == (["gravel"], False)
    assert list(summary["surfaces"]) == ["grass", "wet_floor"] and summary["windows"] == 6 * 19
    assert {"accuracy", "macro_f1", "weighted_f1", "ece", "members", "smoothed"} <= set(summary)


def test_still_windows_are_left_out_and_idling_can_be_taught(terrain, copy, tmp_path, random):
    rest = random.normal(0, 0.002, (1280, 6)) + [0, 0, 0, 0, 0, 9.81]
    write_csv(copy / "grass" / "run0.csv", np.vstack([rumble(1, 25.6, 0), rest]))
    for seed in range(3):
        write_csv(copy / "Stationary" / f"trot{seed}.csv", rumble(5, 25, seed))
    status, _, err = terrain("train", copy, "-o", tmp_path / "model.npz")
    model = Model.load(tmp_path / "model.npz")
    assert status == 0 and "10 are still and left out" in err and model.labels == ("grass", "wet_floor")
    last = classify(model, rumble(5, 6, 0))[-1]
    assert (last.label, last.confidence) == ("stationary", 0)
    assert model.predict_proba(rumble(5, 1.28, 0)[None]).sum() == pytest.approx(1)


def test_the_report_is_one_page_that_escapes_names(terrain, copy, tmp_path):
    (copy / "grass" / "run0.csv").unlink()
    write_csv(copy / "grass" / "<b>mislabelled&.csv", rumble(0, 6, 50))
    assert terrain("evaluate", copy, "--report", tmp_path / "out")[0] == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;b&gt;mislabelled&amp;.csv" in page and "<b>" not in page
    assert page.index("Can I deploy") < page.index("Worst recordings") < page.index("Confusion matrix")
    assert set(re.findall(r'(?:src|href)="(.{14})', page)) == {"data:image/svg"}


def test_what_is_skipped_is_listed_and_a_label_column_wins_over_its_folder(copy, capsys):
    (copy / "grass" / "wheels.csv").write_text("time,left,right\n0,1,1\n")
    (copy / "grass" / "photo.jpg").write_bytes(b"\xff")
    write_csv(copy / "grass" / "trimmed copy.csv", rumble(1, 25, 0)[333:].round(4))
    write_csv(copy / "grass" / "fast.csv", rumble(1, 25, 7, rate=400), rate=400)
    names = ["wet_floor"] * 600 + [""] * 300 + ["Grass"] * 600
    rows = [f"{i / 100},{','.join(map(str, row))},{names[i]}" for i, row in enumerate(rumble(0, 15, 8))]
    (copy / "MIXED").mkdir()
    (copy / "MIXED" / "drive.csv").write_text("\n".join([f"{HEADER},terrain", *rows]))

    examples, messages = examples_of(copy), capsys.readouterr().err
    assert all(words in messages for words in ("wheels.csv: no gyro", "photo.jpg: neither", "copy.csv: it repeats"))
    assert (examples.classes, examples.cutter.rate, len(examples.recordings)) == (["grass", "wet_floor"], 100, 9)
    assert [len(each.stamps) for each in examples.recordings if "MIXED" in each.name] == [500, 500]


def test_a_recording_that_gives_no_window_is_named_and_left_out(copy, capsys):
    write_csv(copy / "grass" / "slow.csv", rumble(1, 20, 9, 8), 8)
    examples = examples_of(copy)
    assert "skipped grass/slow.csv: it has no usable window: the IMU runs at 8 Hz" in capsys.readouterr().err
    assert (len(examples.recordings), examples.cutter.rate) == (6, 100)


def test_choices_inside_a_fit_split_no_drive_but_a_surfaces_only_one():
    drive, y = np.repeat([0, 0, 1, 1, 2, 2, 3], 8), np.repeat([0, 1, 0, 1, 1, 0, 2], 8)
    of_row = interleaved_folds(y, drive, 3)
    assert [len(set(of_row[drive == each])) for each in range(4)] == [1, 1, 1, 3] and len(set(of_row[drive < 3])) == 3


def test_only_the_shared_part_of_two_recordings_is_dropped(tmp_path):
    drive = rumble(0, 60, 0)
    for name, part in {"early": drive[:2000], "middle": drive[1500:4500], "late": drive[4000:]}.items():
        write_csv(tmp_path / "grass" / f"{name}.csv", part)
    early, late, middle = load_recordings([tmp_path], ReadOptions())
    np.testing.assert_array_equal(np.vstack([early.samples, middle.samples, late.samples]), drive)


@pytest.mark.parametrize("option", ["--label-column", "--label-topic"])
def test_a_misspelt_label_source_is_refused(terrain, small, option):
    assert "no recording has labels in 'flor'" in terrain("evaluate", small, option, "flor")[2]


def test_days_of_surfaces_are_not_taken_for_surfaces(terrain, tmp_path):
    for kind, name in enumerate(["monday/grass", "monday/mud", "tuesday/grass", "tuesday/mud"]):
        write_csv(tmp_path / name / "run.csv", rumble(kind, 5, 0))
    assert "outer folders (monday, tuesday) or the inner ones (grass, mud)" in terrain("inspect", tmp_path)[2]
    facts = json.loads(terrain("inspect", tmp_path, "--label-folder", "inner", "--json")[1])
    assert list(facts["surfaces"]) == ["grass", "mud"] and "too little motion" in facts["problem"]
    days = load_recordings([tmp_path / "monday", tmp_path / "tuesday"], ReadOptions())
    assert [each.label for each in days] == ["grass", "mud", "grass", "mud"]


def test_a_folds_file_may_name_folders_and_be_typed_loosely(copy, tmp_path):
    text = "My split\nRecording;Day\n\nGRASS\\run0.csv;Mon\n./wet floor/run0.csv;mon\ngrass;tue\nWet Floor/;tue\n"
    (path := tmp_path / "folds.csv").write_text(text)
    assert list(read_folds(path, examples_of(copy).recordings)) == [0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize(
    ("file", "samples", "rate", "words"),
    [
        ("mud/x.csv", rumble(2, 30, 9, 8), 8, "it has no usable window: the IMU runs at 8 Hz"),
        ("grass/x.csv", rumble(0, 25, 1)[500:], 100, "two labels"),
        ("Unknown/x.csv", rumble(2, 25, 9), 100, "reserved"),
        ("mud/x.csv", rumble(2, 8, 9), 100, "15 s more of mud"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_stops_training_and_leaves_the_old_model(terrain, copy, tmp_path, file, samples, rate, words):
    write_csv(copy / file, samples, rate)
    (model := tmp_path / "model.npz").write_bytes(b"the old model")
    status, out, err = terrain("train", copy, "-o", model, "--force")
    assert (status, out, model.read_bytes()) == (1, "", b"the old model")
    assert words in err.splitlines()[-1]


def test_an_interruption_leaves_the_old_model(terrain, tmp_path_factory, tmp_path, monkeypatch):
    def interrupt(stream, **arrays):
        stream.write(b"half a model")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez_compressed", interrupt)
    (model := tmp_path / "model.npz").write_bytes(b"the old model")
    data = write_dataset(tmp_path_factory.mktemp("data"), {"a": 2, "b": 2}, seconds=12)
    assert terrain("train", data, "-o", model, "--force")[0] == 130
    assert model.read_bytes() == b"the old model" and list(tmp_path.iterdir()) == [model]
