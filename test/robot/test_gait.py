import math
from dataclasses import replace

import pytest
from gaits import CAUTIOUS, CREEP, NO_CAPS, PROFILES, THRESHOLDS, TROT, WALK, Drive
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier import InputError
from terrain_classifier.files import shipped
from terrain_classifier.gait.governor import Cause, SiteLimit
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profile, Profiles, load_profiles, strictest
from terrain_classifier.gait.settings import AdapterSettings

EXAMPLE = shipped("config/gait_profiles.yaml")


@pytest.fixture
def trotting():
    drive = Drive()
    assert drive.hear(10, road=0.95) == TROT
    return drive


def test_it_starts_cautious_and_relaxes_only_after_unbroken_high_confidence():
    drive = Drive()
    assert drive.governor.profile == CAUTIOUS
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
    trotting.governor.check_silence(trotting.now + 0.9)
    assert trotting.governor.profile == TROT
    trotting.governor.check_silence(trotting.now + 1.1)
    assert trotting.governor.profile == CAUTIOUS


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
        before = drive.governor.profile
        if label:
            drive.hear(**{label: 0})
        else:
            drive.governor.check_silence(drive.now + 5)
        assert drive.governor.profile == strictest(CAUTIOUS, before)


def test_ice_outlasts_silence_and_new_profiles_but_not_better_ground():
    drive = Drive()
    drive.hear(ice=0.9)
    drive.governor.check_silence(drive.now + 5)
    drive.governor.configure(Profiles(WALK, PROFILES.surfaces), THRESHOLDS, NO_CAPS)
    assert drive.governor.profile == CREEP and drive.hear(10, road=0.9) == TROT


@pytest.mark.parametrize("zero", ["max_speed", "max_turn_rate"])
def test_new_profiles_free_a_robot_as_far_as_they_allow_on_its_ground(zero):
    drive = Drive(Profiles(CAUTIOUS, PROFILES.surfaces | {"ice": replace(CREEP, **{zero: 0})}))
    drive.hear(road=0.7, ice=0.3)
    drive.hear(road=0.9)
    assert getattr(drive.hear(5, stationary=0), zero) == 0
    drive.governor.configure(PROFILES, THRESHOLDS, NO_CAPS)
    assert drive.hear(stationary=0) == CREEP


def test_new_profiles_can_make_the_ground_underfoot_stricter_than_caution(trotting):
    trotting.hear(stationary=0)
    trotting.governor.configure(Profiles(CAUTIOUS, {"road": CREEP}), THRESHOLDS, NO_CAPS)
    assert trotting.governor.profile == CREEP


def test_between_equal_limits_the_gait_changes_only_once_the_estimates_agree():
    drive = Drive(Profiles(CAUTIOUS, {"road": TROT, "floor": replace(TROT, gait="glide")}))
    drive.hear(10, road=0.9)
    flickering = [drive.hear(**{one: 0.55, other: 0.44}) for one, other in [("floor", "road"), ("road", "floor")] * 20]
    assert set(flickering) == {TROT} and drive.hear(8, floor=0.9).gait == "glide"


def test_low_confidence_keeps_a_gait_for_a_while_but_not_for_ever(trotting):
    assert trotting.hear(25, road=0.78) == TROT
    assert trotting.hear(10, road=0.78) == CAUTIOUS


def test_a_modest_surface_is_cautious_at_once():
    drive = Drive(card=ModelCard(modest=["floor"]))
    assert drive.hear(10, road=0.9) == TROT and drive.hear(floor=0.78) == CAUTIOUS


@pytest.mark.parametrize(
    ("card", "cause"), [(None, Cause.UNANNOUNCED), (ModelCard(verdict="unsafe"), Cause.UNSAFE_MODEL)]
)
def test_a_model_that_is_unsafe_or_not_known_raises_no_limit_but_may_lower_one(trotting, card, cause):
    trotting.governor.configure(PROFILES, THRESHOLDS, card)
    assert trotting.governor.profile == trotting.hear(20, road=0.99) == CAUTIOUS and trotting.governor.cause is cause
    assert trotting.hear(ice=0.5) == CREEP


def stop(drive, seconds=4.0, braking=None, moving_off=4, commanded=True):
    drive.governor.note_command(drive.now, moving=commanded)
    drive.governor.note_command(drive.now, moving=False)
    drive.hear(2, **braking or {"road": 0.3})
    drive.hear(2, unknown=0)
    assert drive.hear(round(seconds / 0.32), stationary=0).max_speed <= CAUTIOUS.max_speed
    drive.governor.note_command(drive.now, moving=commanded)
    drive.hear(moving_off, unknown=0)


@pytest.mark.parametrize("warning", [{"road": 0.55, "ice": 0.44}, {"unknown": 0}, {"road": 0.3}], ids=str)
@pytest.mark.parametrize("commanded", [False, True])
def test_a_stop_never_erases_what_came_before_it(trotting, warning, commanded):
    trotting.hear(**warning)
    if commanded:
        stop(trotting)
    else:
        trotting.hear(3, stationary=0)
    assert trotting.hear(road=0.99).max_speed <= CAUTIOUS.max_speed


def test_the_gait_is_back_within_two_seconds_of_a_short_stop(trotting):
    stop(trotting)
    assert trotting.hear(road=0.6) == CAUTIOUS
    assert trotting.hear(road=0.9) == TROT


