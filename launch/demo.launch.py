"""A synthetic drive through all three nodes, in a namespace of its own so that it cannot move a robot."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from terrain_classifier.ros.launching import as_text, node

NAMESPACE = "/terrain_demo"
NODES = {"simulator_node": ("model", "script"), "classifier_node": ("model",), "gait_adapter_node": ()}


def generate_launch_description() -> LaunchDescription:
    nodes = [
        node(executable, NAMESPACE, [{name: as_text(LaunchConfiguration(name)) for name in arguments}])
        for executable, arguments in NODES.items()
    ]
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", default_value="", description="A model; empty for the shipped one"),
            DeclareLaunchArgument("script", default_value="", description="Synthetic legs, as 'ice:8, snow:8'"),
            *nodes,
        ]
    )
