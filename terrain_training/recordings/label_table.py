"""The table behind `--labels`: recording,start,end,label, as noted from a video or drafted by `terrain label`."""

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from terrain_classifier import InputError
from terrain_classifier.labels import normalise

from ..options import TIME_UNITS
from . import sheet
from .bags.storage import METADATA
from .label_spans import is_garbled, spans_from_marks, why_no_label
from .recording import Recording, Span, is_unix_time
from .sources import Source, named_in_errors

_COLUMNS = (
    "recording file bag name path filename file_name",
    "start from begin start_time start_s",
    "end to stop end_time end_s",
    "label surface terrain class",
)
_SECONDS_IN = {unit: 1 / size for unit, size in TIME_UNITS.items()} | dict.fromkeys(("min", "minutes"), 60.0)
# Seconds. A stopwatch is not started and stopped at the very moments that the recorder is.
SLACK = 2.0
# The `source` of a label that was carried by place, and that nobody has confirmed.
BY_PLACE = "place"
_SPREADSHEET_REMEDY = "a spreadsheet takes m:ss for h:mm and saves it as h:mm:00, so type 0:m:ss there, or seconds"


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


class _Time(NamedTuple):
    seconds: float
    form: Literal["stopwatch", "stamp", "number"]
    """A small, plain number counts from the start, or is the stamp of a clock that counts from switching on."""
    whole_minutes: bool = False
    """Written as h:mm:00, which is what a spreadsheet makes of m:ss."""


class _Entry(NamedTuple):
    line: int
    start: _Time
    end: _Time | None
    """None: until the next entry, or the end of the recording."""
    label: str
    source: str
    group: str


def label_rows(table: Path, recordings: Sequence[Recording]) -> dict[Recording, list[LabelRow]]:
    """Each whole recording's rows, in order of time. One that the table does not list has none."""
    labels = LabelTable(table, recordings)
    return {recording: labels.rows_of(recording) for recording in recordings}


