"""Stamped samples in, windows out."""

from .windows import FILLING, LARGEST_VALUE, Stream, Window, broken_channel

__all__ = ["FILLING", "LARGEST_VALUE", "Stream", "Window", "broken_channel"]
