"""What a window shows without a model: whether the robot moves, how rough the ground is, and whether it hit a kerb."""

from enum import IntEnum, auto
from functools import cache

import numpy as np

from .imu import ACCELERATION, GYRO, turn_rates, upwards
from .numerics import averager

# Gyro spread (rad/s) and acceleration spread (m/s²), each the norm of three standard deviations.
SENSOR_NOISE = (0.02, 0.08)
# Powered motors shake the accelerometer nearly as much as a crawl on ice, but do not rock the chassis.
MOTOR_HUM = (0.004, 0.25)
# rad/s about the vertical; above a cheap gyro's bias. About any other axis, a steady rate is always bias.
STEADY_TURN = 0.15


class Motion(IntEnum):
    MOVING = auto()
    HUMMING = auto()
    STILL = auto()


def motion_states(windows: np.ndarray, sensitivity: float = 1.0) -> np.ndarray:
    """(n, window, 6) -> (n,) values of `Motion`. `sensitivity` scales the limits; 0 calls everything moving."""
    mean = averager(windows.shape[1])
    variances = mean @ np.square(windows) - np.square(mean @ windows)
    gyro, acceleration = variances[:, GYRO].sum(axis=1), variances[:, ACCELERATION].sum(axis=1)

    states = np.full(len(windows), Motion.MOVING.value)
    for state, (gyro_limit, acceleration_limit) in ((Motion.HUMMING, MOTOR_HUM), (Motion.STILL, SENSOR_NOISE)):
        # Rounding can leave a variance just below zero.
        calm = np.abs(gyro) < (sensitivity * gyro_limit) ** 2
        if np.count_nonzero(calm):
            calm &= acceleration < (sensitivity * acceleration_limit) ** 2
            states[calm & (np.abs(turn_rates(windows)) < STEADY_TURN)] = state
    return states


# Hz. Below the band lie slopes and changes of speed; above it, motors and the driver's own filter.
LOWEST, HIGHEST = 1.0, 30.0


def roughness(windows: np.ndarray, rate: float) -> np.ndarray:
    """(n, window, 6) -> (n,): RMS acceleration along gravity between 1 and 30 Hz, in m/s²."""
    length, acceleration = windows.shape[1], windows[:, :, ACCELERATION]
    up = upwards(averager(length) @ acceleration)
    # Each window has products of its own, so that its result is the same to the last bit in any batch.
    band = (acceleration @ up[:, :, None]).swapaxes(1, 2) @ _to_band(length, rate)
    return np.sqrt(np.einsum("nij,nij->n", band, band))


@cache
def _to_band(length: int, rate: float) -> np.ndarray:
    """A (length, k) matrix whose outputs' squares add up to the band's power."""
    # The taper keeps strong vibration outside the band from leaking in. Half of the window keeps its full weight.
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(1, from_end / (length / 4))) ** 2
    line = np.vander(np.linspace(-1, 1, length), 2)
    detrended = np.eye(length) - line @ np.linalg.pinv(line * taper[:, None]) * taper
    spectrum = np.fft.rfft(detrended.T * taper)

    # Each bin counts by the share of its width that lies in the band.
    centres, width = np.fft.rfftfreq(length, 1 / rate), rate / length
    inside = np.minimum(centres + width / 2, min(HIGHEST, rate / 2)) - np.maximum(centres - width / 2, LOWEST)
    gains = np.sqrt(2 * inside.clip(0) / width / (length * (taper @ taper)))
    band = (spectrum * gains)[:, gains > 0]
    return np.hstack([band.real, band.imag])


# A window is looked at in this many parts. Its usual power is that of the part at this share, from the quietest.
PARTS, USUAL_SHARE = 16, 0.3
# Times the usual power: of a jolt, and of the parts beside it in which the body still rings.
JOLT, RINGING = 12.0, 3.0
# Less of a window than this says too little.
LEAST_KEPT = 0.4


def without_jolt(window: np.ndarray) -> np.ndarray | None:
    """What is left of (window, 6) samples when the jolt is cut out. None if there is no jolt."""
    parts = window[len(window) % PARTS :].reshape(PARTS, -1, window.shape[1])
    shaking = parts - np.median(window, axis=0)
    by_channel = np.einsum("ijk,ijk->ik", shaking, shaking)
    # A jolt shows in the rates of roll and pitch, or in the acceleration. A sudden yaw rate is steering.
    powers = np.column_stack([by_channel[:, :2].sum(axis=1), by_channel[:, ACCELERATION].sum(axis=1)])
    usual = np.sort(powers, axis=0)[int(USUAL_SHARE * PARTS)]
    jolts, ringing = (powers > JOLT * usual).any(axis=1), (powers > RINGING * usual).any(axis=1)
    # Parts that ring together, with no calm one between them, get the same number.
    spells = np.cumsum(~ringing)
    cut = ringing & (spells[:, None] == spells[jolts]).any(axis=1)
    if not cut.any() or 1 - cut.mean() < LEAST_KEPT:
        return None
    return parts[~cut].reshape(-1, window.shape[1])
