"""The table behind `--labels`: recording,start,end,label, as noted from a video or a stopwatch."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise

from . import sheet, times
from .bags.parts import METADATA
from .label_spans import is_garbled, spans_from_marks, why_no_label
from .naming import as_key, keys_of
from .recording import TIME_UNITS, Recording
from .sources import Source, named_in_errors
from .tables.headings import split_unit

_COLUMNS = [
    ("recording", "file", "bag", "name", "path", "filename", "file_name"),
    ("start", "from", "begin", "start_time", "start_s"),
    ("end", "to", "stop", "end_time", "end_s"),
    ("label", "surface", "terrain", "class"),
]
_SECONDS_IN = {unit: 1 / size for unit, size in TIME_UNITS.items()} | {"min": 60.0, "minutes": 60.0}
# Seconds. A stopwatch is not started and stopped at the very moments that the recorder is.
SLACK = 2.0
# The `source` of a label that was carried by place, and that nobody has confirmed.
BY_PLACE = "place"
_SPREADSHEET_REMEDY = "a spreadsheet takes m:ss for h:mm and saves it as h:mm:00, so type 0:m:ss there, or seconds"


class Origin(Enum):
    START = auto()
    STAMP = auto()
    EITHER = auto()
    """A small, plain number: from the start, or the stamp of a clock that counts from switching on."""


class WrittenTime(NamedTuple):
    seconds: float
    origin: Origin
    whole_minutes: bool = False
    """Written as h:mm:00, which is what a spreadsheet makes of m:ss."""


class Entry(NamedTuple):
    line: int
    key: str
    start: WrittenTime
    end: WrittenTime | None
    """None: until the next entry, or the end of the recording."""
    label: str
    source: str
    group: str


class LabelRow(NamedTuple):
    """One line of the table, as samples `start` to `stop` of its recording."""

    start: int
    stop: int
    label: str
    """As it was written. It may be empty."""
    source: str
    """`BY_PLACE`, or empty."""
    group: str
    """As the draft of `terrain label` wrote it, or empty."""


def label_rows(table: Path, recordings: Sequence[Recording]) -> dict[Recording, list[LabelRow]]:
    """Each whole recording's rows, in order of time. One that the table does not list has none."""
    labels = LabelTable(table, recordings)
    return {recording: labels.rows_of(recording) for recording in recordings}


class LabelTable:
    def __init__(self, path: Path, sources: Sequence[Source | Recording]) -> None:
        """Reads the table and finds the recordings that it names, before any of them is read."""
        self.path = path
        self.notes: list[str] = []
        self._entries: dict[Path, list[Entry]] = {}
        named: dict[str, set[Path]] = {}
        for source in sources:
            for key in keys_of(source.path):
                named.setdefault(key, set()).add(source.path)
        # run.csv beside day2/run.csv: the name that every command shows for a recording means that one.
        shown: dict[str, set[Path]] = {}
        for source in sources:
            shown.setdefault(as_key(source.name), set()).add(source.path)
        named |= shown
        with named_in_errors(path):
            for entry in _entries(path):
                self._assign(entry, named)
            if not self._entries:
                example = f": write names such as {sources[0].name}" if sources else ""
                raise InputError(f"it names none of the recordings that were given{example}")

    def _assign(self, entry: Entry, named: dict[str, set[Path]]) -> None:
        matches = sorted(named.get(entry.key) or named.get(_beside(self.path, entry.key)) or [])
        if len(matches) > 1:
            raise InputError(f"line {entry.line}: {entry.key} could be {matches[0]} or {matches[1]}: write more of it")
        if matches:
            self._entries.setdefault(matches[0], []).append(entry)
            return
        # A path from another machine, or another day's recording of the same name: only the user knows.
        hint = f"; if it is {name}, write just that" if (name := entry.key.rpartition("/")[2]) in named else ""
        self.notes.append(f"{self.path}, line {entry.line}: {entry.key!r} is none of these recordings{hint}")

    def labels_of(self, path: Path) -> list[str]:
        return [entry.label for entry in self._entries.get(path, [])]

    def without_false_surfaces(self, sources: Sequence[Source]) -> list[Source]:
        """If day1/run1 is listed and day1/run2 forgotten, day1 must not become a surface."""
        labels = {normalise(entry.label) for entries in self._entries.values() for entry in entries}
        holding_listed = {source.folders for source in sources if source.path in self._entries}
        false = {folders for folders in holding_listed if labels.isdisjoint(map(normalise, folders))}
        return [source._replace(folders=()) if source.folders in false else source for source in sources]

    def rows_of(self, recording: Recording) -> list[LabelRow]:
        if not (entries := self._entries.get(recording.path) or self._entries.get(recording.path / METADATA)):
            return []
        with named_in_errors(self.path):
            if problem := recording.why_untimed:
                raise InputError(f"{recording.name}: {problem}")
            # Half a sample late, so that rounding cannot move a change by one.
            elapsed = recording.elapsed + 0.5 / recording.rate
            return [
                LabelRow(
                    int(elapsed.searchsorted(start)),
                    int(elapsed.searchsorted(end)),
                    entry.label,
                    entry.source,
                    entry.group,
                )
                for start, end, entry in _intervals(entries, recording, float(recording.elapsed[-1]))
            ]

    def applied(self, recording: Recording) -> Recording:
        """With the table's labels in place of its own, if the table lists it."""
        if not (entries := self._entries.get(recording.path) or self._entries.get(recording.path / METADATA)):
            return recording
        with named_in_errors(self.path):
            if problem := recording.why_untimed:
                raise InputError(f"{recording.name}: {problem}")
            elapsed = recording.elapsed
            # Half a sample early, so that rounding cannot move a change by one.
            half = 0.5 / recording.rate
            marks: list[tuple[int, str]] = []
            intervals = _intervals(entries, recording, float(elapsed[-1]))
            for start, end, entry in intervals:
                first, last = elapsed.searchsorted([start - half, end - half]).tolist()
                if marks and marks[-1][0] == first:
                    marks.pop()
                marks += [(first, entry.label), (last, "")]
        notes = (*recording.notes, *_doubts(entries, intervals[-1][1], float(elapsed[-1])))
        return replace(recording, spans=spans_from_marks(marks, len(elapsed)), notes=notes)


