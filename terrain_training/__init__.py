"""Trains and scores terrain models from recordings, on a workstation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import evaluate, read_recordings
    from .estimator import TerrainClassifier, load_windows

__all__ = ["TerrainClassifier", "evaluate", "load_windows", "read_recordings"]

_HOMES = {"TerrainClassifier": "estimator", "evaluate": "api", "load_windows": "estimator", "read_recordings": "api"}


def __getattr__(name: str) -> Any:
    # Imported late, because scikit-learn would slow the start of every command.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
