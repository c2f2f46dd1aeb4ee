"""Whatever goes wrong around the adapter, the robot ends up slower."""

import itertools
import signal
import sys
import time

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from graph import PATIENCE, during, until
from robot_stand_in import Robot, twist
from rosgraph_msgs.msg import Clock
from support import ROOT

from terrain_classifier.ros.common import to_time

EXAMPLE = ROOT / "config/gait_profiles.yaml"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2", "SIGTSTP"])
def test_every_catchable_end_sends_the_zero(ros, name):
    robot = Robot(ros, command_timeout=600)
    robot.drive(robot.moves_at(0.02), twist(0.02))
    robot.adapter.send_signal(signal.Signals[name])
    until(lambda: robot.sent[-1] == Twist())
    if name == "SIGTSTP":
        until(
            lambda: robot.adapter.poll() is not None,
            lambda: [robot.adapter.send_signal(s) for s in (signal.SIGCONT, signal.SIGTERM)],
        )
    assert robot.adapter.wait(PATIENCE) == 0 and "Traceback" not in robot.adapter.output()


def test_an_internal_error_sends_the_zero(ros):
    program = (
        "import signal; from terrain_classifier.ros.main import gait_adapter_node;"
        "signal.signal(signal.SIGUSR1, lambda *_: 1 / 0); gait_adapter_node()"
    )
    sent = ros.listen("cmd_vel", Twist)
    adapter = ros.run(sys.executable, "-c", program, "--ros-args", "-p", "command_timeout:=600")
    wishes = ros.publisher("cmd_vel_in", Twist)
    until(lambda: sent, lambda: wishes.publish(twist(0.02)))
    adapter.send_signal(signal.SIGUSR1)
    until(lambda: sent[-1] == Twist())
    assert adapter.wait(PATIENCE) == 1 and "ZeroDivisionError" in adapter.output()


def test_a_repeated_stamp_is_silence_and_silence_raises_no_limit(ros, tmp_path):
    (path := tmp_path / "gaits.yaml").write_text(EXAMPLE.read_text().replace("max_speed: 0.3", "max_speed: 0.1"))
    robot = Robot(ros, relax_after=0.3, classifier_timeout=0.5, profiles=path)
    hour_old = time.time() - 3600
    until(robot.says("stamp does not advance"), lambda: robot.classify(hour_old, asphalt=0.99))
    during(1, lambda: robot.classify(hour_old, asphalt=0.99))
    assert [gait.data for gait in robot.gaits] == ["cautious"]

    robot.drive(lambda: robot.limit == 0.1, ice=0.99)
    until(lambda: "no fresh classification" in robot.status["cause"])
    assert (robot.gait, robot.limit) == ("creep", 0.1)


def test_a_stalled_adapter_drops_its_backlog(ros):
    robot = Robot(ros, relax_after=0)
    robot.drive(robot.moves_at(0.02), twist(0.02))
    robot.adapter.send_signal(signal.SIGSTOP)
    robot.drive(0.3, twist(-0.02), asphalt=0.99)
    time.sleep(1)
    robot.adapter.send_signal(signal.SIGCONT)
    until(lambda: robot.says("stalled")() and robot.sent[-1] == Twist())
    robot.drive(robot.moves_at(0.01), twist(0.01))
    assert min(message.linear.x for message in robot.sent) == 0 and len(robot.gaits) == 1


def test_classifications_that_were_held_up_are_not_acted_on_until_the_delay_is_accepted(ros):
    robot = Robot(ros, relax_after=0, classifier_timeout=0.5)
    robot.drive(lambda: robot.gait == "creep", ice=0.99)
    time.sleep(1)

    def late():
        # Stamped by the classifier's clock, as when its IMU is silent.
        robot.classify(time.time(), no_data=0.0)
        for _ in range(2):
            robot.classify(robot.device_time - 0.9, asphalt=0.99)

    until(robot.says("held up"), late)
    during(1.5, late)
    assert "trot" not in [gait.data for gait in robot.gaits]
    assert ros.set("gait_adapter", classifier_timeout=0.5) == ""
    until(lambda: robot.gait == "trot", lambda: robot.classify(robot.device_time - 0.9, asphalt=0.99))


