"""Profiles for tests of the adapter's logic, and a drive that feeds it estimates."""

from terrain_classifier.gait.governor import Governor
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profile, Profiles
from terrain_classifier.gait.settings import Thresholds

CREEP = Profile("creep", 0.1, 0.05, 0.2, 0.1, 0.2)
CAUTIOUS = Profile("cautious", 0.3, 0.1, 0.5, 0.5, 1.0)
WALK = Profile("walk", 0.6, 0.3, 1.0, 1.0, 2.0)
TROT = Profile("trot", 1.5, 0.5, 2.0, 2.0, 4.0)
PROFILES = Profiles(CAUTIOUS, {"ice": CREEP, "snow": WALK, "road": TROT, "floor": TROT})
# Spelled out, so that the tests hold whatever the defaults are.
THRESHOLDS = Thresholds(plausible=0.2, low_confidence=0.5, high_confidence=0.8, relax_after=2.0, classifier_timeout=1.0)
NO_CAPS = ModelCard()


class Drive:
    def __init__(self, profiles=PROFILES, card=NO_CAPS):
        self.governor = Governor(profiles, THRESHOLDS, card)
        self.now = 0.0

    def hear(self, times=1, **results):
        for _ in range(times):
            self.now += 0.32
            self.governor.observe(self.now, list(results.items()))
        return self.governor.profile
