"""Declares a dataclass's fields as read-only ROS parameters and validates them."""

import dataclasses
import difflib
import math
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..errors import InputError

T = TypeVar("T")


def parameter(default: Any, description: str, *, within: tuple[float, float] | None = None) -> Any:
    return dataclasses.field(default=default, metadata={"description": description, "within": within})


def declare(node: Node, settings: type[T]) -> T:
    fields = dataclasses.fields(settings)  # type: ignore[arg-type]
    _refuse_misspellings(node, [field.name for field in fields])
    values = {}
    for field in fields:
        within = field.metadata["within"]
        descriptor = ParameterDescriptor(
            description=field.metadata["description"],
            additional_constraints="{:g} to {:g}".format(*within) if within else "",
            read_only=True,
            # Typed here instead, so that `smoothing:=3` is as good as `3.0`.
            dynamic_typing=True,
        )
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        value = _typed(field.name, node.declare_parameter(field.name, default, descriptor).value, field.default)
        if within and not within[0] <= value <= within[1]:
            raise InputError(f"parameter {field.name} must be {descriptor.additional_constraints}, not {value}")
        values[field.name] = value
    return settings(**values)


def _typed(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != len(default):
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
