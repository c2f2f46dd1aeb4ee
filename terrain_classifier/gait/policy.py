"""The thresholds by which the adapter decides, and the causes that it gives."""

from dataclasses import dataclass
from enum import Enum

from ..probability import SURE


@dataclass(frozen=True)
class Thresholds:
    plausible: float = 0.2
    low_confidence: float = 0.7
    high_confidence: float = SURE
    relax_after: float = 2.0
    classifier_timeout: float = 1.0


class Cause(Enum):
    """Why a profile was taken."""

    START = "no surface is known yet"
    NEW_SETTINGS = "the profiles or the model changed"
    UNANNOUNCED = "the classifier has not said which model it runs"
    UNSAFE_MODEL = "the model is unsafe"
    SILENCE = "no fresh classification comes"
    TIME_JUMP = "time jumped back"
    NO_CLOCK = "the clock stands still"
    NO_DATA = "the classifier has no usable IMU data"
    UNKNOWN = "the classifier does not know this ground"
    STATIONARY = "the robot is not moving"
    WAITING = "the classifier has not been sure for long enough"
    DOUBT = "the classifier is unsure"
    STRICTER_SURFACE = "a stricter surface is plausible"
    CONFIDENT = "the ground allows it"
    RESUMED = "the ground is the same as before the stop"
