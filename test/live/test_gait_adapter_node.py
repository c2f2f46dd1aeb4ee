"""How the adapter decides, and how it fits into ROS."""

import json
import re
import time

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from graph import LATCHED, seconds_of, until
from rclpy.executors import SingleThreadedExecutor
from robot_stand_in import PATIENT, SURFACES, Robot, twist
from std_msgs.msg import String
from support import ROOT

from terrain_classifier import Model
from terrain_classifier.ros.common import FAREWELL


def test_it_follows_the_model_that_the_classifier_runs_until_that_is_killed(ros, shipped, tmp_path):
    for name, top in [("slow", 0.4), ("fast", 0.5)]:
        speeds = {label: [[0.1, top if label == "ice" else 2.0]] for label in shipped.labels}
        Model(
            shipped.header | {"speeds": speeds, "turn_rates": {}, "verdict": "limited", "trained_on": "2030-12-31"},
            shipped.arrays,
        ).save(tmp_path / f"{name}.npz")
    gaits, sent = ros.listen("terrain/gait", String, LATCHED), ros.listen("cmd_vel", Twist)
    wishes = ros.node.create_publisher(Twist, "cmd_vel_in", 10)
    # The announcement must follow the classification to its new name.
    cards = ros.listen("ground/model", String, LATCHED)
    ros.start("simulator_node", script="'snow:100'")
    classifier = ros.start("classifier_node", "terrain/classification:=ground", model=tmp_path / "slow.npz")
    ros.start("gait_adapter_node", "terrain/classification:=ground", relax_after=0.5, high_confidence=0.5)

    def drive_until(speed):
        until(lambda: sent and sent[-1].linear.x == pytest.approx(speed), lambda: wishes.publish(twist(2.0, 1.0)))

    drive_until(0.4)
    assert json.loads(cards[0].data).items() >= {"verdict": "limited", "trained_on": "2030-12-31"}.items()
    assert json.loads(cards[0].data)["id"] == Model.load(tmp_path / "slow.npz").id
    assert gaits[0].data == "cautious" and max(message.linear.x for message in list(sent)) == pytest.approx(0.4)
    assert ros.set("terrain_classifier", model=str(tmp_path / "fast.npz")) == ""
    drive_until(0.5)
    classifier.kill()
    drive_until(0.25)
    until(lambda: gaits[-1].data == "cautious")


def test_it_relaxes_on_the_sum_tightens_the_standing_command_and_says_why(ros):
    robot = Robot(ros, relax_after=0.3, **PATIENT)
    robot.drive(robot.moves_at(0.9), twist(0.9, 0.3), asphalt=0.55, flooring=0.44)
    until(robot.says("gait trot, up to 1.00 m/s: the ground allows it (asphalt 0.55, flooring 0.44)"))
    assert robot.status["level"] == DiagnosticStatus.OK and "announces no model" in robot.adapter.output()
    robot.classify(asphalt=0.6, ice=0.4)
    until(lambda: (robot.sent[-1].linear.x, robot.sent[-1].angular.z) == pytest.approx((0.3, 0.1)))
    until(robot.says("gait creep, up to 0.30 m/s: a stricter surface is plausible (asphalt 0.60, ice 0.40)"))


@pytest.mark.parametrize(
    ("before", "gaits"),
    [
        ({"asphalt": 0.95}, ["cautious", "trot"]),
        ({"asphalt": 0.55, "ice": 0.44}, ["creep", "cautious", "creep"]),
        ({"unknown": 0.0}, ["cautious"]),
    ],
    ids=["clean", "a warning", "unknown"],
)
def test_a_short_stop_costs_no_second_wait_and_erases_nothing(ros, before, gaits):
    robot = Robot(ros, relax_after=0, **PATIENT)
    robot.drive(lambda: robot.gait == "trot", asphalt=0.95)
    assert ros.set("gait_adapter", relax_after=600) == ""
    robot.drive(robot.moves_at(1.0), twist(1.0), asphalt=0.95)
    # Long enough after moving off for an `unknown` to be about the ground.
    robot.drive(3 if "unknown" in before else 0, twist(1.0), asphalt=0.95)
    robot.classify(**before)
    until(lambda: robot.status["gait"] == ("trot" if before == {"asphalt": 0.95} else gaits[0]))
    robot.drive(robot.moves_at(0), twist(0.0))
    for label in ("unknown", "stationary", "unknown"):
        robot.classify(**{label: 0.0})
    robot.drive(lambda: "(asphalt 0.97)" in robot.status["message"], asphalt=0.97)
    until(lambda: [gait.data for gait in robot.gaits] == ["cautious", "trot", *gaits])