def as_key(name: str) -> str:
    """A typed path, in any case and with either slash."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).as_posix().lower()


def keys_of(path: Path) -> list[str]:
    """Every ending of a path, the longest first, with and without its suffix."""
    wholes = [PurePosixPath(as_key(str(each))) for each in (os.path.normpath(path.absolute()), path.resolve())]
    wholes += [whole.with_suffix("") for whole in wholes if whole.name and not path.is_dir()]
    return [str(PurePosixPath(*whole.parts[start:])) for whole in wholes for start in range(len(whole.parts))]


class LabelTable:
    def __init__(self, path: Path, sources: Sequence[Source | Recording]) -> None:
        """Reads the table and finds the recordings that it names, before any of them is read."""
        self.path = path
        self.notes: list[str] = []
        self._entries: dict[Path, list[_Entry]] = {}
        self._surface_folder: dict[Path, str] = {}
        endings: dict[str, set[Path]] = {}
        shown: dict[str, set[Path]] = {}
        for source in sources:
            shown.setdefault(as_key(source.name), set()).add(source.path)
            for key in keys_of(source.path):
                endings.setdefault(key, set()).add(source.path)
        # run.csv beside day2/run.csv: the name that every command shows for a recording means that one.
        named = endings | shown
        with named_in_errors(path):
            for key, entry in (entries := _entries(path)):
                self._assign(key, entry, named)
            if not self._entries:
                example = f": write names such as {sources[0].name}" if sources else ""
                raise InputError(f"it names none of the recordings that were given{example}")
        if not any(entry.label for _, entry in entries):
            self.notes.append(f"{path}: its labels are empty: to train on the times that it lists, fill them in")

    def _assign(self, key: str, entry: _Entry, named: dict[str, set[Path]]) -> None:
        matches = sorted(named.get(key) or named.get(as_key(str((self.path.parent / key).resolve()))) or [])
        if len(matches) > 1:
            raise InputError(f"line {entry.line}: {key} could be {matches[0]} or {matches[1]}: write more of it")
        if matches:
            self._entries.setdefault(matches[0], []).append(entry)
        else:
            # A path from another machine, or another day's recording of the same name: only the user knows.
            hint = f"; if it is {name}, write just that" if (name := key.rpartition("/")[2]) in named else ""
            self.notes.append(f"{self.path}, line {entry.line}: {key!r} is none of these recordings{hint}")

    def labels_of(self, path: Path) -> list[str]:
        return [entry.label for entry in self._entries.get(path, [])]

    def without_false_surfaces(self, sources: Sequence[Source]) -> list[Source]:
        """Decides which folders of listed recordings are surfaces: day1 must not label what the table leaves out.

        One is if the table uses its name as a label, or only corrects it: see `_is_corrected`.
        """
        labels = {normalise(entry.label) for entries in self._entries.values() for entry in entries}
        levels = {(depth, normalise(name)) for source in sources for depth, name in enumerate(source.folders)}
        listed: dict[tuple[str, ...], list[_Entry]] = {}
        for source in (each for each in sources if each.folders and each.path in self._entries):
            listed.setdefault(source.folders, []).extend(self._entries[source.path])
        surface = {}
        for folders, entries in listed.items():
            used = [name for name in folders if normalise(name) in labels]
            corrected = [name for depth, name in enumerate(folders) if _is_corrected(entries, depth, levels)]
            surface[folders] = used[0] if used else corrected[0] if len(corrected) == 1 else ""
            if not used and not any(entry.group for entry in entries):
                verdict = "a surface" if surface[folders] else "no surface: if it is one, give a line that label"
                self.notes.append(f"{self.path}: the folder {'/'.join(folders)} is taken for {verdict}")
        self._surface_folder = {source.path: surface.get(source.folders, "") for source in sources}
        return [each._replace(folders=()) if surface.get(each.folders) == "" else each for each in sources]

    def rows_of(self, recording: Recording) -> list[LabelRow]:
        if not (entries := self._entries.get(self._listed_as(recording))):
            return []
        with named_in_errors(self.path):
            if problem := recording.why_untimed:
                raise InputError(f"{recording.name}: {problem}")
            return _rows(entries, recording)

    def applied(self, recording: Recording) -> Recording:
        """With the table's rows laid over its own labels, or else over its folder's."""
        if not (rows := self.rows_of(recording)):
            return recording
        path, length = self._listed_as(recording), len(recording.stamps)
        own = recording.spans or [Span(self._surface_folder.get(path, ""), 0, length)]
        spans = _overlaid([Span(row.label, row.start, row.stop) for row in rows], own, length)
        return replace(recording, spans=spans).noting(
            *_if_minutes_were_meant(self._entries[path], recording, rows[-1].stop)
        )

    def _listed_as(self, recording: Recording) -> Path:
        return recording.path if recording.path in self._entries else recording.path / METADATA


def _is_corrected(entries: list[_Entry], depth: int, levels: set[tuple[int, str]]) -> bool:
    """Whether a folder's lines are no draft, and only leave time out or give it to one folder beside this one."""
    others = {normalise(entry.label) for entry in entries} - {""}
    is_draft = any(entry.group for entry in entries)
    return not is_draft and len(others) <= 1 and all((depth, label) in levels for label in others)


def _overlaid(top: list[Span], below: list[Span], length: int) -> list[Span]:
    """Both are in order. Where neither has a span, the label is empty."""
    starts = np.unique([edge for span in (*top, *below) for edge in span[1:] if edge < length])
    label_at = np.full(len(starts), "", dtype=object)
    for label, *bounds in (*below, *top):
        label_at[slice(*starts.searchsorted(bounds))] = label
    return spans_from_marks(list(zip(starts.tolist(), label_at, strict=True)), length)


def _if_minutes_were_meant(entries: list[_Entry], recording: Recording, stop: int) -> list[str]:
    """1.20 is typed for a minute and twenty, and read as 1.2 s."""
    end, duration = recording.seconds_to(stop), float(recording.elapsed[-1])
    if all(entry.start.form == "number" for entry in entries) and 20 * end < duration and 60 * int(end) <= duration:
        return [f"only its first {end:.2g} s of {duration:.0f} s are labelled: if the times are minutes, write m:ss"]
    return []


