"""Finds the files that hold recordings, and reads each by its format. A new format is added in `_format_of`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from terrain_classifier import InputError
from terrain_classifier.imu import sensors_take_turns
from terrain_classifier.labels import normalise
from terrain_classifier.stream.rate import RATE_TOLERANCE

from ..options import ReadOptions
from .bags.storage import is_bag, is_plain_folder_of_parts
from .health import held_values
from .recording import TABLE_SUFFIXES, NotImu, Recording

MAX_FILES = 20_000
# Each format is a module with `read(path, options) -> list[Recording]`, and `count(path, options) -> int` for a quick
# count of the samples. It is imported only when needed, because its libraries are slow to load.
TAMPERE, BAG, TABLE = ".tampere", ".bags.reader", ".tables.reader"


def _format_of(path: Path) -> str | None:
    if any((path / name).is_file() for name in ("X_train.csv", "X_data.npy", "groups.npy")):
        return TAMPERE
    if is_bag(path):
        return BAG
    return TABLE if path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir() else None


def holds_one_drive(path: Path) -> bool:
    """False for a folder of recordings, and for a data set of ready-cut windows."""
    return not path.is_dir() or _format_of(path) == BAG


def read_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """One bag or table. `input_rate` serves only a recording whose own times give no rate."""
    with named_in_errors(path):
        return read_file(path, options or ReadOptions(), drives_only=True)[0]


def read_file(path: Path, options: ReadOptions, drives_only: bool) -> list[Recording]:
    """One recording, or the many of a data set of ready-cut windows. Errors do not name the path."""
    if drives_only and _format_of(path) == TAMPERE:
        raise NotImu("it holds separate windows, not a drive: name a table or a bag")
    try:
        return [_checked(recording, options) for recording in _reader(path).read(path, options)]
    except OSError as error:
        raise InputError(f"{error.strerror or error}: check the path") from error
    except NotImu:
        if _is_table_of_labels(path):
            raise NotImu("it is a table of labels, not a recording: give it with --labels") from None
        raise


def count_samples(path: Path, options: ReadOptions) -> int:
    """0 if it cannot be read. Reading it will say why."""
    try:
        return _reader(path).count(path, options)
    except (InputError, OSError):
        return 0


@contextmanager
def named_in_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}: check the path") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def _reader(path: Path) -> ModuleType:
    if (found := _format_of(path)) is None and path.is_dir():
        raise InputError("it is a folder, but no bag: name one table, bag folder or bag file")
    # A file that is asked for by name is a table, whatever it ends in.
    return import_module(found or TABLE, __package__)


def _is_table_of_labels(path: Path) -> bool:
    if _format_of(path) != TABLE:
        return False
    with path.open(encoding="utf-8", errors="replace") as table:
        return {"start", "end", "label"} <= set(re.findall("[a-z]+", table.readline().lower()))


def _checked(recording: Recording, options: ReadOptions) -> Recording:
    """The checks and notes that are the same for every format."""
    if sensors_take_turns(recording.samples):
        raise InputError("each of its samples holds only the gyro or only the acceleration: have the driver unite them")
    notes = held_values(recording)
    if options.input_rate and recording.rate and abs(recording.rate / options.input_rate - 1) > RATE_TOLERANCE:
        notes.append(f"its own times give {recording.rate:.4g} Hz, so --input-rate is unused")
    if options.speed_column and recording.logged_at is not None:
        notes.append("it is a bag, so --speed-column is unused")
    return recording.noting(*notes)


class Source(NamedTuple):
    path: Path
    name: str
    """Its path from the folder that was given, which tells it from the others."""
    folders: tuple[str, ...]
    """The folders that could name its surface, from the outside in."""
    readable: bool
    """False for a file of no known format that was merely found in a folder."""


def find_sources(roots: Sequence[Path], leave_out: Path | None = None) -> list[Source]:
    """`leave_out` is a file that is known to be something else, such as the table of labels."""
    sources: dict[Path, Source] = {}
    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
        paths = list(islice(_walk(root, set()), MAX_FILES + 1 - len(sources)))
        if len(sources) + len(paths) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files, the limit: name the folder of recordings")
        for path in paths:
            if leave_out is None or path.resolve() != leave_out.resolve():
                sources.setdefault(path.absolute(), _source(path, root, among_several=len(roots) > 1))
    # a/run.csv and b/run.csv, given as files, are both run.csv so far.
    counts = Counter(source.name for source in sources.values())
    return [each._replace(name=each.path.as_posix()) if counts[each.name] > 1 else each for each in sources.values()]


def refuse_two_readings(sources: Sequence[Source]) -> None:
    """monday/grass and grass/slow have the same shape. Numbered folders, such as day1, are never surfaces."""
    pairs = {(each.folders[0], normalise(each.folders[-1])) for each in sources if len(each.folders) > 1}
    counts = Counter(inner for _, inner in pairs if not re.search(r"\d", inner))
    if len(recurring := sorted(name for name, count in counts.items() if count > 1)) > 1:
        outer = ", ".join(sorted({outer for outer, _ in pairs})[:3])
        raise InputError(
            f"are the surfaces the outer folders ({outer}) or the inner ones ({', '.join(recurring[:3])})? "
            "Say with --label-folder outer or inner"
        )


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not path.is_dir() or _format_of(path):
        yield path
    elif path.resolve() not in seen:
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "__MACOSX", "~$")):
                yield from _walk(child, seen | {path.resolve()})


def _is_unfinished_bag(folder: Path, in_a_folder: bool) -> bool:
    """The recorder names a bag's parts after its folder. That may still be a surface, unless it has a digit."""
    named_alike = any(child.name.startswith(f"{folder.name}_") for child in folder.iterdir())
    return named_alike and (in_a_folder or bool(re.search(r"\d", folder.name)))


def _source(path: Path, root: Path, among_several: bool) -> Source:
    own_name, inside = root.resolve().name, path.relative_to(root).parts
    # Given one of several folders of recordings, as in `terrain train ice/ snow/`, its name is the surface.
    outside = (own_name,) if among_several else ()
    # A bag without metadata looks just like a surface's folder that holds one recording.
    may_be_surface = is_plain_folder_of_parts(path)
    if path == root:
        return Source(path, path.name or own_name, outside if may_be_surface else (), True)
    folders = inside[:-1] or outside
    if may_be_surface and not _is_unfinished_bag(path, in_a_folder=bool(folders)):
        folders = inside
    return Source(path, "/".join(outside + inside), folders, _format_of(path) is not None)
