"""Bags, tables and the Tampere layouts, all read into one Recording type."""

from .pose import Pose
from .recording import LeftOut, NotImu, Recording, Span
from .sources import read_recording

__all__ = ["LeftOut", "NotImu", "Pose", "Recording", "Span", "read_recording"]
