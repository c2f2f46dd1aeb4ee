"""The command line's options. Each module here declares those of some commands, and loads no training library."""

import argparse
import dataclasses
from typing import TypeVar

from terrain_classifier import __version__

from . import labelling, recordings, site, training

T = TypeVar("T")
# In the order of `terrain --help`.
_DECLARERS = (labelling, training, site, recordings)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="terrain", description="Train, score and run IMU terrain models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for module in _DECLARERS:
        module.declare(lambda name, summary: commands.add_parser(name, help=summary, description=summary))
    return parser


def chosen(arguments: argparse.Namespace, options: type[T]) -> T:
    """A dataclass of options from those that were given."""
    names = [field.name for field in dataclasses.fields(options)]  # type: ignore[arg-type]
    return options(**{name: value for name in names if (value := getattr(arguments, name, None)) is not None})