@pytest.mark.parametrize(
    "how",
    [{"seconds": 100}, {"braking": {"road": 0.7, "ice": 0.25}}, {"moving_off": 12}, {"commanded": False}],
    ids=str,
)
def test_the_gait_is_earned_anew_if_the_ground_may_have_changed(trotting, how):
    stop(trotting, **how)
    assert trotting.hear(road=0.9).max_speed <= CAUTIOUS.max_speed


@pytest.mark.parametrize("commanded", [False, True])
def test_a_stop_without_doubt_needs_no_command_to_stop(trotting, commanded):
    trotting.governor.note_command(trotting.now, moving=commanded)
    for _ in range(3):
        assert trotting.hear(10, stationary=0) == CAUTIOUS
        assert trotting.hear(road=0.9) == TROT


@pytest.mark.parametrize("warning", [{"unknown": 0}, {"road": 0.3}], ids=str)
def test_neither_the_first_command_nor_a_halt_that_was_never_felt_excuses_anything(trotting, warning):
    for halt in (False, True):
        assert trotting.hear(10, road=0.95) == TROT
        trotting.governor.note_command(trotting.now, moving=not halt)
        trotting.hear(**warning)
        trotting.governor.note_command(trotting.now, moving=True)
        trotting.hear(3, stationary=0)
        assert trotting.hear(road=0.99) == CAUTIOUS


@pytest.mark.parametrize("warning", [{"unknown": 0}, {"road": 0.3}], ids=str)
def test_a_stop_excuses_nothing_once_the_gait_is_back(trotting, warning):
    stop(trotting, moving_off=1)
    assert trotting.hear(road=0.9) == TROT
    trotting.hear(**warning)
    assert trotting.hear(road=0.99) == CAUTIOUS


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


def test_max_deceleration_is_optional_and_the_cautious_one_serves_the_others(tmp_path):
    text = EXAMPLE.read_text().replace("gait: cautious", "gait: cautious\n  max_deceleration: 0.5")
    (path := tmp_path / "gaits.yaml").write_text(text.replace("gait: trot", "gait: trot\n    max_deceleration: 2"))
    assert [load_profiles(path).of(name).max_deceleration for name in ("ice", "asphalt")] == [0.5, 2]
    assert load_profiles(EXAMPLE).of("ice").max_deceleration == math.inf


def on_the_map(speed, top_speed=math.inf, card=NO_CAPS, trust=True):
    drive = Drive(card=card)
    drive.governor.configure(PROFILES, replace(THRESHOLDS, trust_site_map=trust), card)
    drive.governor.note_site_limit(SiteLimit(speed, top_speed))
    return drive


@pytest.mark.parametrize(
    ("speed", "top_speed", "expected"),
    [
        (1.5, 2, TROT),
        (1.4, 2, WALK),
        (0.59, 2, WALK),
        (0.3, 2, CAUTIOUS),
        (0.1, 2, CREEP),
        (1, 1, TROT),
        (0.5, 0.5, WALK),
    ],
)
def test_a_trusted_map_gives_the_loosest_profile_within_its_value_at_once(speed, top_speed, expected):
    assert on_the_map(speed, top_speed).hear(road=0.05) == on_the_map(speed, top_speed).hear(stationary=0) == expected


def test_a_map_raises_nothing_unless_it_is_trusted_has_a_value_and_estimates_come():
    assert on_the_map(1.5, trust=False).hear(road=0.05) == on_the_map(1.5).governor.profile == CAUTIOUS
    assert on_the_map(1.5, card=None).hear(road=0.05) == CAUTIOUS
    drive = on_the_map(1.5)
    assert drive.hear(road=0.05) == TROT and drive.hear(no_data=0) == CAUTIOUS and drive.hear(road=0.05) == TROT
    drive.governor.note_site_limit(None)
    assert drive.governor.profile == CAUTIOUS


@pytest.mark.parametrize(("results", "slowed"), [({"road": 0.06, "ice": 0.02}, CREEP), ({"unknown": 0}, CAUTIOUS)])
def test_the_imu_overrules_the_map_until_it_has_felt_firm_ground_again(results, slowed):
    drive = on_the_map(1.5)
    assert drive.hear(road=0.09, ice=0.01) == TROT
    assert drive.hear(**results) == drive.hear(3, road=0.1) == drive.hear(20, stationary=0) == slowed
    assert drive.hear(road=0.1) == TROT


def test_on_the_map_only_a_surfaces_own_trained_speeds_hold_it_back():
    card = ModelCard(speeds={"ice": [(0, 0.3)], "road": [(0, 1.2)]}, mistakes={"ice": {"road": 0.5}})
    assert on_the_map(1.5, card=card).hear(road=0.1) == replace(TROT, max_speed=1.2)
    assert on_the_map(1.5, card=card).hear(floor=0.1) == TROT


@pytest.mark.parametrize("key", ["gait_adapter:", "/**/gait_adapter:", "/**:", "/robot/gait_adapter:"])
def test_the_adapters_parameter_file_is_read_without_ros(tmp_path, key):
    (path := tmp_path / "params.yaml").write_text(f"{key}\n  ros__parameters:\n    relax_after: 3\n    other: 1")
    assert AdapterSettings.from_file(path) == AdapterSettings(relax_after=3.0)
    assert AdapterSettings.from_file(shipped("config/gait_adapter.yaml")) == AdapterSettings()
    for text, words in [("amcl: {}", "sets no parameter"), (f"{key} {{ros__parameters: {{plausible: 2}}}}", "0 to 1")]:
        path.write_text(text)
        with pytest.raises(InputError, match=words):
            AdapterSettings.from_file(path)
