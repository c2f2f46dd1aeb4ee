"""The kinds of file that hold recordings. To add one, write its module and list it in FORMATS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.stream.clock import RATE_TOLERANCE

from .bags.parts import is_bag
from .doubles import held_values
from .recording import TABLE_SUFFIXES, NotImu, ReadOptions, Recording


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
