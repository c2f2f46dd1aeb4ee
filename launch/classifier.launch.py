"""The classifier on a robot or on a bag, and optionally the gait adapter."""

import posixpath
import sys
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import Parameter, ParameterValue

from terrain_classifier.ros.launching import as_text, fail, node
from terrain_classifier.settings import node_section

ARGUMENTS = {
    "model": ("", "A model from `terrain train`; empty for the shipped Husky A200 model"),
    "params_file": ("", "A ROS parameter file, such as a copy of config/classifier.yaml"),
    "imu_topic": ("imu/data", "The sensor_msgs/Imu topic"),
    "mounting_rpy": ("", "The IMU's roll, pitch and yaw in the training IMU's frame, in degrees, as [0, 0, 22.5]"),
    "namespace": ("", "The namespace of the nodes and their topics"),
    "use_sim_time": ("false", "Follow /clock; with bag:=, the bag publishes it"),
    "gait_profiles": ("", "A YAML file of gait profiles; also starts the gait adapter"),
    "cmd_vel_in_topic": ("cmd_vel_in", "The commands that the gait adapter limits"),
    "cmd_vel_out_topic": ("cmd_vel", "Where the gait adapter sends them"),
    "cmd_vel_applied_topic": ("cmd_vel_applied", "What finally reaches the base, such as a collision monitor's output"),
    "site_limit_topic": ("site_limit", "The speed filter's limit from the site map"),
    "record": ("", "A folder in which each run gets a bag of what `terrain label`, `train` and `map` need"),
    "record_topics": ("", "Further topics to record, such as a camera's, separated by commas"),
    "bag": ("", "A ROS 2 bag whose IMU topic, and nothing else, is played if no IMU publishes"),
    "bag_topic": ("", "The IMU topic's name in the bag; empty for imu_topic"),
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_actions)])


def _actions(context: LaunchContext) -> list[Any]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    sim_time = given["use_sim_time"].lower() in ("true", "1")
    # launch_ros only warns about a missing parameter file, and the node would run on defaults.
    for name in ("params_file", "bag"):
        given[name] = given[name] and str(Path(given[name]).expanduser())
        if given[name] and not Path(given[name]).exists():
            raise RuntimeError(f"{name}:={given[name]} does not exist")

    # Without a namespace of its own, the launch keeps one that an including launch file has pushed.
    pushed = context.launch_configurations.get("ros_namespace", "")
    namespace = given["namespace"] or (None if pushed else "/")
    full_namespace = posixpath.join("/", pushed, given["namespace"])
    remappings = [("imu/data", given["imu_topic"])]

    def parameters(node_name: str, **texts: str) -> list[Any]:
        overrides: dict[str, Any] = {name: text for name, text in texts.items() if text}
        if sim_time:
            overrides["use_sim_time"] = True
        # Sections apply in the order in which their names first appear, so one that the file also has can lose to a
        # later one. The overrides therefore go both under the node's name and, as rules, under `/**`.
        named = {name: ParameterValue(value, value_type=type(value)) for name, value in overrides.items()}
        rules = [Parameter(name, value, value_type=type(value)) for name, value in overrides.items()]
        # ROS ignores a section without a namespace for a node that has one. Nav2's files are written that way.
        section = node_section(Path(given["params_file"]), node_name, full_namespace) if given["params_file"] else {}
        from_file = {
            name: as_text(str(value)) if isinstance(value, str | list) else value for name, value in section.items()
        }
        return [source for source in (given["params_file"], from_file | named, *rules) if source]

    classifier = parameters("terrain_classifier", model=given["model"], mounting_rpy=given["mounting_rpy"])
    actions = [node("classifier_node", namespace, classifier, remappings=remappings)]
    if given["gait_profiles"]:
        topics = {"cmd_vel_in": given["cmd_vel_in_topic"], "cmd_vel": given["cmd_vel_out_topic"]}
        topics |= {"cmd_vel_applied": given["cmd_vel_applied_topic"], "site_limit": given["site_limit_topic"]}
        profiles = parameters("gait_adapter", profiles=given["gait_profiles"])
        actions.append(node("gait_adapter_node", namespace, profiles, remappings=list(topics.items())))

    def bag_process(verb: str, path: str, topics: str, **options: Any) -> Node:
        return Node(
            executable=sys.executable,
            arguments=["-m", "terrain_classifier.ros.bags", verb, path, topics],
            exec_name=f"bag_{verb}",
            namespace=namespace,
            remappings=remappings,
            parameters=[{"use_sim_time": sim_time}],
            output="screen",
            **options,
        )

    if given["bag"]:
        # The nodes stay when the bag has played to its end.
        ending = {"on_exit": lambda event, context: fail(event, context) if event.returncode else None}
        actions.append(bag_process("play", given["bag"], given["bag_topic"] or given["imu_topic"], **ending))
    if given["record"]:
        actions.append(bag_process("record", given["record"], given["record_topics"]))
    return actions
