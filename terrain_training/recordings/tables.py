"""Text tables: plain CSV, `rostopic echo -p`, `ros2 topic echo --csv`, PlotJuggler and Xsens MT Manager."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS, Array
from terrain_classifier.labels import normalise

from . import speed, text, values
from .columns import ROS2_ECHO, ROS2_ECHO_WIDTH, Layout, channel_columns, layout_of
from .recording import NotImu, ReadOptions, Recording, Span, in_si_units, refuse_too_long

CHUNK = 20_000
XSENS_TICKS_PER_SECOND = 10_000


def read_table(path: Path, options: ReadOptions) -> Recording:
    lines = text.first_lines(path)
    head, layout = text.find_header(lines, lambda cells: layout_of(cells, options)) or _headerless(lines, options)
    # Judged by its first rows, a table far over the limit is refused before it is read.
    refuse_too_long(path.stat().st_size // (2 * max(map(len, lines))))
    head, layout = _with_units_row(path, head, layout, options)
    columns, labels, dated = _read_columns(_complete_rows(path, head, layout), head, layout, options)

    samples = np.column_stack([columns[column] for column in layout.channels])
    for sensor, column in enumerate(layout.absent_marks):
        samples[columns[column] == -1, 3 * sensor : 3 * sensor + 3] = np.nan
    samples = in_si_units(samples, options.gyro_unit or layout.gyro_unit, options.accel_unit or layout.accel_unit)
    stamps = _stamps(columns, layout, options, "".join(lines[: head.line]), dated)
    return Recording(path, stamps, samples, _spans(labels), name=path.name, speeds=_wheel_speeds(path, stamps))


def _wheel_speeds(path: Path, stamps: Array) -> Array | None:
    if (companion := speed.companion_of(path)) is None:
        return None
    try:
        lines, cells = text.named_columns(companion, [("time",), ("vell",), ("velr",)])
        times, left, right = (values.numbers(column, lines, companion.name) for column in cells)
    except InputError:
        return None
    return speed.at_samples(stamps, times, (left + right) / 2)


def _headerless(lines: list[str], options: ReadOptions) -> tuple[text.Head, Layout]:
    """The layout of `ros2 topic echo --csv`, or else the reason why this is no IMU table."""
    heads = list(text.heads(lines))
    for head in heads:
        if len(head.cells) == ROS2_ECHO_WIDTH and head.cells[0].isdigit() and head.cells[1].isdigit():
            return text.Head(head.separator, head.line - 1, [f"column {i + 1}" for i in range(40)]), ROS2_ECHO
    for head in heads:
        found = channel_columns(head.cells, options)
        if sum(map(bool, found)) >= 2:
            missing = [name for name, at in zip(options.columns or CHANNELS, found, strict=True) if not at]
            raise InputError(f"it has no column for {', '.join(missing)}: export them too, or name them with --columns")
    content = [line.strip() for line in lines if line.strip()]
    if not content:
        raise InputError("it is empty: record it again, or remove it")
    if any("does not appear to be published" in line for line in content):
        raise InputError(f"the capture failed and holds only a warning ({content[0]}): record it again")
    if any(len(head.cells) >= 6 and all(re.fullmatch(r"[-+\d.,eE]+", c) for c in head.cells) for head in heads[:1]):
        raise InputError("it has numbers but no header: add a first line such as time,wx,wy,wz,ax,ay,az")
    raise NotImu(f"no gyro or acceleration columns in {content[0][:60]!r}: if it has them, name them with --columns")


def _with_units_row(path: Path, head: text.Head, layout: Layout, options: ReadOptions) -> tuple[text.Head, Layout]:
    """Joins a row of units under the header to the names above it."""
    line, cells = next(text.rows_below(path, head), (0, []))
    if len(cells) != len(head.cells) or any(values.is_number(cells[column]) for column in layout.channels):
        return head, layout
    units = [cell.strip(" -()[]") for cell in cells]
    names = [f"{name} ({unit})" if unit else name for name, unit in zip(head.cells, units, strict=True)]
    return head._replace(line=line), layout_of(names, options) or layout


def _complete_rows(path: Path, head: text.Head, layout: Layout) -> Iterator[text.Row]:
    needed, width, short = max(*layout.channels, layout.time or 0) + 1, len(head.cells), None
    for line, cells in text.rows_below(path, head):
        if layout is ROS2_ECHO and not cells[0].isdigit():
            continue  # `ros2 topic echo` reports lost messages among its rows.
        # Only the last row may be short: it is where the recording was stopped.
        if short is not None:
            raise InputError(f"line {short} has too few values for the header: fix or remove it")
        if len(cells) < needed:
            short = line
        elif len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(f"line {line} has more values than the header: if commas are decimal, separate with ';'")
        # PlotJuggler leaves the IMU's cells empty in the rows of other topics.
        elif any(cells[column].strip() for column in layout.channels):
            yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))


def _read_columns(
    rows: Iterator[text.Row], head: text.Head, layout: Layout, options: ReadOptions
) -> tuple[dict[int, Array], list[str], bool]:
    clocks = () if options.input_rate else (layout.time, layout.nanoseconds, layout.ticks)
    wanted = [*layout.channels, *layout.absent_marks, *(c for c in (*clocks, layout.counter) if c is not None)]
    parts: dict[int, list[Array]] = {column: [] for column in wanted}
    labels: list[str] = []
    count, dated = 0, False
    while chunk := list(itertools.islice(rows, CHUNK)):
        refuse_too_long(count := count + len(chunk))
        lines = [line for line, _ in chunk]
        for column, arrays in parts.items():
            cells = [row[column] for _, row in chunk]
            if column == layout.time and (dated := dated or values.is_date(cells[0])):
                arrays.append(values.dates(cells, lines))
            else:
                arrays.append(values.numbers(cells, lines, head.cells[column]))
            if column == layout.time and (blank := ~np.isfinite(arrays[-1])).any():
                raise InputError(f"line {lines[blank.argmax()]} has no time: fix it, or give --input-rate")
        if layout.label is not None:
            labels += [row[layout.label] for _, row in chunk]
    if not count:
        raise InputError("it has a header but no samples: record it again, or remove it")
    return {column: np.concatenate(arrays) for column, arrays in parts.items()}, labels, dated


def _stamps(columns: dict[int, Array], layout: Layout, options: ReadOptions, preamble: str, dated: bool) -> Array:
    def filled(column: int | None) -> Array | None:
        return columns[column] if column in columns and np.isfinite(columns[column]).all() else None

    if (times := filled(layout.time)) is not None:
        if (nanoseconds := filled(layout.nanoseconds)) is not None:
            return times + nanoseconds / 1e9
        return times if dated else values.in_seconds(times, layout.time_unit)
    if (ticks := filled(layout.ticks)) is not None:
        return values.unwrapped(ticks, 2**32) / XSENS_TICKS_PER_SECOND
    stated = re.search(r"rate\W*(\d+(?:[.,]\d+)?)\s*hz", preamble, re.IGNORECASE)
    rate = options.input_rate or (values.number(stated[1]) if stated else 0)
    if not rate:
        raise InputError("it has no time column: give its rate with --input-rate, or name one with --time-column")
    counter = filled(layout.counter)
    return (np.arange(len(columns[layout.channels[0]])) if counter is None else values.unwrapped(counter, 2**16)) / rate


def _spans(labels: list[str]) -> list[Span]:
    spans, start = [], 0
    names = {label: "" if label.strip().lower() in ("nan", "na", "n/a") else normalise(label) for label in set(labels)}
    for name, run in itertools.groupby(labels, names.get):
        spans.append(Span(name or "", start, start := start + sum(1 for _ in run)))
    return spans
