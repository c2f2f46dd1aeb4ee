"""The commands and programs of the user docs, as they are written today and as they were released."""

import csv
import json
import re
import shlex
import shutil
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from bag_files import write_bag
from manual import USER_PAGES, blocks, commands, prose
from PIL import Image
from support import ROOT, rumble, write_csv

from terrain_classifier import Model
from terrain_training.cli import main
from terrain_training.cli.options import build_parser

pytestmark = pytest.mark.usefixtures("light_training")

# How each command begins that is not run here. Any other command in the docs must be `terrain`, and succeed.
NOT_RUN = {
    "needs a full ROS install": (
        *("rosdep install", "source install/setup.bash", "ros2 bag record", "ros2 topic echo", "ros2 run nav2_"),
        *("ros2 param set", "ros2 run teleop_twist_keyboard", "ros2 launch terrain_classifier classifier.launch.py"),
    ),
    "downloads packages": ("pip install .[train]", "python3 -m venv ~/terrain", "source ~/terrain/bin/activate"),
    "follows a browser's download": ("mv ~/Downloads/labels.csv",),
    "test/packaging runs it": ("colcon build",),
    "test/live runs its program": ("make demo",),
    "is this suite": ("make test",),
}

# From the docs of release 0.1.0. They never change.
RELEASED_COMMANDS = """
terrain inspect recordings/
terrain train recordings/ -o my_robot.npz --report report/
terrain classify new_drive --model my_robot.npz -o labels.csv --plot drive.png
terrain evaluate new_recordings/ --model my_robot.npz
terrain train tampere/ -o tampere.npz
terrain evaluate tampere/ --preset paper --split windows
terrain inspect my_robot.npz --json
"""
RELEASED_FOLDS = "recording,fold\ngrass/park_slow,monday\ngravel/yard,tuesday\n"
RELEASED_PROGRAM = """
from terrain_classifier import Classifier, Model

model = Model.load("my_robot.npz")  # no path: the shipped model. Has .labels, .rate, .window
model.predict_proba(windows)  # (n, window, 6) -> (n, surfaces): the plain weighted vote

classifier = Classifier(model, hop=32, smoothing=4.0, mounting_rpy=(0, 0, 0))
for estimate in classifier.push(stamps, samples):  # (n,) seconds, (n, 6)
    print(estimate.stamp, estimate.label, estimate.confidence, estimate.probabilities, estimate.reason)
"""
RELEASED_SCORES = {"windows", "accuracy", "macro_f1", "weighted_f1", "ece", "surfaces", "members", "optimistic"}

SHOWN = [words for page in USER_PAGES for script in blocks(page, "sh") for words in commands(script)]
# The subscriber needs ROS: test/live/test_documented_programs.py runs it.
PROGRAMS = [code for page in USER_PAGES for code in blocks(page, "python") if "rclpy" not in code]


