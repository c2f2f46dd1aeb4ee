"""Stamped samples in, windows out."""

from .channels import LARGEST_VALUE, broken_channel
from .order import first_copies
from .windows import Stream, Window

__all__ = ["LARGEST_VALUE", "Stream", "Window", "broken_channel", "first_copies"]
