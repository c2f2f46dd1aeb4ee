"""The programs and settings in the docs, as they are written there."""

import signal
import sys

import pytest
from graph import PATIENCE, executable, until
from manual import blocks


def test_the_subscriber_prints_the_gait_and_ends_without_a_traceback(ros):
    ros.start("gait_adapter_node")
    subscriber = ros.run(sys.executable, "-u", "-c", blocks("docs/ros.md", "python")[0])
    until(lambda: "switch to cautious" in subscriber.output())
    ros.start("classifier_node")
    ros.start("simulator_node", script="snow:60")
    until(lambda: "switch to walk" in subscriber.output())
    subscriber.send_signal(signal.SIGINT)
    assert subscriber.wait(PATIENCE) == 0 and "Traceback" not in subscriber.output()


def test_the_nav2_parameters_turn_the_speed_limit_on(ros, tmp_path):
    limits = ros.listen("speed_limit", pytest.importorskip("nav2_msgs.msg").SpeedLimit)
    (path := tmp_path / "nav2_params.yaml").write_text(blocks("docs/gait.md", "yaml")[0])
    ros.run(executable("gait_adapter_node"), "--ros-args", "--params-file", path)
    until(lambda: limits and limits[-1].speed_limit == 50)
