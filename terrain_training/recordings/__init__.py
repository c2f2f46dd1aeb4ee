"""Bags, tables and the Tampere layouts, all read into one Recording type."""

from .formats import read_recording
from .recording import NotImu, ReadOptions, Recording

__all__ = ["NotImu", "ReadOptions", "Recording", "read_recording"]
