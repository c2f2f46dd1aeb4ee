"""The model file: a JSON header and plain arrays in an `.npz`, never a pickle. Older formats are migrated."""

import hashlib
import json
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Arrays, prefixed
from ..certainty.sensor import SENSOR_TRAITS
from ..errors import InputError
from ..features import BLOCKS, LONGEST_WINDOW, SHORTEST_WINDOW
from ..files import replacing
from ..labels import RESERVED, STATIONARY, normalise
from .members import MEMBERS
from .voter import Views

MAX_SURFACES = 32
# From worst to best.
VERDICTS = ("unsafe", "unproven", "timid", "limited", "ready")


def check_header(header: Mapping[str, Any]) -> None:
    labels, weights, window = header.get("labels"), header.get("weights"), header.get("window")
    recordings, blocks, untaught = header.get("recordings", []), header.get("features"), header.get("untaught", {})
    sound = {
        "labels": _distinct_names(labels)
        and all(label == normalise(label) and label not in ("", *RESERVED) for label in labels or ())
        and 2 <= len(labels or ()) <= MAX_SURFACES,
        "weights": isinstance(weights, dict)
        and all(name in MEMBERS and _is_number(weight, 0, 1e6) for name, weight in weights.items())
        and sum(weights.values()) > 0,
        "window": isinstance(window, int) and SHORTEST_WINDOW <= window <= LONGEST_WINDOW,
        "rate": _is_number(header.get("rate"), 1, 1e5),
        "stillness": _is_number(header.get("stillness"), 0, 1e6),
        "idling": isinstance(header.get("idling"), bool),
        "recordings": isinstance(recordings, list) and all(isinstance(entry, dict) for entry in recordings),
        "search": isinstance(header.get("search", {}), dict),
        "features": _distinct_names(blocks) and set(blocks or ()) <= set(BLOCKS),
        "speeds": are_ranges_by_label(header.get("speeds", {})),
        "turn_rates": are_ranges_by_label(header.get("turn_rates", {})),
        "untaught": are_shares(untaught, depth=1),
        "mistakes": are_shares(header.get("mistakes", {}), depth=3),
        "former_ids": isinstance(former_ids := header.get("former_ids", {}), dict)
        and all(re.fullmatch("[0-9a-f]{8}", str(each)) for each in former_ids.values()),
        "verdict": header.get("verdict") in (None, *VERDICTS),
        "trained_on": bool(re.fullmatch(r"None|\d{4}-\d\d-\d\d", str(header.get("trained_on")))),
        "all_ground_taught": isinstance(header.get("all_ground_taught", False), bool),
    }
    for name, holds in sound.items():
        if not holds:
            raise InputError(f"the header's {name} entry is missing or wrong")


def _is_number(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, int | float) and low <= value < high


def are_shares(entry: Any, depth: int) -> bool:
    if not depth:
        return _is_number(entry, 0) and entry <= 1
    return isinstance(entry, dict) and all(are_shares(each, depth - 1) for each in entry.values())


def _distinct_names(names: Any) -> bool:
    return (
        isinstance(names, list) and all(isinstance(name, str) for name in names) and 0 < len(names) == len(set(names))
    )


def are_ranges_by_label(entry: Any) -> bool:
    try:
        return all(_is_number(low, 0) and _is_number(high, low) for ranges in entry.values() for low, high in ranges)
    except (AttributeError, TypeError, ValueError):
        return False


Contents = tuple[dict[str, Any], dict[str, np.ndarray]]

# The header's entries on which an estimate depends.
_PREDICTIVE = ("labels", "idling", "rate", "window", "stillness", "weights", "features", "all_ground_taught")


