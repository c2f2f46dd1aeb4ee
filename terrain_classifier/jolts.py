"""Takes a kerb or a pothole out of a window, so that the ground around it can still be told."""

import numpy as np

from .imu import ACCELERATION, Array

# A window is looked at in this many parts. Its usual power is that of the part at this share, from the quietest.
PARTS, USUAL_SHARE = 16, 0.3
# Times the usual power: of a jolt, and of the parts beside it in which the body still rings.
JOLT, RINGING = 12.0, 3.0
# Less of a window than this says too little.
LEAST_KEPT = 0.4


def without_jolt(window: Array) -> Array | None:
    """(window, 6) samples with the jolt cut out and the rest repeated in its place. None if there is no jolt."""
    parts = window[len(window) % PARTS :].reshape(PARTS, -1, window.shape[1])
    shaking = parts[..., ACCELERATION] - np.median(window[:, ACCELERATION], axis=0)
    power = np.einsum("ijk,ijk->i", shaking, shaking)
    usual = np.sort(power)[int(USUAL_SHARE * PARTS)]
    cut = power > JOLT * usual
    for order in (range(1, PARTS), range(PARTS - 2, -1, -1)):
        for part in order:
            cut[part] |= cut[part - order.step] and power[part] > RINGING * usual
    if not cut.any() or 1 - cut.mean() < LEAST_KEPT:
        return None
    return np.resize(parts[~cut], window.shape)
