"""Which limits hold now: quick to tighten, slow to relax."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ..labels import NO_DATA, STATIONARY, UNKNOWN
from .evidence import ROUNDING, Chances, Results, among_named, are_probabilities
from .model_card import CappedProfile, ModelCard, capped_profiles
from .profiles import Profile, Profiles, loosest, strictest
from .settings import Thresholds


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
    WAITING = "waiting for the classifier to be sure"
    DOUBT = "the classifier is unsure"
    STRICTER_SURFACE = "a stricter surface is plausible"
    CONFIDENT = "the ground allows it"
    RESUMED = "the ground is the same as before the stop"
    MAPPED = "the site map allows it"
    MAP_CONTRADICTED = "the ground may be slower than the site map says"


class SiteLimit(NamedTuple):
    """What the site map allows at the robot's place, in m/s."""

    speed: float
    top_speed: float = math.inf
    """The most that the map can say: 100%."""


# Seconds. After a stop up to this long, the robot is taken to be on the same ground ...
SHORT_STOP = 60.0
# ... until it has moved for this long.
MOVING_OFF = 3.0
# Seconds from the command to stop until the classifier can tell that the robot stands.
BRAKING = 4.0


class StopMemory:
    """A window that is part motion and part rest is doubtful or `unknown` on any ground.

    Only the commands tell that from a finding about the ground. So it is excused only between the command to stop and
    the resumption, and only if the classifier felt the robot stand.
    """

    def __init__(self) -> None:
        self._kept: CappedProfile | None = None
        self._moving = False
        self._kept_at = self._stood_at = self._excused_until = -math.inf

    def forget(self) -> None:
        self._kept = None
        self._stood_at = self._excused_until = -math.inf

    def note_command(self, now: float, moving: bool, held: CappedProfile) -> None:
        was_moving, self._moving = self._moving, moving
        if was_moving and not moving:
            self._excused_until = now + BRAKING
        elif moving and not was_moving:
            if self._has_stood(now):
                self._excused_until = now + MOVING_OFF
            else:
                self._drive_on(now, held)

    def note_standing(self, now: float) -> None:
        self._stood_at = now
        if now - self._kept_at > SHORT_STOP:
            self._kept = None

    def note_unknown(self, now: float) -> None:
        if now > self._excused_until:
            self._kept = None

    def note_warning(self, demanded: CappedProfile) -> None:
        """A robot that braked on what may be ice has no faster profile to go back to."""
        if self._kept is not None:
            self._kept = strictest(self._kept, demanded)

    def note_driving(self, now: float, held: CappedProfile) -> None:
        braking = now <= self._excused_until and not self._moving
        if self._kept is not None and held.is_stricter_than(self._kept) and (braking or self._has_stood(now)):
            self._kept = loosest(self._kept, held)
        elif braking:
            self._kept, self._kept_at = held, now
        else:
            self._drive_on(now, held)

    def resumable(self, now: float) -> CappedProfile | None:
        return self._kept if self._has_stood(now) else None

    def _has_stood(self, now: float) -> bool:
        return now - self._stood_at <= MOVING_OFF

    def _drive_on(self, now: float, held: CappedProfile) -> None:
        """The stop is over, or there was none."""
        self.forget()
        self._kept, self._kept_at = held, now


# Seconds for which `low_confidence` keeps a limit that no estimate supports at `high_confidence`.
BENEFIT_OF_DOUBT = 10.0

_RESERVED = {NO_DATA: Cause.NO_DATA, UNKNOWN: Cause.UNKNOWN, STATIONARY: Cause.STATIONARY}
_WEIGHED = (Cause.DOUBT, Cause.STRICTER_SURFACE, Cause.CONFIDENT, Cause.RESUMED)


class MapWatch:
    """On trusted ground the question is turned around: the map's profile holds, unless the estimates contradict it."""

    def __init__(self) -> None:
        self._contradictions: dict[CappedProfile, tuple[float, Cause]] = {}
        self.is_listening = False
        """Whether usable estimates come."""

    def hold(self, now: float, profile: CappedProfile, cause: Cause) -> None:
        self._contradictions[profile] = now, cause

    def forget_older(self, now: float, seconds: float) -> None:
        """On a fresh estimate of a surface, and on no other: a robot that stopped on ice is still on it."""
        self._contradictions = {each: why for each, why in self._contradictions.items() if 0 <= now - why[0] < seconds}

    def limits(self, mapped: CappedProfile) -> tuple[CappedProfile, Cause]:
        causes = (cause for each, (_, cause) in self._contradictions.items() if each.max_speed < mapped.max_speed)
        return strictest(mapped, *self._contradictions), next(causes, Cause.MAPPED)


