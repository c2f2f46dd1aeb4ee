"""Ground speed for each IMU sample, from readings that have their own times."""

import numpy as np

# Seconds on either side of a reading for which it holds.
_REACH = 0.5
# m/s. No ground robot keeps up more, so such readings are in another unit.
_IMPLAUSIBLE_SPEED = 40.0
# m/s or rad/s. A twist that never reaches this holds rounding errors only.
_LEAST_TWIST = 1e-6
# A pose that covers this many m/s around a reading is moving. A twist below this share of that is dead.
_MOVING, _DEAD_SHARE = 0.05, 0.1


class NoSpeed(Exception):
    """Why a recording's speed is unused."""


def _alive(times: np.ndarray, speeds: np.ndarray, largest: float, xy: np.ndarray | None) -> np.ndarray:
    """The speeds, with NaN where they say that the robot stands while the (n, 2) positions beside them move.

    `largest` is the largest value in the whole twist: a robot that turns on the spot has no speed, but it has a twist.
    """
    if largest < _LEAST_TWIST and np.isfinite(speeds).any():
        raise NoSpeed("its odometry's twist is always 0")
    if xy is None or not len(times):
        return speeds
    rising = np.fmax.accumulate(times)
    first, last = (rising.searchsorted(times + side * _REACH).clip(max=len(times) - 1) for side in (-1, 1))
    by_pose = np.linalg.norm(xy[last] - xy[first], axis=1) / np.maximum(rising[last] - rising[first], _REACH)
    totals = np.concatenate([[0], np.nancumsum(np.abs(speeds))])
    by_twist = (totals[last + 1] - totals[first]) / np.maximum(last + 1 - first, 1)
    moving = (by_pose > _MOVING) & np.isfinite(speeds)
    dead = moving & (by_twist < _DEAD_SHARE * by_pose)
    if 2 * dead.sum() > moving.sum() and dead.mean() > _DEAD_SHARE:
        raise NoSpeed("its odometry's twist stays near 0 while its pose moves")
    return np.where(dead, np.nan, speeds)


def at_samples(
    sample_times: np.ndarray, times: np.ndarray, speeds: np.ndarray, largest: float, xy: np.ndarray | None
) -> np.ndarray:
    """(n,) float32 magnitudes, NaN where no reading is near. The last two are as for `_alive`."""
    speeds = _alive(times, speeds, largest, xy)
    usable = np.isfinite(times) & np.isfinite(speeds)
    order = np.argsort(times[usable], kind="stable")
    times, speeds = times[usable][order], np.abs(speeds[usable][order])
    if not len(speeds):
        raise NoSpeed("it has no readings")
    if (fast := float(np.quantile(speeds, 0.95))) > _IMPLAUSIBLE_SPEED:
        raise NoSpeed(f"{fast:.0f} cannot be m/s: convert it, or name the unit as in 'speed (mm/s)'")
    aligned = np.interp(sample_times, times, speeds).astype(np.float32)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, sample_times)
    aligned[np.abs(times[nearest] - sample_times) > _REACH] = np.nan
    if np.isnan(aligned).all():
        raise NoSpeed("its times lie outside the IMU's")
    return aligned
