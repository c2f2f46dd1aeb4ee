"""What a sample is, and every rule about its units, gravity and mounting.

A sample is gyro x, y, z in rad/s, then acceleration x, y, z in m/s² with gravity.
"""

import math
from collections.abc import Sequence

import numpy as np

from .errors import InputError
from .reasons import Fault, Reason

CHANNELS = ("gyro x", "gyro y", "gyro z", "acceleration x", "acceleration y", "acceleration z")
GYRO = slice(0, 3)
ACCELERATION = slice(3, 6)
GRAVITY = 9.80665


def mounting_rotation(roll_pitch_yaw: Sequence[float]) -> np.ndarray:
    """(6, 6) R such that `samples @ R` is in the model's frame, given the IMU's pose in it in degrees."""
    angles = np.radians(np.asarray(roll_pitch_yaw, dtype=float))
    if angles.shape != (3,) or not np.isfinite(angles).all():
        raise InputError(f"mounting must be roll, pitch and yaw in degrees, not {list(roll_pitch_yaw)}")
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
    roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    return np.kron(np.eye(2), (yaw @ pitch @ roll).T.round(15))


def mean_acceleration(windows: np.ndarray) -> np.ndarray:
    """(n, window, 6) -> (n, 3): gravity, as near as a window can tell."""
    return (np.full(windows.shape[1], 1 / windows.shape[1]) @ windows)[:, ACCELERATION]


def nearest_axis(vector: np.ndarray | Sequence[float]) -> str:
    """The signed axis closest to a (3,) vector, such as '-z'."""
    axis = int(np.abs(vector).argmax())
    return ("-" if vector[axis] < 0 else "+") + "xyz"[axis]


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees between (..., 3) vectors and one (3,) vector."""
    lengths = np.sqrt((a * a).sum(axis=-1) * (b @ b))
    return np.degrees(np.arccos(np.clip(a @ b / np.maximum(lengths, 1e-12), -1, 1)))


# Mean acceleration between these is gravity given in g.
LEAST_IN_G, MOST_IN_G = 0.6, 1.5
# Mean acceleration between these is gravity in m/s². One window of a leaping gait strays far; feet give 32.
LEAST_GRAVITY, MOST_GRAVITY = GRAVITY / 3, GRAVITY * 3
# No robot holds this much free acceleration for a whole window.
MOST_FREE_ACCELERATION = 0.8 * GRAVITY
# The factor by which gravity may differ between whole recordings of one IMU.
SCALE_TOLERANCE = 1.5
# Degrees. A slope tilts a whole recording by less; another mounting by more.
MOUNTING_TOLERANCE = 35.0
# Gyro over acceleration, against the same ratio in data known to be in rad/s. Degrees give 57.
DEGREES_RATIO = 12.0
# rad/s of spread; not even a leg swings like this.
IMPLAUSIBLE_GYRO = 8.0
# rad/s. A leg reaches a turn a second, but it is shaken hard as it does.
FAST_TURN = 2 * math.pi
# m/s² of spread that each rad/s of so fast a turn must bring.
LEAST_SHAKE_PER_TURN = 0.5


def has_gravity(magnitude: float) -> bool:
    """Whether a mean acceleration in m/s² is too large to be free acceleration."""
    return magnitude >= LEAST_GRAVITY


def upwards(gravities: np.ndarray) -> np.ndarray:
    """(n, 3) mean accelerations -> unit vectors. Without gravity in them, up is taken to be z, as it is in ROS."""
    sizes = np.sqrt(np.einsum("ij,ij->i", gravities, gravities))[:, None]
    return np.where(sizes < LEAST_GRAVITY, (0.0, 0.0, 1.0), gravities / np.maximum(sizes, LEAST_GRAVITY))


def turn_rates(windows: np.ndarray) -> np.ndarray:
    """(n, window, 6) -> (n,): rad/s about the vertical, to the left."""
    means = windows.mean(axis=1)
    return np.einsum("ij,ij->i", means[:, GYRO], upwards(means[:, ACCELERATION]))


def gravity_fault(magnitude: float) -> Fault | None:
    """Why a mean acceleration of this size is not gravity in m/s²: IN_G, OTHER_UNIT or NO_GRAVITY."""
    if LEAST_IN_G <= magnitude <= MOST_IN_G:
        return Reason.IN_G.fault(gravity=magnitude)
    if magnitude > MOST_GRAVITY:
        return Reason.OTHER_UNIT.fault(gravity=magnitude)
    return None if has_gravity(magnitude) else Reason.NO_GRAVITY.fault()


def sensors_take_turns(samples: np.ndarray) -> bool:
    """Some drivers send each sensor in messages of its own, with zeros or NaN for the other."""
    has_value = np.array([np.abs(channel) > 0 for channel in samples.T])
    gyro, acceleration = has_value[GYRO].any(axis=0), has_value[ACCELERATION].any(axis=0)
    return bool(gyro.any() and acceleration.any() and not (gyro & acceleration).any())


def gyro_fault(samples: np.ndarray) -> Fault | None:
    """IN_DEGREES if the gyro in a recording's (n, 6) samples cannot be in rad/s, judged with nothing to compare."""
    # A spread needs no more than this many samples, however long the recording.
    samples = samples[:: 1 + len(samples) // 100_000]
    samples = samples[np.isfinite(samples).all(axis=1)]
    if not len(samples):
        return None
    spread = samples.std(axis=0)
    fastest = float(np.quantile(np.abs(samples[:, GYRO]).max(axis=1), 0.95))
    too_smooth = fastest > FAST_TURN and np.linalg.norm(spread[ACCELERATION]) < LEAST_SHAKE_PER_TURN * fastest
    return Reason.IN_DEGREES.fault() if too_smooth or np.linalg.norm(spread[GYRO]) > IMPLAUSIBLE_GYRO else None
