import dataclasses
import gc
import signal
import sys

import pytest
import rclpy
import yaml
from graph import PATIENCE, until
from rcl_interfaces.srv import DescribeParameters
from rclpy.signals import SignalHandlerOptions
from support import ROOT

from terrain_classifier import InputError
from terrain_classifier.gait.settings import AdapterSettings
from terrain_classifier.ros.classifier_node import ClassifierNode, ClassifierSettings
from terrain_classifier.ros.common import declare
from terrain_classifier.ros.gait_adapter_node import GaitAdapterNode
from terrain_classifier.ros.main import with_decimals
from terrain_classifier.ros.simulator_node import SimulatorNode


@pytest.fixture
def init(isolated):
    """Starts ROS in this process, which costs far less than starting another."""
    yield lambda *words: rclpy.init(args=["--ros-args", *words], signal_handler_options=SignalHandlerOptions.NO)
    rclpy.shutdown()
    # Before Kilted, a node outlives the shutdown, and the next test in this domain would meet it.
    gc.collect()


@pytest.mark.parametrize(
    ("node", "rule", "words"),
    [
        (ClassifierNode, "hop:=0", "hop must be 1 to"),
        (ClassifierNode, "hop:=200", "hop must be 1 to 128"),
        (ClassifierNode, "smoothing:=lots", "smoothing must be a number"),
        (ClassifierNode, "modle:=mine.npz", "did you mean model"),
        (ClassifierNode, "mounting_rpy:=[1, 2]", "mounting_rpy must be a list"),
        (ClassifierNode, "receive:=fast", "receive must be auto or drain"),
        (SimulatorNode, "script:='lava:3'", "'lava' is not one of"),
        (GaitAdapterNode, "profiles:=missing.yaml", "missing.yaml"),
        (GaitAdapterNode, "stamped:=1", "stamped must be auto or true or false"),
        (GaitAdapterNode, "low_confidence:=1", "must not be above high_confidence"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_cause(init, node, rule, words):
    init("-p", rule)
    with pytest.raises(InputError, match=words):
        node()


@pytest.mark.parametrize(
    ("rule", "words"), [("cmd_vel_in:=cmd_vel", "feed itself"), ("cmd_vel_applied:=cmd_vel_in", "the base takes")]
)
def test_the_adapter_refuses_to_feed_itself(init, rule, words):
    init("-r", rule)
    with pytest.raises(InputError, match=words):
        GaitAdapterNode()


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("-p", "mounting_rpy:=[0, -180, 22.5]"),
        ("--params-file", "mounting_rpy: [0, -180, 22.5]  # 2 degrees off"),
        ("--params-file", "mounting_rpy:\n    - 0  # roll\n    - -180\n    - 22.5"),
    ],
)
def test_angles_may_mix_whole_numbers_and_decimals(init, tmp_path, option, text):
    (path := tmp_path / "params.yaml").write_text(f"/**:\n  ros__parameters:\n    {text}\n    hop: 16\n")
    with with_decimals([option, text if option == "-p" else str(path)]) as words:
        init(*words)
    settings = declare(rclpy.create_node("terrain_classifier"), ClassifierSettings)
    assert settings.mounting_rpy == (0, -180, 22.5) and settings.hop == (32 if option == "-p" else 16)


def test_nav2_msgs_is_needed_only_for_the_speed_limit(init, monkeypatch):
    monkeypatch.setitem(sys.modules, "nav2_msgs.msg", None)
    init()
    GaitAdapterNode().destroy_node()
    rclpy.shutdown()
    init("-p", "nav2_max_speed:=1")
    with pytest.raises(InputError, match="needs nav2_msgs"):
        GaitAdapterNode()


def test_a_refusal_ends_the_process_with_one_line(ros):
    process = ros.start("classifier_node", model=ROOT / "LICENSE")
    assert process.wait(PATIENCE) == 1
    assert "not an .npz" in process.output() and len(process.output().splitlines()) == 1


@pytest.mark.parametrize(("name", "number"), [("classifier_node", signal.SIGINT), ("simulator_node", signal.SIGTERM)])
def test_signals_end_a_node_cleanly(ros, name, number):
    process = ros.start(name)
    until(lambda: len(ros.node.get_node_names()) > 1)
    process.send_signal(number)
    assert process.wait(PATIENCE) == 0 and "Traceback" not in process.output()


def test_parameters_are_described(ros):
    process = ros.start("classifier_node", smoothing=2, mounting_rpy="[0, 0, 22.5]")
    until(lambda: "listening" in process.output())
    # As `ros2 param set` sends such a list.
    assert ros.set("terrain_classifier", mounting_rpy="[0, 0, 22.5]") == ""
    assert "must be a list" in ros.set("terrain_classifier", mounting_rpy="[0, 0")
    names = [field.name for field in dataclasses.fields(ClassifierSettings)]
    request = DescribeParameters.Request(names=names)
    descriptors = ros.call("terrain_classifier/describe_parameters", DescribeParameters, request).descriptors
    assert [each.name for each in descriptors if each.description] == names
    assert [each.name for each in descriptors if each.read_only] == ["receive"]


@pytest.mark.parametrize(("file", "settings"), [("classifier", ClassifierSettings), ("gait_adapter", AdapterSettings)])
def test_config_files_hold_the_defaults(file, settings):
    (section,) = yaml.safe_load((ROOT / "config" / f"{file}.yaml").read_text()).values()
    given = {
        key: tuple(value) if isinstance(value, list) else value for key, value in section["ros__parameters"].items()
    }
    assert given == dataclasses.asdict(settings())
