"""The gait adapter's promise: no limit is looser than the evidence since the last warning has earned.

On trusted ground the map earns it, unless an estimate has contradicted the map. `Ledger` says what has been earned
from the whole history, limit by limit, and shares no logic with the adapter.
"""

import math
import random
from dataclasses import replace

import pytest
from gaits import CAUTIOUS, CREEP, PROFILES, THRESHOLDS, WALK

from terrain_classifier.gait.adapter import Adapter
from terrain_classifier.gait.governor import Governor, SiteLimit
from terrain_classifier.gait.limiter import Velocity
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profile, Profiles

HOP, COMMAND_TIMEOUT, SLACK = 0.25, 0.5, 1e-6
SURFACES = list(PROFILES.surfaces)
CROSSED = {"floor": Profile("skate", 2.0, 0.0, 3.0, 0.2, 9.0), "ice": replace(CREEP, max_turn_rate=0)}
ALL_PROFILES = [PROFILES, Profiles(CAUTIOUS, PROFILES.surfaces | CROSSED), Profiles(WALK, {"road": CREEP})]
ALL_THRESHOLDS = [
    THRESHOLDS,
    replace(THRESHOLDS, relax_after=0.5, high_confidence=0.5, low_confidence=0.7),
    replace(THRESHOLDS, trust_site_map=True),
    replace(THRESHOLDS, relax_after=1.0, high_confidence=0.9, plausible=0.4),
]
ICE_TRAINED_SLOWLY = ModelCard(SURFACES, {"ice": [(0.1, 0.7)]}, {"ice": [(0.0, 1.2)]})
CARDS = [ModelCard(), ModelCard(id="another"), ICE_TRAINED_SLOWLY, ModelCard(verdict="unsafe"), None]
ESTIMATES = [
    *[{"road": 0.99}] * 6,
    {"road": 0.5, "floor": 0.45},
    {"floor": 0.95},
    {"snow": 0.95},
    {"road": 0.55, "ice": 0.44},
    {"road": 0.75, "snow": 0.22},
    {"road": 0.78},
    {"road": 0.3},
    {"ice": 0.9},
    {"lava": 0.99},
    {"road": math.nan},
    {"unknown": 0},
    {"no_data": 0},
]


class Ledger:
    """For one of a profile's limits."""

    def __init__(self, index):
        self.index = index
        self.earned = self.ceiling = -math.inf
        self.streak = []

    def void(self):
        self.earned, self.streak = -math.inf, []

    def weigh(self, world, results, fresh):
        thresholds, cautious = world.thresholds, world.profiles.cautious.limits[self.index]
        named = [(world.profiles.of(label).limits[self.index], chance) for label, chance in results.items()]
        everything = [*named, (cautious, 1 - sum(results.values()))]
        values = sorted({value for value, _ in everything})
        likely = [
            v for v in values if sum(p for each, p in everything if each >= v) > thresholds.high_confidence - SLACK
        ]
        warned = [v for v in values if sum(p for each, p in named if each <= v) > thresholds.plausible + SLACK]
        self.ceiling = min(warned, default=math.inf)
        supported = min(max(likely), self.ceiling)
        self.streak.append((world.now, supported, fresh))
        for start, (time, _, was_fresh) in enumerate(self.streak):
            if fresh and was_fresh and world.now - time >= thresholds.relax_after:
                self.earned = max(self.earned, min(value for _, value, _ in self.streak[start:]))
        self.earned = min(self.earned, self.ceiling)


