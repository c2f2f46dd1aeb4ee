"""Declares a dataclass's fields as ROS parameters, and validates them at start and whenever they are set."""

import dataclasses
import difflib
from collections.abc import Callable, Collection
from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError
from ..settings import checked, constraint

T = TypeVar("T")


def declare(node: Node, settings: type[T]) -> T:
    fields = dataclasses.fields(settings)  # type: ignore[arg-type]
    _refuse_misspellings(node, [field.name for field in fields])
    values = {}
    for field in fields:
        descriptor = ParameterDescriptor(
            description=field.metadata["description"],
            additional_constraints=constraint(field),
            read_only=not field.metadata["live"],
            # Typed here instead, so that `smoothing:=3` is as good as `3.0`.
            dynamic_typing=True,
        )
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        values[field.name] = checked(field, node.declare_parameter(field.name, default, descriptor).value)
    return settings(**values)


def follow(node: Node, settings: T, apply: Callable[[T, Collection[str]], None]) -> None:
    """On `ros2 param set`, calls `apply` with the new settings and the names that were set.

    `apply` must raise before it changes anything; the request is then rejected with its message.
    """
    fields = {field.name: field for field in dataclasses.fields(settings)}  # type: ignore[arg-type]

    # Humble has no callback for after a set, so this one both validates and applies.
    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        try:
            given = {each.name: checked(fields[each.name], each.value) for each in parameters if each.name in fields}
            if given:
                changed = dataclasses.replace(settings, **given)  # type: ignore[type-var]
                apply(changed, given.keys())
                settings = changed
        except Exception as error:  # No request may end a node that a moving robot relies on.
            node.get_logger().warning(f"kept the old settings: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def uses_sim_time(node: Node) -> bool:
    return node.get_parameter("use_sim_time").value is True


def _refuse_misspellings(node: Node, names: list[str]) -> None:
    # Only near misses: a `/**` parameter file may hold other nodes' settings. rclpy has no public list.
    for given in getattr(node, "_parameter_overrides", {}):
        if given not in names and (close := difflib.get_close_matches(given.lower(), names, 1, 0.79)):
            raise InputError(f"there is no parameter {given}: did you mean {close[0]}?")
