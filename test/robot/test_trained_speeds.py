from dataclasses import replace

import pytest
from gaits import CREEP, PROFILES, THRESHOLDS, TROT, WALK, Drive
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier import InputError
from terrain_classifier.gait.model_card import ModelCard, capped_profiles, caps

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
        # A step that at most doubles the speed is no gap.
        ({"snow": [(0.1, 0.7), (1.2, 2.0)], "road": [(0.1, 1.0)]}, {"road": (1.0, "road")}),
        # Snow's own speed is safe on snow, whether or not it is noticed.
        ({"snow": [(0.1, 0.4)]}, {"snow": (0.4, "snow"), "road": (0.6, "snow"), "floor": (0.6, "snow")}),
        # One fast run does not cover the speeds below it.
        ({"ice": [(1.2, 1.5)]}, dict.fromkeys(["snow", "road", "floor"], (0.3, "ice"))),
        ({"snow": [(0.1, 0.6), (1.4, 2.0)]}, dict.fromkeys(["road", "floor"], (0.6, "snow"))),
        ({"ice": [(0.3, 0.3), (0.6, 0.6), (1.0, 1.0), (1.5, 1.5)]}, {}),
    ],
)
def test_a_profile_keeps_to_its_own_speeds_and_to_those_of_stricter_surfaces(speeds, expected):
    assert {name: cap[:2] for name, cap in caps(PROFILES, WIDE | speeds).items()} == expected


@pytest.mark.parametrize(("ice", "step"), [([(0.1, 0.4)], (0.4, 0.8)), ([(1.2, 1.5)], (0.3, 0.6))])
def test_a_cap_says_which_speeds_lift_it_also_when_the_slow_ones_are_missing(ice, step):
    cap = caps(PROFILES, WIDE | {"ice": ice})["road"]
    assert cap.next_step == step and cap.speed < caps(PROFILES, WIDE | {"ice": [*ice, step]}).get("road", [1.5])[0]


RANGES = st.lists(
    st.tuples(st.floats(0, 2), st.floats(0, 1)).map(lambda pair: (pair[0], sum(pair))), min_size=1, max_size=3
)


@given(st.fixed_dictionaries({"ice": RANGES, "snow": RANGES}))
def test_a_firmer_surface_never_gets_less_because_of_a_slower_one(speeds):
    allowed = capped_profiles(PROFILES, ModelCard(speeds=speeds))
    assert allowed["road"].trained_speed >= allowed["snow"].trained_speed >= allowed["ice"].trained_speed


@pytest.mark.parametrize(
    ("mistakes", "road", "snow"),
    [
        ({"road": {"snow": 0.5, "floor": 0.4}}, TROT, WALK),
        ({"snow": {"road": 0.04}}, TROT, WALK),
        ({"snow": {"road": 0.06}}, WALK, WALK),
        ({"ice": {"road": 0.04, "snow": 0.03}}, CREEP, WALK),
    ],
    ids=["harmless", "rare", "dangerous", "dangerous together"],
)
def test_a_dangerous_mistake_holds_back_only_the_surface_that_is_claimed(mistakes, road, snow):
    card = ModelCard(verdict="unsafe", mistakes=mistakes)
    assert [Drive(card=card).hear(10, **{name: 0.95}) for name in ("road", "snow", "floor")] == [road, snow, TROT]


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
    card = replace(card, mistakes={"ice": {"road": 0.1}})
    assert ModelCard.from_json(card.to_json()) == card
    assert ModelCard.from_json('{"labels": [], "speeds": {}}') == ModelCard()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"labels": []}',
        '{"labels": [], "speeds": {}, "mistakes": {"ice": {"road": NaN}}}',
        '{"labels": [], "speeds": {"ice": [1]}}',
        '{"labels": [], "speeds": {"ice": [[0, NaN]]}}',
    ],
)
def test_a_bad_announcement_is_refused(text):
    with pytest.raises(InputError):
        ModelCard.from_json(text)
