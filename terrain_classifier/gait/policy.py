"""Which profile holds now: quick to tighten, slow to relax."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..labels import RESERVED, STATIONARY
from .profiles import Profile, Profiles, strictest


@dataclass(frozen=True)
class Thresholds:
    plausible: float = 0.2
    low_confidence: float = 0.5
    high_confidence: float = 0.8
    relax_after: float = 2.0
    classifier_timeout: float = 1.0


class Policy:
    def __init__(self, profiles: Profiles, thresholds: Thresholds) -> None:
        self._profiles, self._thresholds = profiles, thresholds
        self.profile = profiles.cautious
        # What the surface last called for; a robot that stops on ice is still on ice.
        self._underfoot = profiles.cautious
        self._heard = float("-inf")
        self._confident: deque[tuple[float, Profile]] = deque()

    def observe(self, now: float, results: Sequence[tuple[str, float]]) -> None:
        """Takes (label, score) pairs, the decision first."""
        self.check_silence(now)
        self._heard = now
        cautious, surfaces = self._profiles.cautious, self._profiles.surfaces
        if not results or results[0][0] in RESERVED:
            self._confident.clear()
            standing = bool(results) and results[0][0] == STATIONARY
            self.profile = strictest(cautious, self.profile, self._underfoot) if standing else cautious
            return

        (label, confidence), limits = results[0], self._thresholds
        wanted = strictest(surfaces.get(label, cautious), *self._plausible(results[1:]))
        held = None
        if label in surfaces and confidence >= limits.high_confidence:
            held = self._held(now, wanted)
        else:
            self._confident.clear()
        doubtful = label not in surfaces or not confidence >= limits.low_confidence
        self.profile = strictest(cautious, wanted) if doubtful else held or strictest(wanted, self.profile)
        self._underfoot = held or strictest(wanted, self._underfoot)

    def check_silence(self, now: float) -> None:
        if now - self._heard > self._thresholds.classifier_timeout:
            self._confident.clear()
            self.profile = self._profiles.cautious

    def _plausible(self, results: Sequence[tuple[str, float]]) -> Iterator[Profile]:
        """Profiles whose surface is probable enough, counted together with every stricter one."""
        profiles = [(self._profiles.surfaces.get(name, self._profiles.cautious), score) for name, score in results]
        total = 0.0
        for profile, score in sorted(profiles, key=lambda entry: entry[0].limits):
            total += score
            if total >= self._thresholds.plausible and score > 0:
                yield profile

    def _held(self, now: float, wanted: Profile) -> Profile | None:
        """The loosest profile that every confident estimate of the last `relax_after` seconds allows."""
        recent, since = self._confident, now - self._thresholds.relax_after
        recent.append((now, wanted))
        while len(recent) > 1 and recent[1][0] <= since:
            recent.popleft()
        return strictest(*(profile for _, profile in reversed(recent))) if recent[0][0] <= since else None
