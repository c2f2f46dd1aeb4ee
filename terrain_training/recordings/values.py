"""Cells of a table as numbers and as times."""

import re
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from .recording import TIME_UNITS

_MISSING = ("", "na", "n/a", "#n/a", "null", "none")
# One period of any IMU that can sense terrain, in seconds: a range of 1000, so only one unit fits.
_PERIODS = (0.00035, 0.35)


def number(cell: str) -> float:
    """Takes a decimal comma too. An empty cell is NaN."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return np.nan if cell.lower() in _MISSING else float(cell.replace(",", "."))


def is_number(cell: str) -> bool:
    try:
        number(cell)
    except ValueError:
        return False
    return True


def numbers(cells: Sequence[str], lines: Sequence[int], column: str) -> Array:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        for line, cell in zip(lines, cells, strict=True):
            if not is_number(cell):
                raise InputError(f"line {line}: {column} is {cell!r}, not a number: fix or remove it") from None
        return np.array([number(cell) for cell in cells])


def is_date(cell: str) -> bool:
    return ":" in cell or re.search(r"\d[-/]\w+[-/]\d|\d\.\d+\.\d", cell) is not None


def dates(cells: Sequence[str], lines: Sequence[int]) -> Array:
    """Seconds since 1970. Only intervals matter, so the order of day and month matters only at midnight."""
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            moment = _date(cell.strip())
        except (ValueError, OverflowError):
            raise InputError(f"line {lines[index]}: {cell!r} is not a time: fix it, or give --input-rate") from None
        values[index] = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    return values


def _date(cell: str) -> datetime:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        from dateutil import parser  # Slow, and part of the `train` extra.

        # A spreadsheet shows times with fractions as minutes and seconds.
        return parser.parse(
            f"0:{cell}" if re.fullmatch(r"\d+:\d+[.,]\d+", cell) else cell, default=datetime(1970, 1, 2)
        )


def in_seconds(times: Array, unit: str | None) -> Array:
    """Without a unit, takes the one that gives an IMU's rate."""
    if unit is not None:
        return times / TIME_UNITS[unit]
    # Over several samples, because stamps come in bursts.
    lag = max(1, min(50, len(times) // 2))
    period = float(np.median(times[lag:] - times[:-lag])) / lag if len(times) > 1 else 0.0
    if period <= 0:
        return times
    for per_second in TIME_UNITS.values():
        # A step of exactly 1 is as likely a row number as a millisecond.
        if _PERIODS[0] <= period / per_second < _PERIODS[1] and period != 1:
            return times / per_second
    raise InputError(f"time rises by {period:g} a row, which fixes no rate: give --time-unit or --input-rate")


def unwrapped(counter: Array, modulus: int) -> Array:
    """A device counter from 0, without its wrap-arounds."""
    steps = (np.diff(counter) + modulus // 2) % modulus - modulus // 2
    return np.concatenate([[0], np.cumsum(steps)])
