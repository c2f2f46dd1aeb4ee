"""Reads a text table of IMU samples, as a logger, a phone or a ROS tool wrote it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from terrain_classifier import InputError
from terrain_classifier.imu import CHANNELS, gravity_fault, has_gravity
from terrain_classifier.reasons import Reason
from terrain_classifier.stream.rate import usual_rate

from ...options import ACCELERATION_UNITS, TIME_UNITS, ReadOptions
from .. import sheet
from ..health import repeated, shared_samples, without_repeated_samples
from ..label_spans import spans_from_marks
from ..recording import (
    LEAST_RATE,
    MAX_SAMPLES,
    MOST_RATE,
    Growing,
    Recording,
    absence_notes,
    is_unix_time,
    mean_of_finite,
    refuse_too_long,
    si_factors,
)
from .columns import (
    ACCELEROMETER,
    GYRO,
    XSENS_TICKS,
    Axes,
    ImuColumns,
    TimeColumn,
    advice_on,
    best_axes,
    find_columns,
    written_unit,
)
from .odometry import Odometry, with_odometry

# A label that never fills more rows than this marks a change of surface, not a stretch.
LONGEST_MARK = 3
# The share of a time column that may be blank.
MOST_BLANK = 0.05
# Seconds. An IMU's period lies between this and 1000 times this, so only one unit of time can fit it.
SHORTEST_PERIOD = 0.00035
# Xsens' SampleTimeFine counts 100 µs on an MTi and 1 µs on a DOT, which reaches 120 Hz: 8333 ticks a sample.
MTI_TICKS, DOT_TICKS, _LEAST_DOT_PERIOD = 1e4, TIME_UNITS["us"], 4000
_JUDGED_ROWS = 20_000


def count(path: Path, options: ReadOptions) -> int:
    """Its lines, if it is an IMU table."""
    find_columns(sheet.first_lines(path), options)
    with path.open("rb") as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(sheet.BLOCK_LENGTH), b"")) - 1


def read(path: Path, options: ReadOptions) -> list[Recording]:
    lines = sheet.first_lines(path)
    columns = find_columns(lines, options)
    # A value takes two bytes at least, so a smaller table need not be counted first.
    if path.stat().st_size > 2 * len(CHANNELS) * MAX_SAMPLES:
        refuse_too_long(count(path, options))
    rows = _Rows(columns, options)
    for frame in sheet.frames(path, columns.header, {columns.label.column: "category"} if columns.label else {}):
        rows.add(frame)
    if not rows.samples.count:
        raise InputError("it has a header but no samples: record it again, or remove it")

    samples, preamble = rows.samples.finished(), "".join(lines[: columns.header.number])
    stated = re.search(r"rate\W*(\d+(?:[.,]\d+)?)\s*hz", preamble, re.IGNORECASE)
    stamps, per_second = rows.stamps(options.input_rate or (float(stated[1].replace(",", ".")) if stated else 0))
    shared = shared_samples(stamps, samples)
    # Nothing in an Xsens DOT's export says that its gyro is in degrees.
    is_dot = "DeviceTag:" in preamble or (per_second == DOT_TICKS and rows.times[0].unit == XSENS_TICKS)
    factors = si_factors(
        options.gyro_unit or written_unit(columns.gyro, GYRO) or ("deg/s" if is_dot else None),
        options.accel_unit or written_unit(rows.accelerations[0], ACCELEROMETER),
    )
    samples *= factors

    notes = absence_notes(rows.marked_absent, len(samples))
    if per_second and rows.times[0] != columns.times[0]:
        trusted, used = columns.times[0].heading.cell, rows.times[0].heading.cell
        notes.append(f"the stamps in {trusted} give no rate, so those in {used} are used")
    if untimed := int((~np.isfinite(stamps)).sum()):
        notes.append(f"line {rows.untimed_lines[0]} has no time: left out every such row, {untimed} in all")
    if (advice := advice_on(columns.header)) and not has_gravity(float(np.linalg.norm(mean_of_finite(samples[:, 3:])))):
        notes.append(advice)
    spans = spans_from_marks(rows.label_changes, len(samples))
    recording = Recording(path, stamps, samples, spans, name=path.name, notes=tuple(notes), shared=shared)
    recording = with_odometry(recording, rows.odometry, per_second, options)
    return [_with_marks_held(without_repeated_samples(recording))]


class _Rows:
    """Gathers a table block by block, in its own units. The first samples decide among rival columns."""

    def __init__(self, columns: ImuColumns, options: ReadOptions) -> None:
        self._columns, self._options = columns, options
        self.accelerations, self.times = columns.accelerations, columns.times
        self.samples, self._time_values, self._counts = Growing(len(CHANNELS)), Growing(), Growing()
        self.odometry = Odometry(columns.header.headings, options)
        self.label_changes: list[tuple[int, str]] = []
        self.marked_absent = np.zeros(2, dtype=int)
        self.untimed_lines: list[int] = []
        self._broken_row = ""

    @property
    def _channels(self) -> list[sheet.Heading]:
        return [each for axes in (self._columns.gyro, *self.accelerations) for each in axes.xyz]

    def add(self, frame: pd.DataFrame) -> None:
        has_word = np.any([sheet.is_word(frame[each.column]) for each in self._channels], axis=0)
        if has_word.any():
            # A row without a number is a remark, or the header once more.
            values = sheet.matrix(frame, self._channels + [each.heading for each in self._columns.times[:1]])
            frame = frame[~(has_word & np.isnan(values).all(axis=1))]
        # PlotJuggler leaves the IMU's cells empty in the rows of other topics.
        is_sample = np.any([sheet.is_filled(frame[each.column]) for each in self._channels], axis=0)
        samples_before = self.samples.count + np.cumsum(is_sample) - is_sample
        self.odometry.add(frame, samples_before)
        if self._columns.label:
            labels = frame[self._columns.label.column].set_axis(samples_before)
            labels = labels[is_sample | labels.notna().to_numpy()]
            self.label_changes += sheet.texts(labels[np.diff(labels.cat.codes, prepend=-2) != 0]).items()
        if is_sample.any():
            self._add_samples(frame if is_sample.all() else frame[is_sample])

    def _add_samples(self, frame: pd.DataFrame) -> None:
        if self._broken_row:
            raise InputError(self._broken_row)
        if len(self.accelerations) > 1:
            self.accelerations = [best_axes(self.accelerations, ACCELEROMETER, lambda axes: self._gravity(frame, axes))]
        samples = sheet.matrix(frame, self._channels)
        if np.isnan(samples).any() and (broken := _first_broken_row(frame, samples, sorted(self._channels))):
            # Only the last row may be broken: it is where the recording was stopped.
            line, self._broken_row = broken
            if line != frame.index[-1] or len(frame) + self.samples.count == 1:
                raise InputError(self._broken_row)
            frame, samples = frame.iloc[:-1], samples[:-1]
        if len(self.times) > 1:
            # If none runs, the most trusted one's fault is the one to name.
            self.times = [next((each for each in self.times if _runs(each, each.read(frame), samples)), self.times[0])]
        for sensor, covariance in enumerate(self._columns.covariances):
            if covariance:
                absent = sheet.numbers(frame[covariance.column]) == -1
                samples[absent, 3 * sensor : 3 * sensor + 3] = np.nan
                self.marked_absent[sensor] += absent.sum()
        self.samples.extend(samples)
        refuse_too_long(self.samples.count)
        if self.times:
            self._time_values.extend(values := self.times[0].read(frame))
            self.untimed_lines += list(frame.index[~np.isfinite(values)][:1])
        if self._columns.counter:
            self._counts.extend(sheet.numbers(frame[self._columns.counter.column]))

    def _gravity(self, frame: pd.DataFrame, axes: Axes) -> int:
        """2 if these columns hold gravity, 1 if they would in g, 0 if they do not."""
        factor = ACCELERATION_UNITS.get(self._options.accel_unit or axes.xyz[0].unit or "m/s2", 1.0)
        fault = gravity_fault(factor * float(np.linalg.norm(mean_of_finite(sheet.matrix(frame, axes.xyz)))))
        return 2 if fault is None else int(fault.reason is Reason.IN_G)

    def stamps(self, rate: float) -> tuple[np.ndarray, float | None]:
        """Seconds, from the time column if it runs, with how many of its unit make one. Otherwise from `rate`."""
        if self.times:
            time, values = self.times[0], self._time_values.finished()
            values = _unwrapped(values, 2**32) if time.unit == XSENS_TICKS else values
            if not rate or _runs(time, values, self.samples.finished()):
                per_second = _per_second(time, values, self.samples.finished())
                values /= per_second or 1
                return values, per_second
        if not rate:
            raise InputError("it has no time column: give its rate with --input-rate, or name one with --time-column")
        counts = self._counts.finished()
        is_counted = np.isfinite(counts).all() and counts.any()
        return (_unwrapped(counts, 2**16) if is_counted else np.arange(self.samples.count)) / rate, None


def _first_broken_row(
    frame: pd.DataFrame, samples: np.ndarray, channels: list[sheet.Heading]
) -> tuple[int, str] | None:
    """One with a word in place of a number, or one that ends early. One empty cell is a missing value."""
    rows = frame[np.isnan(samples).any(axis=1)]
    words = np.column_stack([sheet.is_word(rows[each.column]) for each in channels])
    ends_early, lacks_last = (rows.iloc[:, channels[at].column :].isna().all(axis=1).to_numpy() for at in (2, -1))
    is_broken = words.any(axis=1) | (lacks_last if lacks_last.sum() == len(frame) else ends_early)
    if not is_broken.any():
        return None
    line, is_word = rows.index[is_broken][0], words[is_broken][0]
    if not is_word.any():
        return line, f"line {line} has too few values for the header: fix or remove it"
    heading = channels[is_word.argmax()]
    return line, f"line {line}: {heading.cell} is {rows.loc[line, heading.column]!r}, not a number: fix or remove it"


def _runs(time: TimeColumn, values: np.ndarray, samples: np.ndarray) -> bool:
    try:
        return _per_second(time, values, samples) is not None
    except InputError:
        return False


def _per_second(time: TimeColumn, values: np.ndarray, samples: np.ndarray) -> float | None:
    """How many of the values' unit make a second. None if they stand still; an error if no unit fits."""
    name = time.heading.cell
    if np.isnan(values).mean() > MOST_BLANK:
        raise InputError(f"{name} holds no time in many rows: write plain numbers or dates, or give --input-rate")
    middle = slice(max(0, len(values) - _JUDGED_ROWS) // 2, (len(values) + _JUDGED_ROWS) // 2)
    values = values[middle][np.isfinite(values[middle]) & ~repeated(values[middle], samples[middle])]
    # Over several samples, because stamps come in bursts.
    lag = max(1, min(50, len(values) // 2))
    period = float(np.median(values[lag:] - values[:-lag])) / lag if len(values) > 1 else 0.0
    if period < 0:
        raise InputError(f"{name} runs backwards: sort the rows by time, oldest first")
    per_second = period and _unit_size(time, period, float(values[0]))
    return per_second if per_second and usual_rate(values / per_second) else None


def _unit_size(time: TimeColumn, period: float, start: float) -> float:
    if time.unit == XSENS_TICKS:
        return DOT_TICKS if period >= _LEAST_DOT_PERIOD else MTI_TICKS
    fitting = next((unit for unit, size in TIME_UNITS.items() if 1 <= period / size / SHORTEST_PERIOD < 1000), None)
    if time.unit:
        if fitting and not LEAST_RATE < (rate := TIME_UNITS[time.unit] / period) < MOST_RATE:
            raise InputError(
                f"in {time.unit}, {time.heading.cell} gives {rate:g} Hz, which is no IMU's rate: "
                f"--time-unit {fitting} gives {TIME_UNITS[fitting] / period:.4g} Hz"
            )
        return TIME_UNITS[time.unit]
    # A step of exactly 1 is as likely a row number as a millisecond, unless it counts from 1970.
    if fitting is None or (period == 1 and not is_unix_time(start / TIME_UNITS[fitting])):
        raise InputError(f"time rises by {period:g} a row, which fixes no rate: give --time-unit or --input-rate")
    return TIME_UNITS[fitting]


def _unwrapped(counter: np.ndarray, modulus: int) -> np.ndarray:
    """A device counter from 0, without its wrap-arounds. Blanks stay NaN."""
    counted, filled = counter.copy(), np.isfinite(counter)
    counted[filled] = np.unwrap(counter[filled] - counter[filled][:1], period=modulus)
    return counted


def _with_marks_held(recording: Recording) -> Recording:
    """An empty label cell means 'unlabelled', unless the column is filled only where the surface changes."""
    marks = [span for span in recording.spans if span.label]
    if not 0 < len(marks) < len(recording.spans) or any(stop - start > LONGEST_MARK for _, start, stop in marks):
        return recording
    spans = spans_from_marks([(start, label) for label, start, _ in marks], len(recording.stamps))
    return replace(recording, spans=spans).noting(
        "its label column is filled only at changes, so each label holds until the next"
    )
