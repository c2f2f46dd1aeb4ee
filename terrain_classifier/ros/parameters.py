"""Declares a dataclass's fields as ROS parameters, and validates them at start and whenever they are set."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

import yaml
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError

T = TypeVar("T")


def parameter(
    default: Any,
    description: str,
    *,
    within: tuple[float, float] | None = None,
    choices: tuple[Any, ...] = (),
    live: bool = False,
) -> Any:
    """A field of a node's settings. Only a `live` one can be set while the node runs."""
    metadata = {"description": description, "within": within, "choices": choices, "live": live}
    return dataclasses.field(default=default, metadata=metadata)


def declare(node: Node, settings: type[T]) -> T:
    fields = dataclasses.fields(settings)  # type: ignore[arg-type]
    _refuse_misspellings(node, [field.name for field in fields])
    values = {}
    for field in fields:
        descriptor = ParameterDescriptor(
            description=field.metadata["description"],
            additional_constraints=_constraint(field),
            read_only=not field.metadata["live"],
            # Typed here instead, so that `smoothing:=3` is as good as `3.0`.
            dynamic_typing=True,
        )
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        values[field.name] = _checked(field, node.declare_parameter(field.name, default, descriptor).value)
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
            given = {each.name: _checked(fields[each.name], each.value) for each in parameters if each.name in fields}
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


def _constraint(field: "dataclasses.Field[Any]") -> str:
    if within := field.metadata["within"]:
        return "{:g} to {:g}".format(*within)
    return " or ".join(str(choice).lower() for choice in field.metadata["choices"])


def _checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    within, choices = field.metadata["within"], field.metadata["choices"]
    if choices:
        allowed = any(type(value) is type(choice) and value == choice for choice in choices)
    else:
        value = _typed(field.name, value, field.default)
        allowed = not within or within[0] <= value <= within[1]
    if not allowed:
        raise InputError(f"parameter {field.name} must be {_constraint(field)}, not {value!r}")
    return value


def _typed(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        # `ros2 param set` sends a list that mixes whole numbers and decimals as text.
        with suppress(yaml.YAMLError):
            value = yaml.safe_load(value) if isinstance(value, str) else value
        if isinstance(value, str | dict) or not hasattr(value, "__len__") or len(value) != len(default):
            raise InputError(f"parameter {name} must be a list like {list(default)}, not {value!r}")
        return tuple(_typed(name, item, default[0]) for item in value)
    if isinstance(default, float) and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if type(value) is not type(default) or isinstance(default, float):
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[type(default)]
        raise InputError(f"parameter {name} must be {kind}, not {value!r}")
    return value


def _refuse_misspellings(node: Node, names: list[str]) -> None:
    # Only near misses: a `/**` parameter file may hold other nodes' settings. rclpy has no public list.
    for given in getattr(node, "_parameter_overrides", {}):
        if given not in names and (close := difflib.get_close_matches(given.lower(), names, 1, 0.79)):
            raise InputError(f"there is no parameter {given}: did you mean {close[0]}?")