def _entries(path: Path) -> list[tuple[str, _Entry]]:
    """Each with the key of its recording."""
    table, entries, name = sheet.named_columns(path, _COLUMNS, ("source", "group")), [], ""
    start_unit, end_unit = (sheet.split_unit(cell)[1] or "" for cell in table.columns[1:3])
    for line, written_name, start, end, label, source, group in table.itertuples(name=None):
        # People write a recording's name once, for several rows.
        if not (name := written_name or name) or not start:
            raise InputError(f"line {line} needs a recording and a start")
        if is_garbled(label):
            raise InputError(f"line {line}: {why_no_label(label)}")
        until = None if end.lower() in ("", "end") else _time(end, end_unit, line)
        entries.append(
            (as_key(name), _Entry(line, _time(start, start_unit, line), until, label, source.lower(), group))
        )
    return entries


def _time(text: str, unit: str, line: int) -> _Time:
    # The usual forms do without pandas, which takes a millisecond for each cell.
    if stopwatch := re.fullmatch(sheet.STOPWATCH, text.replace(",", ".")):
        hours, minutes, rest = (float(part or 0) for part in stopwatch.groups())
        return _Time(3600 * hours + 60 * minutes + rest, "stopwatch", stopwatch[1] is not None and not rest)
    if sheet.is_date_or_time(text):
        time = _Time(sheet.seconds(pd.Series([text]))[0], "stopwatch" if re.fullmatch(r"[\d:.,]+", text) else "stamp")
    else:
        is_plain = re.fullmatch(r"\d+(\.\d*)?", text)
        number = float(text if is_plain else sheet.numbers(pd.Series([text.removesuffix("s")]))[0])
        stamps = [number / size for size in TIME_UNITS.values() if is_unix_time(number / size)]
        time = _Time(stamps[0], "stamp") if stamps else _Time(number * _SECONDS_IN.get(unit, 1.0), "number")
    if not math.isfinite(time.seconds):
        raise InputError(f"line {line}: {text!r} is not a time: write seconds, m:ss or a stamp")
    return time


def _rows(entries: list[_Entry], recording: Recording) -> list[LabelRow]:
    duration = float(recording.elapsed[-1])
    zero = _zeros([time for entry in entries for time in (entry.start, entry.end) if time], recording, duration)

    def elapsed(time: _Time, line: int) -> float:
        if not -SLACK <= (seconds := time.seconds - zero[time.form]) <= duration + SLACK:
            remedy = _SPREADSHEET_REMEDY if time.whole_minutes else "write seconds, m:ss or stamps within it"
            raise InputError(
                f"line {line}: a time lies outside {recording.name}, {seconds:.1f} s from its start, "
                f"and it lasts {duration:.1f} s: {remedy}"
            )
        return seconds

    # A line that is there twice says nothing new.
    distinct = {(entry.start, entry.end, entry.label): entry for entry in reversed(entries)}.values()
    ordered = sorted((elapsed(entry.start, entry.line), entry) for entry in distinct)
    # Half a sample late, so that rounding cannot move a change by one.
    sample_at, rows = (recording.elapsed + 0.5 / recording.rate).searchsorted, []
    for (start, entry), (following, next_entry) in pairwise([*ordered, (math.inf, entries[0])]):
        end = elapsed(entry.end, entry.line) if entry.end else following
        if end > following or start == following:
            lines = f"lines {entry.line} and {next_entry.line}"
            raise InputError(f"{lines} overlap in {recording.name}: give each moment one label")
        if end <= start:
            raise InputError(f"line {entry.line} does not end after it starts: correct its times")
        rows.append(LabelRow(int(sample_at(start)), int(sample_at(end)), entry.label, entry.source, entry.group))
    return rows


def _zeros(times: list[_Time], recording: Recording, duration: float) -> dict[str, float]:
    """For each form of time, when the recording starts on the clock that those times fit best."""

    def misses(form: str, zero: float) -> int:
        return sum(not -SLACK <= time.seconds - zero <= duration + SLACK for time in times if time.form == form)

    first, has_numbers = float(recording.stamps[0]), any(time.form == "number" for time in times)
    if has_numbers and abs(first) > SLACK and not misses("number", 0.0) and not misses("number", first):
        raise InputError(
            f"the times of {recording.name} could be seconds from its start, or its stamps, which begin at "
            f"{first:.1f}: write them as m:ss from its start"
        )
    return {
        "stopwatch": 0.0,
        "number": min((0.0, first), key=lambda zero: misses("number", zero)),
        "stamp": min((first, recording.logged_at or first), key=lambda zero: misses("stamp", zero)),
    }
