"""Which profile holds now: quick to tighten, slow to relax."""

import math
from collections import deque
from dataclasses import dataclass
from enum import Enum

from ..labels import NO_DATA, STATIONARY, UNKNOWN
from .evidence import Evidence, Results, are_probabilities
from .profiles import Profile, Profiles, loosest, strictest
from .stops import StopMemory

# A surface this probable is taken to be underfoot, so a looser profile is no longer there to resume.
LIKELY = 0.5


@dataclass(frozen=True)
class Thresholds:
    plausible: float = 0.2
    low_confidence: float = 0.7
    high_confidence: float = 0.8
    relax_after: float = 2.0
    classifier_timeout: float = 1.0


class Cause(Enum):
    """Why a profile was taken."""

    START = "no surface is known yet"
    NEW_SETTINGS = "the profiles or the model changed"
    SILENCE = "no fresh classification comes"
    TIME_JUMP = "time jumped back"
    NO_DATA = "the classifier has no usable IMU data"
    UNKNOWN = "the classifier does not know this ground"
    STATIONARY = "the robot is not moving"
    WAITING = "the classifier has not been sure for long enough"
    DOUBT = "the classifier is unsure"
    STRICTER_SURFACE = "a stricter surface is plausible"
    CONFIDENT = "the ground allows it"
    RESUMED = "the ground is the same as before the stop"


_RESERVED = {NO_DATA: Cause.NO_DATA, UNKNOWN: Cause.UNKNOWN, STATIONARY: Cause.STATIONARY}
_WEIGHED = (Cause.DOUBT, Cause.STRICTER_SURFACE, Cause.CONFIDENT, Cause.RESUMED)


class Policy:
    def __init__(self, profiles: Profiles, thresholds: Thresholds) -> None:
        self.profiles, self.thresholds = profiles, thresholds
        self.profile, self.cause = profiles.cautious, Cause.START
        self._heard_at = -math.inf
        self._supported: deque[tuple[float, Profile]] = deque()
        self._stop = StopMemory()

    def observe(self, now: float, results: Results) -> None:
        self.check_silence(now)
        self._heard_at = now
        reserved = _RESERVED.get(results[0][0]) if are_probabilities(results) else Cause.NO_DATA
        if reserved is Cause.NO_DATA:
            self.start_over(reserved)
        elif reserved:
            if reserved is Cause.STATIONARY:
                self._stop.note_standing(now)
            self._be_cautious(reserved)
        else:
            self._weigh(now, Evidence(results, self.profiles))

    def check_silence(self, now: float) -> None:
        if self._heard_at > -math.inf and now - self._heard_at > self.thresholds.classifier_timeout:
            self.start_over(Cause.SILENCE)

    def start_over(self, cause: Cause) -> None:
        """Forgets all evidence, so that a looser profile must be earned anew."""
        self._stop = StopMemory()
        self._be_cautious(cause)

    def use(self, profiles: Profiles) -> None:
        """Starts over with other profiles. Ground that called for more than caution still does."""
        if profiles == self.profiles:
            return
        if not self.profile.is_stricter_than(self.profiles.cautious):
            self.profile = profiles.cautious
        self.profiles = profiles
        self.start_over(Cause.NEW_SETTINGS)

    def _be_cautious(self, cause: Cause) -> None:
        # Knowing less never raises a limit: a robot that was on ice may still be.
        self._supported.clear()
        self.profile, self.cause = strictest(self.profiles.cautious, self.profile), cause

    def _weigh(self, now: float, evidence: Evidence) -> None:
        if self.cause not in _WEIGHED:
            self.cause = Cause.WAITING
        supported = evidence.allowed(self.thresholds.high_confidence)
        if (underfoot := evidence.demanded(LIKELY)) is not None:
            self._stop.limit_to(underfoot)
        if (before_stop := self._stop.resumable(now)) is not None:
            self._take(loosest(self.profile, strictest(before_stop, supported)), Cause.RESUMED)
        if (lasting := self._lasting(now, supported)) is not None:
            self._take(loosest(lasting, self.profile), Cause.CONFIDENT)
        if (demanded := evidence.demanded(self.thresholds.plausible)) is not None:
            self._take(strictest(self.profile, demanded), Cause.STRICTER_SURFACE)
        enough_to_keep = min(self.thresholds.low_confidence, self.thresholds.high_confidence)
        self._take(strictest(self.profile, evidence.allowed(enough_to_keep)), Cause.DOUBT)
        self._stop.note_driving(now, self.profile)

    def _take(self, profile: Profile, cause: Cause) -> None:
        if profile != self.profile:
            self.profile, self.cause = profile, cause

    def _lasting(self, now: float, supported: Profile) -> Profile | None:
        """The loosest profile that every estimate of the last `relax_after` seconds supports."""
        recent, since = self._supported, now - self.thresholds.relax_after
        recent.append((now, supported))
        while len(recent) > 1 and recent[1][0] <= since:
            recent.popleft()
        return strictest(*(profile for _, profile in reversed(recent))) if recent[0][0] <= since else None