def test_the_speed_waits_for_the_announcement_then_keeps_to_it_unless_lifted(ros):
    robot = Robot(ros, relax_after=0, **PATIENT)
    robot.announce(text="{")
    robot.drive(robot.says("announcement is unreadable"), asphalt=0.95)
    robot.drive(0.3, asphalt=0.95)
    assert (robot.gait, robot.limit) == ("cautious", 0.25)

    speeds, turn_rates = {"ice": [[0.1, 0.45]], "asphalt": [[0.1, 2.0]]}, {"ice": [[0.0, 0.6]]}
    robot.announce(speeds, labels=["asphalt", "ice", "snow", "lava"], turn_rates=turn_rates)
    robot.drive(robot.moves_at(0.45), twist(2.0), asphalt=0.95)
    until(robot.says("training does not cover the profile's 1.00 m/s"))
    until(lambda: robot.status["level"] == DiagnosticStatus.OK)
    assert (
        robot.status["message"].startswith("gait trot")
        and "the model lacks sandy_loam, flooring" in robot.adapter.output()
    )
    assert "no profile for lava" in robot.status["without_profile"]
    assert "asphalt 0.45 m/s (by ice)" in robot.status["capped"] and "asphalt 0.60" in robot.status["turns_capped"]
    assert max(message.linear.x for message in robot.sent) == pytest.approx(0.45)
    robot.drive(lambda: robot.sent[-1].angular.z == pytest.approx(0.6), twist(0.0, 2.0), asphalt=0.95)
    robot.drive(0.2, twist(0.0, 2.0), asphalt=0.95)
    assert max(message.angular.z for message in robot.sent) == pytest.approx(0.6)

    assert ros.set("gait_adapter", cap_to_trained_speeds=False) == ""
    robot.drive(robot.moves_at(1.0), twist(2.0), asphalt=0.95)


def test_a_classifier_that_has_yet_to_announce_is_not_taken_for_one_that_never_will(ros):
    ros.node.create_publisher(String, "terrain/classification/model", LATCHED)
    robot = Robot(ros, relax_after=0, **PATIENT)
    robot.drive(lambda: "has not said which model" in robot.status["cause"], asphalt=0.95)
    assert robot.limit == 0.25
    robot.announce({label: [[0.1, 2.0]] for label in SURFACES}, modest=["flooring"])
    robot.drive(lambda: robot.limit == 1.0, asphalt=0.95)
    robot.classify(flooring=0.78)
    until(lambda: robot.gait == "cautious")


def test_an_unsafe_model_raises_no_limit_unless_that_is_allowed(ros):
    robot = Robot(ros, relax_after=0, cap_to_trained_speeds="false", **PATIENT)
    robot.announce({}, verdict="unsafe", id="12ab34cd")
    robot.drive(robot.says("model 12ab34cd is unsafe: train a better one, or set allow_unsafe_model"))
    robot.drive(lambda: len(robot.sent) > 30, twist(1.0), asphalt=0.99)
    assert robot.status["level"] == DiagnosticStatus.WARN and len(robot.gaits) == 1
    assert max(message.linear.x for message in robot.sent) <= 0.25
    assert ros.set("gait_adapter", allow_unsafe_model=True) == ""
    robot.drive(robot.moves_at(1.0), twist(1.0), asphalt=0.99)


def test_a_profile_that_holds_the_robot_says_so_and_new_profiles_free_it(ros, tmp_path):
    example, path = (ROOT / "config/gait_profiles.yaml").read_text(), tmp_path / "gaits.yaml"
    path.write_text(
        example.replace(
            "0.3\n    max_sideways_speed: 0.1\n    max_turn_rate: 0.4",
            "0.3\n    max_sideways_speed: 0.1\n    max_turn_rate: 0",
        )
    )
    robot = Robot(ros, profiles=path, **PATIENT)
    robot.drive(lambda: robot.sent[-1:] == [twist(0.2)], twist(0.2, 0.1), ice=0.9)
    robot.drive(robot.says("max_turn_rate 0 holds the robot back: raise it"), twist(0.2, 0.1), stationary=0.0)
    assert robot.status["level"] == DiagnosticStatus.WARN

    path.write_text(example)
    assert ros.set("gait_adapter", profiles=str(path)) == ""
    robot.drive(lambda: robot.sent[-1] == twist(0.2, 0.1), twist(0.2, 0.1), stationary=0.0)
    robot.drive(lambda: robot.status["level"] == DiagnosticStatus.OK, twist(0.2, 0.1), stationary=0.0)


