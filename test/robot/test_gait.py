import math

import pytest
from gaits import CAUTIOUS, CREEP, PROFILES, TROT, WALK, Drive
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier import InputError
from terrain_classifier.files import shipped
from terrain_classifier.gait.profiles import Profile, Profiles, load_profiles, strictest

EXAMPLE = shipped("config/gait_profiles.yaml")


@pytest.fixture
def trotting():
    drive = Drive()
    assert drive.hear(10, road=0.95) == TROT
    return drive


def test_it_starts_cautious_and_relaxes_only_after_unbroken_high_confidence():
    drive = Drive()
    assert drive.policy.profile == CAUTIOUS
    assert drive.hear(30, road=0.7) == CAUTIOUS
    assert drive.hear(6, road=0.9) == CAUTIOUS
    assert drive.hear(1, road=0.7) == CAUTIOUS
    assert drive.hear(7, road=0.9) == CAUTIOUS
    assert drive.hear(1, road=0.9) == TROT


def test_it_relaxes_no_further_than_the_whole_wait_allows():
    drive = Drive()
    drive.hear(5, snow=0.9)
    assert drive.hear(3, road=0.9) == WALK
    assert drive.hear(5, road=0.9) == TROT


def test_a_plausible_stricter_surface_tightens_at_once(trotting):
    assert trotting.hear(road=0.85, ice=0.1) == TROT
    assert trotting.hear(road=0.7, ice=0.15, snow=0.15) == WALK
    assert trotting.hear(road=0.7, ice=0.25) == CREEP


@pytest.mark.parametrize(
    "results",
    [{"road": 0.4}, {"road": math.nan}, {"unknown": 0}, {"no_data": 0}, {"lava": 0.99}, {"stationary": 0}, {}],
)
def test_doubt_takes_the_cautious_profile(trotting, results):
    assert trotting.hear(**results) == CAUTIOUS


def test_a_silent_classifier_takes_the_cautious_profile(trotting):
    trotting.policy.check_silence(trotting.now + 0.9)
    assert trotting.policy.profile == TROT
    trotting.policy.check_silence(trotting.now + 1.1)
    assert trotting.policy.profile == CAUTIOUS


def test_a_robot_that_stops_on_ice_is_still_on_ice():
    drive = Drive()
    drive.hear(ice=0.9)
    drive.hear(2, unknown=0)
    drive.hear(road=0.6)
    assert drive.hear(20, stationary=0) == CREEP


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ({"road": 0.55, "floor": 0.44}, TROT),
        ({"road": 0.4, "floor": 0.4}, TROT),
        ({"road": 0.5, "snow": 0.45}, WALK),
        # What is missing from the sum is untaught ground, so this is not 0.55 to 0.45 between firm surfaces.
        ({"road": 0.4, "floor": 0.33}, CAUTIOUS),
        ({"road": 0.6, "lava": 0.4}, CAUTIOUS),
        ({"road": 0.9, "ice": 0.9}, CREEP),
    ],
)
def test_it_relaxes_on_the_summed_probability_of_the_surfaces_that_allow_a_profile(results, expected):
    assert Drive().hear(10, **results) == expected


def test_doubt_between_firm_surfaces_keeps_the_gait_and_untaught_ground_does_not(trotting):
    assert trotting.hear(road=0.35, floor=0.33, snow=0.1) == TROT
    assert trotting.hear(road=0.3, floor=0.1) == CAUTIOUS


def test_each_limit_of_crossed_profiles_is_weighed_by_itself():
    skate = Profile("skate", 2.0, 0.1, 3.0, 0.2, 9.0)
    drive = Drive(Profiles(CAUTIOUS, {"snow": WALK, "rink": skate}))
    assert drive.hear(10, snow=0.98, rink=0.02) == WALK
    assert drive.hear(10, snow=0.5, rink=0.5) == strictest(WALK, skate)
    assert drive.hear(10, rink=0.98, snow=0.02) == skate


