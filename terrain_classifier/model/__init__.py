"""A trained model and its file."""

from .model import BATCH, MAX_SURFACES, Model

__all__ = ["BATCH", "MAX_SURFACES", "Model"]