@lru_cache(maxsize=64)
def mapped_profile(site: SiteLimit, profiles: tuple[CappedProfile, ...], cautious: CappedProfile) -> CappedProfile:
    """The fastest within the map's value, which is rounded to a percent.

    Of several as fast, the map cannot tell which it means. It gets the strictest, and the estimates choose the cap.
    """
    rounding = site.top_speed / 100 if site.top_speed < math.inf else ROUNDING
    speeds = {each: min(each.max_speed, site.top_speed) for each in (*profiles, cautious)}
    fastest = max((speed for speed in speeds.values() if speed <= site.speed + rounding), default=None)
    alike = [each for each, speed in speeds.items() if speed == fastest] or [cautious]
    limits, widest = strictest(*alike), loosest(*alike)
    return replace(
        limits,
        trained_speed=min(limits.max_speed, widest.trained_speed),
        trained_turn_rate=min(limits.max_turn_rate, widest.trained_turn_rate),
    )


class Governor:
    def __init__(self, profiles: Profiles, thresholds: Thresholds, card: ModelCard | None) -> None:
        """`card` is what to go by: None while the model is not known, which raises no limit."""
        self.profiles, self.thresholds, self.card = profiles, thresholds, card
        self._derive_profiles()
        self._held, self._cause = self._cautious, Cause.START
        self._heard_at = -math.inf
        self._supported: deque[tuple[float, CappedProfile]] = deque()
        # What other profiles must be weighed against: the last estimate, and those that hold a limit below caution.
        self._latest: Results = ()
        self._warnings: dict[CappedProfile, Results] = {}
        self._stop, self._map = StopMemory(), MapWatch()
        self._site: SiteLimit | None = None

    @property
    def profile(self) -> Profile:
        return self._decision()[0].capped

    @property
    def uncapped(self) -> Profile:
        return self._decision()[0].uncapped

    @property
    def cause(self) -> Cause:
        return self._decision()[1]

    def note_site_limit(self, site: SiteLimit | None) -> None:
        """None where the map has nothing to say. Keeping the speed within it is the caller's job."""
        self._site = site

    def configure(self, profiles: Profiles, thresholds: Thresholds, card: ModelCard | None) -> None:
        """Evidence counts only under the settings that it was weighed by."""
        if thresholds != self.thresholds:
            self.thresholds = thresholds
            self._supported.clear()
            self._watch_map_anew()
        if (profiles, card) == (self.profiles, self.card):
            return
        new_limits, self.profiles, self.card = profiles != self.profiles, profiles, card
        self._derive_profiles()
        if new_limits:
            # Ground that called for more than caution still does, but by its new profile.
            to_heed, self._warnings, self._held = [*self._warnings.values(), self._latest], {}, self._cautious
            for results in filter(None, to_heed):
                self._tighten(results, self._chances(results))
        self.start_over(Cause.NEW_SETTINGS)
        self._watch_map_anew()

    def observe(self, now: float, results: Results, fresh: bool = True) -> None:
        """An estimate that is not `fresh` can only tighten."""
        self.check_silence(now)
        reserved = _RESERVED.get(results[0][0]) if are_probabilities(results) else Cause.NO_DATA
        if fresh or reserved is Cause.NO_DATA:
            self._heard_at, self._map.is_listening = now, True
        if reserved is Cause.NO_DATA:
            self.start_over(reserved)
        elif reserved:
            if reserved is Cause.UNKNOWN:
                self._stop.note_unknown(now)
                self._map.hold(now, strictest(self._cautious, self._held), reserved)
            elif fresh:
                self._stop.note_standing(now)
            self._be_cautious(reserved)
        else:
            self._weigh(now, results, fresh)

    def note_command(self, now: float, moving: bool) -> None:
        self._stop.note_command(now, moving, self._held)

    def check_silence(self, now: float) -> None:
        if self._heard_at > -math.inf and now - self._heard_at > self.thresholds.classifier_timeout:
            self.start_over(Cause.SILENCE)

    def start_over(self, cause: Cause) -> None:
        """Forgets all evidence, so that a looser profile must be earned anew."""
        self._stop.forget()
        self._map.is_listening = False
        self._be_cautious(cause)

    def _watch_map_anew(self) -> None:
        self._map = MapWatch()
        if self._held.is_stricter_than(self._cautious):
            self._map.hold(-math.inf, self._held, Cause.MAP_CONTRADICTED)

    def _decision(self) -> tuple[CappedProfile, Cause]:
        confident = self._cause in (Cause.WAITING, Cause.CONFIDENT)
        cause = self._distrust if self._distrust and confident else self._cause
        if not (self._site and self.thresholds.trust_site_map and self.card is not None):
            return self._held, cause
        mapped, why = self._map.limits(
            mapped_profile(self._site, tuple(self._by_mapped_surface.values()), self._cautious)
        )
        return (mapped, why) if self._map.is_listening else (strictest(mapped, self._cautious, self._held), cause)

    def _derive_profiles(self) -> None:
        card = self.card
        self._distrust = Cause.UNANNOUNCED if card is None else Cause.UNSAFE_MODEL if card.is_unsafe else None
        self._cautious = CappedProfile.of(self.profiles.cautious)
        self._by_surface = capped_profiles(self.profiles, ModelCard(verdict="unsafe") if card is None else card)
        self._by_mapped_surface = capped_profiles(self.profiles, card or ModelCard(), mapped=True)

    def _chances(self, results: Results) -> Chances[CappedProfile]:
        return Chances(results, self._by_surface, self._cautious)

    def _be_cautious(self, cause: Cause) -> None:
        # Knowing less never raises a limit: a robot that was on ice may still be.
        self._supported.clear()
        self._held, self._cause = strictest(self._cautious, self._held), cause

    def _weigh(self, now: float, results: Results, fresh: bool) -> None:
        chances, self._latest = self._chances(results), results
        supported = chances.allowed(self.thresholds.high_confidence)
        supported = strictest(supported, chances.demanded(self.thresholds.plausible) or supported)
        if fresh:
            self._remember(now, supported)
            self._cause = self._cause if self._cause in _WEIGHED else Cause.WAITING
            self._relax(now, supported)
            ever_supported = loosest(*self._supported_since(now - BENEFIT_OF_DOUBT))
            self._take(strictest(self._held, loosest(self._cautious, ever_supported)), Cause.DOUBT)
        elif self._supported:
            self._remember(now, strictest(self._supported[-1][1], supported))
        self._tighten(results, chances)
        self._stop.note_driving(now, self._held)
        if self.thresholds.trust_site_map:
            named = Chances(among_named(results), self._by_mapped_surface, self._cautious)
            if fresh:
                self._map.forget_older(now, self.thresholds.relax_after)
            slower = named.demanded(self.thresholds.plausible_on_map)
            self._map.hold(now, slower or self._cautious, Cause.MAP_CONTRADICTED)

    def _relax(self, now: float, supported: CappedProfile) -> None:
        if (before_stop := self._stop.resumable(now)) is not None:
            self._take(loosest(self._held, strictest(before_stop, supported)), Cause.RESUMED)
        if self._supported[0][0] <= (since := now - self.thresholds.relax_after):
            recent = self._supported_since(since)
            lasting = strictest(*recent)
            self._take(loosest(lasting, self._held), Cause.CONFIDENT)
            # Between equal limits there is no hurry, so the gait waits until the estimates agree.
            if (
                lasting.limits == self._held.limits
                and lasting.gait != self._held.gait
                and len({each.gait for each in recent}) == 1
            ):
                self._held = replace(self._held, gait=lasting.gait)

    def _tighten(self, results: Results, chances: Chances[CappedProfile]) -> None:
        thresholds, warned = self.thresholds, self._cautious
        if (demanded := chances.demanded(thresholds.plausible)) is not None:
            self._take(strictest(self._held, demanded), Cause.STRICTER_SURFACE)
            self._stop.note_warning(demanded)
            warned = strictest(warned, demanded)
        # A modest surface is never sure, so nothing would end the benefit of the doubt there.
        modest = self.card is not None and results[0][0] in self.card.modest
        to_keep = thresholds.high_confidence if modest else min(thresholds.low_confidence, thresholds.high_confidence)
        allowed = chances.allowed(to_keep)
        self._take(strictest(self._held, allowed), Cause.DOUBT)
        if (warned := strictest(warned, allowed)).is_stricter_than(self._cautious):
            self._warnings[warned] = results
        self._warnings = {each: why for each, why in self._warnings.items() if not each.is_stricter_than(self._held)}

    def _take(self, profile: CappedProfile, cause: Cause) -> None:
        if profile.limits != self._held.limits:
            self._held, self._cause = profile, cause

    def _remember(self, now: float, supported: CappedProfile) -> None:
        """Keeps each change of what the estimates support, with the time from which it stood."""
        recent, since = self._supported, now - max(self.thresholds.relax_after, BENEFIT_OF_DOUBT)
        if not recent or recent[-1][1] != supported:
            recent.append((now, supported))
        while len(recent) > 1 and recent[1][0] <= since:
            recent.popleft()

    def _supported_since(self, time: float) -> list[CappedProfile]:
        """The latest first, back to the one that stood at `time`."""
        first = bisect_right(self._supported, time, key=lambda change: change[0]) - 1
        return [profile for _, profile in self._supported][max(first, 0) :][::-1]
