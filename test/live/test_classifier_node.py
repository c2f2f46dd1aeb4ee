import dataclasses
import itertools
import signal
import time

import numpy as np
import pytest
import yaml
from support import ROOT, classify, needs_ros, vibration

needs_ros()

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from graph import PATIENCE, estimated, label_of, named, until
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import serialize_message
from std_msgs.msg import Float32, String

from terrain_classifier.ros import classifier_node, drained, gait_adapter_node
from terrain_classifier.ros.messages import to_imu


@pytest.fixture(scope="module")
def drive(shipped):
    return np.vstack([vibration(shipped, "snow", 320), vibration(shipped, "ice", 384)])


def diagnosed(reports):
    return {entry.key: entry.value for entry in reports[-1].status[0].values} if reports else {}


@pytest.mark.parametrize("receive", ["drain", "subscription"])
@pytest.mark.parametrize("reliability", [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT])
def test_both_paths_and_both_qos_kinds_give_the_offline_estimates(ros, shipped, drive, receive, reliability):
    heard, names, scores = ros.listen(), ros.listen("terrain/label", String), ros.listen("terrain/confidence", Float32)
    ros.start("classifier_node", receive=receive)
    until(lambda: heard and names and scores)
    ros.imu(reliability=reliability)(drive)

    expected = estimated(classify(shipped, drive))
    until(lambda: len(named(heard)) == len(expected) == sum(score.data > 0 for score in scores) + unsure(expected))
    assert named(heard) == expected and expected[-1][1] == "ice"
    until(lambda: [name.data for name in names if name.data != "no_data"] == [label for _, label, _ in expected])
    ranked = next(message for message in heard if label_of(message) == "ice").results
    assert {result.class_id for result in ranked} == set(shipped.labels)
    assert [result.score for result in ranked] == sorted((result.score for result in ranked), reverse=True)


def unsure(rows):
    return sum(score == 0 for _, _, score in rows)


def test_silence_gives_repeated_no_data_and_the_node_recovers(ros, drive):
    heard, reports = ros.listen("/robot/terrain/classification"), ros.listen("/diagnostics", DiagnosticArray)
    node = ros.start("classifier_node", "__ns:=/robot", "imu/data:=xsens", use_sim_time="true")
    until(lambda: len(heard) >= 3 and reports)
    assert {(label_of(m), m.results[0].score, len(m.results)) for m in heard} == {("no_data", 0, 1)}
    assert (
        "/robot/xsens" in diagnosed(reports)["reason"] and "waiting for IMU messages on /robot/xsens" in node.output()
    )
    assert reports[-1].status[0].level == DiagnosticStatus.ERROR

    send = ros.imu("/robot/xsens")
    send(drive[:320])
    until(lambda: named(heard) and [label_of(message) for message in heard[-3:]] == ["no_data"] * 3)
    send(drive[320:], start=1010)
    until(lambda: named(heard)[-1][1] == "ice" and diagnosed(reports)["received_samples"] == str(len(drive)))
    assert diagnosed(reports)["resets"] == "1" and diagnosed(reports)["model"].endswith("borealtc.npz")


def test_a_trickle_does_not_leave_the_last_surface_standing(ros, drive):
    heard = ros.listen()
    ros.start("classifier_node", hop=64)
    send, count = ros.imu(), itertools.count(320)
    send(drive[:320])
    until(lambda: named(heard))

    def trickle():
        send(drive[:1], start=1000 + next(count) / 100)
        time.sleep(0.12)

    until(lambda: label_of(heard[-1]) == "no_data", meanwhile=trickle)
    assert next(count) < 320 + 64


def test_the_constants_bound_silence_at_half_a_second():
    assert classifier_node.SILENCE + 2 * classifier_node.LONGEST_NAP < 0.5


