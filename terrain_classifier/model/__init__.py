"""A trained model and its file."""

from .header import MAX_SURFACES, VERDICTS
from .model import BATCH, Model

__all__ = ["BATCH", "MAX_SURFACES", "VERDICTS", "Model"]
