"""What a model file's header must hold."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..features import BLOCKS, LONGEST_WINDOW, SHORTEST_WINDOW
from ..labels import RESERVED, normalise
from .members import MEMBERS

MAX_SURFACES = 32
# From worst to best.
VERDICTS = ("unsafe", "unproven", "timid", "limited", "ready")


def check_header(header: Mapping[str, Any]) -> None:
    labels, weights, window = header.get("labels"), header.get("weights"), header.get("window")
    recordings, blocks, untaught = header.get("recordings", []), header.get("features"), header.get("untaught", {})
    sound = {
        "labels": _distinct_names(labels)
        and all(map(_is_surface, labels or ()))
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
        "speeds": _are_ranges_by_label(header.get("speeds", {})),
        "turn_rates": _are_ranges_by_label(header.get("turn_rates", {})),
        "untaught": isinstance(untaught, dict) and all(_is_number(share, 0) for share in untaught.values()),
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


def _distinct_names(names: Any) -> bool:
    return (
        isinstance(names, list) and all(isinstance(name, str) for name in names) and 0 < len(names) == len(set(names))
    )


def _is_surface(label: str) -> bool:
    return label == normalise(label) and label not in ("", *RESERVED)


def _are_ranges_by_label(entry: Any) -> bool:
    return isinstance(entry, dict) and all(map(_are_ranges, entry.values()))


def _are_ranges(ranges: Any) -> bool:
    def is_range(pair: Any) -> bool:
        return (
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and _is_number(pair[0], 0)
            and _is_number(pair[1], pair[0])
        )

    return isinstance(ranges, list) and all(map(is_range, ranges))
