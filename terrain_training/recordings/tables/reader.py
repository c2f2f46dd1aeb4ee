"""Reads a text table of IMU samples, as a logger, a phone or a ROS tool wrote it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array, has_gravity

from .. import sheet
from ..label_spans import held_until_the_next, spans_from_marks
from ..recording import ReadOptions, Recording, absence_notes, refuse_too_long, si_factors
from ..repeated_samples import shared_samples, without_repeated_samples
from .clocks import DOT_TICKS, unwrapped
from .layout import Layout, find_layout, written_unit
from .misfits import known_layout
from .motion import with_motion
from .rows import Rows

# A label that never fills more rows than this marks a change of surface, not a stretch.
LONGEST_MARK = 3
# No row of six values is shorter.
_LEAST_ROW_BYTES = 12


class Timing(NamedTuple):
    stamps: Array
    per_second: float | None
    """Of the time column. None if the stamps do not come from it."""


def count(path: Path, options: ReadOptions) -> int:
    """Its lines, if it is an IMU table."""
    find_layout(sheet.first_lines(path), options)
    with path.open("rb") as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(1 << 20), b"")) - 1


def read(path: Path, options: ReadOptions) -> list[Recording]:
    lines = sheet.first_lines(path)
    head, layout = find_layout(lines, options)
    _refuse_too_many_rows(path, lines[head.line :], options)
    rows = Rows(layout, options)
    for frame in sheet.frames(path, head, {} if layout.label is None else {layout.label: "category"}):
        rows.add(frame)
    if rows.acceleration is None:
        raise InputError("it has a header but no samples: record it again, or remove it")

    samples, preamble = rows.samples.finished(), "".join(lines[: head.line])
    timing = _timing(rows, samples, preamble, options)
    # Nothing in an Xsens DOT's export says that its gyro is in degrees.
    is_dot = (rows.clock and rows.clock.ticks and timing.per_second == DOT_TICKS) or "DeviceTag:" in preamble
    gyro_unit = options.gyro_unit or written_unit(layout.gyro, "gyro") or ("deg/s" if is_dot else None)
    shared = shared_samples(timing.stamps, samples)
    factors = si_factors(gyro_unit, options.accel_unit or written_unit(rows.acceleration, "accel"))
    if (factors != 1).any():
        samples *= factors

    notes = (*absence_notes(rows.marked_absent, len(samples)), *_time_notes(rows, layout, timing))
    spans = spans_from_marks(rows.label_marks, len(samples))
    recording = Recording(path, timing.stamps, samples, spans, name=path.name, notes=notes, shared=shared)
    if (advice := known_layout(head.cells)) and not has_gravity(float(np.linalg.norm(recording.gravity))):
        recording = replace(recording, notes=(*notes, advice))
    recording = with_motion(recording, rows.motion, timing.per_second, options)
    return [_with_marks_held(without_repeated_samples(recording))]


def _refuse_too_many_rows(path: Path, rows: list[str], options: ReadOptions) -> None:
    """Counting lines takes a moment, so it is done only if the first rows suggest too many."""
    lengths = [len(row) for row in rows if row.strip()]
    try:
        refuse_too_long(2 * path.stat().st_size // max(_LEAST_ROW_BYTES, int(np.median(lengths or [0]))))
    except InputError:
        refuse_too_long(count(path, options))


def _timing(rows: Rows, samples: Array, preamble: str, options: ReadOptions) -> Timing:
    """From the time column if it runs, and otherwise from a rate that the user or the file states."""
    stated = re.search(r"rate\W*(\d+(?:[.,]\d+)?)\s*hz", preamble, re.IGNORECASE)
    rate = options.input_rate or (float(stated[1].replace(",", ".")) if stated else 0)
    if rows.clock:
        times = unwrapped(rows.times.finished(), 2**32) if rows.clock.ticks else rows.times.finished()
        try:
            per_second = rows.clock.per_second(times, samples)
        except InputError:
            if not rate:
                raise
            per_second = None
        if per_second or not rate:
            times /= per_second or 1
            return Timing(times, per_second)
    if not rate:
        raise InputError("it has no time column: give its rate with --input-rate, or name one with --time-column")
    counts = rows.counts.finished()
    counted = len(counts) and np.isfinite(counts).all() and counts.any()
    return Timing((unwrapped(counts, 2**16) if counted else np.arange(len(samples))) / rate, None)


def _time_notes(rows: Rows, layout: Layout, timing: Timing) -> list[str]:
    notes = []
    if rows.clock and timing.per_second and rows.clock != layout.clocks[0]:
        notes.append(f"the stamps in {layout.clocks[0].name} give no rate, so those in {rows.clock.name} are used")
    if untimed := int((~np.isfinite(timing.stamps)).sum()):
        notes.append(f"line {rows.first_untimed_line} has no time: left out every such row, {untimed} in all")
    return notes


def _with_marks_held(recording: Recording) -> Recording:
    """An empty label cell means 'unlabelled', unless the column is filled only where the surface changes."""
    lengths = [stop - start for label, start, stop in recording.spans if label]
    if not lengths or max(lengths) > LONGEST_MARK or len(lengths) == len(recording.spans):
        return recording
    note = "its label column is filled only at changes, so each label holds until the next"
    return replace(recording, spans=held_until_the_next(recording.spans), notes=(*recording.notes, note))
