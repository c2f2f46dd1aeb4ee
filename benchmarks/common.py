"""Printing tables, and a cache that lets an interrupted run resume."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from glob import glob
from pathlib import Path
from typing import TypeVar

import joblib

from terrain_classifier.files import replacing
from terrain_training.report.markup import text_table

ROOT = Path(__file__).resolve().parent.parent
# Folders whose code shapes no cached result.
WORDING_AND_ROS = {"ros", "report", "cli"}
T = TypeVar("T")


def percent(share: float) -> str:
    return f"{share:.1%}"


def show(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n\n{text_table(header, rows)}", flush=True)


def cached(name: str, data: Path, compute: Callable[[], T]) -> T:
    """Kept in .cache/ until the data, the benchmarks or the code that makes predictions change."""
    return kept_at(ROOT / ".cache" / _code_version(ROOT) / _data_version(data) / f"{name}.joblib", compute)


def kept_at(path: Path, compute: Callable[[], T]) -> T:
    if path.exists():
        return joblib.load(path)
    result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        joblib.dump(result, stream)
    return result


@cache
def _code_version(root: Path) -> str:
    """Read once, since a running process does not follow later edits."""
    sources = sorted([*root.glob("terrain_*/**/*.py"), *root.glob("benchmarks/*.py")])
    return _digest(path.read_bytes() for path in sources if WORDING_AND_ROS.isdisjoint(path.relative_to(root).parts))


def _data_version(data: Path) -> str:
    # Unlike Path.rglob, this follows linked folders.
    files = {name: (data / name).stat() for name in sorted(glob("**", root_dir=data, recursive=True))}
    return _digest(f"{name} {each.st_size} {each.st_mtime_ns}".encode() for name, each in files.items())


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