def _doubts(entries: list[Entry], last_end: float, duration: float) -> Iterator[str]:
    """1.20 is typed for a minute and twenty, and read as 1.2 s."""
    are_plain = all(entry.start.origin is Origin.EITHER for entry in entries)
    if are_plain and 20 * last_end < duration and 60 * int(last_end) <= duration:
        yield f"only its first {last_end:.2g} s of {duration:.0f} s are labelled: if the times are minutes, write m:ss"


def _beside(table: Path, key: str) -> str:
    """A path as seen from the table's own folder."""
    return as_key(str((table.parent / key).resolve()))


def _entries(path: Path) -> list[Entry]:
    table, entries, name = sheet.named_columns(path, _COLUMNS, ("source", "group")), [], ""
    start_unit, end_unit = (split_unit(table.attrs["headings"][column])[1] or "" for column in ("start", "end"))
    for line, written_name, start, end, label, source, group in table.itertuples():
        # People write a recording's name once, for several rows.
        if not (name := written_name or name) or not start:
            raise InputError(f"line {line} needs a recording and a start")
        if is_garbled(label):
            raise InputError(f"line {line}: {why_no_label(label)}")
        until = None if end.lower() in ("", "end") else _moment(end, end_unit, line)
        entries.append(Entry(line, as_key(name), _moment(start, start_unit, line), until, label, source.lower(), group))
    return entries


def _moment(text: str, unit: str, line: int) -> WrittenTime:
    # The usual forms first, because pandas takes a millisecond for each cell.
    if stopwatch := re.fullmatch(times.STOPWATCH, text):
        hours, minutes, rest = (float(part or 0) for part in stopwatch.groups())
        return WrittenTime(3600 * hours + 60 * minutes + rest, Origin.START, stopwatch[1] is not None and not rest)
    if times.is_written_out(text):
        seconds = float(times.seconds(pd.Series([text]))[0])
        origin = Origin.START if re.fullmatch(r"[\d:.,]+", text) else Origin.STAMP
    else:
        is_plain = re.fullmatch(r"\d+(\.\d*)?", text)
        number = float(text if is_plain else sheet.numbers(pd.Series([text.removesuffix("s")]))[0])
        stamps = [number / size for size in TIME_UNITS.values() if times.is_recent(number / size)]
        seconds, origin = (stamps[0], Origin.STAMP) if stamps else (number * _SECONDS_IN.get(unit, 1.0), Origin.EITHER)
    if not math.isfinite(seconds):
        raise InputError(f"line {line}: {text!r} is not a time: write seconds, m:ss or a stamp")
    return WrittenTime(seconds, origin)


def _intervals(entries: list[Entry], recording: Recording, duration: float) -> list[tuple[float, float, Entry]]:
    """In seconds from the recording's start, in order."""
    moments = [moment for entry in entries for moment in (entry.start, entry.end) if moment]
    zeros = {origin: _zero(origin, moments, recording, duration) for origin in Origin}

    def elapsed(moment: WrittenTime, entry: Entry) -> float:
        seconds = moment.seconds - zeros[moment.origin]
        if not -SLACK <= seconds <= duration + SLACK:
            remedy = _SPREADSHEET_REMEDY if moment.whole_minutes else "write seconds, m:ss or stamps within it"
            raise InputError(
                f"line {entry.line}: a time lies outside {recording.name}, {seconds:.1f} s from its start, "
                f"and it lasts {duration:.1f} s: {remedy}"
            )
        return seconds

    # A line that is there twice says nothing new.
    distinct = {entry[2:5]: entry for entry in reversed(entries)}.values()
    ordered = sorted((elapsed(entry.start, entry), entry.line, entry) for entry in distinct)
    intervals = []
    for (start, line, entry), (following, next_line, _) in zip(
        ordered, [*ordered[1:], (math.inf, 0, None)], strict=True
    ):
        end = elapsed(entry.end, entry) if entry.end else following
        if end > following or start == following:
            raise InputError(f"lines {line} and {next_line} overlap in {recording.name}: give each moment one label")
        if end <= start:
            raise InputError(f"line {line} does not end after it starts: correct its times")
        intervals.append((start, end, entry))
    return intervals


def _zero(origin: Origin, moments: list[WrittenTime], recording: Recording, duration: float) -> float:
    """The time, on the clock that these moments were read from, at which the recording starts."""
    values = np.array([moment.seconds for moment in moments if moment.origin is origin])
    if origin is Origin.START or not len(values):
        return 0.0

    def fitting(zero: float) -> int:
        return int(((values >= zero - SLACK) & (values <= zero + duration + SLACK)).sum())

    first = float(recording.stamps[0])
    if origin is Origin.STAMP:
        return max((first, recording.logged_at or first), key=fitting)
    if abs(first) > SLACK and fitting(0.0) == fitting(first) == len(values):
        raise InputError(
            f"the times of {recording.name} could be seconds from its start, or its stamps, which begin at "
            f"{first:.1f}: write them as m:ss from its start"
        )
    return max((0.0, first), key=fitting)
