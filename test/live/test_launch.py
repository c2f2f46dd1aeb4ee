import json
import os
import re
import shutil
import signal

import pytest
from geometry_msgs.msg import Twist
from graph import LATCHED, PATIENCE, estimated, named, until
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu
from std_msgs.msg import String
from support import ROOT, vibration

from terrain_classifier import Classifier
from terrain_classifier.ros.common import to_imu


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
    arguments |= {"cmd_vel_in_topic": "cmd_vel", "cmd_vel_out_topic": "/motors", "cmd_vel_applied_topic": "/base"}
    process = launch("classifier.launch.py", namespace="robot", imu_topic="/xsens", **arguments)
    ros.start("simulator_node", "imu/data:=/xsens", script="'snow:60'")
    until(lambda: len(named(heard)) > 3 and gaits)
    assert named(heard)[-1][0] - named(heard)[-2][0] == pytest.approx(0.64, abs=0.01)
    assert str(model) in process.output()
    until(lambda: ros.node.count_subscribers("/robot/cmd_vel") == ros.node.count_publishers("/motors") == 1)
    until(lambda: ros.node.count_subscribers("/base"))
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
def bag(shipped, tmp_path):
    """Three seconds of snow on /imu, and a command that must never be played. Written by rosbag2 itself."""
    rosbag2 = pytest.importorskip("rosbag2_py")
    writer, path = rosbag2.SequentialWriter(), tmp_path / "my bag"
    writer.open(rosbag2.StorageOptions(uri=str(path), storage_id="sqlite3"), rosbag2.ConverterOptions("", ""))
    numbered = {"id": 0} if hasattr(rosbag2.TopicMetadata, "id") else {}
    for name, kind in {"/imu": "sensor_msgs/msg/Imu", "/cmd_vel": "geometry_msgs/msg/Twist"}.items():
        writer.create_topic(rosbag2.TopicMetadata(name=name, type=kind, serialization_format="cdr", **numbered))
    writer.write("/cmd_vel", serialize_message(Twist()), 1000 * 10**9)
    for index, sample in enumerate(vibration(shipped, "snow", 300)):
        writer.write("/imu", serialize_message(to_imu(1000 + index / 100, sample, "imu")), (100_000 + index) * 10**7)
    return path


@pytest.mark.parametrize("use_sim_time", ["false", "true"])
def test_a_bag_gives_the_offline_estimates_from_its_first_sample_on(ros, launch, shipped, bag, use_sim_time):
    heard, commands = ros.listen("/trial/terrain/classification"), ros.listen("/cmd_vel", Twist)
    arguments = {"namespace": "trial", "imu_topic": "xsens", "bag_topic": "imu", "use_sim_time": use_sim_time}
    launch("classifier.launch.py", bag=bag, mounting_rpy="[0, 0, 22.5]", **arguments)
    stamps, samples = [1000 + index / 100 for index in range(300)], vibration(shipped, "snow", 300)
    offline = estimated(Classifier(shipped, mounting_rpy=(0, 0, 22.5)).push(stamps, samples))
    until(lambda: len(named(heard)) >= len(offline))
    assert offline and named(heard) == offline and not commands


def test_a_bag_stops_when_an_imu_appears(ros, launch, bag):
    heard = ros.listen("imu/data", Imu)
    process = launch("classifier.launch.py", bag=bag, bag_topic="/imu")
    until(lambda: heard)
    ros.node.create_publisher(Imu, "imu/data", 1)
    assert process.wait(PATIENCE) != 0 and "/imu/data already has a publisher" in process.output()


def test_a_bag_is_not_played_beside_an_imu(ros, launch, bag):
    heard = ros.listen("imu/data", Imu)
    ros.node.create_publisher(Imu, "imu/data", 1)
    process = launch("classifier.launch.py", bag=bag, bag_topic="/imu")
    assert process.wait(PATIENCE) != 0 and "already has a publisher" in process.output() and not heard


@pytest.mark.parametrize(
    ("damaged", "words"),
    [(None, "give bag_topic:=/imu"), ("metadata.yaml", "cannot read"), ("my bag_0.db3", "failed with exit code")],
)
def test_a_bag_that_cannot_be_played_fails_the_launch(launch, bag, damaged, words):
    if damaged:
        (bag / damaged).write_text("damaged")
    process = launch("classifier.launch.py", bag=bag, bag_topic="/imu" if damaged else "/cmd_vel")
    assert process.wait(PATIENCE) != 0 and words in process.output()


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


def test_a_section_of_nav2s_file_holds_in_a_namespace(ros, launch, tmp_path):
    speeds = {"gait_adapter": 0.5, "/other_robot/gait_adapter": 2.5}
    sections = {name: {"ros__parameters": {"nav2_max_speed": speed}} for name, speed in speeds.items()}
    (path := tmp_path / "nav2.yaml").write_text(json.dumps(sections))
    limits = ros.listen("/robot/speed_limit", pytest.importorskip("nav2_msgs.msg").SpeedLimit)
    profiles = ROOT / "config/gait_profiles.yaml"
    launch("classifier.launch.py", namespace="robot", params_file=path, gait_profiles=profiles, site_limit_topic="map")
    until(lambda: limits and ros.node.count_subscribers("/robot/map"))
    assert limits[-1].speed_limit == 50


def test_each_run_is_recorded_and_the_classifier_outlives_the_recorder(ros, launch, tmp_path):
    rosbag2, status = pytest.importorskip("rosbag2_py"), ros.status("terrain")
    process = launch("classifier.launch.py", namespace="robot", record=tmp_path / "bags", record_topics="camera")
    ros.start("simulator_node", "__ns:=/robot", script="'snow:60'")
    wanted = ["/tf", "/robot/platform/odom", "/robot/camera"]
    for topic in [*wanted, "/robot/scan"]:
        ros.node.create_publisher(String, topic, 1)
    wanted += ["/robot/imu/data", "/robot/terrain/truth"]
    until(lambda: status.get("label") == "snow" and all(f"topic '{each}'" in process.output() for each in wanted))
    os.kill(int(re.search(r"bag_record.*pid \[(\d+)", process.output())[1]), signal.SIGINT)
    until(lambda: re.search(r"bag_record.*process has (finished|died)", process.output()))
    topics = rosbag2.Info().read_metadata(str(next(tmp_path.glob("bags/*"))), "").topics_with_message_count
    assert {each.topic_metadata.name for each in topics} == set(wanted)
    received = int(status["received_samples"])
    until(lambda: int(status["received_samples"]) > received + 200)
