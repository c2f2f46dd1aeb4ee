"""Gathers a table's samples, times, labels and motion, a few thousand rows at a time."""

import numpy as np
import pandas as pd

from terrain_classifier import imu
from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS, Array
from terrain_classifier.reasons import Reason

from .. import sheet
from ..recording import ACCELERATION_UNITS, Growing, ReadOptions, mean_of_finite, refuse_too_long
from .channels import ACCELEROMETER, Triple, the_best
from .clocks import Clock, first_that_runs
from .layout import Layout
from .motion import Motion


class Rows:
    """Samples and times are in the table's own units. A position is a count of the samples before it."""

    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._layout, self._options = layout, options
        self._refusal: InputError | None = None
        self.acceleration: Triple | None = None
        self.clock: Clock | None = None
        self.samples, self.times, self.counts = Growing(len(CHANNELS)), Growing(), Growing()
        self.motion = Motion(layout.headings, options)
        self.label_marks: list[tuple[int, str]] = []
        """The position and the text of each change in the label column."""
        self.marked_absent = np.zeros(2, dtype=int)
        self.first_untimed_line: int | None = None

    def add(self, frame: pd.DataFrame) -> None:
        layout = self._layout
        rivals = [self.acceleration] if self.acceleration else layout.accelerations
        columns = [*layout.gyro.columns, *(column for triple in rivals for column in triple.columns)]
        frame = _without_remarks(frame, columns, layout.clocks)
        # PlotJuggler leaves the IMU's cells empty in the rows of other topics.
        is_sample = np.any([sheet.is_filled(frame[column]) for column in columns], axis=0)
        positions = self.samples.count + np.cumsum(is_sample) - is_sample
        if layout.label is not None:
            self._add_labels(frame[layout.label], is_sample, positions)
        self.motion.add(frame, positions)
        if is_sample.any():
            self._add_samples(frame if is_sample.all() else frame[is_sample])
        refuse_too_long(self.samples.count)

    def _add_samples(self, frame: pd.DataFrame) -> None:
        layout, is_first = self._layout, self.acceleration is None
        if self._refusal:
            raise self._refusal
        self.acceleration = self.acceleration or the_best(
            layout.accelerations, ACCELEROMETER, lambda triple: self._gravity_in(frame, triple)
        )
        samples = _numbers(frame, [*layout.gyro.columns, *self.acceleration.columns])
        if fault := self._first_bad_row(frame, samples, self.acceleration):
            # Only the last row may be broken: it is where the recording was stopped.
            line, self._refusal = fault
            if line != frame.index[-1] or len(frame) + self.samples.count == 1:
                raise self._refusal
            frame, samples = frame.iloc[:-1], samples[:-1]
        if is_first and layout.clocks:
            self.clock = first_that_runs(layout.clocks, frame, samples)
        for sensor, column in enumerate(layout.absent_marks):
            if column is not None:
                absent = sheet.numbers(frame[column]) == -1
                samples[absent, 3 * sensor : 3 * sensor + 3] = np.nan
                self.marked_absent[sensor] += absent.sum()
        self.samples.extend(samples)
        if self.clock:
            self.times.extend(times := self.clock.read(frame))
            if self.first_untimed_line is None and not np.isfinite(times).all():
                self.first_untimed_line = frame.index[np.isfinite(times).argmin()]
        if layout.counter is not None:
            self.counts.extend(sheet.numbers(frame[layout.counter]))

    def _gravity_in(self, frame: pd.DataFrame, triple: Triple) -> int:
        """2 if these columns hold gravity, 1 if they would in g, 0 if they do not."""
        unit = self._options.accel_unit or triple.headings[0].unit or "m/s2"
        mean = mean_of_finite(_numbers(frame, triple.columns)) * ACCELERATION_UNITS.get(unit, 1.0)
        fault = imu.gravity_fault(float(np.linalg.norm(mean)))
        return 2 if fault is None else int(fault.reason is Reason.IN_G)

    def _first_bad_row(
        self, frame: pd.DataFrame, samples: Array, acceleration: Triple
    ) -> tuple[int, InputError] | None:
        """One with a word in place of a number, or one that ends early. One empty cell is a missing value."""
        if not np.isnan(samples).any():
            return None
        suspect = np.isnan(samples).any(axis=1)
        rows, headings = frame[suspect], sorted([*self._layout.gyro.headings, *acceleration.headings])
        words = np.column_stack([sheet.is_word(rows[each.column]) for each in headings])
        filled = rows.notna().to_numpy()
        ends_early = ~filled[:, headings[2].column :].any(axis=1)
        lacks_last = ~filled[:, headings[-1].column :].any(axis=1)
        if lacks_last.sum() == len(frame):
            ends_early = lacks_last
        if not (bad := words.any(axis=1) | ends_early).any():
            return None
        row = int(bad.argmax())
        line, heading = rows.index[row], headings[words[row].argmax()]
        problem = f"line {line} has too few values for the header"
        if words[row].any():
            problem = f"line {line}: {heading.cell} is {rows[heading.column].iloc[row]!r}, not a number"
        return line, InputError(f"{problem}: fix or remove it")

    def _add_labels(self, cells: pd.Series, is_sample: Array, positions: Array) -> None:
        codes, texts = cells.cat.codes.to_numpy(), [*(text.strip() for text in cells.cat.categories), ""]
        counted = is_sample | (codes >= 0)
        codes, positions = codes[counted], positions[counted]
        changes = np.flatnonzero(np.diff(codes, prepend=-2))
        self.label_marks += [(int(positions[row]), texts[codes[row]]) for row in changes]


def _numbers(frame: pd.DataFrame, columns: list[int]) -> Array:
    return np.column_stack([sheet.numbers(frame[column]) for column in columns])


def _without_remarks(frame: pd.DataFrame, channels: list[int], clocks: list[Clock]) -> pd.DataFrame:
    """Drops rows with words in the channels and no number there or in the time, such as the header once more."""
    has_word = np.any([sheet.is_word(frame[column]) for column in channels], axis=0)
    if not has_word.any():
        return frame
    return frame[~(has_word & np.isnan(_numbers(frame, channels + [each.column for each in clocks[:1]])).all(axis=1))]
