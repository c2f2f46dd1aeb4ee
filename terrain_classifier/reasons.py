"""Every cause of a reserved label. To add one, add a member here and its row in docs/troubleshooting.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, unique

from .labels import NO_DATA, STATIONARY, UNKNOWN

_CHECK_THE_LINK = "check the cable and the CPU load"
_FILL_IN_STAMPS = "have the driver fill in header.stamp, or give a file --input-rate"


@unique
class Reason(Enum):
    """A reserved label, what is wrong, and the remedy. What passes by itself has no remedy."""

    # The node.
    NEVER_HEARD = NO_DATA, "waiting for IMU messages on {topic}", "start the driver or remap"
    FELL_SILENT = NO_DATA, "waiting for IMU messages on {topic}", "check the driver and its cable"
    TRICKLE = NO_DATA, "samples on {topic} only trickle in", "check the driver"
    STALLED = NO_DATA, "the node stalled, so it skipped the samples that had queued", "check the CPU load"
    UNREADABLE = NO_DATA, "messages on {topic} are in an encoding that `drain` cannot read", "set receive:=subscription"

    # The stream.
    FILLING = NO_DATA, "the window is still filling", ""
    STAMPS_JUMPED = NO_DATA, "stamps jumped by {seconds:+.2f} s; the window is filling again", ""
    STAMPS_BACKWARDS = NO_DATA, "stamps run backwards; the window is filling again", ""
    STAMPS_INVALID = NO_DATA, "stamps are NaN or out of range", "fix the driver's time source"
    STAMPS_ZERO = NO_DATA, "stamps are all zero", _FILL_IN_STAMPS
    STAMPS_STUCK = NO_DATA, "stamps do not advance", _FILL_IN_STAMPS
    WRONG_RATE = (
        NO_DATA,
        "the IMU runs at {rate:.4g} Hz and the model at {model_rate:.4g} Hz",
        "set the driver to the model's rate, or faster; if it is, samples are being lost",
    )
    RATE_FELL = NO_DATA, "the rate fell from {before:.4g} to {rate:.4g} Hz", _CHECK_THE_LINK
    RATE_UNSTEADY = NO_DATA, "samples come at no steady rate, about {rate:.4g} Hz, so many are lost", _CHECK_THE_LINK
    SECOND_IMU = NO_DATA, "a second IMU seems to publish on the same topic", "give each IMU a topic of its own"
    GAP = NO_DATA, "gaps leave {lost} samples missing from the window", _CHECK_THE_LINK
    CHANNEL_INVALID = (
        NO_DATA,
        "{channel} is NaN, infinite or marked absent, or is left out of messages",
        "have the driver output gyro and acceleration together in every message",
    )
    CHANNEL_FROZEN = NO_DATA, "{channel} is frozen at one value", "check the driver's outputs"

    # Units and mounting.
    IN_G = UNKNOWN, "gravity reads {gravity:.2f}, so acceleration seems to be in g", "publish m/s²"
    OTHER_UNIT = UNKNOWN, "gravity reads {gravity:.0f}, so acceleration is in another unit", "publish m/s²"
    NO_GRAVITY = UNKNOWN, "no gravity in the acceleration", "publish raw acceleration, not free acceleration or delta-v"
    UNEXPECTED_GRAVITY = (
        UNKNOWN,
        "acceleration includes gravity, but the model was trained on free acceleration",
        "publish the kind that it was trained on",
    )
    IN_DEGREES = UNKNOWN, "the gyro is far too strong, so it seems to be in deg/s", "publish rad/s"
    TILTED = (
        UNKNOWN,
        "gravity is tilted away from training (nearest axis {axis}, trained on {trained_axis})",
        "if the IMU is mounted differently, set mounting_rpy",
    )
    TURNED = UNKNOWN, "the IMU seems turned about z", "if so, add {yaw} degrees of yaw to mounting_rpy"

    # Vibration.
    OTHER_ROBOT = (
        UNKNOWN,
        "vibration is far from all training data",
        "is this a model for another robot? Train your own",
    )
    UNFAMILIAR = UNKNOWN, "vibration is unlike the training data", "record this surface and speed, and train again"
    STRANGE_GROUND = (
        UNKNOWN,
        "the ground has felt unlike every taught surface for some seconds",
        "record it, at this speed, and train again",
    )
    FILTERED = (
        UNKNOWN,
        "the {sensor} has lost part of its spectrum since training, as if filtered",
        "restore the driver's filter settings, or after a change of payload train again",
    )
    NOISY = (
        UNKNOWN,
        "the {sensor} has more noise than in training",
        "check its range, resolution and filter settings, or train again",
    )
    MISSCALED = (
        UNKNOWN,
        "the {sensor} reads too high or too low against training",
        "check the driver's range and scale, or train again",
    )
    WEAK_AXIS = UNKNOWN, "{sensor} is far weaker than in training, as if dead", "check the IMU"
    CHANGED_SPECTRUM = (
        UNKNOWN,
        "the spectrum has been unlike training's for some seconds",
        "record this ground, or the robot as it now is, and train again",
    )
    BARELY_MOVING = UNKNOWN, "too little vibration to tell: stopping or barely moving", ""
    NOT_MOVING = STATIONARY, "the robot is not moving", "drive to sense the surface"
    IDLING = STATIONARY, "the robot moves as it does in place", "drive to sense the surface"

    def __init__(self, label: str, text: str, remedy: str) -> None:
        self.label, self.text, self.remedy = label, text, remedy

    def fault(self, **figures: object) -> "Fault":
        """This reason, with a value for each {name} in its text and remedy."""
        return Fault(self, figures)


@dataclass(frozen=True)
class Fault:
    """A reason with its figures. Code compares `reason`; people read `str(fault)`."""

    reason: Reason
    figures: Mapping[str, object] = field(hash=False)

    @property
    def text(self) -> str:
        return self.reason.text.format_map(self.figures)

    @property
    def remedy(self) -> str:
        return self.reason.remedy.format_map(self.figures)

    def __str__(self) -> str:
        return f"{self.text}: {self.remedy}" if self.reason.remedy else self.text