def test_stamps_that_fall_behind_gradually_become_late(ros):
    robot = Robot(ros, relax_after=0)
    until(lambda: robot.gait == "trot", lambda: robot.classify(robot.device_time / 2, asphalt=0.99))
    until(
        lambda: robot.says("held up")() and robot.gait == "cautious",
        lambda: robot.classify(robot.device_time / 2, asphalt=0.99),
    )


def test_a_stale_command_is_dropped_and_a_fresh_one_keeps_its_header(ros):
    robot, wish = Robot(ros, TwistStamped), TwistStamped(twist=twist(0.01))
    wish.header.frame_id, stamps = "base_link", []

    def command(age):
        wish.header.stamp = to_time(time.time() - age)
        stamps.append(wish.header.stamp)
        robot.wishes.publish(wish)

    until(robot.says("dropped a stale command"), lambda: command(age=5))
    assert not robot.sent
    until(lambda: robot.sent, lambda: command(age=0.1))
    until(lambda: robot.sent[-1].twist == Twist())
    time.sleep(1)
    assert [message.twist == Twist() for message in robot.sent] == [False] * (len(robot.sent) - 1) + [True]
    assert robot.sent[0].header.frame_id == "base_link" and robot.sent[0].header.stamp in stamps


def test_slow_commands_are_named_and_served_by_a_longer_timeout(ros):
    robot = Robot(ros, command_timeout=0.3)

    def slowly():
        robot.wishes.publish(twist(0.25))
        time.sleep(0.5)

    until(robot.says("raise command_timeout"), slowly)
    assert ros.set("gait_adapter", command_timeout=5) == ""
    until(robot.moves_at(0.25), slowly)


def test_it_keeps_time_by_the_simulation(ros):
    robot = Robot(ros, use_sim_time="true", relax_after=30, classifier_timeout=20, command_timeout=20)
    robot.drive(robot.says("no /clock comes"), twist(0.1))
    assert not robot.sent
    clock, seconds = ros.node.create_publisher(Clock, "/clock", 10), itertools.count(100, 2)

    def tick(**scores):
        clock.publish(Clock(clock=to_time(now := next(seconds))))
        if scores:
            robot.classify(now, **scores)
            robot.wishes.publish(twist(1.0))

    started = time.monotonic()
    until(robot.moves_at(1.0), lambda: tick(asphalt=0.99))
    until(lambda: robot.gait == "cautious" and robot.sent[-1] == Twist(), tick)
    assert time.monotonic() - started < 20

    until(robot.moves_at(1.0), lambda: tick(asphalt=0.99))
    until(
        lambda: robot.gait == "cautious" and robot.sent[-1] == Twist(), lambda: clock.publish(Clock(clock=to_time(1)))
    )


def test_a_simulation_whose_clock_stops_gets_a_zero_and_no_more_commands(ros):
    robot, clock = Robot(ros, use_sim_time="true", relax_after=0), ros.node.create_publisher(Clock, "/clock", 10)
    seconds = itertools.count(100, 0.05)

    def tick():
        clock.publish(Clock(clock=to_time(now := next(seconds))))
        robot.classify(now, asphalt=0.99)
        robot.wishes.publish(twist(1.0))

    until(robot.moves_at(1.0), tick)
    robot.drive(lambda: robot.gait == "cautious" and robot.sent[-1] == Twist(), twist(1.0))
    stopped = len(robot.sent)
    robot.drive(lambda: "no /clock comes" in robot.status["message"], twist(1.0), asphalt=0.99)
    robot.drive(0.3, twist(1.0), asphalt=0.99)
    assert len(robot.sent) == stopped and robot.gait == "cautious"
    until(robot.moves_at(1.0), tick)
