"""A node's settings as a dataclass: what each field accepts, and its section of a ROS parameter file. Needs no ROS."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from .errors import InputError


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


def constraint(field: "dataclasses.Field[Any]") -> str:
    if within := field.metadata["within"]:
        return "{:g} to {:g}".format(*within)
    return " or ".join(str(choice).lower() for choice in field.metadata["choices"])


def checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    within, choices = field.metadata["within"], field.metadata["choices"]
    if choices:
        allowed = any(type(value) is type(choice) and value == choice for choice in choices)
    else:
        value = _typed(field.name, value, field.default)
        allowed = not within or within[0] <= value <= within[1]
    if not allowed:
        raise InputError(f"parameter {field.name} must be {constraint(field)}, not {value!r}")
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


def node_section(path: Path, node: str, namespace: str = "*") -> dict[str, Any]:
    """What a ROS parameter file sets for this node. A section without a namespace counts too, as in Nav2's."""
    full_name = f"{namespace.rstrip('/')}/{node}"

    def sections(entry: Any, name: str) -> Iterator[tuple[bool, dict[str, Any]]]:
        """Each with whether ROS itself would apply it."""
        for key, value in entry.items() if isinstance(entry, dict) else ():
            if key != "ros__parameters":
                yield from sections(value, f"{name}/{str(key).strip('/')}")
            elif isinstance(value, dict):
                matches = fnmatch(full_name, name.replace("/**", "*")) or fnmatch(name, full_name)
                if matches or name == f"/{node}":
                    yield matches, value

    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot use the parameter file {path}: {' '.join(str(error).split())}") from error
    found = sorted(sections(content, ""), key=lambda each: each[0])
    return {name: value for _, section in found for name, value in section.items()}
