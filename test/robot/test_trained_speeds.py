from dataclasses import replace

import pytest
from gaits import PROFILES, THRESHOLDS, TROT, Drive

from terrain_classifier import InputError
from terrain_classifier.gait.model_card import ModelCard, speed_caps

WIDE = {surface: [(0.1, 2.0)] for surface in PROFILES.surfaces}


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ({}, {}),
        ({"floor": [(0.1, 0.9)]}, {"floor": (0.9, "floor")}),
        ({"snow": [(0.1, 0.9)]}, {"road": (0.9, "snow"), "floor": (0.9, "snow")}),
        ({"ice": [(0.1, 0.5)]}, dict.fromkeys(["snow", "road", "floor"], (0.5, "ice"))),
        # Never below the cautious speed.
        ({"road": [(0.0, 0.1)]}, {"road": (0.3, "road")}),
        # A surface without a profile needs caution, so it must be noticed too.
        ({"lava": [(0.1, 1.0)]}, dict.fromkeys(["road", "floor"], (1.0, "lava"))),
        # One fast run does not cover the speeds below it.
        ({"snow": [(0.1, 0.7), (1.2, 2.0)], "road": [(0.1, 1.0)]}, {"road": (0.7, "snow")}),
        # Nor does it when it is the only one, whether the profile's speed lies below it or within it.
        ({"ice": [(1.2, 1.5)]}, dict.fromkeys(["snow", "road", "floor"], (0.3, "ice"))),
        ({"snow": [(0.1, 0.6), (1.4, 2.0)]}, dict.fromkeys(["road", "floor"], (0.6, "snow"))),
        ({"ice": [(0.3, 0.3), (0.6, 0.6), (1.0, 1.0), (1.5, 1.5)]}, {}),
    ],
)
def test_a_profile_keeps_to_its_own_speeds_and_to_those_of_stricter_surfaces(speeds, expected):
    assert speed_caps(PROFILES, WIDE | speeds) == expected


def test_turning_is_capped_like_speed_and_a_model_without_ranges_caps_nothing():
    assert Drive(card=ModelCard(["road"])).hear(10, road=0.9) == TROT
    drive = Drive(card=ModelCard(turn_rates={"ice": [(0.0, 0.8)], "road": [(0.0, 3.0)]}))
    assert drive.hear(10, road=0.9) == replace(TROT, max_turn_rate=0.8) and drive.governor.uncapped == TROT


def test_the_speed_does_not_hunt_between_surfaces_with_different_caps():
    drive = Drive(card=ModelCard(speeds=WIDE | {"road": [(0.1, 1.2)], "floor": [(0.1, 0.7)]}))
    assert drive.hear(10, road=0.9).max_speed == 1.2
    flickering = [drive.hear(3, **{surface: 0.9}) for surface in ["floor", "road"] * 5]
    assert {(profile.gait, profile.max_speed) for profile in flickering} == {("trot", 0.7)}


def test_a_new_model_caps_at_once():
    drive = Drive(card=ModelCard(speeds=WIDE))
    drive.hear(10, road=0.9)
    drive.governor.configure(PROFILES, THRESHOLDS, ModelCard(speeds=WIDE | {"ice": [(0.1, 0.5)]}))
    assert drive.governor.profile.max_speed <= 0.5 and drive.hear(10, road=0.9).max_speed == 0.5


def test_the_announcement_survives_the_wire():
    card = ModelCard(("ice", "road"), {"ice": [(0.1, 0.5)]}, {"ice": [(0, 1)]}, ("ice",), "ready", "ab12", "2030-12-31")
    assert ModelCard.from_json(card.to_json()) == card
    assert ModelCard.from_json('{"labels": [], "speeds": {}}') == ModelCard()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"labels": []}',
        '{"labels": [], "speeds": {"ice": [1]}}',
        '{"labels": [], "speeds": {"ice": [[0, NaN]]}}',
    ],
)
def test_a_bad_announcement_is_refused(text):
    with pytest.raises(InputError):
        ModelCard.from_json(text)
