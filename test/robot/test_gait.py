import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier import InputError
from terrain_classifier.files import shipped
from terrain_classifier.gait.limiter import Limiter, Velocity
from terrain_classifier.gait.policy import Policy, Thresholds
from terrain_classifier.gait.profiles import Profile, Profiles, load_profiles, strictest

CREEP = Profile("creep", 0.1, 0.05, 0.2, 0.1, 0.2)
CAUTIOUS = Profile("cautious", 0.3, 0.1, 0.5, 0.5, 1.0)
WALK = Profile("walk", 0.6, 0.3, 1.0, 1.0, 2.0)
TROT = Profile("trot", 1.5, 0.5, 2.0, 2.0, 4.0)
EXAMPLE = shipped("config/gait_profiles.yaml")


class Drive:
    def __init__(self):
        self.policy = Policy(Profiles(CAUTIOUS, {"ice": CREEP, "snow": WALK, "road": TROT}), Thresholds())
        self.now = 0.0

    def hear(self, times=1, **results):
        for _ in range(times):
            self.now += 0.32
            self.policy.observe(self.now, list(results.items()))
        return self.policy.profile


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


def test_the_strictest_of_crossed_profiles_takes_each_lowest_limit():
    assert strictest(WALK, Profile("skate", 2.0, 0.1, 3.0, 0.2, 9.0)) == Profile("walk", 0.6, 0.1, 1.0, 0.2, 2.0)


def settled(wish, profile):
    limiter = Limiter(0.5)
    for step in range(100):
        sent = limiter.command(step / 10 - 9.9, wish, profile)
    return limiter, sent


@pytest.mark.parametrize(
    ("wish", "expected"),
    [((2, 0, 1), (0.6, 0, 0.3)), ((0, -1, 0), (0, -0.3, 0)), ((0, 0, 5), (0, 0, 1)), ((0.2, 0, 0.1), (0.2, 0, 0.1))],
)
def test_commands_settle_at_the_limits(wish, expected):
    assert settled(Velocity(*wish), WALK)[1] == pytest.approx(expected)


def test_acceleration_binds_only_on_speeding_up():
    assert Limiter(0.5).command(0, Velocity(1), WALK) == pytest.approx((0.1, 0, 0))
    assert Limiter(0.5).command(0, Velocity(turn=1), WALK) == pytest.approx((0, 0, 0.2))
    for wish, expected in [(0.2, 0.2), (0, 0), (math.nan, 0), (-1, -0.02)]:
        limiter, _ = settled(Velocity(1.5), TROT)
        assert limiter.command(0.01, Velocity(wish), TROT).forward == pytest.approx(expected)


def test_steering_brakes_only_gently_and_a_stray_creep_does_not_free_the_turn():
    limiter, _ = settled(Velocity(1), TROT)
    assert limiter.command(0.01, Velocity(1, 0, 1), TROT) == pytest.approx((0.98, 0, 0.98))
    limiter, _ = settled(Velocity(0.001), TROT)
    assert limiter.command(0.01, Velocity(0.001, 0, 1), TROT).turn == pytest.approx(0.04)


def test_only_a_fresh_command_is_resent_and_a_stale_one_is_zeroed_once():
    limiter, _ = settled(Velocity(1, 0, 1), TROT)
    assert limiter.rescaled(0.2, CREEP) == pytest.approx((0.1, 0, 0.1))
    assert limiter.rescaled(0.6, CREEP) is None
    assert [limiter.expired(now) for now in (0.4, 0.6, 0.7)] == [False, True, False]


SPEEDS = st.floats(-5, 5).map(lambda value: round(value, 3))


@given(st.lists(st.tuples(st.builds(Velocity, SPEEDS, SPEEDS, SPEEDS), st.sampled_from([CREEP, WALK, TROT]))))
def test_every_output_is_inside_the_profile_and_on_the_wished_path(commands):
    limiter = Limiter(0.5)
    for step, (wish, profile) in enumerate(commands):
        sent = limiter.command(step / 10, wish, profile)
        assert math.hypot(*sent[:2]) <= profile.max_speed + 1e-9
        assert abs(sent.sideways) <= profile.max_sideways_speed + 1e-9
        assert abs(sent.turn) <= profile.max_turn_rate + 1e-9
        scale = math.hypot(*sent) / (math.hypot(*wish) or 1)
        assert scale <= 1 + 1e-9 and sent == pytest.approx([scale * value for value in wish])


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