class World:
    """Does things to an adapter, and checks the promise after each."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.profiles, self.thresholds, self.card = (
            PROFILES,
            ALL_THRESHOLDS[seed % 2 * 2],
            self.random.choice(CARDS[:3]),
        )
        self.standing, self.ledgers = Velocity(), [Ledger(index) for index in range(len(CAUTIOUS.limits))]
        governor = Governor(self.profiles, self.thresholds, self.card)
        self.adapter = Adapter(governor, COMMAND_TIMEOUT, self.send, self.halt)
        self.wall_time = self.now = self.stamp = 1000.0
        self.heard_at = self.commanded_at = self.stood_at = self.blurred_until = -math.inf
        self.told_to_move = False
        self.delay, self.least_delay, self.outside_limit = 0.0, math.inf, math.inf
        self.relaxed = self.resumed = self.mapped = 0
        self.site, self.last_heard = None, {}
        self.wait(0)

    def send(self, velocity):
        # What is heard while the robot is told to brake, or moves off from rest, may be the stop itself.
        if any(velocity) != self.told_to_move:
            self.told_to_move = any(velocity)
            self.blurred_until = self.now + (4 if not any(velocity) else 3 if self.now - self.stood_at <= 3 else -1)
        self.standing = velocity

    def halt(self):
        self.standing = Velocity()

    def void(self):
        for ledger in self.ledgers:
            ledger.void()

    def wait(self, seconds, clock_runs=True):
        self.wall_time += seconds
        self.now += seconds * clock_runs
        if self.now - self.heard_at > self.thresholds.classifier_timeout:
            self.void()
        self.adapter.advance(self.wall_time, self.now)
        self.check()

    def estimate(self, results):
        self.wait(HOP)
        label, stamp, before = next(iter(results)), self.now - self.delay, self.adapter.profile
        self.least_delay = min(self.least_delay, self.delay)
        fresh = stamp > self.stamp and self.delay - self.least_delay <= self.thresholds.classifier_timeout + 0.2
        self.stamp, self.heard_at = stamp, self.now if fresh else self.heard_at
        self.stood_at = self.now if label == "stationary" else self.stood_at
        self.last_heard = results
        self.adapter.hear(stamp, list(results.items()))
        if label == "no_data" or math.isnan(results[label]) or (label == "unknown" and self.now > self.blurred_until):
            self.void()
        for ledger in self.ledgers:
            if results[label] > 0:
                ledger.weigh(self, results, fresh)
            else:
                ledger.streak = []
        if not results[label] > 0 and not (label == "stationary" and self.is_on_trusted_ground):
            assert not before.is_stricter_than(self.adapter.profile), "knowing less raised a limit"
            assert not self.profiles.cautious.is_stricter_than(self.adapter.profile)
        self.check()

    def command(self, wish):
        before, self.commanded_at = self.standing, self.wall_time
        self.adapter.command(wish)
        assert self.standing.speed <= before.speed + self.adapter.profile.max_acceleration * COMMAND_TIMEOUT + SLACK
        self.check()

    @property
    def is_on_trusted_ground(self):
        return self.site is not None and self.thresholds.trust_site_map and self.card is not None

    def check_against_the_map(self):
        speed, cautious = self.adapter.profile.max_speed, self.profiles.cautious.max_speed
        assert speed <= self.site
        if self.now - self.heard_at > self.thresholds.classifier_timeout + HOP or self.last_heard.keys() & {
            "unknown",
            "no_data",
        }:
            assert speed <= cautious
        elif (total := sum(self.last_heard.values())) > 0:
            slower = sum(p for label, p in self.last_heard.items() if self.profiles.of(label).max_speed < speed)
            assert slower / total <= self.thresholds.plausible_on_map + SLACK or speed <= cautious
        self.mapped += speed > cautious

    def check(self):
        if self.is_on_trusted_ground:
            self.check_against_the_map()
        else:
            self.check_against_the_evidence()
        self.check_the_command()

    def check_against_the_evidence(self):
        profile, trusted = self.adapter.profile, self.card is not None and self.card.verdict != "unsafe"
        for limit, cautious, ledger in zip(profile.limits, self.profiles.cautious.limits, self.ledgers, strict=True):
            assert limit <= max(cautious, ledger.earned if trusted else 0)
            assert limit <= ledger.ceiling or not ledger.streak
        if self.card is ICE_TRAINED_SLOWLY:
            assert profile.max_speed <= 0.7 and profile.max_turn_rate <= 1.2

    def check_the_command(self):
        profile = self.adapter.profile
        assert self.standing.speed <= min(profile.max_speed, self.outside_limit) + SLACK
        assert abs(self.standing.sideways) <= profile.max_sideways_speed + SLACK
        assert abs(self.standing.turn) <= profile.max_turn_rate + SLACK
        assert not any(self.standing) or self.wall_time - self.commanded_at <= 2 * COMMAND_TIMEOUT + HOP
        self.relaxed += profile.max_speed > self.profiles.cautious.max_speed
        self.resumed += self.adapter.governor.cause.name == "RESUMED"

    def drive(self):
        results, commanded = self.random.choice(ESTIMATES), self.random.random() < 0.8
        wish = Velocity(*(self.random.choice([0, 0.2, -3, 3]) for _ in range(3)))
        for _ in range(self.random.choice([1, 1, 3, 16])):
            self.estimate(results)
            if commanded:
                self.command(wish)

    def stop(self):
        if self.random.random() < 0.7:
            self.command(Velocity())
        for label in ["unknown"] * self.random.randrange(3) + ["stationary"] * self.random.randint(1, 20):
            self.estimate({label: 0})

    def fall_silent(self):
        for _ in range(self.random.randint(1, 8)):
            self.wait(HOP)
            self.command(Velocity(3))

    def fall_behind(self):
        for _ in range(self.random.randint(1, 40)):
            self.delay += self.random.choice([HOP / 4, HOP / 2, HOP])
            self.estimate({"road": 0.99})
        for _ in range(self.random.randrange(16)):
            self.estimate(self.random.choice(ESTIMATES[5:10]))
        self.delay = 0.0

    def stop_the_clock(self):
        for _ in range(3):
            self.wait(HOP, clock_runs=False)
        self.void()
        self.command(Velocity(3))
        assert not any(self.standing)
        self.least_delay = math.inf
        self.wait(HOP)

    def jump(self):
        seconds = self.random.choice([-100, 100]) if self.now > 200 else 100
        self.now, self.stamp, self.least_delay = self.now + seconds, -math.inf, math.inf
        self.void()
        self.wait(0)
        assert not any(self.standing)

    def stall(self):
        self.void()
        self.wait(0.75)
        self.command(Velocity(3))
        assert not any(self.standing)
        self.wait(0.5)

    def configure(self):
        name, choices = self.random.choice(
            [("profiles", ALL_PROFILES), ("thresholds", ALL_THRESHOLDS), ("card", CARDS)]
        )
        if (value := self.random.choice(choices)) != getattr(self, name):
            setattr(self, name, value)
            for ledger in self.ledgers:
                ledger.streak, ledger.earned = [], ledger.earned if name == "thresholds" else -math.inf
        self.adapter.governor.configure(self.profiles, self.thresholds, self.card)
        self.wait(0)

    def limit_from_outside(self):
        self.outside_limit = self.random.choice([0.05, 0.5, math.inf])
        self.move_on_the_map()

    def move_on_the_map(self):
        self.site = self.random.choice([None, None, 0.2, 0.6, 1.5, 2.0])
        self.adapter.limit_from_outside(
            min(self.outside_limit, self.site or math.inf), self.site and SiteLimit(self.site)
        )
        self.check()


EVENTS = {World.drive: 20, World.stop: 6, World.move_on_the_map: 4, World.configure: 2}
EVENTS |= dict.fromkeys([World.fall_silent, World.fall_behind, World.limit_from_outside], 1)
EVENTS |= dict.fromkeys([World.stop_the_clock, World.jump, World.stall], 0.7)


@pytest.mark.parametrize("batch", range(3))
def test_no_limit_is_looser_than_the_evidence_since_the_last_warning_has_earned(batch):
    worlds = [World(seed) for seed in range(15 * batch, 15 * batch + 15)]
    for world in worlds:
        for event in world.random.choices(list(EVENTS), list(EVENTS.values()), k=40):
            event(world)
    assert sum(world.mapped for world in worlds) > 50
    # An adapter that never left caution would keep the promise too.
    assert sum(world.relaxed for world in worlds) > 200 and sum(world.resumed for world in worlds) > 0
