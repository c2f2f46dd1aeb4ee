"""Printing tables, and a cache that lets an interrupted run resume."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import joblib

from terrain_classifier.files import replacing
from terrain_training.report.table import table

ROOT = Path(__file__).resolve().parent.parent
T = TypeVar("T")


def percent(share: float) -> str:
    return f"{share:.1%}"


def show(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n\n{table(header, rows)}", flush=True)


def cached(name: str, compute: Callable[[], T]) -> T:
    """Kept in .cache/ until the code that makes predictions changes."""
    return kept_at(ROOT / ".cache" / _code_version() / f"{name}.joblib", compute)


def kept_at(path: Path, compute: Callable[[], T]) -> T:
    if path.exists():
        return joblib.load(path)
    result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        joblib.dump(result, stream)
    return result


@cache
def _code_version() -> str:
    sources = [path for path in sorted(ROOT.glob("terrain_*/**/*.py")) if shapes_results(path.relative_to(ROOT))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def shapes_results(source: Path) -> bool:
    """`source` is relative to the checkout, whose own path may hold any folder names."""
    return not {"ros", "report", "cli"} & set(source.parts)
