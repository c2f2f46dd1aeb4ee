"""What is wrong with one recording, in the same words for `inspect`, `classify` and `train`."""

import numpy as np

from terrain_classifier import units
from terrain_classifier.reasons import Fault, Reason
from terrain_classifier.stream import broken_channel

from .recording import Recording

SHORTEST_SAMPLES = 64
_PIECE = 256
FILE_REMEDIES = {
    Reason.IN_G: "convert it, or give --accel-unit g",
    Reason.OTHER_UNIT: "check its units and --accel-unit",
    Reason.NO_GRAVITY: "record raw acceleration, or choose its columns with --columns",
    Reason.IN_DEGREES: "convert it, or give --gyro-unit deg/s if every recording is",
}


def why_unusable(recording: Recording) -> str | None:
    """What leaves nothing of a recording to train on, whatever the others are like."""
    if not recording.rate:
        state = "not advancing" if recording.stamps.any() else "all zero"
        return f"its stamps are {state}: fix the driver, or give --input-rate"
    pieces = (recording.samples[start : start + _PIECE] for start in range(0, len(recording.samples) - _PIECE, _PIECE))
    fault = None
    for piece in pieces:
        if not (fault := broken_channel(piece)):
            break
    return f"it has no usable window: {fault}" if fault and not recording.ready_cut else None


def for_files(fault: Fault) -> str:
    """A fault of units, with the remedy for a file rather than for a driver."""
    return f"{fault.text}: {FILE_REMEDIES[fault.reason]}"


def unit_warnings(recording: Recording) -> list[str]:
    if not recording.gravity.any():
        return []
    faults = units.gravity_fault(float(np.linalg.norm(recording.gravity))), units.gyro_fault(recording.samples)
    return [for_files(fault) for fault in faults if fault]
