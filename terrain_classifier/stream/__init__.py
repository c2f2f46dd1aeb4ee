"""Stamped samples in, windows out."""

from .timeline import first_copies
from .windows import LARGEST_VALUE, Stream, Window, broken_channel

__all__ = ["LARGEST_VALUE", "Stream", "Window", "broken_channel", "first_copies"]
