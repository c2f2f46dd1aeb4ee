"""The limits in force: the policy's profile, held to the speeds that the model was trained at."""

from dataclasses import replace

from .evidence import Results
from .policy import Cause, Policy, Thresholds
from .profiles import Profile, Profiles
from .trained_speeds import Cap, Speeds, slowed, speed_caps


class Governor:
    """The caps are fixed for each surface and pass through a policy of their own, so the speed does not hunt."""

    def __init__(self, profiles: Profiles, thresholds: Thresholds, speeds: Speeds | None) -> None:
        self._by_surface, self._by_training = Policy(profiles, thresholds), Policy(profiles, thresholds)
        self.caps: dict[str, Cap] = {}
        self.configure(profiles, thresholds, speeds)

    def configure(self, profiles: Profiles, thresholds: Thresholds, speeds: Speeds | None) -> None:
        """Empty `speeds` cap nothing. None stands for a model that is not known yet, and keeps the cautious speed."""
        self.caps = speed_caps(profiles, speeds or {})
        max_speeds = {surface: cap.speed for surface, cap in self.caps.items()}
        if speeds is None:
            max_speeds = dict.fromkeys(profiles.surfaces, profiles.cautious.max_speed)
        self._by_surface.thresholds = self._by_training.thresholds = thresholds
        self._by_surface.use(profiles)
        self._by_training.use(slowed(profiles, max_speeds))

    @property
    def profile(self) -> Profile:
        return replace(self.uncapped, max_speed=min(self.uncapped.max_speed, self._by_training.profile.max_speed))

    @property
    def uncapped(self) -> Profile:
        return self._by_surface.profile

    @property
    def is_capped(self) -> bool:
        return self._by_training.profile.max_speed < self.uncapped.max_speed

    @property
    def profiles(self) -> Profiles:
        return self._by_surface.profiles

    @property
    def cause(self) -> Cause:
        return self._by_surface.cause

    def observe(self, now: float, results: Results) -> None:
        for policy in (self._by_surface, self._by_training):
            policy.observe(now, results)

    def check_silence(self, now: float) -> None:
        for policy in (self._by_surface, self._by_training):
            policy.check_silence(now)

    def start_over(self, cause: Cause) -> None:
        for policy in (self._by_surface, self._by_training):
            policy.start_over(cause)
