"""What the launch files share."""

from typing import Any

from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

NAMES = {
    "classifier_node": "terrain_classifier",
    "gait_adapter_node": "gait_adapter",
    "simulator_node": "terrain_simulator",
}


def node(executable: str, namespace: str | None, parameters: list[Any], **options: Any) -> Node:
    """One of the package's nodes. The launch ends with an error if it does.

    Only with a name and a namespace are the overrides written for this node alone, after a parameter file's sections.
    """
    return Node(
        package="terrain_classifier",
        executable=executable,
        name=NAMES[executable],
        namespace=namespace,
        parameters=parameters,
        output="screen",
        on_exit=fail,
        **options,
    )


def as_text(value: Any) -> ParameterValue:
    """Keeps launch from reading a path such as `1.0` or `a: b` as YAML."""
    return ParameterValue(value, value_type=str)


def fail(event: Any, context: Any) -> None:
    # A Shutdown action would end the launch with exit code 0.
    if not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with exit code {event.returncode}")