def write_tampere(folder):
    """In Zenodo's layout: two floors of two groups each."""
    folder.mkdir()
    windows = np.vstack([rumble(group // 2, 10 * 1.28, group) for group in range(4)]).reshape(-1, 128, 6)
    np.save(folder / "X_data.npy", np.concatenate([np.zeros((len(windows), 128, 4)), windows], axis=2))
    np.save(folder / "groups.npy", np.repeat(range(4), 10))
    (folder / "details.csv").write_text("id,surface\n" + "".join(f"{i},floor {i // 20}\n" for i in range(40)))


def write_site(folder):
    """Three days along one path from grass to gravel, of which two are labelled; and the site's map."""
    for day, name in enumerate(("bags/monday", "bags/tuesday", "drives/route1")):
        start, samples = 100_000 * (day + 1), np.vstack([rumble(kind, 25, 5 + day) for kind in (0, 1)])
        path = [(start + seconds, seconds / 5, 1.0, 0.0) for seconds in np.arange(0, 50.1, 0.2)]
        write_bag(folder / name, samples, start=start, tf={("map", "base_link"): path})
    rows = "".join(f"{name},0,25,grass\n{name},25,50,gravel\n" for name in ("monday", "tuesday"))
    (folder / "my_labels.csv").write_text(f"recording,start,end,label\n{rows}")
    Image.new("L", (220, 40), 254).save(folder / "map.pgm")
    (folder / "map.yaml").write_text("image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, under the names that the docs use."""
    folder = tmp_path_factory.mktemp("home")
    for kind, (label, bag) in enumerate({"grass": "park_slow", "gravel": "yard"}.items()):
        write_bag(folder / "recordings" / label / bag, rumble(kind, 25, 0), start=1000 * kind)
        write_csv(folder / "recordings" / label / "run1.csv", rumble(kind, 25, 1))
        write_csv(folder / "new_recordings" / label / "run2.csv", rumble(kind, 25, 2))
    # Beyond the end of a taught run. Another seed has other phases, which a model of two drives may find strange.
    write_bag(folder / "new_drive", rumble(1, 33, 1)[2500:])
    write_site(folder)
    write_tampere(folder / "tampere")
    shutil.copy(ROOT / "config" / "gait_profiles.yaml", folder / "my_gaits.yaml")
    return folder


@pytest.fixture(scope="module")
def statuses():
    return {}


@pytest.fixture
def run(home, statuses, monkeypatch):
    """Runs `terrain` commands in the user's folder. One that several pages show runs once, since training is slow."""
    monkeypatch.chdir(home)

    def run_once(words):
        if tuple(words) not in statuses:
            statuses[tuple(words)] = main(words[1:])
        assert statuses[tuple(words)] == 0, shlex.join(words)

    run_once(shlex.split("terrain train recordings/ -o my_robot.npz --report report/"))
    return run_once


def run_program(code):
    samples = rumble(1, 6.4, 4)
    exec(code, {"windows": samples.reshape(-1, 128, 6), "stamps": np.arange(len(samples)) / 100, "samples": samples})


def test_every_command_is_run_or_listed_as_not_run():
    excused = tuple(start for starts in NOT_RUN.values() for start in starts)
    others = {" ".join(words) for words in SHOWN if words[0] != "terrain"}
    assert {command for command in others if not command.startswith(excused)} == set()
    languages = {language for page in USER_PAGES for language in re.findall(r"```(\w+)", (ROOT / page).read_text())}
    assert languages <= {"sh", "python", "yaml"}


def test_the_launch_commands_give_arguments_that_the_launch_file_has():
    launches = [words for words in SHOWN if words[:2] == ["ros2", "launch"]]
    assert launches
    for _, _, _, file, *arguments in launches:
        source = (ROOT / "launch" / file).read_text()
        assert all(f'"{argument.partition(":=")[0]}"' in source for argument in arguments), arguments


def test_the_options_that_the_text_names_exist(capsys):
    for command in ("label", "train", "evaluate", "classify", "inspect", "map", "replay"):
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
    known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    spans = [span for page in USER_PAGES for span in re.findall(r"`((?:terrain |--)[^`]*)`", prose(page))]
    named = {option for span in spans for option in re.findall(r"--[\w-]+", span)}
    assert len(named) > 10 and named - known <= {"--topics"}  # That one is rosbag2's.


def test_todays_commands_succeed(run, home, request):
    # They replace the model that the other tests share.
    request.addfinalizer(partial((model := home / "my_robot.npz").write_bytes, model.read_bytes()))
    shown = [words for words in SHOWN if words[0] == "terrain"]
    assert {words[1] for words in shown} >= {"label", "inspect", "train", "classify", "evaluate", "map"}
    for words in shown:
        run(words)
        outputs = [name for option, name in pairwise(words) if option in ("-o", "--plot", "--report")]
        assert all((home / name).exists() for name in outputs), words


@pytest.mark.parametrize("code", PROGRAMS, ids=lambda code: code.splitlines()[0])
def test_todays_programs_run(run, home, tmp_path, monkeypatch, capsys, code):
    # In a copy, because a program may replace the model.
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "home"))
    capsys.readouterr()
    run_program(code)
    assert re.search("grass|gravel", printed := capsys.readouterr().out) and "nan" not in printed


def test_todays_table_of_times_labels_a_drive(terrain, tmp_path):
    (table,) = [text for page in USER_PAGES for text in blocks(page, "") if text.startswith("recording,start")]
    (tmp_path / "labels.csv").write_text(table)
    write_csv(tmp_path / "recordings" / "monday.csv", rumble(0, 170, 0))
    facts = json.loads(terrain("inspect", tmp_path / "recordings", "--labels", tmp_path / "labels.csv", "--json")[1])
    assert list(facts["surfaces"]) == ["grass", "gravel"] and not facts["problem"]


def test_the_released_commands_still_work(run, home, terrain, capsys):
    for words in commands(RELEASED_COMMANDS):
        run(words)
    assert (home / "report" / "report.html").exists() and (home / "drive.png").read_bytes().startswith(b"\x89PNG")
    assert (Model.load("tampere.npz").rate, Model.load("my_robot.npz").labels) == (400, ("grass", "gravel"))
    last = list(csv.DictReader((home / "labels.csv").read_text().splitlines()))[-1]
    assert list(last) == ["time", "label", "confidence", "reason", "grass", "gravel"] and last["label"] == "gravel"

    capsys.readouterr()
    scores = json.loads(terrain("evaluate", "new_recordings/", "--model", "my_robot.npz", "--json")[1])
    assert set(scores) >= RELEASED_SCORES and {"accuracy", "reserved_share"} <= set(scores["smoothed"])


def test_the_released_folds_file_still_holds_out_days(terrain, home, tmp_path):
    assert RELEASED_FOLDS in [text for page in USER_PAGES for text in blocks(page, "")]
    (folds := tmp_path / "folds.csv").write_text(RELEASED_FOLDS + "grass/run1.csv,tuesday\ngravel/run1.csv,monday\n")
    status, out, _ = terrain("evaluate", home / "recordings", "--folds", folds, "--json")
    assert status == 0 and not json.loads(out)["optimistic"]


def test_the_released_program_still_works(run, capsys):
    capsys.readouterr()
    run_program(RELEASED_PROGRAM)
    assert re.match(r"6\.39 gravel 0\.\d+ \{'grass': .*, 'gravel': .*\} $", capsys.readouterr().out.splitlines()[-1])
