import time

import pytest
from support import needs_ros

needs_ros()

from geometry_msgs.msg import Twist, TwistStamped
from graph import PATIENCE, until
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from vision_msgs.msg import Classification, ObjectHypothesis

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def twist(forward, turn=0.0):
    message = Twist()
    message.linear.x, message.angular.z = forward, turn
    return message


def estimate(**scores):
    return Classification(results=[ObjectHypothesis(class_id=name, score=score) for name, score in scores.items()])


def test_a_killed_classifier_leaves_the_robot_cautious(ros):
    gaits, sent = ros.listen("terrain/gait", String, LATCHED), ros.listen("cmd_vel", Twist)
    ros.start("simulator_node", script="'flooring:100'")
    classifier = ros.start("classifier_node")
    ros.start("gait_adapter_node", relax_after=0.5)
    wishes = ros.publisher("cmd_vel_in", Twist)

    def drive():
        wishes.publish(twist(2.0, 1.0))

    until(lambda: sent and sent[-1].linear.x == pytest.approx(1.0), meanwhile=drive)
    assert (gaits[0].data, gaits[-1].data, sent[-1].angular.z) == ("cautious", "trot", pytest.approx(0.5))
    classifier.kill()
    until(lambda: gaits[-1].data == "cautious" and sent[-1].linear.x == pytest.approx(0.25), meanwhile=drive)


def test_tightening_resends_the_command_and_shutdown_stops_the_robot(ros):
    sent = ros.listen("cmd_vel", Twist)
    adapter = ros.start("gait_adapter_node", relax_after=0, command_timeout=600, classifier_timeout=600)
    estimates, wishes = ros.publisher("terrain/classification", Classification), ros.publisher("cmd_vel_in", Twist)
    estimates.publish(estimate(asphalt=0.95))
    until(lambda: sent and sent[-1].linear.x == pytest.approx(0.9), meanwhile=lambda: wishes.publish(twist(0.9, 0.3)))

    estimates.publish(estimate(asphalt=0.7, ice=0.3))
    until(lambda: (sent[-1].linear.x, sent[-1].angular.z) == pytest.approx((0.3, 0.1)))
    adapter.terminate()
    until(lambda: sent[-1] == Twist())


def test_stamped_commands_that_stop_coming_give_one_zero(ros):
    sent = ros.listen("cmd_vel", TwistStamped)
    ros.start("gait_adapter_node", stamped="true")
    wish = TwistStamped(twist=twist(0.1))
    wish.header.frame_id = "base_link"
    wishes = ros.publisher("cmd_vel_in", TwistStamped)
    until(lambda: sent, meanwhile=lambda: wishes.publish(wish))
    until(lambda: sent[-1].twist == Twist())
    time.sleep(1.2)
    assert [message.twist == Twist() for message in sent] == [False] * (len(sent) - 1) + [True]
    assert sent[0].header.frame_id == "base_link" and sent[0].header.stamp.sec > 0


def test_it_refuses_to_feed_itself(ros):
    adapter = ros.start("gait_adapter_node", "cmd_vel_in:=cmd_vel")
    assert adapter.wait(PATIENCE) == 1 and "feed itself" in adapter.output()