RESULTS = st.dictionaries(st.sampled_from([*PROFILES.surfaces, "lava"]), st.floats(0, 1), min_size=1)


@given(st.lists(RESULTS, max_size=12), st.lists(st.sampled_from(["unknown", "no_data", "stationary", ""]), max_size=5))
def test_losing_the_classifier_never_raises_a_limit(history, losses):
    drive = Drive()
    for results in history:
        drive.hear(3, **results)
    for label in losses:
        before = drive.policy.profile
        if label:
            drive.hear(**{label: 0})
        else:
            drive.policy.check_silence(drive.now + 5)
        assert drive.policy.profile == strictest(CAUTIOUS, before)


def test_ice_outlasts_silence_and_new_profiles_but_not_better_ground():
    drive = Drive()
    drive.hear(ice=0.9)
    drive.policy.check_silence(drive.now + 5)
    drive.policy.use(Profiles(WALK, PROFILES.surfaces))
    assert drive.policy.profile == CREEP and drive.hear(10, road=0.9) == TROT


def stop(drive, seconds=4.0, braking=None, moving_off=4):
    drive.hear(2, **braking or {"road": 0.3})
    drive.hear(2, unknown=0)
    assert drive.hear(round(seconds / 0.32), stationary=0).max_speed <= CAUTIOUS.max_speed
    drive.hear(moving_off, unknown=0)


def test_the_gait_is_back_within_two_seconds_of_a_short_stop(trotting):
    stop(trotting)
    assert trotting.hear(road=0.6) == CAUTIOUS
    assert trotting.hear(road=0.9) == TROT


@pytest.mark.parametrize("how", [{"seconds": 100}, {"braking": {"ice": 0.9}}, {"moving_off": 12}], ids=str)
def test_the_gait_is_earned_anew_if_the_ground_may_have_changed(trotting, how):
    stop(trotting, **how)
    assert trotting.hear(road=0.9).max_speed <= CAUTIOUS.max_speed


def test_a_stop_gives_no_more_than_the_robot_had_nor_than_the_ground_now_allows(trotting):
    stop(trotting)
    assert trotting.hear(snow=0.9) == WALK
    assert trotting.hear(road=0.9) == WALK
    stop(trotting)
    trotting.hear(no_data=0)
    assert trotting.hear(road=0.9) == CAUTIOUS


def test_the_strictest_of_crossed_profiles_takes_each_lowest_limit():
    assert strictest(WALK, Profile("skate", 2.0, 0.1, 3.0, 0.2, 9.0)) == Profile("walk", 0.6, 0.1, 1.0, 0.2, 2.0)


def test_the_example_covers_the_shipped_model_and_survives_retyping(shipped, tmp_path):
    profiles = load_profiles(EXAMPLE)
    assert set(profiles.surfaces) == set(shipped.labels)
    retyped = EXAMPLE.read_text().replace("sandy_loam", "Sandy Loam").replace("max_speed", "Max_Speed")
    retyped = retyped.replace("*firm", "{<<: *firm, gait: trot}")
    (path := tmp_path / "gaits.yaml").write_text(retyped, encoding="utf-8-sig", newline="\r\n")
    assert load_profiles(path) == profiles


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("max_speed: 0.25", "max_speed: 0", "move off"),
        ("max_speed: 0.3", "max_speed: -1", "ice: max_speed must be a number"),
        ("max_speed: 0.3", "max_speed: .nan", "ice: max_speed must be a number"),
        ("max_speed: 0.3", "max_sped: 0.3", "max_sped is not a setting"),
        ("  flooring:", "  ICE:", "ice is given twice"),
        ("  flooring:", "  unknown:", "not a surface"),
        ("cautious:\n", "careful:\n", "`cautious`"),
        ("surfaces:", "surfaces: [", "line"),
    ],
)
def test_a_bad_profile_file_is_refused_with_its_cause(tmp_path, old, new, words):
    (path := tmp_path / "gaits.yaml").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        load_profiles(path)