@pytest.mark.parametrize("receive", ["drain", "subscription"])
def test_a_sensor_marked_absent_gives_no_data(ros, drive, receive):
    heard, reports = ros.listen(), ros.listen("/diagnostics", DiagnosticArray)
    ros.start("classifier_node", receive=receive)
    send, laps = ros.imu(), iter(range(1000))

    def without_acceleration(message):
        message.linear_acceleration_covariance[0] = -1.0

    until(
        lambda: "acceleration x is NaN, infinite or marked absent" in diagnosed(reports).get("reason", ""),
        meanwhile=lambda: send(drive[:100], start=1000 + next(laps), edit=without_acceleration),
    )
    assert heard and not named(heard)


@pytest.mark.parametrize("frame_id", ["", "a", "imu", "imu_", "base_imu_link", "ünï" * 9])
def test_raw_messages_unpack_whatever_the_frame_id(frame_id):
    message = to_imu(12.25, np.arange(1.0, 7.0), frame_id)
    message.angular_velocity_covariance[0], message.linear_acceleration_covariance[0] = 7.0, 8.0
    assert drained.unpack(serialize_message(message)) == (12, 250_000_000, 1, 2, 3, 7, 4, 5, 6, 8)


def test_only_tested_versions_of_rclpy_drain_by_default(ros, monkeypatch):
    from terrain_classifier.ros.imu_input import PlainSubscription, subscribe

    monkeypatch.setattr(drained, "TESTED_RCLPY", [str(major) for major in range(100)])
    assert isinstance(subscribe(ros.node, "auto"), drained.DrainedSubscription)
    monkeypatch.setattr(drained, "TESTED_RCLPY", [])
    assert isinstance(subscribe(ros.node, "auto"), PlainSubscription)


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("classifier_node", {"hop": 0}, "hop must be 1 to"),
        ("classifier_node", {"hop": 200}, "hop must be 1 to 128"),
        ("classifier_node", {"smoothing": "lots"}, "smoothing must be a number"),
        ("classifier_node", {"modle": "mine.npz"}, "did you mean model"),
        ("classifier_node", {"mounting_rpy": "[1, 2]"}, "mounting_rpy must be a list"),
        ("classifier_node", {"receive": "fast"}, "receive must be"),
        ("classifier_node", {"model": ROOT / "LICENSE"}, "not an .npz"),
        ("simulator_node", {"script": "'lava:3'"}, "'lava' is not one of"),
        ("gait_adapter_node", {"profiles": ROOT / "missing.yaml"}, "missing.yaml"),
    ],
)
def test_a_bad_parameter_stops_a_node_with_one_line(ros, name, parameters, words):
    process = ros.start(name, **parameters)
    assert process.wait(PATIENCE) == 1
    assert words in process.output() and len(process.output().splitlines()) == 1


@pytest.mark.parametrize("name", ["classifier_node", "simulator_node", "gait_adapter_node"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_a_node_cleanly(ros, name, number):
    process = ros.start(name)
    until(lambda: len(ros.node.get_node_names()) > 1)
    process.send_signal(number)
    assert process.wait(PATIENCE) == 0 and "Traceback" not in process.output()


def test_parameters_are_described_and_read_only(ros):
    ros.start("classifier_node", smoothing=2, mounting_rpy="[0, 0, 0]")
    client = ros.node.create_client(DescribeParameters, "terrain_classifier/describe_parameters")
    until(client.service_is_ready)
    names, replies = [field.name for field in dataclasses.fields(classifier_node.Settings)], []
    until(
        lambda: any(reply.done() for reply in replies),
        meanwhile=lambda: replies.append(client.call_async(DescribeParameters.Request(names=names))),
    )
    descriptors = next(reply for reply in replies if reply.done()).result().descriptors
    assert [each.name for each in descriptors if each.description and each.read_only] == names


@pytest.mark.parametrize(("file", "module"), [("classifier", classifier_node), ("gait_adapter", gait_adapter_node)])
def test_config_files_hold_the_defaults(file, module):
    (section,) = yaml.safe_load((ROOT / "config" / f"{file}.yaml").read_text()).values()
    given = {
        key: tuple(value) if isinstance(value, list) else value for key, value in section["ros__parameters"].items()
    }
    assert given == dataclasses.asdict(module.Settings())
