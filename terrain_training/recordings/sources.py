"""Finds the files that hold recordings, and reads each by its format. To add a format, list its module in FORMATS."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise
from terrain_classifier.stream.rate import RATE_TOLERANCE

from .bags.parts import is_bag, is_plain_folder_of_parts
from .recording import TABLE_SUFFIXES, NotImu, ReadOptions, Recording
from .repeated_samples import held_values


class Format(NamedTuple):
    module: str
    """Has `read(path, options) -> list[Recording]`, and `count(path, options) -> int` for a quick count of the
    samples. It is imported only when needed, because its libraries are slow to load."""
    holds: Callable[[Path], bool]
    one_drive: bool = True


_TAMPERE_FILES = ("X_train.csv", "X_data.npy", "groups.npy")
TABLE = Format("tables.reader", lambda path: path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir())
FORMATS = (
    Format(
        "tampere",
        lambda path: any((path / name).is_file() for name in _TAMPERE_FILES),
        one_drive=False,
    ),
    Format("bags.reader", is_bag),
    TABLE,
)


def format_of(path: Path) -> Format | None:
    return next((each for each in FORMATS if each.holds(path)), None)


def holds_one_drive(path: Path) -> bool:
    """False for a folder of recordings, and for a data set of ready-cut windows."""
    found = format_of(path)
    return found.one_drive if found else not path.is_dir()


def read_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """One bag or table. `input_rate` serves only a recording whose own times give no rate."""
    if (found := format_of(path)) and not found.one_drive:
        raise NotImu(f"{path}: it holds separate windows, not a drive: name a table or a bag")
    (recording,) = read_all(path, options or ReadOptions())
    return recording


def read_all(path: Path, options: ReadOptions) -> list[Recording]:
    with named_in_errors(path):
        recordings = _function_for(path, "read")(path, options)
    return [_with_remarks(recording, options) for recording in recordings]


def count_samples(path: Path, options: ReadOptions) -> int:
    with named_in_errors(path):
        return _function_for(path, "count")(path, options)


@contextmanager
def named_in_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}: check the path") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def _function_for(path: Path, name: str) -> Callable:
    found = format_of(path)
    if found is None and path.is_dir():
        raise InputError("it is a folder, but no bag: name one table, bag folder or bag file")
    # A file that is asked for by name is a table, whatever it ends in.
    return getattr(import_module(f".{(found or TABLE).module}", __package__), name)


def _with_remarks(recording: Recording, options: ReadOptions) -> Recording:
    """Those that are the same for every format."""
    notes = held_values(recording)
    if options.input_rate and recording.rate and abs(recording.rate / options.input_rate - 1) > RATE_TOLERANCE:
        notes.append(f"its own times give {recording.rate:.4g} Hz, so --input-rate is unused")
    if options.speed_column and recording.logged_at is not None:
        notes.append("it is a bag, so --speed-column is unused")
    return replace(recording, notes=(*recording.notes, *notes)) if notes else recording


MAX_FILES = 20_000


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
    return _with_distinct_names(list(sources.values()))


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
    if not path.is_dir() or format_of(path):
        yield path
    elif path.resolve() not in seen:
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "__MACOSX", "~$")):
                yield from _walk(child, seen | {path.resolve()})


def _source(path: Path, root: Path, among_several: bool) -> Source:
    own_name, inside = root.resolve().name, path.relative_to(root).parts
    # A bag without metadata looks just like a surface's folder that holds one recording.
    may_be_surface = is_plain_folder_of_parts(path)
    if path == root:
        return Source(path, path.name or own_name, (own_name,) if may_be_surface and among_several else (), True)
    # Given one of several folders of recordings, as in `terrain train ice/ snow/`, its name is the surface.
    outside = (own_name,) if among_several else ()
    folders = inside[:-1] or outside
    is_named_as_a_bag = may_be_surface and any(child.name.startswith(f"{path.name}_") for child in path.iterdir())
    if may_be_surface and not (folders and is_named_as_a_bag):
        folders = inside
    return Source(path, "/".join(outside + inside), folders, format_of(path) is not None)


def _with_distinct_names(sources: list[Source]) -> list[Source]:
    """a/run.csv and b/run.csv, given as files, are both run.csv at first."""
    counts = Counter(source.name for source in sources)
    return [each._replace(name=each.path.as_posix()) if counts[each.name] > 1 else each for each in sources]
