"""Rewrites an older model file's contents in the next format, so that it gives the answers that it always gave."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..arrays import Arrays, prefixed
from ..certainty.ground import NO_DOUBT
from ..certainty.sensor import SENSOR_TRAITS
from ..errors import InputError
from ..features import BLOCKS
from ..imu import Array
from ..labels import STATIONARY
from .header import check_header
from .members import MEMBERS
from .views import Views

Contents = tuple[dict[str, Any], dict[str, Array]]

# The header's entries on which an estimate depends.
_PREDICTIVE = ("labels", "idling", "rate", "window", "stillness", "weights", "features", "all_ground_taught")


def contents_digest(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    return _digest(json.dumps([[header.get(key) for key in _PREDICTIVE], shapes], sort_keys=True), arrays)


def _digest(text: str, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:8]


def from_format_1(header: dict[str, Any], old: dict[str, Array]) -> Contents:
    """Format 1 has one view, uncalibrated members, and no doubt of the ground or the sensor: these become neutral."""
    if (block := header.get("features")) not in ("spectral", "paper"):
        raise InputError("the header's features entry is missing or wrong")
    header = header | {"features": [block]}
    check_header(header)
    classes = len(header["labels"]) + header["idling"]

    arrays = {name: array for name, array in old.items() if not name.startswith("view.")} | _view(old, block)
    for member in MEMBERS:
        if f"{member}.columns" in old:
            arrays |= prefixed(member, {"floor": 0.0, "power": 1.0})
        if f"{member}.points" in old:
            arrays[f"{member}.gains"] = np.ones(old.get(f"{member}.columns", np.ones(1)).size)
    ground = {"projection": np.zeros((Views(arrays, [block]).width, classes)), "centres": np.zeros((classes, 1))}
    arrays |= prefixed("ground", ground | {"coefficients": NO_DOUBT, "strange_below": 0.0})
    arrays |= prefixed("sensor", {"mean": np.zeros(SENSOR_TRAITS), "projection": np.zeros((SENSOR_TRAITS, 2))})
    arrays |= prefixed("sensor", {"reasons": [0], "subjects": [0], "symptom_limits": [1.0], "overall_limit": 1.0})
    half_a_window = header["window"] / header["rate"] / 2
    return header, arrays | prefixed("calibration", {"ceilings": np.ones(classes), "seconds_per_vote": half_a_window})


def from_format_2(header: dict[str, Any], old: dict[str, Array]) -> Contents:
    """Format 2 doubts all surfaces alike."""
    check_header(header)
    return header, old | prefixed(
        "ground", {"shifts": np.zeros(len(header["labels"]) + header["idling"]), "ceiling": 1.0}
    )


def from_format_3(header: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    """Up to format 3, a model's id was made from less of its header. It keeps that id."""
    check_header(header)
    classes = (*header["labels"], *[STATIONARY] * header["idling"])
    known_by = classes, float(header["rate"]), header["weights"], header.get("all_ground_taught", False)
    return header | {"former_ids": {contents_digest(header, arrays): _digest(repr(known_by), arrays)}}, arrays


def _view(old: dict[str, Array], block: str) -> dict[str, Array]:
    view, width = Arrays(old, "view"), BLOCKS[block].width
    kept = {name: old[f"view.{name}"] for name in ("mean", "scale", "projection") if name in view}
    if "cuts" not in view:
        return prefixed(f"view.{block}", kept | {"plain": np.arange(width)})
    unchanged = {"mean": np.zeros(width), "scale": np.ones(width), "plain": np.arange(width)}
    cuts = {"cuts": old["view.cuts"], "columns": view.indices("cut_features", None, below=width)}
    return prefixed(f"view.{block}", unchanged) | prefixed("intervals", cuts)


# By the format that each one reads.
MIGRATIONS: dict[int, Callable[[dict[str, Any], dict[str, Array]], Contents]] = {
    1: from_format_1,
    2: from_format_2,
    3: from_format_3,
}
