"""Which columns of a table could be its time, and whether their values bear that out."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import words_only
from terrain_classifier.stream.rate import usual_rate

from .. import sheet, times
from ..recording import LEAST_RATE, MOST_RATE, TIME_UNITS, ReadOptions
from ..repeated_samples import repeated
from .headings import Heading

# In order of trust: a message's own stamp before the time at which it was logged.
_USUAL = (
    *("header_stamp", "stamp", "timestamp", "time_stamp", "time", "t", "seconds", "datetime", "date_time"),
    *("elapsed", "elapsed_time", "unix_time", "date"),
)
_TIME_LIKE = re.compile(r"time|stamp|elapsed|epoch|millis|micros|时间")
_NO_CLOCK = re.compile(r"(^|_)(dt|delta|diff|step|period|relative|offset|zone)(_|$)|sampletime(fine|coarse)")
_LOGGERS_CLOCK = re.compile(r"host|log|rec[ve]|sys|wall|pc|ros|arriv")
_SPLIT_STAMPS = (("sec", "nanosec"), ("sec", "nsec"), ("secs", "nsecs"))
# One period of any IMU that can sense terrain, in seconds: a range of 1000, so only one unit fits.
_PERIODS = (0.00035, 0.35)
# Xsens' SampleTimeFine counts 100 µs on an MTi and 1 µs on a DOT, which reaches 120 Hz: 8333 ticks a sample.
MTI_TICKS, DOT_TICKS, _LEAST_DOT_PERIOD = 1e4, 1e6, 4000
MOST_BLANK = 0.05
_JUDGED_ROWS = 20_000


@dataclass(frozen=True)
class Clock:
    name: str
    column: int
    unit: str | None = None
    nanoseconds: int | None = None
    """Set where a stamp is split into whole seconds and nanoseconds."""
    ticks: bool = False

    def read(self, frame: pd.DataFrame) -> Array:
        """In the column's own unit. NaN where a cell is blank or no time."""
        cells = frame[self.column]
        values = times.seconds(sheet.texts(cells)) if times.are_written_out(cells) else sheet.numbers(cells)
        return values if self.nanoseconds is None else values + sheet.numbers(frame[self.nanoseconds]) / 1e9

    def per_second(self, values: Array, samples: Array) -> float | None:
        """How many of the values' unit make a second. None if they stand still; an error if no unit fits."""
        if np.isnan(values).mean() > MOST_BLANK:
            raise InputError(
                f"{self.name} holds no time in many rows: write plain numbers or dates, or give --input-rate"
            )
        middle = slice(max(0, len(values) - _JUDGED_ROWS) // 2, (len(values) + _JUDGED_ROWS) // 2)
        values, samples = values[middle], samples[middle]
        values = values[np.isfinite(values) & ~repeated(values, samples)]
        # Over several samples, because stamps come in bursts.
        lag = max(1, min(50, len(values) // 2))
        period = float(np.median(values[lag:] - values[:-lag])) / lag if len(values) > 1 else 0.0
        if period < 0:
            raise InputError(f"{self.name} runs backwards: sort the rows by time, oldest first")
        if period == 0:
            return None
        per_second = self._unit_for(period, float(values[0]))
        return per_second if usual_rate(values / per_second) else None

    def _unit_for(self, period: float, start: float) -> float:
        if self.ticks:
            return DOT_TICKS if period >= _LEAST_DOT_PERIOD else MTI_TICKS
        fitting = next((unit for unit, size in TIME_UNITS.items() if _PERIODS[0] <= period / size < _PERIODS[1]), None)
        if self.unit is not None:
            rate = TIME_UNITS[self.unit] / period
            if fitting and not LEAST_RATE < rate < MOST_RATE:
                raise InputError(
                    f"in {self.unit}, {self.name} gives {rate:g} Hz, which is no IMU's rate: "
                    f"--time-unit {fitting} gives {TIME_UNITS[fitting] / period:.4g} Hz"
                )
            return TIME_UNITS[self.unit]
        # A step of exactly 1 is as likely a row number as a millisecond, unless it counts from 1970.
        if fitting is None or (period == 1 and not times.is_recent(start / TIME_UNITS[fitting])):
            raise InputError(f"time rises by {period:g} a row, which fixes no rate: give --time-unit or --input-rate")
        return TIME_UNITS[fitting]


def clocks_among(headings: list[Heading], prefix: str, options: ReadOptions) -> list[Clock]:
    """The most trusted first. `prefix` is what stands before the names of the IMU's own fields."""

    def clock(heading: Heading) -> Clock:
        written = heading.unit if heading.unit in TIME_UNITS else None
        return Clock(heading.cell, heading.column, options.time_unit or written)

    if options.time_column:
        if not (named := [each for each in headings if each.is_called(options.time_column)]):
            choices = ", ".join(each.cell for each in headings)
            raise InputError(f"it has no column {options.time_column!r}: give --time-column one of {choices}")
        return [clock(named[0])]
    split = _split_stamps(headings, prefix)
    usual = [each for name in _USUAL for wanted in (prefix + name, name) for each in headings if each.name == wanted]
    ticks = [Clock(each.cell, each.column, ticks=True) for each in headings if each.name == "sampletimefine"]
    others = [each for each in headings if _TIME_LIKE.search(each.name) and not _NO_CLOCK.search(each.name)]
    others.sort(key=lambda each: bool(_LOGGERS_CLOCK.search(each.name)))
    found, seen = [], {each.nanoseconds for each in split}
    for each in [*split, *map(clock, usual), *ticks, *map(clock, others)]:
        if each.column not in seen:
            found.append(each)
            seen.add(each.column)
    return found


def first_that_runs(clocks: list[Clock], frame: pd.DataFrame, samples: Array) -> Clock:
    """If none does, the most trusted, whose fault is then the one to name."""
    for clock in clocks if len(clocks) > 1 else []:
        try:
            if clock.per_second(clock.read(frame), samples):
                return clock
        except InputError:
            continue
    return clocks[0]


def unwrapped(counter: Array, modulus: int) -> Array:
    """A device counter from 0, without its wrap-arounds. Blanks stay NaN."""
    counted, filled = counter.copy(), np.isfinite(counter)
    steps = (np.diff(counter[filled], prepend=counter[filled][:1]) + modulus // 2) % modulus - modulus // 2
    counted[filled] = np.cumsum(steps)
    return counted


def _split_stamps(headings: list[Heading], prefix: str) -> list[Clock]:
    columns = {words_only(each.cell): each.column for each in headings}
    pairs = [
        (name.removesuffix(whole), column, columns[name.removesuffix(whole) + part])
        for name, column in columns.items()
        for whole, part in _SPLIT_STAMPS
        if name.endswith(whole) and name.removesuffix(whole) + part in columns
    ]
    pairs.sort(key=lambda pair: (pair[0] != f"{prefix}header_stamp_", not pair[0].endswith("stamp_"), len(pair[0])))
    return [Clock(headings[whole].cell, whole, "s", part) for _, whole, part in pairs]
