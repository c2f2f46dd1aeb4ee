"""A trained model and its file."""

from .file import MAX_SURFACES, VERDICTS
from .model import BATCH, Model

__all__ = ["BATCH", "MAX_SURFACES", "VERDICTS", "Model"]
