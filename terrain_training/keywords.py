"""The values that each option accepts, whether it is typed on the command line or given as a keyword in Python."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from terrain_classifier.errors import InputError
from terrain_classifier.features import LONGEST_WINDOW, SHORTEST_WINDOW

from .options import DISCRETIZERS, PRESETS, SEARCHES
from .recordings.recording import ACCELERATION_UNITS, GYRO_UNITS, TIME_UNITS

T = TypeVar("T")
Location = str | os.PathLike[str]


def within(kind: Callable[[str], Any], low: float, high: float) -> Callable[[object], Any]:
    def number(given: object) -> Any:
        try:
            value = kind(str(given))
        except ValueError:
            raise InputError(f"invalid number value: {given!r}") from None
        if not low <= value <= high:
            raise InputError(f"must be {low} to {high}")
        return value

    return number


def _six_names(given: str | Iterable[object]) -> tuple[str, ...]:
    names = tuple(str(name).strip() for name in (given.split(",") if isinstance(given, str) else given))
    if len(names) != 6 or len(set(names)) != 6:
        raise InputError("needs six different names: gyro x, y, z, then acceleration x, y, z")
    return names


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"name a file or a folder, not a {type(given).__name__}: save a model first")
    return Path(given).expanduser() if str(given).startswith("~/") else Path(given)


def as_paths(given: Location | Iterable[Location]) -> list[Path]:
    return list(map(as_path, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [as_path(given)]


CHOICES: dict[str, Collection[str]] = {
    "time_unit": TIME_UNITS,
    "gyro_unit": GYRO_UNITS,
    "accel_unit": ACCELERATION_UNITS,
    "label_folder": ("outer", "inner"),
    "preset": PRESETS,
    "search": SEARCHES,
    "discretize": DISCRETIZERS,
    "split": ("recordings", "windows"),
}
CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "input_rate": within(float, 0.1, 100_000),
    "label_margin": within(float, 0, 600),
    "columns": _six_names,
    "rate": within(float, 10, 10_000),
    "window": within(int, SHORTEST_WINDOW, LONGEST_WINDOW),
    "stillness": within(float, 0, 100),
    "seed": within(int, 0, 2**31),
    "jobs": within(int, -1, 1024),
    **dict.fromkeys(("labels", "folds", "report", "gait_profiles", "gait_params"), as_path),
}


def chosen(given: Mapping[str, Any], options: type[T]) -> T:
    """A dataclass of options, from those of its fields that were given."""
    names = [field.name for field in fields(options)]  # type: ignore[arg-type]
    return options(**{name: _checked(name, given[name]) for name in names if given.get(name) is not None})


def refuse_unknown(given: Iterable[str], *options: Any) -> None:
    known = {field.name for each in options for field in fields(each)}
    if unknown := [_spelt(name) for name in given if name not in known]:
        raise InputError(f"unrecognized arguments: {' '.join(unknown)}")


def _checked(name: str, value: Any) -> Any:
    try:
        if name in CHOICES and value not in list(CHOICES[name]):
            raise InputError(f"invalid choice: {value!r} (choose from {', '.join(CHOICES[name])})")
        return CONVERTERS[name](value) if name in CONVERTERS else value
    except InputError as error:
        raise InputError(f"argument {_spelt(name)}: {error}") from None


def _spelt(name: str) -> str:
    return "--" + name.replace("_", "-")
