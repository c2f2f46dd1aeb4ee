"""Finding shipped files, and writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError


def shipped(relative: str) -> Path:
    """A file under `models/` or `config/`, in a checkout or under the prefix that we are installed in."""
    package = Path(__file__).resolve().parent
    roots = [package.parent, *(prefix / "share" / "terrain_classifier" for prefix in package.parents)]
    for root in roots:
        if (root / relative).is_file():
            return root / relative
    raise InputError(f"{relative} is missing from this installation: install the package again")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only if the block ends well. Missing folders are made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
