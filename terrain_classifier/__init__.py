"""Names the surface under a robot from its IMU. Needs NumPy only."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier import Classifier, Estimate
    from .errors import InputError
    from .model import Model

__version__ = "0.4.0"
__all__ = ["Classifier", "Estimate", "InputError", "Model"]

_HOMES = {"Classifier": "classifier", "Estimate": "classifier", "InputError": "errors", "Model": "model"}


def __getattr__(name: str) -> Any:
    # Imported late, so that the nodes can limit BLAS to one thread before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
