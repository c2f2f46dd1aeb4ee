"""How sure to be. Each module answers one question, and the module of its name in training's `fitting/` fits it."""

from .judge import CertaintyThresholds, Judge, Measures, Observation, Outlier
from .smoothing import DEFAULT_SMOOTHING

__all__ = ["DEFAULT_SMOOTHING", "Judge", "CertaintyThresholds", "Measures", "Outlier", "Observation"]
