import math
from dataclasses import replace

import pytest
from gaits import CREEP, TROT, WALK
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier.gait.limiter import Limiter, Velocity, blocking_limit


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


def test_a_sudden_turn_ramps_up_and_brakes_only_gently():
    limiter, _ = settled(Velocity(1), TROT)
    assert limiter.command(0.01, Velocity(1, 0, 1), TROT) == pytest.approx((0.98, 0, 0.04))
    arc = [limiter.command(step / 100, Velocity(1, 0, 1), TROT) for step in range(2, 40)]
    assert arc[17].forward == pytest.approx(arc[17].turn) and arc[-1] == pytest.approx((1, 0, 1))
    limiter, _ = settled(Velocity(0.001), TROT)
    assert limiter.command(0.01, Velocity(0.001, 0, 1), TROT).turn == pytest.approx(0.04)


def test_only_a_fresh_command_is_resent_and_a_stale_one_is_zeroed_once():
    limiter, _ = settled(Velocity(1, 0, 1), TROT)
    assert limiter.rescaled(0.2, CREEP) == pytest.approx((0.1, 0, 0.1))
    assert limiter.rescaled(0.6, CREEP) is None
    assert not limiter.has_expired(0.4) and limiter.has_expired(0.6)
    assert limiter.cancel() and not limiter.has_expired(0.7)


def test_a_robot_that_may_not_turn_goes_straight():
    assert settled(Velocity(0.5, 0, 0.001), replace(WALK, max_turn_rate=0))[1] == (0.5, 0, 0)


@pytest.mark.parametrize(
    ("limits", "wish", "blocking"),
    [
        ({}, (1, 1, 1), ""),
        ({}, (0.001, 0, 0), ""),
        ({"max_speed": 0}, (0, 0, 0), "max_speed"),
        ({"max_turn_rate": 0}, (1, 0, 0), ""),
        ({"max_turn_rate": 0}, (1, 0, 0.5), "max_turn_rate"),
        ({"max_sideways_speed": 0}, (1, 0.1, 0), ""),
        ({"max_sideways_speed": 0}, (0, 0.1, 0), "max_sideways_speed"),
        ({"max_sideways_speed": 0.0001}, (1, 0.1, 0), "max_sideways_speed"),
    ],
)
def test_the_limit_that_holds_the_robot_is_named(limits, wish, blocking):
    assert blocking_limit(Velocity(*wish), replace(WALK, **limits)) == blocking


SPEEDS = st.floats(-5, 5).map(lambda value: round(value, 3))


@given(st.lists(st.tuples(st.builds(Velocity, SPEEDS, SPEEDS, SPEEDS), st.sampled_from([CREEP, WALK, TROT]))))
def test_every_output_is_inside_the_profile_and_heads_the_wished_way(commands):
    limiter, sent = Limiter(0.5), Velocity()
    for step, (wish, profile) in enumerate(commands):
        before, sent = sent, limiter.command(step / 10, wish, profile)
        assert math.hypot(*sent[:2]) <= profile.max_speed + 1e-9
        assert abs(sent.sideways) <= profile.max_sideways_speed + 1e-9
        assert abs(sent.turn) <= profile.max_turn_rate + 1e-9
        assert sent.speed <= before.speed + profile.max_acceleration / 10 + 1e-9
        turning = abs(before.turn) if before.turn * sent.turn > 0 else 0
        assert abs(sent.turn) <= turning + profile.max_turn_acceleration / 10 + 1e-9
        scale = sent.speed / wish.speed if wish.speed else 1
        assert scale <= 1 + 1e-9 and sent[:2] == pytest.approx(wish.scaled(scale)[:2])
        assert 0 <= sent.turn * math.copysign(1, wish.turn) <= scale * abs(wish.turn) + 1e-9


@pytest.mark.parametrize(("gap", "starved"), [(0.4, False), (1.0, True), (20.0, False)])
def test_only_a_slow_stream_of_commands_is_starved(gap, starved):
    limiter = Limiter(0.5)
    for step in range(4):
        limiter.command(step * gap, Velocity(1), WALK)
    assert limiter.is_starved(3 * gap) is starved and not limiter.is_starved(3 * gap + 10)


def test_a_falling_limit_brakes_no_harder_than_max_deceleration_but_a_stop_passes_at_once():
    gentle, (limiter, _) = replace(CREEP, max_deceleration=0.5), settled(Velocity(1, 0, 1), TROT)
    assert limiter.rescaled(0.1, gentle) == pytest.approx((0.95, 0, 0.95))
    speeds = [limiter.command(step / 10, Velocity(1, 0, 1), gentle).forward for step in range(2, 22)]
    assert speeds == pytest.approx([max(0.9 - 0.05 * step, 0.1) for step in range(20)])
    for wish in (0.2, 0):
        assert settled(Velocity(1), TROT)[0].command(0.1, Velocity(wish), gentle).forward == wish
