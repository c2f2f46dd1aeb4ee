"""A replay or a demo must never move a real robot."""

import os
import re
import sys
from unittest.mock import patch

import pytest
from geometry_msgs.msg import Twist
from graph import PATIENCE, estimated, executable, named, until
from sensor_msgs.msg import Imu
from std_msgs.msg import String
from support import ROOT, classify, vibration, write_csv

from terrain_classifier import InputError
from terrain_classifier.ros.bags import bag_play_command, imu_topic, recorded_types
from tools import isolation


@pytest.fixture
def recording(shipped, tmp_path):
    return write_csv(tmp_path / "Snow" / "it's $(a) drive.csv", vibration(shipped, "snow", 500))


@pytest.mark.parametrize("source", ["simulator", "replay"])
def test_a_topic_that_has_a_publisher_is_refused(ros, recording, source):
    heard = ros.listen("imu/data", Imu)
    ros.node.create_publisher(Imu, "imu/data", 1)
    process = ros.run(executable("terrain"), "replay", recording) if source == "replay" else ros.start("simulator_node")
    assert process.wait(PATIENCE) == 1
    assert "/imu/data already has a publisher" in process.output() and not heard


def test_the_simulator_says_what_it_is_and_yields_to_a_real_imu(ros):
    heard, truth = ros.listen("imu/data", Imu), ros.listen("terrain/truth", String)
    simulator = ros.start("simulator_node", script="'ice:0.5, Snow:0.5'")
    until(lambda: heard and [message.data for message in truth[:3]] == ["ice", "snow", "ice"])
    assert heard[0].header.frame_id == "synthetic_imu" and "synthetic" in simulator.output()
    ros.node.create_publisher(Imu, "imu/data", 1)
    assert simulator.wait(PATIENCE) == 1


def test_a_looping_replay_gives_the_same_estimates_each_lap(ros, shipped, recording):
    heard = ros.listen("/trial/terrain/classification")
    ros.start("classifier_node", "__ns:=/trial")
    until(lambda: heard)
    ros.run(executable("terrain"), "replay", recording, "--loop", "--speed", 5, "--ros-args", "-r", "__ns:=/trial")
    samples = vibration(shipped, "snow", 500)
    lap = estimated(classify(shipped, samples, [index / 100 for index in range(500)]))
    until(lambda: len(named(heard)) >= 3 * len(lap))
    assert named(heard)[: 3 * len(lap)] == 3 * lap


def test_a_bag_plays_its_imu_topic_only():
    command = bag_play_command("my bag", "/imu/data", "/robot/imu/data", clock=True)
    assert command[:4] == ["ros2", "bag", "play", "my bag"] and command[-1] == "--clock"
    assert command[command.index("--topics") :][:3] == ["--topics", "/imu/data", "--delay"]
    assert "/imu/data:=/robot/imu/data" in command[command.index("--remap") :]
    assert "--clock" not in bag_play_command("bag", "/imu/data", "/imu/data", clock=False)


def test_a_bag_topic_that_is_absent_or_no_imu_is_refused_with_those_that_would_do():
    types = {"/xsens": "sensor_msgs/msg/Imu", "/odom": "nav_msgs/msg/Odometry"}
    assert imu_topic(types, "xsens") == "/xsens"
    with pytest.raises(InputError, match="no messages on /imu/data: give bag_topic:=/xsens"):
        imu_topic(types, "imu/data")
    with pytest.raises(InputError, match="/odom is nav_msgs/msg/Odometry, not an IMU: give bag_topic:=/xsens"):
        imu_topic(types, "/odom")
    with pytest.raises(InputError, match="no topic is sensor_msgs/msg/Imu"):
        imu_topic({}, "imu/data")


def test_a_killed_recorders_bag_gets_the_advice_to_reindex(tmp_path):
    (bag := tmp_path / "my bag").mkdir()
    with pytest.raises(InputError, match=re.escape(f"ros2 bag reindex '{bag}'")):
        recorded_types(str(bag))


def test_the_demo_leaves_the_users_domain_and_network():
    user = {"ROS_DOMAIN_ID": "77", "ROS_STATIC_PEERS": "robot", "ROS_DISCOVERY_SERVER": "robot", "HOME": "home"}
    for _ in range(200):
        with patch.dict(os.environ, user, clear=True), isolation.isolated():
            assert os.environ.pop("ROS_DOMAIN_ID") not in ("77", "0")
            assert dict(os.environ) == {"HOME": "home", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def test_two_demos_or_tests_never_share_a_domain():
    with isolation.reserved_domain() as first:
        for _ in range(300):
            with isolation.reserved_domain() as second:
                assert second != first


@pytest.mark.skipif("ROS_DISTRO" in os.environ, reason="the demo runs from .venv, not from a colcon workspace")
@pytest.mark.parametrize("replayed", [False, True])
def test_the_demo_ends_by_itself_unheard_in_the_users_domain(ros, recording, replayed):
    commands = [ros.listen(topic, Twist) for topic in ("/cmd_vel", "/terrain_demo/cmd_vel")]
    environment = os.environ | {"RECORDING": str(recording) if replayed else "", "MODEL": ""}
    demo = ros.run(sys.executable, "-m", "tools.demo", env=environment, cwd=ROOT)
    assert demo.wait(3 * PATIENCE) == 0 and not any(commands), demo.output()
    rows = {(words[1], words[2], words[4]) for line in demo.output().splitlines() if len(words := line.split()) == 6}
    expected = {("ice", "ice", "creep"), ("stationary", "stationary", "cautious"), ("no_data", "no_data", "cautious")}
    assert "-> gait walk, up to" in demo.output()
    assert replayed or len(set(re.findall(r"-> gait \w+, up to ([\d.]+) m/s: \w", demo.output()))) >= 3
    assert {("snow", "snow", "walk")} | (set() if replayed else expected) <= rows
