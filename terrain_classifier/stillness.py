"""Whether a window shows any motion at all."""

from enum import IntEnum

import numpy as np

from .imu import ACCELERATION, GYRO, Array
from .units import turn_rates

# Gyro spread (rad/s) and acceleration spread (m/s²), each the norm of three standard deviations.
SENSOR_NOISE = (0.02, 0.08)
# Powered motors shake the accelerometer nearly as much as a crawl on ice, but do not rock the chassis.
MOTOR_HUM = (0.004, 0.25)
# rad/s about the vertical; above a cheap gyro's bias. About any other axis, a steady rate is always bias.
STEADY_TURN = 0.15


class Motion(IntEnum):
    MOVING = 0
    HUMMING = 1
    STILL = 2


def motion_states(windows: Array, sensitivity: float = 1.0) -> Array:
    """(n, window, 6) -> (n,) values of `Motion`. `sensitivity` scales the limits; 0 calls everything moving."""
    averager = np.full(windows.shape[1], 1 / windows.shape[1])
    means = averager @ windows
    variances = averager @ (windows * windows) - means * means
    gyro, acceleration = variances[:, GYRO].sum(axis=1), variances[:, ACCELERATION].sum(axis=1)

    states = np.full(len(windows), Motion.MOVING.value)
    for state, (gyro_limit, acceleration_limit) in ((Motion.HUMMING, MOTOR_HUM), (Motion.STILL, SENSOR_NOISE)):
        # Rounding can leave a variance just below zero.
        calm = np.abs(gyro) < (sensitivity * gyro_limit) ** 2
        if calm.any():
            calm &= acceleration < (sensitivity * acceleration_limit) ** 2
            states[calm & (np.abs(turn_rates(windows)) < STEADY_TURN)] = state
    return states
