import json
import os
import re
import shutil
import signal
import sys

import pytest
from support import ROOT, needs_ros

needs_ros()
pytest.importorskip("launch_ros", reason="needs launch_ros and the ros2 command, which have no wheels")

from graph import LATCHED, PATIENCE, named, until
from sensor_msgs.msg import Imu
from std_msgs.msg import String


@pytest.fixture
def launch(ros):
    ros2 = shutil.which("ros2")

    def start(file, **arguments):
        words = [f"{name}:={value}" for name, value in arguments.items()]
        process = ros.run(ros2, "launch", "terrain_classifier", file, *words, start_new_session=True)
        # As Ctrl-C does: on SIGTERM, launch would leave its nodes behind.
        ros.callback(process.wait, PATIENCE)
        ros.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGINT))
        return process

    return start


def test_the_classifier_takes_its_arguments(ros, launch, tmp_path):
    (params := tmp_path / "params.yaml").write_text((ROOT / "config/classifier.yaml").read_text().replace("32", "64"))
    shutil.copy(ROOT / "models/borealtc.npz", model := tmp_path / "my model.npz")
    heard = ros.listen("/robot/terrain/classification")
    gaits = ros.listen("/robot/terrain/gait", String, LATCHED)
    profiles = ROOT / "config/gait_profiles.yaml"
    arguments = {"model": model, "params_file": params, "gait_profiles": profiles, "use_sim_time": "true"}
    arguments |= {"cmd_vel_in_topic": "cmd_vel", "cmd_vel_out_topic": "/motors"}
    process = launch("classifier.launch.py", namespace="robot", imu_topic="/xsens", **arguments)
    ros.start("simulator_node", "imu/data:=/xsens", script="'snow:60'")
    until(lambda: len(named(heard)) > 3 and gaits)
    assert named(heard)[-1][0] - named(heard)[-2][0] == pytest.approx(0.64, abs=0.01)
    assert str(model) in process.output()
    until(lambda: ros.node.count_subscribers("/robot/cmd_vel") == ros.node.count_publishers("/motors") == 1)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    "sections",
    [
        ("/**", "/**/terrain_classifier"),
        ("/**", "terrain_classifier"),
        ("/terrain_classifier", "/**"),
        ("/terrain_classifier", "/**/terrain_classifier"),
    ],
    ids=" then ".join,
)
def test_the_model_argument_wins_over_any_parameter_file(ros, launch, tmp_path, sections):
    params = {section: {"ros__parameters": {"model": ""}} for section in sections}
    (path := tmp_path / "params.yaml").write_text(json.dumps(params))
    shutil.copy(
        ROOT / "models/borealtc.npz", model := tmp_path / "größe: it's # a name long enough for YAML to fold it 1.npz"
    )
    status = ros.status("terrain")
    launch("classifier.launch.py", model=model, params_file=path)
    until(lambda: status)
    assert status["model"] == str(model)


def test_a_node_that_cannot_start_fails_the_launch(launch):
    process = launch("classifier.launch.py", model="missing.npz", gait_profiles=ROOT / "config/gait_profiles.yaml")
    assert process.wait(PATIENCE) != 0 and "missing.npz" in process.output()


def test_a_node_that_dies_fails_the_launch(ros, launch):
    status = ros.status("gait")
    process = launch("classifier.launch.py", gait_profiles=ROOT / "config/gait_profiles.yaml")
    until(lambda: status)
    os.kill(int(re.search(r"gait_adapter_node.*pid \[(\d+)", process.output())[1]), signal.SIGKILL)
    assert process.wait(PATIENCE) != 0


@pytest.fixture
def played(launch, tmp_path, monkeypatch):
    """Where a stand-in for `ros2 bag play` writes its arguments. It then waits, or fails if the bag is empty."""
    (tmp_path / "bin").mkdir()
    (program := tmp_path / "bin/ros2").write_text(
        f"#!{sys.executable}\n"
        "import json, pathlib, sys, time\n"
        "pathlib.Path(sys.argv[0]).with_name('played').write_text(json.dumps(sys.argv[1:]))\n"
        "time.sleep(100) if pathlib.Path(sys.argv[3]).read_text() else sys.exit(3)\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return program.with_name("played")


def test_a_bag_plays_onto_the_classifiers_topic_until_an_imu_appears(ros, launch, played, tmp_path):
    (bag := tmp_path / "my bag").write_text("messages")
    process = launch("classifier.launch.py", bag=bag, namespace="trial", imu_topic="xsens", bag_topic="/imu")
    until(lambda: played.exists() and played.read_text())
    words = json.loads(played.read_text())
    assert words[:5] == ["bag", "play", str(bag), "--topics", "/imu"] and words[-1] == "/imu:=/trial/xsens"
    for _ in ("the bag's", "an IMU's"):
        ros.node.create_publisher(Imu, "/trial/xsens", 1)
    assert process.wait(PATIENCE) != 0 and "/trial/xsens already has a publisher" in process.output()


def test_a_bag_is_not_played_beside_an_imu(ros, launch, played):
    ros.node.create_publisher(Imu, "imu/data", 1)
    process = launch("classifier.launch.py", bag=ROOT / "LICENSE")
    assert process.wait(PATIENCE) != 0 and "already has a publisher" in process.output() and not played.exists()


def test_a_bag_that_cannot_be_played_fails_the_launch(launch, played, tmp_path):
    (bag := tmp_path / "empty").touch()
    process = launch("classifier.launch.py", bag=bag)
    assert process.wait(PATIENCE) != 0 and "failed with exit code 3" in process.output()


def test_a_missing_parameter_file_stops_the_launch(launch):
    process = launch("classifier.launch.py", params_file="missing.yaml")
    assert process.wait(PATIENCE) != 0 and "missing.yaml does not exist" in process.output()


def test_the_demo_keeps_to_its_namespace(ros, launch):
    heard = ros.listen("/terrain_demo/terrain/classification")
    launch("demo.launch.py", script="ice:8, snow:8")
    until(lambda: "ice" in [label for _, label, _ in named(heard)])
    topics = {name for name, _ in ros.node.get_topic_names_and_types()} - {
        "/rosout",
        "/parameter_events",
        "/diagnostics",
    }
    assert "/terrain_demo/cmd_vel" in topics and all(topic.startswith("/terrain_demo/") for topic in topics)
