import itertools
import json
import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from graph import LATCHED, estimated, label_of, named, seconds_of, until
from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Float32, String
from support import ROOT, classify, vibration

from terrain_classifier import Model


@pytest.fixture(scope="module")
def drive(shipped):
    return np.vstack([vibration(shipped, "snow", 320), vibration(shipped, "ice", 384)])


def diagnosed(reports):
    return {entry.key: entry.value for entry in reports[-1].status[0].values} if reports else {}


@pytest.mark.parametrize(
    ("receive", "reliability"),
    [
        ("auto", ReliabilityPolicy.RELIABLE),
        ("drain", ReliabilityPolicy.BEST_EFFORT),
        ("subscription", ReliabilityPolicy.RELIABLE),
    ],
)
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
    assert diagnosed(reports)["receive_path"] == "DrainedSubscription" and ros.node.count_subscribers("/clock") == 0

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


def test_a_slow_simulation_is_no_trickle(ros, drive):
    heard = ros.listen()
    node, send = ros.start("classifier_node", use_sim_time="true"), ros.imu()
    send(drive[:320])
    until(lambda: named(heard))
    for index in range(320, 352):
        send(drive[index : index + 1], start=1000 + index / 100)
        time.sleep(0.07)
    until(lambda: named(heard)[-1][0] == 1003.51 and label_of(heard[-1]) == "no_data")
    # Between estimates, nothing but true silence; and that is stamped in the simulation's time.
    assert "trickle" not in node.output() and seconds_of(heard[-1]) == pytest.approx(1003.51)


def test_silence_is_reported_within_half_a_second(ros, drive):
    heard = ros.listen()
    ros.start("classifier_node")
    send, starts = ros.imu(), itertools.count(1000, 10)

    def delay():
        """By the stamp, which is the node's clock, so that the way back does not count."""
        send(drive[:100], start=next(starts))
        fell_silent = time.time()
        until(lambda: heard and seconds_of(heard[-1]) > fell_silent)
        return next(stamp for stamp in map(seconds_of, list(heard)) if stamp > fell_silent) - fell_silent

    # A busy machine can only add to the delay, so it may be tried again.
    assert any(delay() < 0.5 and label_of(heard[-1]) == "no_data" for _ in range(5))


@pytest.mark.parametrize("receive", ["drain", "subscription"])
def test_the_header_is_that_of_the_last_sample(ros, drive, receive):
    heard, sent = ros.listen(), []
    ros.start("classifier_node", receive=receive)

    def own_header(message):
        # Seconds since 1970 in a float would lose these nanoseconds.
        message.header.stamp.nanosec += 17
        message.header.frame_id = f"imü_{len(sent)}"
        sent.append(message.header)

    ros.imu()(drive[:320], start=1_800_000_000, edit=own_header)
    until(lambda: len(named(heard)) == 7)
    assert [message.header for message in heard if label_of(message) != "no_data"] == sent[127::32]


def test_roughness_is_right_under_unknown_too(ros, random):
    heard, roughness = ros.listen(), ros.listen("terrain/roughness", Float32)
    ros.start("classifier_node")
    until(lambda: heard)
    # On its side, so the model refuses it: 2 m/s² along gravity at 10 Hz, and more across it that must not count.
    seconds = np.arange(256) / 100
    samples = random.normal(0, 0.01, (256, 6))
    samples[:, 3] += 9.81 + 2 * np.sin(2 * np.pi * 10 * seconds)
    samples[:, 5] += 3 * np.sin(2 * np.pi * 17 * seconds)
    ros.imu()(samples)
    until(lambda: len(roughness) == len(named(heard)) == 5)
    assert {label for _, label, _ in named(heard)} == {"unknown"}
    assert [message.data for message in roughness] == pytest.approx([2 / np.sqrt(2)] * 5, rel=0.03)


def test_a_stalled_node_skips_its_backlog(ros, shipped, drive):
    heard = ros.listen()
    node, send = ros.start("classifier_node"), ros.imu()
    until(lambda: heard)
    node.send_signal(signal.SIGSTOP)
    send(drive[:320])
    time.sleep(1.2)
    node.send_signal(signal.SIGCONT)
    before = len(heard)
    until(lambda: len(heard) > before + 3)
    assert not named(heard)
    send(drive[:320], start=1010)
    until(lambda: named(heard))


def test_the_model_and_the_smoothing_change_at_run_time(ros, shipped, drive, tmp_path):
    heard, cards = ros.listen(), ros.listen("terrain/classification/model", String, LATCHED)
    ros.start("classifier_node")
    labels = [f"new_{label}" for label in shipped.labels]
    header = shipped.header | {"labels": labels, "speeds": {"new_ice": [[0.1, 0.4]]}}
    Model(header, shipped.arrays).save(path := tmp_path / "new.npz")
    assert ros.set("terrain_classifier", model=str(path), smoothing=0) == ""
    until(lambda: cards and json.loads(cards[-1].data)["labels"] == labels)
    assert json.loads(cards[-1].data)["speeds"] == header["speeds"]

    refused = [
        ({"model": str(ROOT / "LICENSE")}, "LICENSE"),
        ({"model": "~nobody_at_all/model.npz"}, "home"),
        ({"smoothing": -1.0}, "smoothing must be 0 to"),
        ({"smoothing": "lots"}, "smoothing must be a number"),
        ({"hop": 200}, "hop must be 1 to 128"),
        ({"receive": "drain"}, "read-only"),
    ]
    for parameters, words in refused:
        assert words in ros.set("terrain_classifier", **parameters)
    ros.imu()(drive)
    expected = estimated(classify(Model.load(path), drive, smoothing=0))
    until(lambda: named(heard) == expected)
    assert expected[-1][1] == "new_ice" and named(heard) != estimated(classify(Model.load(path), drive))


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
