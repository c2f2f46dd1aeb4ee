"""The adapter among Nav2's stages. The tests play those, and behave as their sources do."""

import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from graph import during, until
from robot_stand_in import PATIENT, Robot, twist
from support import ROOT

from terrain_classifier.ros.common import to_time


@pytest.fixture
def nav2():
    return pytest.importorskip("nav2_msgs.msg")


def test_nav2_gets_a_repeated_percentage_that_is_never_zero(ros, nav2, tmp_path):
    example = (ROOT / "config/gait_profiles.yaml").read_text()
    (path := tmp_path / "gaits.yaml").write_text(example.replace("max_speed: 0.3", "max_speed: 0"))
    limits = ros.listen("speed_limit", nav2.SpeedLimit)
    robot = Robot(ros, nav2_max_speed=0.8, relax_after=0, profiles=path, **PATIENT)
    until(lambda: [limit.speed_limit for limit in limits[-2:]] == [31.25] * 2)
    for surface, percent in [("snow", 75), ("asphalt", 100), ("ice", 1)]:
        robot.drive(lambda: limits[-1].speed_limit == pytest.approx(percent), **{surface: 0.95})  # noqa: B023
    assert all(limit.percentage for limit in limits)
    until(robot.says("max_speed 0 holds the robot back"))


def test_another_limit_is_enforced_and_passed_on_until_the_next(ros, nav2):
    limits = ros.listen("speed_limit", nav2.SpeedLimit)
    robot = Robot(ros, nav2_max_speed=2, relax_after=0, **PATIENT)
    zones = ros.publisher("speed_limit_in", nav2.SpeedLimit)
    robot.drive(robot.moves_at(1.0), twist(2.0), asphalt=0.95)

    def holds(speed):
        return lambda: robot.moves_at(speed)() and limits[-1].speed_limit == pytest.approx(50 * speed)

    # No new command comes, so this is the standing one, slowed.
    zones.publish(nav2.SpeedLimit(percentage=True, speed_limit=25.0))
    until(holds(0.5))
    zones.publish(nav2.SpeedLimit(speed_limit=float("nan")))
    robot.drive(robot.says("ignored the limit nan"), twist(2.0), asphalt=0.95)
    robot.drive(0.7, twist(2.0), asphalt=0.95)
    assert holds(0.5)() and "m/s: /speed_limit_in asks for less" in robot.status["message"]
    robot.drive(holds(0.3), twist(2.0), ice=0.95)
    for limit, speed in [(0.7, 0.7), (5.0, 1.0), (0.001, 0.001), (0.0, 1.0)]:
        zones.publish(nav2.SpeedLimit(speed_limit=limit))
        robot.drive(holds(speed), twist(2.0), asphalt=0.95)
        if limit == 0.001:
            until(robot.says("/speed_limit_in holds the robot still"))

    # As Nav2's route server does on an edge without a limit.
    route_server = ros.publisher("speed_limit", nav2.SpeedLimit)
    route_server.publish(nav2.SpeedLimit(percentage=True, speed_limit=100.0))
    robot.drive(lambda: robot.status["level"] == DiagnosticStatus.OK, twist(2.0), asphalt=0.95)
    assert "get erased" not in robot.adapter.output()
    route_server.publish(nav2.SpeedLimit(percentage=True, speed_limit=50.0))
    until(robot.says("tester publishes on /speed_limit get erased: send them to /speed_limit_in"))


def test_a_site_map_only_slows_the_robot_until_it_is_trusted(ros, nav2):
    robot, unsure = Robot(ros, nav2_max_speed=1.0, **PATIENT), {"asphalt": 0.05}
    site, route_server = (ros.publisher(topic, nav2.SpeedLimit) for topic in ("site_limit", "speed_limit_in"))

    def at(percent, speed, **scores):
        site.publish(nav2.SpeedLimit(percentage=True, speed_limit=percent))
        robot.drive(robot.moves_at(speed), twist(2.0), **scores)

    robot.drive(lambda: "no_site_limit" in robot.status, twist(2.0), **unsure)
    route_server.publish(nav2.SpeedLimit(percentage=True, speed_limit=100.0))
    at(10.0, 0.1, asphalt=0.95)
    at(100.0, 0.25, **unsure)
    robot.drive(lambda: robot.status["cautious_because"], twist(2.0), **unsure)
    assert float(robot.status["cautious_share"]) > 0
    assert not ros.set("gait_adapter", trust_site_map=True)
    at(100.0, 1.0, **unsure)
    at(100.0, 0.3, asphalt=0.06, ice=0.04)
    robot.drive(robot.says("of the named surfaces: asphalt 0.60, ice 0.40"), twist(2.0), asphalt=0.06, ice=0.04)
    at(60.0, 0.6, **unsure)
    assert robot.gait == "walk"
    at(0.0, 0.25, **unsure)
    at(100.0, 1.0, **unsure)
    ros.node.destroy_publisher(site)
    robot.drive(robot.moves_at(0.25), twist(2.0), **unsure)


def test_a_percentage_of_an_unknown_speed_slows_the_robot_and_is_an_error(ros, nav2):
    robot = Robot(ros, **PATIENT)
    ros.publisher("speed_limit_in", nav2.SpeedLimit).publish(nav2.SpeedLimit(percentage=True, speed_limit=40.0))
    robot.drive(robot.says("set nav2_max_speed"), twist(2.0))
    robot.drive(robot.moves_at(0.1), twist(2.0))
    assert robot.status["level"] == DiagnosticStatus.ERROR


def test_the_base_ramps_up_when_a_collision_monitor_releases_it(ros):
    output, base, blocked = ros.node.create_publisher(Twist, "cmd_vel_applied", 10), [], False

    def monitor(command):
        base.append(0.0 if blocked else command.linear.x)
        if any(base[-5:]):
            output.publish(twist(base[-1]))

    ros.node.create_subscription(Twist, "cmd_vel", monitor, 10)
    robot = Robot(ros, relax_after=0, **PATIENT)
    robot.drive(robot.moves_at(0.3), twist(2.0), ice=0.95)
    blocked = True
    robot.drive(robot.says("the base gets no motion on /cmd_vel_applied"), twist(2.0), ice=0.95)
    robot.drive(0.7, twist(2.0), ice=0.95)
    blocked, released = False, len(base)
    robot.drive(lambda: base[-1] == pytest.approx(0.3), twist(2.0), ice=0.95)
    assert next(filter(None, base[released:])) == pytest.approx(0.025) and len(set(base[released:])) > 4


def test_the_end_of_a_smoothers_commands_is_one_ramp_down(ros):
    robot, wish = Robot(ros, TwistStamped), TwistStamped(twist=twist(0.2))

    def command(speed):
        wish.header.stamp, wish.twist = to_time(time.time()), twist(speed)
        robot.wishes.publish(wish)

    until(lambda: robot.sent and robot.sent[-1].twist == twist(0.2), lambda: command(0.2))
    cruising = len(robot.sent) - 1
    during(1, lambda: robot.wishes.publish(wish))
    for speed in (0.15, 0.1, 0.05, 0.0):
        command(speed)
    until(lambda: [message.twist for message in robot.sent[-2:]] == [Twist()] * 2)
    speeds = [message.twist.linear.x for message in robot.sent[cruising:]]
    assert max(np.diff(speeds)) <= 0 and 0.1 in speeds and "dropped" not in robot.adapter.output()

    command(0.2)
    until(
        lambda: robot.says("under one stamp")() and robot.sent[-1].twist == Twist(), lambda: robot.wishes.publish(wish)
    )
