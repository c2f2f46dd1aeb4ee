"""Ground speed for each IMU sample, from odometry that has its own times."""

from pathlib import Path

import numpy as np

from terrain_classifier.imu import Array

# Seconds. Odometry says nothing about a sample that is further than this from any of its readings.
REACH = 0.5


def at_samples(sample_times: Array, times: Array, speeds: Array) -> Array | None:
    """(n,) float32 magnitudes, NaN where no reading is near; None if that is everywhere."""
    usable = np.isfinite(times) & np.isfinite(speeds)
    order = np.argsort(times[usable], kind="stable")
    times, speeds = times[usable][order], np.abs(speeds[usable][order])
    if not len(times):
        return None
    aligned = np.interp(sample_times, times, speeds).astype(np.float32)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, sample_times)
    aligned[np.abs(times[nearest] - sample_times) > REACH] = np.nan
    return aligned if np.isfinite(aligned).any() else None


def companion_of(path: Path) -> Path | None:
    """The wheel table that belongs to an IMU table, as pro_07.csv does to imu_07.csv."""
    companion = path.with_name(path.name.replace("imu", "pro", 1))
    return companion if companion != path and companion.is_file() else None