def contents_digest(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    return _digest(json.dumps([[header.get(key) for key in _PREDICTIVE], shapes], sort_keys=True), arrays)


def _digest(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:8]


def from_format_1(header: dict[str, Any], old: dict[str, np.ndarray]) -> Contents:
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
    # With these coefficients, the chance of taught ground rounds to 1.
    arrays |= prefixed("ground", ground | {"coefficients": [0.0, 0.0, 100.0], "strange_below": 0.0})
    arrays |= prefixed("sensor", {"mean": np.zeros(SENSOR_TRAITS), "projection": np.zeros((SENSOR_TRAITS, 2))})
    arrays |= prefixed("sensor", {"reasons": [0], "subjects": [0], "symptom_limits": [1.0], "overall_limit": 1.0})
    half_a_window = header["window"] / header["rate"] / 2
    return header, arrays | prefixed("calibration", {"ceilings": np.ones(classes), "seconds_per_vote": half_a_window})


def from_format_2(header: dict[str, Any], old: dict[str, np.ndarray]) -> Contents:
    """Format 2 doubts all surfaces alike."""
    check_header(header)
    return header, old | prefixed(
        "ground", {"shifts": np.zeros(len(header["labels"]) + header["idling"]), "ceiling": 1.0}
    )


def from_format_3(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Contents:
    """Up to format 3, a model's id was made from less of its header. It keeps that id."""
    check_header(header)
    classes = (*header["labels"], *[STATIONARY] * header["idling"])
    known_by = classes, float(header["rate"]), header["weights"], header.get("all_ground_taught", False)
    return header | {"former_ids": {contents_digest(header, arrays): _digest(repr(known_by), arrays)}}, arrays


def _view(old: dict[str, np.ndarray], block: str) -> dict[str, np.ndarray]:
    view, width = Arrays(old, "view"), BLOCKS[block].width
    kept = {name: old[f"view.{name}"] for name in ("mean", "scale", "projection") if name in view}
    if "cuts" not in view:
        return prefixed(f"view.{block}", kept | {"plain": np.arange(width)})
    unchanged = {"mean": np.zeros(width), "scale": np.ones(width), "plain": np.arange(width)}
    cuts = {"cuts": old["view.cuts"], "columns": view.indices("cut_features", None, below=width)}
    return prefixed(f"view.{block}", unchanged) | prefixed("intervals", cuts)


# From format 1 on.
MIGRATIONS = (from_format_1, from_format_2, from_format_3)

FORMAT = "terrain_classifier"
VERSION = len(MIGRATIONS) + 1
MAX_MIB, MAX_ARRAYS = 128, 256


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), dtype=np.uint8), **arrays}
    with replacing(path) as stream:
        np.savez_compressed(stream, **contents)


def read(path: Path) -> Contents:
    """The header and arrays in today's format, whichever release wrote them."""
    header, arrays = _unpacked(path)
    if not isinstance(header, dict) or header.pop("format", None) != FORMAT:
        raise InputError("its header is foreign, so `terrain train` did not write it")
    version = header.pop("version", None)
    if type(version) is not int or not 1 <= version <= VERSION:
        raise InputError(f"it has format {version} and this release reads 1 to {VERSION}; upgrade the package")
    for migrate in MIGRATIONS[version - 1 :]:
        header, arrays = migrate(header, arrays)
    return header, arrays


def model_id(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    """Eight characters that tell models apart. A migrated model keeps the id that it had, until it is altered."""
    digest = contents_digest(header, arrays)
    return header.get("former_ids", {}).get(digest, digest)


def _unpacked(path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    if not path.is_file():
        raise InputError("no such file")
    too_large = InputError(f"it is over the limit of {MAX_MIB} MiB, packed or unpacked")
    if path.stat().st_size > MAX_MIB * 2**20:
        raise too_large
    if not zipfile.is_zipfile(path):
        raise InputError("it is truncated, or not an .npz file")
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            entries = archive.zip.infolist()
            if len(entries) > MAX_ARRAYS or sum(entry.file_size for entry in entries) > MAX_MIB * 2**20:
                raise too_large
            if "header" not in archive.files:
                raise InputError("it has no header, so `terrain train` did not write it")
            header = json.loads(archive["header"].tobytes())
            return header, {name: np.asarray(archive[name]) for name in archive.files if name != "header"}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each have their own errors for bad bytes.
        raise InputError(f"it is damaged or holds a pickle ({error})") from error
