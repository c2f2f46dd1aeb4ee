"""The package as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import BIN, ROOT, require, vibration, write_csv

import terrain_classifier
from tools import make_env

TRAINING = ("scipy", "sklearn", "xgboost", "joblib", "pandas", "matplotlib", "rosbags", "mcap")
CLASSIFY = """
import sys, numpy
from terrain_classifier import Classifier, Model
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
print(Classifier(Model.load()).push(table[:, 0], table[:, 1:])[-1].label)
"""


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the checkout's files as they are now."""
    folder = tmp_path / "src" / "terrain_classifier"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "install"))
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "test", cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_robot_side_runs_with_numpy_alone(source, tmp_path, shipped, way):
    pip, prefix = (sys.executable, "-m", "pip"), tmp_path / "venv"
    wanted = source if way == "wheel" else f"git+{source.as_uri()}"
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, wanted)
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    run(*pip, "--python", prefix / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (next(prefix.glob("lib/*/site-packages")) / folder.name).symlink_to(folder)
    page_files = {
        path.relative_to(source) for kind in ("html", "css", "js") for path in source.glob(f"terrain_*/**/*.{kind}")
    }
    assert page_files and all(any(prefix.glob(f"lib/*/site-packages/{path}")) for path in page_files)
    shutil.rmtree(source)

    recording = write_csv(tmp_path / "run.csv", vibration(shipped, "ice", 300))
    assert run(prefix / "bin/python", "-c", CLASSIFY, recording, cwd=tmp_path) == "ice\n"
    assert "surfaces: " in run(prefix / "bin/terrain", "inspect", shipped.path, cwd=tmp_path)
    for command in (["classify", recording], ["train", ".", "-o", "m.npz"]):
        refused = subprocess.run([prefix / "bin/terrain", *command], capture_output=True, cwd=tmp_path)
        assert refused.returncode == 1 and b'pip install ".[train]"' in refused.stderr


@pytest.mark.skipif(not find_spec("colcon_ros"), reason="needs colcon")
@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_the_node_that_colcon_installs_runs_without_training_libraries(source, isolated, tmp_path, options):
    require(find_spec("rclpy"), "needs rclpy: run `make test`, or source ROS 2")
    run(BIN / "colcon", "build", *options, cwd=tmp_path)
    share = tmp_path / "install/terrain_classifier/share/terrain_classifier"
    assert (share / "launch/classifier.launch.py").exists() and (share / "config/gait_profiles.yaml").exists()
    (absent := tmp_path / "absent").mkdir()
    for library in TRAINING:
        (absent / f"{library}.py").write_text("raise ImportError('not installed on the robot')")

    node = "install/terrain_classifier/lib/terrain_classifier/classifier_node"
    environment = os.environ | {"PYTHONPATH": str(absent)}
    command, log = ["bash", "-c", f"source install/setup.bash && exec {node}"], ""
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while "waiting for IMU" not in log and (line := process.stderr.readline()):
            log += line
        process.terminate()
    assert process.returncode == 0 and f"model {tmp_path}" in log, log


def test_the_versions_agree():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == terrain_classifier.__version__
    assert f'version="{terrain_classifier.__version__}"' in (ROOT / "setup.py").read_text()


@pytest.mark.parametrize(
    ("module", "name", "stand_in", "words"),
    [
        (make_env.platform, "machine", lambda: "aarch64", "colcon"),
        (make_env.platform, "python_version_tuple", lambda: ("3", "9", "0"), "PYTHON=python3.12"),
        (shutil, "which", lambda name: None, "build-essential"),
        (sysconfig, "get_path", lambda name: "nowhere", "python3-dev"),
    ],
)
def test_set_up_says_what_a_machine_lacks(monkeypatch, module, name, stand_in, words):
    monkeypatch.setattr(module, name, stand_in)
    assert words in make_env.obstacle()
