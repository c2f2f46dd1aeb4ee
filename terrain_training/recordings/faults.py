"""What is wrong with one recording, in the same words for `inspect`, `classify` and `train`."""

import numpy as np

from terrain_classifier import units
from terrain_classifier.imu import Array
from terrain_classifier.reasons import Reason
from terrain_classifier.stream import broken_channel

from .recording import Recording

SHORTEST_SAMPLES = 64
_PIECE = 256
# m/s² as the samples were read, if they are in mg.
_IN_MG = (700, 1300)


def why_unusable(recording: Recording) -> str | None:
    """What leaves nothing of a recording to train on, whatever the others are like."""
    if recording.shared is not None and recording.shared.any():
        return _second_imu(recording, np.flatnonzero(recording.shared))
    if not recording.rate:
        state = "not advancing" if recording.stamps.any() else "all zero"
        return f"its stamps are {state}: fix the driver, or give --input-rate"
    pieces = (recording.samples[start : start + _PIECE] for start in range(0, len(recording.samples) - _PIECE, _PIECE))
    fault = None
    for piece in pieces:
        if not (fault := broken_channel(piece)):
            break
    return f"it has no usable window: {fault}" if fault else None


def gravity_problem(recording: Recording) -> str | None:
    """With the remedy for a file rather than for a driver. It names no option that would not help."""
    size = float(np.linalg.norm(recording.gravity))
    if not (fault := units.gravity_fault(size)):
        return None
    if fault.reason is Reason.NO_GRAVITY:
        return f"{fault.text}: record raw acceleration"
    unit = "g" if fault.reason is Reason.IN_G else "mg" if _IN_MG[0] < size < _IN_MG[1] else None
    return f"{fault.text}: convert it" + (f", or give --accel-unit {unit}" if unit else " to m/s²")


def strong_gyro() -> str:
    return f"{Reason.IN_DEGREES.text} or mrad/s: convert it, or give --gyro-unit deg/s or mrad/s if every recording is"


def unit_warnings(recording: Recording) -> list[str]:
    if not recording.gravity.any() or recording.shared is not None:
        return []
    problems = gravity_problem(recording), strong_gyro() if units.gyro_fault(recording.samples) else None
    return [problem for problem in problems if problem]


def _second_imu(recording: Recording, shared: Array) -> str:
    fault = Reason.SECOND_IMU.fault()
    if len(shared) > 0.9 * len(recording.stamps):
        return str(fault)
    start, end = (recording.seconds_in + recording.seconds_to(sample) for sample in shared[[0, -1]])
    return f"{fault.text}, between {start:.0f} s and {end:.0f} s: {fault.remedy}"
