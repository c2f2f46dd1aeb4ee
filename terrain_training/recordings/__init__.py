"""Bags, tables and the Tampere layouts, all read into one Recording type."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.stream.clock import RATE_TOLERANCE

from .recording import NotImu, ReadOptions, Recording
from .tables import read_table

__all__ = ["NotImu", "ReadOptions", "Recording", "is_bag", "read_recording"]

BAG_SUFFIXES = (".bag", ".db3", ".mcap", ".zstd")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in BAG_SUFFIXES


def read_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """`input_rate` serves only a recording whose own times give no rate."""
    options = options or ReadOptions()
    if options.input_rate:
        with suppress(InputError):
            if (timed := _read(path, replace(options, input_rate=None))).rate:
                if abs(timed.rate / options.input_rate - 1) > RATE_TOLERANCE:
                    print(f"{path}: its own times give {timed.rate:.4g} Hz, so --input-rate is unused", file=sys.stderr)
                return timed
    return _read(path, options)


def _read(path: Path, options: ReadOptions) -> Recording:
    if path.name == "metadata.yaml":
        path = path.parent
    try:
        if is_bag(path):
            from .bags import read_bag  # Tables need NumPy alone; bags need the `train` extra.

            return read_bag(path, options)
        if path.is_dir():
            raise InputError("it is a folder without metadata.yaml: name a table, a bag folder or a bag file")
        return read_table(path, options)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}: check the path") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
