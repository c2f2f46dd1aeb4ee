import pytest
from gaits import PROFILES, THRESHOLDS, Drive

from terrain_classifier import InputError
from terrain_classifier.gait.governor import Governor
from terrain_classifier.gait.trained_speeds import ModelCard, speed_caps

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
    ],
)
def test_a_profile_keeps_to_its_own_speeds_and_to_those_of_stricter_surfaces(speeds, expected):
    assert speed_caps(PROFILES, WIDE | speeds) == expected


def test_a_model_without_speeds_caps_nothing_and_one_not_yet_known_keeps_the_cautious_speed():
    assert Drive(policy=Governor(PROFILES, THRESHOLDS, {})).hear(10, road=0.9).max_speed == 1.5
    waiting = Drive(policy=Governor(PROFILES, THRESHOLDS, None)).hear(10, road=0.9)
    assert (waiting.gait, waiting.max_speed) == ("trot", 0.3)


def test_the_speed_does_not_hunt_between_surfaces_with_different_caps():
    drive = Drive(policy=Governor(PROFILES, THRESHOLDS, WIDE | {"road": [(0.1, 1.2)], "floor": [(0.1, 0.7)]}))
    assert drive.hear(10, road=0.9).max_speed == 1.2
    flickering = [drive.hear(3, **{surface: 0.9}) for surface in ["floor", "road"] * 5]
    assert {(profile.gait, profile.max_speed) for profile in flickering} == {("trot", 0.7)}


def test_a_new_model_caps_at_once():
    drive = Drive(policy=Governor(PROFILES, THRESHOLDS, WIDE))
    drive.hear(10, road=0.9)
    drive.policy.configure(PROFILES, THRESHOLDS, WIDE | {"ice": [(0.1, 0.5)]})
    assert drive.policy.profile.max_speed <= 0.5 and drive.hear(10, road=0.9).max_speed == 0.5


def test_the_announcement_survives_the_wire():
    card = ModelCard(["ice", "road"], {"ice": [(0.1, 0.5)]})
    assert ModelCard.from_json(card.to_json()) == card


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
