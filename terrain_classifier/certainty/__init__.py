"""How sure to be. Each module answers one question, and the module of its name in training's `fitting/` fits it."""

from .belief import DEFAULT_SMOOTHING
from .judge import Judge, Limits
from .observation import Measures, Misfit, Observation

__all__ = ["DEFAULT_SMOOTHING", "Judge", "Limits", "Measures", "Misfit", "Observation"]