def test_profiles_and_thresholds_change_at_run_time(ros, tmp_path):
    robot = Robot(ros, relax_after=0, high_confidence=1, **PATIENT)
    robot.drive(0.3, asphalt=0.9)
    assert robot.gait == "cautious" and ros.set("gait_adapter", high_confidence=0.85) == ""
    robot.drive(lambda: robot.gait == "trot", asphalt=0.9)

    example, path = (ROOT / "config/gait_profiles.yaml").read_text(), tmp_path / "gaits.yaml"
    path.write_text(example.replace("max_speed: 1.0", "max_speed: fast"))
    assert "max_speed must be a number" in ros.set("gait_adapter", profiles=str(path))
    assert "must not be above" in ros.set("gait_adapter", low_confidence=0.95)
    assert "must be a number" in ros.set("gait_adapter", plausible=float("nan"))
    robot.drive(robot.moves_at(1.0), twist(2.0), asphalt=0.9)
    assert [gait.data for gait in robot.gaits] == ["cautious", "trot"]

    path.write_text(example.replace("max_speed: 1.0", "max_speed: 0.7").replace("trot", "amble"))
    assert ros.set("gait_adapter", profiles=str(path)) == ""
    robot.drive(lambda: robot.gait == "amble" and robot.moves_at(0.7)(), twist(2.0), asphalt=0.9)


def test_it_follows_the_type_on_its_input_and_reports_a_mismatch_on_its_output(ros):
    # One remapping ends where the other starts, as in front of a planner that cannot be remapped.
    robot = Robot(ros, TwistStamped, topics=("cmd_vel", "motors"), **PATIENT)
    robot.drive(lambda: robot.sent and robot.sent[-1].twist.linear.x == 0.1, TwistStamped(twist=twist(0.1)))

    # A participant holds one type for each topic, so the other publisher needs a context of its own.
    ros.node.destroy_publisher(robot.wishes)
    rclpy.init(args=[], context=(context := rclpy.Context()))
    ros.callback(context.shutdown)
    teleop = rclpy.create_node("teleop", context=context)
    ros.callback(teleop.destroy_node)
    wishes, sent = teleop.create_publisher(Twist, "cmd_vel", 10), []
    until(robot.says("type mismatch on /motors: the adapter sends Twist, which cannot reach tester (TwistStamped)"))
    assert robot.status["level"] == DiagnosticStatus.ERROR
    until(lambda: robot.sent[-1].twist == Twist())
    # On a busy machine, a zero is often lost if its publisher goes at once.
    changed_at = float(re.findall(r"\[([\d.]+)\] \[gait_adapter\]: commands are Twist\n", robot.adapter.output())[-1])
    assert changed_at - seconds_of(robot.sent[-1]) >= FAREWELL

    teleop.create_subscription(Twist, "motors", lambda message: sent.append(message), 10)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(teleop)
    ros.callback(executor.shutdown)
    until(lambda: twist(0.1) in sent, lambda: (wishes.publish(twist(0.1)), executor.spin_once(0.01)))


def test_a_fixed_type_names_the_publisher_that_it_cannot_hear(ros):
    robot = Robot(ros, TwistStamped, stamped="false")
    until(robot.says("type mismatch on /cmd_vel_in: the adapter takes Twist, so it cannot hear tester (TwistStamped)"))


def test_turning_speeds_up_no_faster_than_its_limit(ros):
    robot = Robot(ros, **PATIENT)
    robot.drive(robot.moves_at(0.25), twist(0.25))
    started = time.monotonic()
    robot.drive(0.2, twist(0.25))
    robot.drive(lambda: robot.sent[-1].angular.z == pytest.approx(0.4), twist(0.25, 0.4))
    assert time.monotonic() - started > 0.4 / 0.5 and len({message.angular.z for message in robot.sent}) > 3
