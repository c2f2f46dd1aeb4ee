"""What a sample is: gyro x, y, z in rad/s, then acceleration x, y, z in m/s² with gravity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Array = NDArray[Any]

CHANNELS = ("gyro x", "gyro y", "gyro z", "acceleration x", "acceleration y", "acceleration z")
GYRO = slice(0, 3)
ACCELERATION = slice(3, 6)
GRAVITY = 9.80665


def mounting_rotation(roll_pitch_yaw: Sequence[float]) -> Array:
    """(6, 6) R such that `samples @ R` is in the model's frame, given the IMU's pose in it in degrees."""
    angles = np.radians(np.asarray(roll_pitch_yaw, dtype=float))
    if angles.shape != (3,) or not np.isfinite(angles).all():
        raise InputError(f"mounting must be roll, pitch and yaw in degrees, not {list(roll_pitch_yaw)}")
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
    roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    return np.kron(np.eye(2), (yaw @ pitch @ roll).T.round(15))


def mean_acceleration(windows: Array) -> Array:
    """(n, window, 6) -> (n, 3): gravity, as near as a window can tell."""
    return (np.full(windows.shape[1], 1 / windows.shape[1]) @ windows)[:, ACCELERATION]


def nearest_axis(vector: Array) -> str:
    """The signed axis closest to a (3,) vector, such as '-z'."""
    axis = int(np.abs(vector).argmax())
    return ("-" if vector[axis] < 0 else "+") + "xyz"[axis]


def angle_between(a: Array, b: Array) -> Array:
    """Degrees between (..., 3) vectors and one (3,) vector."""
    lengths = np.sqrt((a * a).sum(axis=-1) * (b @ b))
    return np.degrees(np.arccos(np.clip(a @ b / np.maximum(lengths, 1e-12), -1, 1)))
