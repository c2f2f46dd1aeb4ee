import os
import shutil
import signal

import pytest
from support import ROOT, needs_ros

needs_ros()
pytest.importorskip("launch_ros", reason="needs launch_ros and the ros2 command, which have no wheels")

from graph import PATIENCE, named, until
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String


@pytest.fixture
def launch(ros):
    def start(file, **arguments):
        words = [f"{name}:={value}" for name, value in arguments.items()]
        process = ros.run(shutil.which("ros2"), "launch", "terrain_classifier", file, *words, start_new_session=True)
        # As Ctrl-C does: on SIGTERM, launch would leave its nodes behind.
        ros.callback(process.wait, PATIENCE)
        ros.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGINT))
        return process

    return start


def test_the_classifier_takes_its_arguments(ros, launch, tmp_path):
    (params := tmp_path / "params.yaml").write_text((ROOT / "config/classifier.yaml").read_text().replace("32", "64"))
    shutil.copy(ROOT / "models/borealtc.npz", model := tmp_path / "my model.npz")
    heard = ros.listen("/robot/terrain/classification")
    gaits = ros.listen("/robot/terrain/gait", String, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    profiles = ROOT / "config/gait_profiles.yaml"
    arguments = {"model": model, "params_file": params, "gait_profiles": profiles, "use_sim_time": "true"}
    process = launch("classifier.launch.py", namespace="robot", imu_topic="/xsens", **arguments)
    ros.start("simulator_node", "imu/data:=/xsens", script="'snow:60'")
    until(lambda: len(named(heard)) > 3 and gaits)
    assert named(heard)[-1][0] - named(heard)[-2][0] == pytest.approx(0.64, abs=0.01)
    assert str(model) in process.output()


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
