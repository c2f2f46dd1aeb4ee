"""Ground speed for each IMU sample, from readings that have their own times."""

import numpy as np

from terrain_classifier.imu import Array

# Seconds. Odometry says nothing about a sample that is further than this from any of its readings.
REACH = 0.5
# m/s. No ground robot keeps up more, so such readings are in another unit.
IMPLAUSIBLE_SPEED = 40.0


class NoSpeed(Exception):
    """Why a recording's speed is unused. It is a note and never an error, because the IMU is enough to train on."""

    @property
    def note(self) -> str:
        return f"its speed is unused, because {self}"


def at_samples(sample_times: Array, times: Array, speeds: Array) -> Array:
    """(n,) float32 magnitudes, NaN where no reading is near."""
    usable = np.isfinite(times) & np.isfinite(speeds)
    order = np.argsort(times[usable], kind="stable")
    times, speeds = times[usable][order], np.abs(speeds[usable][order])
    if not len(speeds):
        raise NoSpeed("it has no readings")
    if (fast := float(np.quantile(speeds, 0.95))) > IMPLAUSIBLE_SPEED:
        raise NoSpeed(f"{fast:.0f} cannot be m/s: convert it, or name the unit as in 'speed (mm/s)'")
    aligned = np.interp(sample_times, times, speeds).astype(np.float32)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, sample_times)
    aligned[np.abs(times[nearest] - sample_times) > REACH] = np.nan
    if np.isnan(aligned).all():
        raise NoSpeed("its times lie outside the IMU's")
    return aligned
