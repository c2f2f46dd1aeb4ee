"""How hard the ground shakes the robot. It needs no training."""

from functools import cache

import numpy as np

from .imu import ACCELERATION, Array
from .units import upwards

# Hz. Below the band lie slopes and changes of speed; above it, motors and the driver's own filter.
LOWEST, HIGHEST = 1.0, 30.0


def roughness(windows: Array, rate: float) -> Array:
    """(n, window, 6) -> (n,): RMS acceleration along gravity between 1 and 30 Hz, in m/s²."""
    averager, to_band = _weights(windows.shape[1], rate)
    acceleration = windows[:, :, ACCELERATION]
    up = upwards(averager @ acceleration)
    # Each window has products of its own, so that its result is the same to the last bit in any batch.
    band = (acceleration @ up[:, :, None]).swapaxes(1, 2) @ to_band
    return np.sqrt(np.einsum("nij,nij->n", band, band))


@cache
def _weights(length: int, rate: float) -> tuple[Array, Array]:
    """A mean as a (length,) vector, and a (length, k) matrix whose outputs' squares add up to the band's power."""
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
    return np.full(length, 1 / length), np.hstack([band.real, band.imag])
