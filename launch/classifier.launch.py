"""The classifier on a robot or on a bag, and optionally the gait adapter."""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from terrain_classifier.ros.bag_play import LISTENING, bag_play_command

ARGUMENTS = {
    "model": ("", "A model from `terrain train`; empty for the shipped Husky A200 model"),
    "params_file": ("", "A ROS parameter file, such as a copy of config/classifier.yaml"),
    "imu_topic": ("imu/data", "The sensor_msgs/Imu topic"),
    "namespace": ("", "The namespace of the nodes and their topics"),
    "use_sim_time": ("false", "Follow /clock; with bag:=, the bag publishes it"),
    "gait_profiles": ("", "A YAML file of gait profiles; also starts the gait adapter"),
    "bag": ("", "A ROS 2 bag whose IMU topic, and nothing else, is played once the node listens"),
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

    def node(executable: str, paths: dict[str, str], **options: Any) -> Node:
        overrides: dict[str, Any] = {key: ParameterValue(path, value_type=str) for key, path in paths.items() if path}
        if sim_time:
            overrides["use_sim_time"] = True
        return Node(
            package="terrain_classifier",
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=[source for source in (given["params_file"], overrides) if source],
            output="screen",
            **options,
        )

    classifier = node("classifier_node", {"model": given["model"]}, remappings=[("imu/data", given["imu_topic"])])
    actions: list[Any] = [classifier]
    if given["gait_profiles"]:
        actions.append(node("gait_adapter_node", {"profiles": given["gait_profiles"]}))
    if given["bag"]:
        actions.insert(0, _play_once_listening(classifier, given, sim_time))
    return actions


def _play_once_listening(classifier: Node, given: dict[str, str], sim_time: bool) -> RegisterEventHandler:
    def on_output(event: Any) -> ExecuteProcess | None:
        listening = LISTENING.search(event.text.decode(errors="replace"))
        if listening is None:
            return None
        command = bag_play_command(given["bag"], given["bag_topic"] or given["imu_topic"], listening[1], sim_time)
        return ExecuteProcess(cmd=command, output="screen")

    return RegisterEventHandler(OnProcessIO(target_action=classifier, on_stdout=on_output, on_stderr=on_output))
