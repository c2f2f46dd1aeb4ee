"""Whether a window shows any motion at all."""

from enum import IntEnum

import numpy as np

from .imu import ACCELERATION, GYRO, Array

# Gyro spread (rad/s) and acceleration spread (m/s²), each the norm of three standard deviations.
SENSOR_NOISE = (0.02, 0.08)
# Powered motors shake the accelerometer nearly as much as a crawl on ice, but do not rock the chassis.
MOTOR_HUM = (0.004, 0.25)
# rad/s; above any usable gyro's bias.
STEADY_TURN = 0.05


class Motion(IntEnum):
    MOVING = 0
    HUMMING = 1
    STILL = 2


def motion(window: Array, sensitivity: float = 1.0) -> Motion:
    """Judges (window, 6) samples. `sensitivity` scales the limits; 0 calls everything moving."""
    mean = window.sum(axis=0) / len(window)
    variance = np.einsum("ij,ij->j", window, window) / len(window) - mean * mean
    squares = variance.clip(0).tolist()
    gyro, acceleration = sum(squares[GYRO]) ** 0.5, sum(squares[ACCELERATION]) ** 0.5
    for state, limits in ((Motion.STILL, SENSOR_NOISE), (Motion.HUMMING, MOTOR_HUM)):
        if gyro < sensitivity * limits[0] and acceleration < sensitivity * limits[1]:
            return state if np.linalg.norm(mean[GYRO]) < STEADY_TURN else Motion.MOVING
    return Motion.MOVING
