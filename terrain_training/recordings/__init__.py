"""Bags, tables and the Tampere layouts, all read into one Recording type."""

from .pose import Pose
from .recording import NotImu, ReadOptions, Recording
from .sources import read_recording

__all__ = ["NotImu", "Pose", "ReadOptions", "Recording", "read_recording"]
