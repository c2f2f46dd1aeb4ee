"""No command destroys a file, and each says what is wrong before its long work."""

import shutil

import numpy as np
import pytest
from support import rumble, write_csv

from terrain_classifier.errors import InputError
from terrain_training.messages import condensed
from terrain_training.outputs import check_folder, is_edited, write_folder
from terrain_training.recordings import collect, recording, sheet
from terrain_training.recordings.tables import reader


@pytest.fixture
def run(tmp_path):
    return write_csv(tmp_path / "run.csv", rumble(0, 3, 0))


def test_classify_replaces_only_its_own_outputs_unless_forced(terrain, run, tmp_path):
    other, photo = write_csv(tmp_path / "other.csv", rumble(1, 3, 0)), tmp_path / "photo.png"
    photo.write_bytes(b"\x89PNG of the test track")
    for option, path in (("-o", other), ("--plot", photo)):
        before = path.read_bytes()
        status, _, err = terrain("classify", run, option, path)
        assert status == 1 and "--force" in err and path.read_bytes() == before
        assert terrain("classify", run, option, path, "--force")[0] == 0 and path.read_bytes() != before
        assert terrain("classify", run, option, path)[0] == 0


def test_an_input_is_never_replaced_under_any_name(terrain, run, tmp_path):
    before = run.read_bytes()
    (link := tmp_path / "link.csv").hardlink_to(run)
    second = write_csv(tmp_path / "second.csv", rumble(0, 3, 1))
    for arguments in ([run, "-o", link], [run, second, "-o", tmp_path]):
        status, _, err = terrain("classify", *arguments, "--force")
        assert status == 1 and "also an input" in err and run.read_bytes() == before


def test_training_checks_its_outputs_before_it_looks_for_data(terrain, shipped, tmp_path):
    def refusal(*options):
        return terrain("train", tmp_path / "nothing", "-o", *options)[2]

    np.savez(arrays := tmp_path / "arrays.npz", header=np.arange(3))
    model = shutil.copy(shipped.path, tmp_path / "model.npz")
    (page := tmp_path / "report.html").write_text("<title>My thesis</title>")
    assert "not a terrain model" in refusal(arrays)
    assert "not a terrain report" in refusal(model, "--report", tmp_path)
    assert "is a file" in refusal(model, "--report", page / "deeper")
    assert "no such file" in refusal(model) and "no such file" in refusal(arrays, "--force")


def test_a_written_folder_is_written_again_until_someone_edits_it(tmp_path):
    folder, files = tmp_path / "new" / "site", {"mask.yaml": b"mode: raw", "mask.png": b"\x89PNG"}
    for _ in range(2):
        check_folder(folder, files, [], force=False)
        write_folder(folder, files)
    write_folder(folder, {"mask.png": b"\x89PNG, later"})
    assert not any(is_edited(folder / name) for name in (*files, "absent.csv"))
    (folder / "mask.yaml").write_bytes(b"mode: RAW")
    with pytest.raises(InputError, match="mask.yaml exists and is not as terrain wrote it.*--force"):
        check_folder(folder, files, [], force=False)
    check_folder(folder, files, [], force=True)
    with pytest.raises(InputError, match="also an input"):
        check_folder(folder, files, [folder / "mask.png"], force=True)


@pytest.mark.parametrize(("modules", "limit"), [([recording, reader], "MAX_SAMPLES"), ([collect], "MAX_TOTAL_SAMPLES")])
def test_too_many_samples_are_refused_before_they_are_read(terrain, small, monkeypatch, modules, limit):
    for module in modules:
        monkeypatch.setattr(module, limit, 2000)
    monkeypatch.setattr(sheet, "frames", None)
    assert "over 2,000 samples" in terrain("evaluate", small)[2]


def test_many_alike_remarks_become_one_line():
    lines = [f"run{i}.csv: {i + 1} windows left out" for i in range(30)] + ["a.jpg: no table", "b.jpg: no table"]
    assert condensed(lines) == ["run0.csv: 1 windows left out (likewise run1.csv and 28 more)", *lines[-2:]]
