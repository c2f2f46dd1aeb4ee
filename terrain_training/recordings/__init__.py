"""Bags, tables and the Tampere layouts, all read into one Recording type."""

from .formats import read_recording
from .pose import Pose
from .recording import NotImu, ReadOptions, Recording

__all__ = ["NotImu", "Pose", "ReadOptions", "Recording", "read_recording"]
